package services

import (
	"context"

	"github.com/tallyline/tallyline/internal/movement"
)

// Await gives drive a moment to bring a movement to its outcome, so that the next page can show that.
func (s *Services) Await(ctx context.Context, m movement.Movement, drive func(context.Context) bool) {
	ctx, cancel := context.WithTimeout(ctx, AnswerWithin)
	defer cancel()
	s.Movements.Await(ctx, m, func() bool { return drive(ctx) })
}

// Nudging drives a movement whose workflow runs already.
func (s *Services) Nudging(m movement.Movement) func(context.Context) bool {
	return func(ctx context.Context) bool { return s.Launcher.Nudge(ctx, m.ID) }
}
