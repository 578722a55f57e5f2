package worker

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	// window is the most workflows that a sweeper has under way: enough to fill the processors.
	// More would only wait in Temporal, where they cost more than in the database.
	window = 48
	// narrowWindow is the fewest. It applies while other work is behind, so that that goes first.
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
	describe func(Row) (workflow launch.Workflow, dueAt time.Time)
	// capacity, if any, is how many workflows the party could serve now.
	capacity func(context.Context) int
	// crowded, if any, is told when rows have to wait for the window.
	crowded func()
	// giveUp, if any, can end a row without its workflow.
	giveUp   func(context.Context, Row) (ended bool)
	launcher *launch.Launcher
	log      *slog.Logger

	// woken keeps a backlog from being signalled on every sweep, which would only add to the load.
	woken map[string]*waking
}

// pager returns a page of overdue rows, in order of due time and id. The first page is after the zero value.
type pager[Row any] func(ctx context.Context, after Row, limit int) ([]Row, error)

// waking is what was done about a row with one due time.
type waking struct {
	launch.Workflow
	dueAt, startedAt, againAt time.Time
	giveUp                    func(context.Context) (ended bool)
}

// sweep reports whether it got to the last overdue row.
func (s *sweeper[Row]) sweep(ctx context.Context, overdue pager[Row]) (caughtUp bool) {
	earlier, began := s.woken, time.Now()
	s.woken = map[string]*waking{}
	for after := *new(Row); s.launcher.Connected() && time.Since(began) < longestSweep; {
		page, err := overdue(ctx, after, sweepPage)
		if err != nil {
			if ctx.Err() == nil {
				s.log.WarnContext(ctx, "sweep incomplete", "error", err)
			}
			break
		}
		wakings := make([]*waking, len(page))
		for i, row := range page {
			wakings[i] = s.recall(row, earlier)
		}
		room := s.room(ctx)
		settled, busy, waiting := fill(wakings, room)
		s.wakeAll(ctx, busy)
		if waiting == 0 && len(page) < sweepPage {
			return true
		}
		if settled > 0 {
			after = page[settled-1] // The next page starts at the oldest busy row, to see whether it still is.
		}
		s.pace(ctx, busy, room)
	}
	for id, w := range earlier {
		if s.woken[id] == nil && !w.needsWaking() {
			s.woken[id] = w
		}
	}
	return false
}

func (s *sweeper[Row]) room(ctx context.Context) int {
	switch {
	case s.launcher.Lag.Behind():
		return narrowWindow
	case s.capacity == nil:
		return window
	}
	return min(max(narrowWindow, s.capacity(ctx)), window)
}

// fill gives the room to the oldest rows that are under way or need waking. It also counts the rows
// before those, which need nothing for now, and the rows after them, which have to wait.
func fill(page []*waking, room int) (settled int, busy []*waking, waiting int) {
	for i, w := range page {
		switch {
		case len(busy) == room:
			return settled, busy, len(page) - i
		case w.needsWaking() || w.underWay():
			busy = append(busy, w)
		case len(busy) == 0:
			settled++
		}
	}
	return settled, busy, 0
}

func (s *sweeper[Row]) wakeAll(ctx context.Context, busy []*waking) {
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for _, w := range busy {
		if w.needsWaking() {
			calls.Go(func() error { s.wake(ctx, w); return nil })
		}
	}
	_ = calls.Wait() // Each has logged its own failure, which blocks no other.
}

func (s *sweeper[Row]) recall(row Row, earlier map[string]*waking) *waking {
	workflow, dueAt := s.describe(row)
	w := s.woken[workflow.ID]
	if w == nil {
		w = earlier[workflow.ID]
	}
	if w == nil || !w.dueAt.Equal(dueAt) {
		w = &waking{Workflow: workflow, dueAt: dueAt, giveUp: func(ctx context.Context) bool { return s.giveUp != nil && s.giveUp(ctx, row) }}
	}
	s.woken[workflow.ID] = w
	return w
}

func (w *waking) needsWaking() bool {
	return time.Now().After(w.againAt)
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
	if w.giveUp(ctx) {
		w.againAt = time.Now().Add(wait)
		return
	}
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
