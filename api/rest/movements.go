package rest

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
)

// Keyed is exported so that huma can fill it in where it is embedded.
type Keyed struct {
	IdempotencyKey string `header:"Idempotency-Key" required:"true" minLength:"1" maxLength:"255" doc:"Your own name for this request. It never expires."`
}

type creation[Body any] struct {
	Keyed
	Body Body
}

type outcome[View any] struct {
	Replayed string `header:"Idempotent-Replayed" doc:"\"true\" if the key was used before. The body is the object as it is now."`
	Body     View
}

// MovementFilter is exported so that huma can fill it in where it is embedded.
type MovementFilter struct {
	page.Request
	Status        movement.Status `query:"status" enum:"REQUIRES_PAYMENT_METHOD,REQUIRES_AUTH,PROCESSING,AUTHORIZED,CAPTURED,UNKNOWN,SUCCEEDED,FAILED,CANCELED,REFUND_PENDING,PARTIALLY_REFUNDED,REFUNDED,REFUND_FAILED"`
	CreatedFrom   time.Time       `query:"created_from" doc:"RFC 3339, inclusive."`
	CreatedBefore time.Time       `query:"created_before" doc:"RFC 3339, exclusive."`
}

func (f MovementFilter) filter() (movement.Filter, page.Request) {
	return movement.Filter{Status: f.Status, CreatedFrom: f.CreatedFrom, CreatedBefore: f.CreatedBefore}, f.Request
}

type listing interface {
	filter() (movement.Filter, page.Request)
}

// resource is one kind of movement as the API serves it.
type resource[Request, View any] struct {
	kind       movement.Kind
	owner      auth.Kind
	path, name string
	create     func(ctx context.Context, owner id.Principal, idempotencyKey string, request Request) (movement.Movement, bool, error)
	view       func(movement.Movement) View
	// cancel is nil for a kind that cannot be canceled.
	cancel func(ctx context.Context, owner id.Principal, movementID id.Movement) (movement.Movement, error)
}

// serve adds the routes that every kind has.
func serve[Filter listing, Request, View any](s *server, r resource[Request, View]) {
	owner := auth.Only(r.owner)
	creating := create(r.path, "Create a "+r.name)
	creating.Description = "Answers 201 whatever the status: once it is settled or needs someone, or after three seconds."
	route(s, owner, creating, func(ctx context.Context, c call, in *creation[Request]) (*outcome[View], error) {
		m, replayed, err := r.create(s.Backlog.Limiting(ctx), c.caller.ID, in.IdempotencyKey, in.Body)
		if err != nil {
			return nil, err
		}
		return await(ctx, s, c, m, replayed, r.view, func(ctx context.Context) bool {
			if replayed {
				return s.Launcher.Connected()
			}
			return s.Launcher.Start(ctx, m)
		}), nil
	})

	route(s, owner, get(r.path+"/{id}", "Get a "+r.name), func(ctx context.Context, c call, in *one[id.Movement]) (*reply[View], error) {
		m, err := s.Movements.Get(ctx, c.caller.ID, r.kind, in.ID)
		return answer(r.view(m), err)
	})

	route(s, owner, get(r.path, "List "+r.name+"s"), func(ctx context.Context, c call, in *Filter) (*reply[page.List[View]], error) {
		filter, request := (*in).filter()
		return answer(movement.List(ctx, s.Movements, c.caller.ID, r.kind, filter, request, r.view))
	})

	if r.cancel != nil {
		route(s, owner, post(r.path+"/{id}/cancel", "Cancel a "+r.name), func(ctx context.Context, c call, in *action[id.Movement, Empty]) (*outcome[View], error) {
			m, err := r.cancel(ctx, c.caller.ID, in.ID)
			if err != nil {
				return nil, err
			}
			return await(ctx, s, c, m, false, r.view, s.Nudging(m)), nil
		})
	}
}

// await has drive run a movement that was just recorded or changed, and waits a moment for its outcome.
func await[View any](ctx context.Context, s *server, c call, m movement.Movement, replayed bool, view func(movement.Movement) View, drive func(context.Context) bool) *outcome[View] {
	ctx, cancel := context.WithDeadline(ctx, c.arrivedAt.Add(services.AnswerWithin))
	defer cancel()
	return outcomeOf(view(s.Movements.Await(ctx, m, func() bool { return drive(ctx) })), replayed)
}

func outcomeOf[View any](view View, replayed bool) *outcome[View] {
	response := &outcome[View]{Body: view}
	if replayed {
		response.Replayed = "true"
	}
	return response
}
