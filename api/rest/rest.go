// Package rest is the JSON API. Its validation and its OpenAPI document come from one set of types.
package rest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/secret"
)

type server struct {
	services.Services
	api huma.API
}

// Mount adds the API's routes to router.
func Mount(router *gin.Engine, all services.Services) {
	huma.NewError = newProblem
	huma.ValidateStrictCasing = true

	config := huma.DefaultConfig("Tallyline", "1")
	config.Info.Description = "Moves money between bank accounts exactly once."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// A misspelt filter would otherwise return everything.
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{}
	for _, kind := range auth.Kinds {
		description := map[bool]string{true: "An API key.", false: "A token from POST /v1/auth/login."}[kind.HasKey()]
		config.Components.SecuritySchemes[string(kind)] = &huma.SecurityScheme{Type: "http", Scheme: "bearer", Description: description}
	}

	s := &server{Services: all}
	router.Use(s.recoverPanic)
	router.NoRoute(func(c *gin.Context) { abort(c, newProblem(http.StatusNotFound, "there is no such route")) })
	router.NoMethod(func(c *gin.Context) {
		abort(c, newProblem(http.StatusMethodNotAllowed, "this route does not take this method"))
	})
	s.api = humagin.New(router, config)
	s.healthRoutes()
	s.moneyRoutes()
	s.balanceRoutes()
	s.termsRoutes()
	s.eventRoutes()
	s.bankRoutes()
	s.loginRoutes()
	s.callerRoutes()
	s.linkRoutes()
	s.mandateRoutes()
	s.gatewayRoute(router)
	s.interbankRoutes()
	s.participantRoutes()
	s.reconciliationRoutes()
	s.reviewRoutes()
	s.reportRoutes()
}

// call is one request in progress.
type call struct {
	caller    auth.Principal
	actor     audit.Actor
	arrivedAt time.Time
	header    http.Header
	// file is the body, on a route that is uploading.
	file io.Reader
}

type callKey struct{}

// anyone marks a route that takes no bearer credential.
var anyone = auth.Access{}

// route registers a handler. Every route goes through it, so none can forget to authenticate, to screen
// its input, to audit its refusals or to translate its errors.
func route[In, Out any](s *server, access auth.Access, op huma.Operation, handle func(context.Context, call, *In) (*Out, error)) {
	for _, kind := range access.Kinds {
		roles := []string{}
		if kind == auth.Operator && access.Role != "" {
			roles = append(roles, string(access.Role))
		}
		op.Security = append(op.Security, map[string][]string{string(kind): roles})
	}
	op.OperationID = strings.NewReplacer(" ", "-", "'", "").Replace(strings.ToLower(op.Summary))
	refuse := func(ctx context.Context, c call, err error) huma.StatusError {
		s.Gate.Note(ctx, c.actor, op.Method+" "+op.Path, err)
		return s.problemFor(ctx, err)
	}
	timeout, isUpload := services.RequestTimeout, op.Metadata[takesFile] != nil
	if isUpload {
		timeout = services.UploadTimeout
	}
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		c := humagin.Unwrap(ctx)
		bounded, cancel := context.WithTimeout(ctx.Context(), timeout)
		defer cancel()
		c.Header("Cache-Control", "no-store")
		current := call{arrivedAt: time.Now(), header: c.Request.Header}
		var err error
		if access.Kinds != nil {
			current.caller, err = s.Gate.Admit(bounded, bearer(c.GetHeader("Authorization")), auth.ForAPI, access)
		}
		current.actor = audit.Actor{ID: current.caller.ID, Address: c.ClientIP()}
		if err == nil {
			err = screenParameters(c)
		}
		if err == nil && isUpload {
			current.file = services.Upload(c.Writer, c.Request)
		} else if err == nil {
			err = screenBody(c, !op.SkipValidateBody)
		}
		if err != nil {
			abort(c, refuse(bounded, current, err))
			return
		}
		next(huma.WithContext(ctx, context.WithValue(bounded, callKey{}, current)))
	}}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		current, _ := ctx.Value(callKey{}).(call)
		out, err := handle(ctx, current, in)
		if err != nil {
			return nil, refuse(ctx, current, err)
		}
		return out, nil
	})
}

func bearer(authorization string) secret.Text {
	if scheme, credential, _ := strings.Cut(authorization, " "); strings.EqualFold(scheme, "Bearer") {
		return secret.Text(strings.TrimSpace(credential))
	}
	return ""
}

// recoverPanic stands in for gin's own, which would log the request's headers.
func (s *server) recoverPanic(c *gin.Context) {
	defer func() {
		if fault := recover(); fault == http.ErrAbortHandler { //nolint:errorlint // It is panicked with as it is.
			panic(fault)
		} else if fault != nil {
			abort(c, s.problemFor(c.Request.Context(), fmt.Errorf("panic: %v\n%s", fault, debug.Stack())))
		}
	}()
	c.Next()
}
