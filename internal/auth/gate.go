package auth

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// auditedPerSecond bounds the refusals recorded for one address, so that a flood cannot fill the disk.
const auditedPerSecond = 200

// Access says who may use a route.
type Access struct {
	Kinds []Kind
	// Role is the least that an operator needs.
	Role Role
}

// Only admits callers of these kinds.
func Only(kinds ...Kind) Access {
	return Access{Kinds: kinds}
}

// Operators admits operators from a role up, and callers of the other kinds given.
func Operators(role Role, others ...Kind) Access {
	return Access{Kinds: append([]Kind{Operator}, others...), Role: role}
}

// Gate is what every request passes: credential, then rate, then right. It must not be copied.
type Gate struct {
	Directory *Directory
	Log       *slog.Logger
	// CallerRate is the default number of requests per second for one caller, and AddressRate the number
	// for one address on routes that take no credential. Both are per process.
	CallerRate, AddressRate int

	callers   Limiter[id.Principal]
	addresses Limiter[string]
	audited   Limiter[string]
	throttled Limiter[string]
}

// Admit returns the caller. With a refusal it returns whoever it recognised.
func (g *Gate) Admit(ctx context.Context, credential secret.Text, audience Audience, access Access) (Principal, error) {
	p, err := g.Directory.Authenticate(ctx, credential, audience)
	if err != nil {
		return p, err
	}
	if err := g.callers.Allow(p.ID, cmp.Or(p.RequestsPerSecond, g.CallerRate)); err != nil {
		return p, err
	}
	if !slices.Contains(access.Kinds, p.Kind) {
		return p, refusal.New(refusal.Forbidden, "Authorization", "this route is not for a %s", p.Kind)
	}
	if p.Kind == Operator && !p.Role.Includes(access.Role) {
		return p, refusal.New(refusal.Forbidden, "Authorization", "this route needs the role %s", access.Role)
	}
	return p, nil
}

// AdmitStranger limits a route that anyone may call.
func (g *Gate) AdmitStranger(address string) error {
	return g.addresses.Allow(address, g.AddressRate)
}

// Note records err in the audit log, if it denied someone access to route.
func (g *Gate) Note(ctx context.Context, actor audit.Actor, route string, err error) {
	switch {
	case refusal.Is(err, refusal.RateLimited):
		// These come in floods, and each says the same.
		if g.throttled.Allow(string(actor.ID)+actor.Address, 1) != nil {
			return
		}
	case !refusal.Is(err, refusal.Unauthenticated) && !refusal.Is(err, refusal.Forbidden) && !refusal.Is(err, refusal.NotFound) &&
		!refusal.Is(err, refusal.StepUpRequired):
		return
	}
	g.Record(ctx, actor, route, err)
}

// Record records a refusal of any kind.
func (g *Gate) Record(ctx context.Context, actor audit.Actor, route string, err error) {
	if g.audited.Allow(actor.Address, auditedPerSecond) != nil {
		return
	}
	if err := audit.Record(ctx, g.Directory.DB, actor, "request", route, err); err != nil {
		g.Log.ErrorContext(ctx, "cannot write to the audit log", "error", err)
	}
}
