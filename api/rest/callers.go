package rest

import (
	"context"
	"strings"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/erasure"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// NewPassword is optional: without it, Tallyline chooses the new secret.
type NewPassword struct {
	Password secret.Text `json:"password,omitempty"`
}

type auditFilter struct {
	page.Request
	Subject string `query:"subject" doc:"An id, or a route such as \"GET /v1/events\"."`
}

// onCaller adapts a handler that acts on one caller of a kind. A platform reaches only its own payers.
func onCaller[Body, Out any](s *server, kind auth.Kind, handle func(context.Context, call, auth.Principal, Body) (Out, error)) func(context.Context, call, *action[id.Principal, Body]) (*reply[Out], error) {
	return func(ctx context.Context, c call, in *action[id.Principal, Body]) (*reply[Out], error) {
		target, err := s.reach(ctx, c, kind, in.ID)
		if err != nil {
			return nil, err
		}
		return answer(handle(ctx, c, target, orZero(in.Body)))
	}
}

func (s *server) reach(ctx context.Context, c call, kind auth.Kind, target id.Principal) (auth.Principal, error) {
	p, err := s.Directory.Get(ctx, target)
	if refusal.Is(err, refusal.NotFound) || (err == nil && (p.Kind != kind || (c.platform() != "" && p.Platform != c.platform()))) {
		return auth.Principal{}, refusal.New(refusal.NotFound, "id", "there is no such %s", kind)
	}
	return p, err
}

// platform is the caller's id if it is a platform.
func (c call) platform() id.Principal {
	if c.caller.Kind == auth.Platform {
		return c.caller.ID
	}
	return ""
}

func (s *server) callerRoutes() {
	for _, kind := range auth.Kinds {
		s.routesOfKind(kind)
	}

	route(s, auth.Only(auth.Platform), create("/v1/payers/{id}/tokens", "Issue a payer's token"),
		onCaller(s, auth.Payer, func(ctx context.Context, c call, payer auth.Principal, _ Empty) (auth.Token, error) {
			if payer.Disabled {
				return auth.Token{}, refusal.New(refusal.WrongStatus, "id", "the payer is disabled")
			}
			if err := audit.Record(ctx, s.DB, c.actor, "payer.issue_token", payer.ID, nil); err != nil {
				return auth.Token{}, err
			}
			return s.Directory.IssueThrough(c.caller, payer)
		}))

	route(s, auth.Operators(auth.RoleAdmin, auth.Platform), post("/v1/payers/{id}/remove-authenticator", "Remove a payer's authenticator"),
		onCaller(s, auth.Payer, func(ctx context.Context, c call, payer auth.Principal, _ Empty) (auth.Principal, error) {
			return s.Directory.RemoveAuthenticator(ctx, c.actor, payer.ID)
		}))

	route(s, auth.Operators(auth.RoleAdmin, auth.Platform), post("/v1/payers/{id}/erase", "Erase a payer's personal data"),
		onCaller(s, auth.Payer, func(ctx context.Context, c call, payer auth.Principal, _ Empty) (auth.Principal, error) {
			return erasure.Erase(ctx, s.Directory, s.Links, c.actor, payer.ID)
		}))
	route(s, auth.Operators(auth.RoleViewer), get("/v1/audit-log", "List the audit log"),
		func(ctx context.Context, _ call, in *auditFilter) (*reply[page.List[audit.AuditEntry]], error) {
			return answer(audit.List(ctx, s.DB, in.Subject, in.Request))
		})
}

func (s *server) routesOfKind(kind auth.Kind) {
	var others []auth.Kind
	if kind == auth.Payer {
		others = append(others, auth.Platform)
	}
	readers, managers := auth.Operators(auth.RoleViewer, others...), auth.Operators(auth.RoleAdmin, others...)
	name := string(kind)
	path := "/v1/" + name + "s"

	route(s, managers, create(path, "Create "+name), func(ctx context.Context, c call, in *body[auth.Profile]) (*reply[auth.Credentials], error) {
		if platform := c.platform(); platform != "" {
			if (in.Body.Platform != "" && in.Body.Platform != platform) || in.Body.RequestsPerSecond != 0 {
				return nil, refusal.New(refusal.Forbidden, "platform_id", "only an admin can set another platform_id, or requests_per_second")
			}
			in.Body.Platform = platform
		}
		return answer(s.Directory.Create(ctx, c.actor, kind, in.Body))
	})

	route(s, readers, get(path, "List "+name+"s"), func(ctx context.Context, c call, in *page.Request) (*reply[page.List[auth.Principal]], error) {
		return answer(s.Directory.List(ctx, kind, c.platform(), *in))
	})

	route(s, readers, get(path+"/{id}", "Get "+name), func(ctx context.Context, c call, in *one[id.Principal]) (*reply[auth.Principal], error) {
		return answer(s.reach(ctx, c, kind, in.ID))
	})

	route(s, managers, post(path+"/{id}/replace-secret", "Replace "+name+" secret"),
		onCaller(s, kind, func(ctx context.Context, c call, target auth.Principal, in NewPassword) (auth.Credentials, error) {
			return s.Directory.ReplaceSecret(ctx, c.actor, target, in.Password)
		}))

	// Only an admin enables, so that a platform cannot undo an admin's decision.
	for verb, access := range map[string]auth.Access{"disable": managers, "enable": auth.Operators(auth.RoleAdmin)} {
		route(s, access, post(path+"/{id}/"+verb, strings.ToUpper(verb[:1])+verb[1:]+" "+name),
			onCaller(s, kind, func(ctx context.Context, c call, target auth.Principal, _ Empty) (auth.Principal, error) {
				return s.Directory.SetDisabled(ctx, c.actor, target.ID, verb == "disable")
			}))
	}
}
