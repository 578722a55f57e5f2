package worker

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/reconcile"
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
type sweeper[Row any] struct {
	// overdue returns a page in order of due time and id. The first page is after the zero value.
	overdue  func(ctx context.Context, after Row, limit int) ([]Row, error)
	due      func(Row) (workflowID string, at time.Time)
	wakeOne  func(context.Context, Row) error
	launcher *launch.Launcher
	log      *slog.Logger
	// woken keeps a backlog from being signalled on every sweep, which would only add to the load.
	woken map[string]waking
}

type waking struct {
	dueAt   time.Time
	againAt time.Time
}

func (s *sweeper[Row]) run(ctx context.Context) {
	s.woken = map[string]waking{}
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

func (s *sweeper[Row]) sweep(ctx context.Context) error {
	stillOverdue := map[string]waking{}
	for after := *new(Row); ; {
		overdue, err := s.overdue(ctx, after, sweepPage)
		if err != nil {
			return err
		}
		if err := s.wake(ctx, overdue); err != nil {
			return err
		}
		for _, m := range overdue {
			workflowID, _ := s.due(m)
			stillOverdue[workflowID] = s.woken[workflowID]
		}
		if len(overdue) < sweepPage {
			s.woken = stillOverdue
			return nil
		}
		after = overdue[len(overdue)-1]
	}
}

// wake goes on past a movement that Temporal refuses, so that it blocks no other, but not past an outage.
func (s *sweeper[Row]) wake(ctx context.Context, overdue []Row) error {
	var group errgroup.Group
	group.SetLimit(wakesAtOnce)
	for _, m := range overdue {
		now := time.Now()
		workflowID, dueAt := s.due(m)
		if last := s.woken[workflowID]; last.dueAt.Equal(dueAt) && now.Before(last.againAt) {
			continue
		}
		if ctx.Err() != nil || !s.launcher.Connected() {
			break
		}
		s.woken[workflowID] = waking{dueAt: dueAt, againAt: now.Add(min(max(firstRewake, now.Sub(dueAt)), latestRewake))}
		group.Go(func() error {
			if err := s.wakeOne(ctx, m); err != nil && ctx.Err() == nil {
				s.log.WarnContext(ctx, "cannot wake a workflow", "movement", workflowID, "error", err)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

// sweepers are apart, so that a message with many transactions delays no payment.
func (w *Worker) sweepers() []func(context.Context) {
	movements := &sweeper[movement.Movement]{
		overdue: func(ctx context.Context, after movement.Movement, limit int) ([]movement.Movement, error) {
			return w.Activities.Movements.Overdue(ctx, sweepGrace, after, limit)
		},
		due:     func(m movement.Movement) (string, time.Time) { return string(m.ID), m.DueAt },
		wakeOne: w.Launcher.Wake, launcher: w.Launcher, log: w.Log,
	}
	transactions := &sweeper[interbank.Transaction]{
		overdue: w.Activities.Interbank.Overdue,
		due:     func(t interbank.Transaction) (string, time.Time) { return string(t.ID), t.DueAt },
		wakeOne: w.Launcher.WakeInterbank, launcher: w.Launcher, log: w.Log,
	}
	runs := &sweeper[reconcile.Run]{
		overdue: w.Activities.Reconciler.Overdue,
		due:     func(r reconcile.Run) (string, time.Time) { return string(r.ID), r.DueAt },
		wakeOne: w.Launcher.WakeRun, launcher: w.Launcher, log: w.Log,
	}
	return []func(context.Context){movements.run, transactions.run, runs.run}
}
