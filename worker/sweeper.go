package worker

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	// window is how many workflows a sweeper has under way: enough to fill the processors, and within a bank's permits.
	// More would only wait in Temporal, where they cost more than in the database.
	window = 48
	// narrowWindow takes its place while Temporal's queue is behind, so that the workflows in it go first.
	narrowWindow = 4
	// A workflow is under way until its row moves on, or for patience.
	patience    = 2 * time.Second
	refillEvery = 100 * time.Millisecond
	callsAtOnce = 16
	sweepPage   = 2 * window
	// longestSweep sends a sweep that cannot catch up back to the oldest rows, which may need waking again.
	longestSweep = 5 * time.Second

	// signalAfter gives a healthy workflow time to act by itself.
	signalAfter  = 3 * time.Second
	firstRewake  = 10 * time.Second
	latestRewake = 2 * time.Minute
)

// sweeper starts the workflows of one party's overdue rows, oldest first, and wakes those that have one. That is why a
// crash between a commit and a call to Temporal strands nothing, and why Terminate ends a run but never a movement.
type sweeper[Row any] struct {
	// overdue returns a page of the rows that were due more than grace ago, in order of due time and id.
	// The first page is after the zero value.
	overdue  func(ctx context.Context, grace time.Duration, after Row, limit int) ([]Row, error)
	describe func(Row) (workflow launch.Workflow, dueAt time.Time)
	// crowded, if any, is told when rows have to wait for the window.
	crowded  func()
	launcher *launch.Launcher
	log      *slog.Logger

	// woken keeps a backlog from being signalled on every sweep, which would only add to the load.
	woken map[string]*waking
}

// waking is what was done about a row with one due time.
type waking struct {
	launch.Workflow
	dueAt, startedAt, againAt time.Time
}

// sweep reports whether it got to the last overdue row.
func (s *sweeper[Row]) sweep(ctx context.Context, grace time.Duration) (caughtUp bool) {
	earlier, began := s.woken, time.Now()
	s.woken = map[string]*waking{}
	for after := *new(Row); s.launcher.Connected() && time.Since(began) < longestSweep; {
		page, err := s.overdue(ctx, grace, after, sweepPage)
		if err != nil {
			if ctx.Err() == nil {
				s.log.WarnContext(ctx, "sweep incomplete", "error", err)
			}
			break
		}
		var calls errgroup.Group
		calls.SetLimit(callsAtOnce)
		var busy []*waking
		left, room := len(page), window
		if s.launcher.Lag.Behind() {
			room = narrowWindow
		}
		for _, row := range page {
			if len(busy) == room {
				break
			}
			w := s.recall(row, earlier)
			if left--; time.Now().After(w.againAt) {
				calls.Go(func() error { s.wake(ctx, w); return nil })
			} else if !w.underWay() {
				w = nil
			}
			if w != nil {
				busy = append(busy, w)
			} else if len(busy) == 0 {
				after = row // The next page starts at the oldest row that is under way, to see whether it still is.
			}
		}
		_ = calls.Wait() // Each has logged its own failure, which blocks no other.
		if left == 0 && len(page) < sweepPage {
			return true
		}
		s.pace(ctx, busy, room)
	}
	for id, w := range earlier {
		if s.woken[id] == nil && time.Since(w.againAt) < 0 {
			s.woken[id] = w
		}
	}
	return false
}

func (s *sweeper[Row]) recall(row Row, earlier map[string]*waking) *waking {
	workflow, dueAt := s.describe(row)
	w := s.woken[workflow.ID]
	if w == nil {
		w = earlier[workflow.ID]
	}
	if w == nil || !w.dueAt.Equal(dueAt) {
		w = &waking{Workflow: workflow, dueAt: dueAt}
	}
	s.woken[workflow.ID] = w
	return w
}

func (w *waking) underWay() bool {
	return time.Since(w.startedAt) < patience
}

// pace gives the workflows that are under way a moment to make room.
func (s *sweeper[Row]) pace(ctx context.Context, busy []*waking, room int) {
	underWay := 0
	for _, w := range busy {
		if w.underWay() {
			underWay++
		}
	}
	if underWay > room/2 && s.crowded != nil {
		s.crowded()
	}
	if underWay > 0 {
		pause(ctx, refillEvery)
	}
}

// wake first tries a start, which takes the fast lane and disturbs no run that another process has just begun.
// Only a row that stays overdue gets a signal.
func (s *sweeper[Row]) wake(ctx context.Context, w *waking) {
	var err error
	first, wait := w.againAt.IsZero(), min(max(firstRewake, time.Since(w.dueAt)), latestRewake)
	if !first {
		err = s.launcher.Signal(ctx, w.Workflow)
	} else if started, startErr := s.launcher.StartUnlessRun(ctx, w.Workflow); started {
		w.startedAt = time.Now()
	} else {
		err, wait = startErr, max(sweepEvery/2, signalAfter-time.Since(w.dueAt))
	}
	if w.againAt = time.Now().Add(wait); err != nil && ctx.Err() == nil {
		s.log.WarnContext(ctx, "cannot wake a workflow", "movement", w.ID, "error", err)
	}
}

// pause reports whether ctx is still live.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
