package worker

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	sweepEvery = time.Second
	// sweepGrace gives a healthy workflow time to act by itself.
	sweepGrace   = 3 * time.Second
	sweepPage    = 500
	wakesAtOnce  = 8
	firstRewake  = 10 * time.Second
	latestRewake = 2 * time.Minute
)

// sweeper wakes the workflow of every overdue movement, or starts it. That is why a crash between a
// commit and a call to Temporal strands nothing, and why Terminate ends a run but never a movement.
type sweeper struct {
	movements *movement.Engine
	launcher  *launch.Launcher
	log       *slog.Logger
	// woken keeps a backlog from being signalled on every sweep, which would only add to the load.
	woken map[id.Movement]waking
}

type waking struct {
	dueAt   time.Time
	againAt time.Time
}

func (s *sweeper) run(ctx context.Context) {
	s.woken = map[id.Movement]waking{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepEvery):
		}
		if !s.launcher.Connected() {
			continue
		}
		if err := s.sweep(ctx); err != nil && ctx.Err() == nil {
			s.log.WarnContext(ctx, "sweep incomplete", "error", err)
		}
	}
}

func (s *sweeper) sweep(ctx context.Context) error {
	stillOverdue := map[id.Movement]waking{}
	for after := (movement.Movement{}); ; {
		overdue, err := s.movements.Overdue(ctx, sweepGrace, after, sweepPage)
		if err != nil {
			return err
		}
		if err := s.wake(ctx, overdue); err != nil {
			return err
		}
		for _, m := range overdue {
			stillOverdue[m.ID] = s.woken[m.ID]
		}
		if len(overdue) < sweepPage {
			s.woken = stillOverdue
			return nil
		}
		after = overdue[len(overdue)-1]
	}
}

// wake goes on past a movement that Temporal refuses, so that it blocks no other, but not past an outage.
func (s *sweeper) wake(ctx context.Context, overdue []movement.Movement) error {
	var group errgroup.Group
	group.SetLimit(wakesAtOnce)
	for _, m := range overdue {
		now := time.Now()
		if last := s.woken[m.ID]; last.dueAt.Equal(m.DueAt) && now.Before(last.againAt) {
			continue
		}
		if ctx.Err() != nil || !s.launcher.Connected() {
			break
		}
		s.woken[m.ID] = waking{dueAt: m.DueAt, againAt: now.Add(min(max(firstRewake, now.Sub(m.DueAt)), latestRewake))}
		group.Go(func() error {
			if err := s.launcher.Wake(ctx, m); err != nil && ctx.Err() == nil {
				s.log.WarnContext(ctx, "cannot wake a workflow", "movement", m.ID, "error", err)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}
