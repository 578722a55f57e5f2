// Package rest is the JSON API. Its validation and its OpenAPI document come from one set of types.
package rest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"
	"github.com/gin-gonic/gin"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/workflows/launch"
)

// requestTimeout bounds a request's wait for the database.
const requestTimeout = 10 * time.Second

// Services are what the routes call.
type Services struct {
	DB        *pgxpool.Pool
	Directory *auth.Directory
	Movements *movement.Engine
	Payments  payment.Service
	Banks     *provider.Registry
	Endpoints webhook.Endpoints
	Launcher  *launch.Launcher
	// WorkerStarted is nil in a process that has no worker.
	WorkerStarted func() bool
	Log           *slog.Logger
}

type server struct {
	Services
	api huma.API
}

// Mount adds the API's routes to router.
func Mount(router *gin.Engine, services Services) {
	huma.NewError = newProblem
	huma.ValidateStrictCasing = true

	config := huma.DefaultConfig("Tallyline", "1")
	config.Info.Description = "Moves money between bank accounts exactly once."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	// A misspelt filter would otherwise return everything.
	config.RejectUnknownQueryParameters = true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		string(auth.Merchant): {Type: "http", Scheme: "bearer", Description: "A merchant's API key."},
	}

	s := &server{Services: services}
	router.Use(s.recoverPanic)
	router.NoRoute(func(c *gin.Context) { abort(c, newProblem(http.StatusNotFound, "there is no such route")) })
	router.NoMethod(func(c *gin.Context) {
		abort(c, newProblem(http.StatusMethodNotAllowed, "this route does not take this method"))
	})
	s.api = humagin.New(router, config)
	s.healthRoutes()
	s.paymentRoutes()
	s.eventRoutes()
	s.bankRoutes()
}

// call is one request in progress.
type call struct {
	caller    auth.Principal
	arrivedAt time.Time
	header    http.Header
}

type callKey struct{}

// anyone marks a route that takes no bearer credential.
const anyone auth.Kind = ""

// route registers a handler for one kind of caller. Every route goes through it, so none can forget
// to authenticate, to screen its input or to translate its errors.
func route[In, Out any](s *server, caller auth.Kind, op huma.Operation, handle func(context.Context, call, *In) (*Out, error)) {
	if caller != anyone {
		op.Security = []map[string][]string{{string(caller): {}}}
	}
	op.OperationID = strings.ReplaceAll(strings.ToLower(op.Summary), " ", "-")
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		c := humagin.Unwrap(ctx)
		bounded, cancel := context.WithTimeout(ctx.Context(), requestTimeout)
		defer cancel()
		current := call{arrivedAt: time.Now(), header: c.Request.Header}
		var err error
		if caller != anyone {
			current.caller, err = s.authenticate(bounded, c.GetHeader("Authorization"), caller)
		}
		if err == nil {
			err = screen(c, !op.SkipValidateBody)
		}
		if err != nil {
			abort(c, s.problemFor(bounded, err))
			return
		}
		c.Header("Cache-Control", "no-store")
		next(huma.WithContext(ctx, context.WithValue(bounded, callKey{}, current)))
	}}
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		current, _ := ctx.Value(callKey{}).(call)
		out, err := handle(ctx, current, in)
		if err != nil {
			return nil, s.problemFor(ctx, err)
		}
		return out, nil
	})
}

func (s *server) authenticate(ctx context.Context, authorization string, want auth.Kind) (auth.Principal, error) {
	scheme, credential, _ := strings.Cut(authorization, " ")
	if !strings.EqualFold(scheme, "Bearer") || credential == "" {
		return auth.Principal{}, refusal.New(refusal.Unauthenticated, "Authorization", "send a %s's credential as \"Bearer …\"", want)
	}
	return s.Directory.Authenticate(ctx, secret.Text(strings.TrimSpace(credential)))
}

// recoverPanic stands in for gin's own, which would log the request's headers.
func (s *server) recoverPanic(c *gin.Context) {
	defer func() {
		if fault := recover(); fault != nil {
			abort(c, s.problemFor(c.Request.Context(), fmt.Errorf("panic: %v\n%s", fault, debug.Stack())))
		}
	}()
	c.Next()
}

// reply is a response that has only a body.
type reply[Body any] struct {
	Body Body
}

func answer[Body any](body Body, err error) (*reply[Body], error) {
	return &reply[Body]{body}, err
}
