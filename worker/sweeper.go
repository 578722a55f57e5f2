package worker

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/tallyline/tallyline/internal/id"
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
	// A large message has about drainWindow workflows under way. More would only wait in the task queue, ahead of everyone else's.
	drainWindow = 64
	drainEvery  = 200 * time.Millisecond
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
	// window, unless it is zero, ends a sweep once it has met that many that were woken a moment ago.
	window int
	// woken keeps a backlog from being signalled on every sweep, which would only add to the load.
	woken map[string]waking
}

type waking struct {
	dueAt       time.Time
	at, againAt time.Time
}

// pause reports whether another sweep is to follow.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}

func (s *sweeper[Row]) run(ctx context.Context) {
	s.woken = map[string]waking{}
	for pause(ctx, sweepEvery) {
		s.try(ctx)
	}
}

// drain sweeps until nothing is overdue, or a sweep fails.
func (s *sweeper[Row]) drain(ctx context.Context) {
	s.woken = map[string]waking{}
	for more := true; more; {
		more = s.try(ctx) && len(s.woken) > 0 && pause(ctx, drainEvery)
	}
}

func (s *sweeper[Row]) try(ctx context.Context) (swept bool) {
	if !s.launcher.Connected() {
		return false
	}
	err := s.sweep(ctx)
	if err != nil && ctx.Err() == nil {
		s.log.WarnContext(ctx, "sweep incomplete", "error", err)
	}
	return err == nil
}

func (s *sweeper[Row]) sweep(ctx context.Context) error {
	stillOverdue, page, underWay := map[string]waking{}, cmp.Or(s.window, sweepPage), 0
	for after := *new(Row); ; {
		overdue, err := s.overdue(ctx, after, page)
		if err != nil {
			return err
		}
		if err := s.wake(ctx, overdue); err != nil {
			return err
		}
		for _, m := range overdue {
			workflowID, _ := s.due(m)
			if stillOverdue[workflowID] = s.woken[workflowID]; time.Since(s.woken[workflowID].at) < firstRewake {
				underWay++
			}
		}
		if len(overdue) < page || (s.window > 0 && underWay >= s.window) {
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
		s.woken[workflowID] = waking{dueAt: dueAt, at: now, againAt: now.Add(min(max(firstRewake, now.Sub(dueAt)), latestRewake))}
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
	runs := &sweeper[reconcile.Run]{
		overdue: w.Activities.Reconciler.Overdue,
		due:     func(r reconcile.Run) (string, time.Time) { return string(r.ID), r.DueAt },
		wakeOne: w.Launcher.WakeRun, launcher: w.Launcher, log: w.Log,
	}
	return []func(context.Context){movements.run, w.sweepTransactions, runs.run}
}

// sweepTransactions gives each sender a sweeper for as long as it needs one. They take turns, so that no
// bank waits for the end of another's large message.
func (w *Worker) sweepTransactions(ctx context.Context) {
	var draining sync.Map
	var drained sync.WaitGroup
	defer drained.Wait()
	turns := semaphore.NewWeighted(wakesAtOnce)
	for pause(ctx, sweepEvery) {
		senders, err := w.Activities.Interbank.OverdueSenders(ctx)
		if err != nil && ctx.Err() == nil {
			w.Log.WarnContext(ctx, "sweep incomplete", "error", err)
		}
		for _, sender := range senders {
			if _, busy := draining.LoadOrStore(sender, true); !busy {
				drained.Go(func() {
					defer draining.Delete(sender)
					w.sweeperOf(sender, turns).drain(ctx)
				})
			}
		}
	}
}

func (w *Worker) sweeperOf(sender id.Principal, turns *semaphore.Weighted) *sweeper[interbank.Transaction] {
	return &sweeper[interbank.Transaction]{
		overdue: func(ctx context.Context, after interbank.Transaction, limit int) ([]interbank.Transaction, error) {
			after.Sender = sender
			return w.Activities.Interbank.Overdue(ctx, after, limit)
		},
		due: func(t interbank.Transaction) (string, time.Time) { return string(t.ID), t.DueAt },
		wakeOne: func(ctx context.Context, t interbank.Transaction) error {
			if err := turns.Acquire(ctx, 1); err != nil {
				return err
			}
			defer turns.Release(1)
			return w.Launcher.WakeInterbank(ctx, t)
		},
		launcher: w.Launcher, log: w.Log, window: drainWindow,
	}
}
