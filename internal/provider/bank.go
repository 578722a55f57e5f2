package provider

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	tripAfterFailures = 8
	breakerOpenFor    = 3 * time.Second
	// MaxPermitWait is how long the slow lane waits for a permit before it goes back to its timer.
	MaxPermitWait = 5 * time.Second
)

var (
	errNoAnswer = errors.New("the bank did not answer")
	errUnused   = errors.New("the permit was not used")
)

// Lane says how patient a caller is.
type Lane int

const (
	// FastLane callers hold a slot that all banks share, so they never wait and never probe a sick bank.
	FastLane Lane = iota
	// SlowLane callers run on the institution's own task queue.
	SlowLane
)

// Bank is one process's way to one institution.
type Bank struct {
	Institution

	connector *connector
	// The breaker stops sends only. Queries move no money, and are what resolves a bad spell.
	breaker *gobreaker.TwoStepCircuitBreaker[struct{}]
	// vouched says that a query has found a request on the bank's books since a send last failed.
	vouched atomic.Bool
	sends   permits
	queries permits
	reads   permits
}

// NewBank returns a bank with a closed breaker and all its permits free.
func NewBank(institution Institution) *Bank {
	return &Bank{
		Institution: institution,
		connector:   newConnector(institution),
		sends:       make(permits, institution.Concurrency),
		queries:     make(permits, institution.Concurrency),
		reads:       make(permits, institution.Concurrency),
		breaker: gobreaker.NewTwoStepCircuitBreaker[struct{}](gobreaker.Settings{
			Name:        string(institution.ID),
			MaxRequests: 1,
			Timeout:     breakerOpenFor,
			ReadyToTrip: func(counts gobreaker.Counts) bool { return counts.ConsecutiveFailures >= tripAfterFailures },
			IsExcluded:  func(err error) bool { return errors.Is(err, errUnused) },
		}),
	}
}

// Permit is room for one send. Take it before opening an attempt: a movement that is turned away here
// has provably not been sent.
type Permit struct {
	bank    *Bank
	report  func(error)
	outcome error
}

// Reserve returns a permit, or false if the bank is busy or sick.
func (b *Bank) Reserve(ctx context.Context, lane Lane) (*Permit, bool) {
	if b.breaker.State() == gobreaker.StateHalfOpen && b.vouched.Load() {
		b.countSuccess() // No real payment has to be the probe.
	}
	if !b.admits(lane) || !b.sends.take(ctx, lane) {
		return nil, false
	}
	report, err := b.breaker.Allow()
	if err != nil {
		b.sends.give()
		return nil, false
	}
	return &Permit{bank: b, report: report, outcome: errUnused}, true
}

func (b *Bank) admits(lane Lane) bool {
	return lane == SlowLane || b.breaker.State() == gobreaker.StateClosed
}

// Release gives the permit back.
func (p *Permit) Release() {
	p.report(p.outcome)
	p.bank.sends.give()
}

// Party is the account that a request is about.
type Party struct {
	AccountNumber secret.Text
	// Token is the payer's consent to a debit.
	Token secret.Text
	// MustConfirm has the bank ask the payer first.
	MustConfirm bool
	// Authorization stands in for the account in a capture or a void.
	Authorization movement.Reference
}

// Send sends the attempt's request, once. A decline is a healthy answer.
func (p *Permit) Send(ctx context.Context, attempt movement.Attempt, party Party) movement.Evidence {
	evidence := p.bank.connector.send(ctx, attempt, party)
	p.outcome = nil
	if evidence.Outcome == movement.NoAnswer || evidence.Outcome == movement.NotSent {
		p.outcome = errNoAnswer
		p.bank.vouched.Store(false)
	}
	return evidence
}

// Query asks what became of an attempt. It returns false if no permit came free.
func (b *Bank) Query(ctx context.Context, lane Lane, attempt movement.Attempt) (movement.Evidence, bool) {
	if !b.admits(lane) || !b.queries.take(ctx, lane) {
		return movement.Evidence{}, false
	}
	defer b.queries.give()
	evidence := b.connector.query(ctx, attempt)
	if evidence.Outcome != movement.NoAnswer && evidence.Outcome != movement.NoRecord {
		b.vouched.Store(true)
		b.countSuccess()
	}
	return evidence, true
}

func (b *Bank) countSuccess() {
	if report, err := b.breaker.Allow(); err == nil {
		report(nil)
	}
}

// permits is a counting semaphore. Waiters are served in order, before any newcomer.
type permits chan struct{}

func (p permits) take(ctx context.Context, lane Lane) bool {
	select {
	case p <- struct{}{}:
		return true
	default:
	}
	if lane == FastLane {
		return false
	}
	select {
	case p <- struct{}{}:
		return true
	case <-ctx.Done():
	case <-time.After(MaxPermitWait):
	}
	return false
}

func (p permits) give() { <-p }
