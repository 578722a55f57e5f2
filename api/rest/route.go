package rest

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humagin"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/secret"
)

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
