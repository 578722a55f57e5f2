package provider

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
)

const (
	tripAfterFailures = 8
	breakerOpenFor    = 3 * time.Second
	// After a recovery a bank gets an eighth of its permits, and twice as many after each rampStep.
	rampStep = 500 * time.Millisecond
	// A bank that nothing has been sent to for this long is no longer called delayed.
	sickFor = time.Minute
	// A sick bank with this many queries in flight is asked no more about attempts younger than youngFor.
	probingQueries = 4
	youngFor       = time.Minute
)

var (
	errNoAnswer = errors.New("the bank did not answer")
	errUnused   = errors.New("the permit was not used")
)

// health is what a process knows of a bank's state. It outlives a change of settings.
type health struct {
	// The breaker stops sends only. Queries move no money, and are what resolves a bad spell.
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	// vouched says that a query has found a request on the bank's books since a send last failed.
	vouched               atomic.Bool
	failedAt, recoveredAt atomic.Int64

	sends, queries, reads *permits
}

func newHealth() *health {
	h := &health{sends: newPermits(), queries: newPermits(), reads: newPermits()}
	h.breaker = gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
		MaxRequests: 1,
		Timeout:     breakerOpenFor,
		ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= tripAfterFailures },
		IsExcluded:  func(err error) bool { return errors.Is(err, errUnused) },
		OnStateChange: func(_ string, _, to gobreaker.State) {
			if to == gobreaker.StateClosed {
				h.recoveredAt.Store(time.Now().UnixNano())
			}
		},
	})
	return h
}

func (h *health) healthy() bool {
	if h.breaker.State() == gobreaker.StateHalfOpen && h.vouched.Load() {
		h.countSuccess() // No real payment has to be the probe.
	}
	return h.breaker.State() == gobreaker.StateClosed
}

// wantsProbe reports whether the breaker would let one send through.
func (h *health) wantsProbe() bool {
	counts := h.breaker.Counts()
	return h.breaker.State() == gobreaker.StateHalfOpen && counts.Requests == counts.TotalExclusions
}

func (h *health) delayed() bool {
	return !h.healthy() && time.Since(time.Unix(0, h.failedAt.Load())) < sickFor
}

// ramped returns how many of its permits a bank can take yet.
func (h *health) ramped(permits int) int {
	steps := min(int(time.Since(time.Unix(0, h.recoveredAt.Load()))/rampStep), 3)
	return max(1, permits>>(3-max(steps, 0)))
}

func (h *health) countSuccess() {
	if report, err := h.breaker.Allow(); err == nil {
		report(nil)
	}
}
