// Package reconcile compares each bank's statement with the ledger, repairs what the statement proves, and
// hands every other difference to a person.
package reconcile

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/sequencer"
)

// Service imports statements, and takes a run's steps. Importing needs only DB and Sequencer.
type Service struct {
	DB        *pgxpool.Pool
	Sequencer *sequencer.Sequencer
	Movements *movement.Engine
	Banks     *provider.Registry
	// Nudge tells a movement's workflow that its row has changed, and Wake does that for a run's.
	Nudge func(context.Context, id.Movement) bool
	Wake  func(context.Context, id.Run) bool
}

// now returns the writer's time. Whatever is dated before it has been committed.
func (s *Service) now(ctx context.Context) (time.Time, error) {
	return sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[time.Time], error) {
		return sequencer.Decision[time.Time]{Result: b.Now}, nil
	})
}

// wake spares a run the wait for the sweeper, where this process can.
func (s *Service) wake(ctx context.Context, runID id.Run) {
	if s.Wake != nil {
		s.Wake(ctx, runID)
	}
}
