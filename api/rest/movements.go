package rest

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
)

type creation[Body any] struct {
	IdempotencyKey string `header:"Idempotency-Key" required:"true" minLength:"1" maxLength:"255" doc:"Your own name for this request. It never expires."`
	Body           Body
}

type created[View any] struct {
	Replayed string `header:"Idempotent-Replayed" doc:"\"true\" if the key was used before. The body is the object as it is now."`
	Body     View
}

// MovementFilter is exported so that huma can fill it in where it is embedded.
type MovementFilter struct {
	page.Request
	CreatedFrom   time.Time `query:"created_from" doc:"RFC 3339, inclusive."`
	CreatedBefore time.Time `query:"created_before" doc:"RFC 3339, exclusive."`
}

func (f MovementFilter) with(status movement.Status) movement.Filter {
	return movement.Filter{Status: status, CreatedFrom: f.CreatedFrom, CreatedBefore: f.CreatedBefore}
}

// start runs a movement that was just recorded, and waits a moment for its outcome.
func start[View any](ctx context.Context, s *server, c call, m movement.Movement, replayed bool, view func(movement.Movement) View) *created[View] {
	ctx, cancel := context.WithDeadline(ctx, c.arrivedAt.Add(services.AnswerWithin))
	defer cancel()
	m = s.Movements.Await(ctx, m, func() bool {
		if replayed {
			return s.Launcher.Connected()
		}
		return s.Launcher.Start(ctx, m)
	})
	response := &created[View]{Body: view(m)}
	if replayed {
		response.Replayed = "true"
	}
	return response
}
