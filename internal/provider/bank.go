package provider

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/tallyline/tallyline/internal/movement"
)

// MaxPermitWait is how long the slow lane waits for a permit before it goes back to its timer.
const MaxPermitWait = 5 * time.Second

// Lane says how patient a caller is.
type Lane int

const (
	// FastLane callers hold a slot that all banks share, so they never wait and never probe a sick bank.
	FastLane Lane = iota
	// SlowLane callers run on the institution's own task queues. They get three quarters of its permits
	// and its rate, so that a backlog always leaves room for new movements.
	SlowLane
)

func (l Lane) share(whole int) int {
	if l == SlowLane {
		return whole - whole/4
	}
	return whole
}

// Bank is one process's way to one institution, under one version of its settings.
// Send through Reserve, and ask through Ask: those keep the limits.
type Bank struct {
	Institution
	Connector
	*health

	observe                 func(Call)
	closedAt                func(time.Time) bool
	rate, slowRate, resends *rate.Limiter
}

// NewBank returns a bank with a closed breaker and all its permits free.
func NewBank(i Institution) *Bank {
	return newBank(i, newHealth(), func(Call) {})
}

func newBank(i Institution, h *health, observe func(Call)) *Bank {
	protocol, settings := protocols[i.Protocol], i.Settings
	i.Capabilities = protocol.capabilities(i.Capabilities)
	perSecond := func(sends int) *rate.Limiter {
		if sends == 0 {
			return rate.NewLimiter(rate.Inf, 0)
		}
		return rate.NewLimiter(rate.Limit(sends), sends)
	}
	admitRead := func(ctx context.Context) (func(bool), bool) {
		admitted := h.reads.take(ctx, SlowLane, func() int { return settings.Concurrency })
		began := time.Now()
		return func(answered bool) {
			h.reads.give()
			observe(Call{i.ID, ToRead, answered, time.Since(began)})
		}, admitted
	}
	return &Bank{
		Institution: i, Connector: protocol.connect(i, newWire(i, admitRead)), health: h, observe: observe, closedAt: settings.closedAt(),
		rate: perSecond(settings.SendsPerSecond), slowRate: perSecond(SlowLane.share(settings.SendsPerSecond)),
		resends: rate.NewLimiter(rate.Limit(settings.ResendsPerMinute)/60, settings.ResendsPerMinute),
	}
}

// Terms are those of an attempt that is opened now.
func (b *Bank) Terms() movement.Terms {
	return movement.Terms{
		DeduplicatesFor: b.Capabilities.DeduplicatesFor, EnforcesExpiry: b.Capabilities.EnforcesExpiry, RequestTTL: b.RequestTTL,
		Timeout: b.Settings.timeout(), Reference: b.NewReference(), ResendsSpent: b.resends.Tokens() < 1,
	}
}

// Shut reports whether there is no point in queueing a send: the bank is paused, in maintenance, or sick
// and not ready for a probe.
func (b *Bank) Shut() bool {
	return b.closedAt(time.Now()) || (!b.healthy() && !b.wantsProbe())
}

// TooSoonToAsk reports whether one more query would only hang beside the others. An older attempt is always
// asked about: its waits are long by then.
func (b *Bank) TooSoonToAsk(attempt movement.Attempt) bool {
	return !b.healthy() && b.queries.inUse() >= probingQueries && time.Since(attempt.OpenedAt) < youngFor
}

// FreePermits is how many more sends the fast lane would take now.
func (b *Bank) FreePermits() int {
	return b.ramped(b.Settings.Concurrency) - b.sends.inUse()
}

// Permit is room for one send. Take it before opening an attempt: a movement that is turned away here
// has provably not been sent.
type Permit struct {
	bank    *Bank
	report  func(error)
	outcome error
}

// Reserve returns a permit, or false if the bank is shut or busy.
func (b *Bank) Reserve(ctx context.Context, lane Lane) (*Permit, bool) {
	if b.Shut() || (lane == FastLane && !b.healthy()) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, MaxPermitWait)
	defer cancel()
	if !b.withinRate(ctx, lane) || !b.sends.take(ctx, lane, func() int { return lane.share(b.ramped(b.Settings.Concurrency)) }) {
		return nil, false
	}
	report, err := b.breaker.Allow()
	if err != nil {
		b.sends.give()
		return nil, false
	}
	return &Permit{bank: b, report: report, outcome: errUnused}, true
}

func (b *Bank) withinRate(ctx context.Context, lane Lane) bool {
	if lane == FastLane {
		return b.rate.Allow()
	}
	return b.slowRate.Wait(ctx) == nil && b.rate.Wait(ctx) == nil
}

// Release gives the permit back.
func (p *Permit) Release() {
	p.report(p.outcome)
	p.bank.sends.give()
}

// Send sends the attempt's request, once. A decline is a healthy answer.
func (p *Permit) Send(ctx context.Context, attempt movement.Attempt, party Party) movement.Evidence {
	if attempt.Resent {
		p.bank.resends.Reserve()
	}
	began := time.Now()
	evidence := p.bank.Send(ctx, attempt, party)
	p.bank.observe(Call{p.bank.ID, ToSend, Answered(evidence), time.Since(began)})
	p.outcome = nil
	if !Answered(evidence) {
		p.outcome = errNoAnswer
		p.bank.vouched.Store(false)
		p.bank.failedAt.Store(time.Now().UnixNano())
	}
	return evidence
}

// Ask queries what became of an attempt, also while the bank is paused. It returns false if no permit came free.
func (b *Bank) Ask(ctx context.Context, lane Lane, attempt movement.Attempt) (movement.Evidence, bool) {
	if (lane == FastLane && !b.healthy()) || !b.queries.take(ctx, lane, func() int { return b.Settings.Concurrency }) {
		return movement.Evidence{}, false
	}
	defer b.queries.give()
	began := time.Now()
	evidence := b.Query(ctx, attempt)
	b.observe(Call{b.ID, ToQuery, Answered(evidence), time.Since(began)})
	if evidence.Outcome.NamesAmount() {
		b.vouched.Store(true)
		b.countSuccess()
	}
	return evidence, true
}
