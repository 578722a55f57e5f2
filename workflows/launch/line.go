package launch

import (
	"maps"
	"slices"
	"sync"

	"github.com/tallyline/tallyline/internal/id"
)

// Line knows the banks at which new movements wait their turn in the database, for this process's sweeper
// to start them oldest first. The zero value has no sweeper, so nothing waits in it.
type Line struct {
	mu     sync.Mutex
	formed map[id.Institution]bool
	notify chan struct{}
}

// Attend is for the sweeper. The channel tells it that a line has formed.
func (l *Line) Attend() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.formed, l.notify = map[id.Institution]bool{}, make(chan struct{}, 1)
	return l.notify
}

// Form makes new movements at a bank wait. It reports false if there is no sweeper to wait for.
func (l *Line) Form(bank id.Institution) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.notify != nil && !l.formed[bank] {
		l.formed[bank] = true
		select {
		case l.notify <- struct{}{}:
		default:
		}
	}
	return l.notify != nil
}

// End lets new movements at a bank start at once again. All that were made to wait are committed by then.
func (l *Line) End(bank id.Institution) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.formed, bank)
}

// At reports whether there is a line at a bank.
func (l *Line) At(bank id.Institution) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.formed[bank]
}

// Banks returns those that have a line.
func (l *Line) Banks() []id.Institution {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.formed))
}
