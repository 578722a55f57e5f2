package movement

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tallyline/tallyline/internal/id"
)

const (
	// pollEvery is how soon Await sees a change that another process made.
	pollEvery = 200 * time.Millisecond
	// maxAwaited bounds the requests that wait. In a burst, the others are answered at once.
	maxAwaited = 512
)

// watchers passes this process's commits to the requests that wait for them.
type watchers struct {
	mu      sync.Mutex
	waiting map[id.Movement][]chan Movement
	seen    map[id.Movement]Movement
}

// lastSeen may be out of date, or the zero value. It serves only to guess which rows a command will need.
func (w *watchers) lastSeen(movementID id.Movement) Movement {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen[movementID]
}

// atRest reports whether waiting a moment longer is pointless.
func (m Movement) atRest() bool {
	return m.Status.Final() || m.Status.NeedsSomeone()
}

// tell passes its arguments through.
func (w *watchers) tell(m Movement, err error) (Movement, error) {
	if err != nil {
		return m, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, updates := range w.waiting[m.ID] {
		w.seen[m.ID] = m
		select {
		case updates <- m:
		default: // The watcher's next poll finds it.
		}
	}
	return m, nil
}

func (w *watchers) watch(m Movement) (updates chan Movement, crowded bool, stop func()) {
	movementID := m.ID
	updates = make(chan Movement, 8)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting == nil {
		w.waiting, w.seen = map[id.Movement][]chan Movement{}, map[id.Movement]Movement{}
	}
	w.seen[movementID] = m
	w.waiting[movementID] = append(w.waiting[movementID], updates)
	return updates, len(w.waiting) > maxAwaited, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.waiting[movementID] = slices.DeleteFunc(w.waiting[movementID], func(c chan Movement) bool { return c == updates })
		if len(w.waiting[movementID]) == 0 {
			delete(w.waiting, movementID)
			delete(w.seen, movementID)
		}
	}
}

// Await calls start, and returns the latest committed state of m once it is final or needs someone,
// or when ctx ends. If start reports that nothing will happen soon, it does not wait.
func (e *Engine) Await(ctx context.Context, m Movement, start func() bool) Movement {
	updates, crowded, stop := e.watchers.watch(m)
	defer stop()
	if !start() || crowded {
		return m
	}
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for !m.atRest() {
		var seen Movement
		select {
		case <-ctx.Done():
			return m
		case seen = <-updates:
		case <-poll.C:
			seen, _ = e.Get(ctx, m.Owner, m.Kind, m.ID) // If the read fails, what we have is still true.
		}
		if seen.Version >= m.Version {
			m = seen
		}
	}
	return m
}
