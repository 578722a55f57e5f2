package movement

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// OpenTimeout bounds the wait for permission to send.
const OpenTimeout = 10 * time.Second

// stopRule is one of the Rules that can stop a step.
type stopRule func(Rules, *sequencer.Batch, Movement) FailureCode

func allChecks(rules Rules, b *sequencer.Batch, m Movement) FailureCode {
	account, authority := rules.CheckAccount(b, m), rules.Authorize(b, m)
	if account != "" {
		return account
	}
	return authority
}

// CheckAccount stops a step that is past its deadline, or whose account can no longer be used.
func (e *Engine) CheckAccount(ctx context.Context, movementID id.Movement) (Movement, error) {
	return e.recheck(ctx, movementID, Rules.CheckAccount)
}

// Authorize stops a step to which its owner no longer has a right.
func (e *Engine) Authorize(ctx context.Context, movementID id.Movement) (Movement, error) {
	return e.recheck(ctx, movementID, Rules.Authorize)
}

// GiveUpIfLate stops a step that has waited past its deadline, and reports whether that has ended the movement.
// It needs no workflow, which would cost a line as much as a payment that could still be made.
func (e *Engine) GiveUpIfLate(ctx context.Context, m Movement) (ended bool) {
	if m.Status != Processing || time.Now().Before(m.ExpiresAt) {
		return false
	}
	m, err := e.recheck(ctx, m.ID, func(Rules, *sequencer.Batch, Movement) FailureCode { return "" })
	return err == nil && m.Status.Final() // After an error its workflow tries, and reports that.
}

func (e *Engine) recheck(ctx context.Context, movementID id.Movement, passes stopRule) (Movement, error) {
	return e.watchers.tell(sequencer.SubmitIfNeeded(ctx, e.sequencer,
		e.about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
			if stopped, ok := e.stop(b, m, passes); ok {
				return e.advance(b, m, stopped)
			}
			return decision{Result: m}, nil
		})))
}

// stop returns the movement with its step given up, if the step waits to be sent and may not be.
func (e *Engine) stop(b *sequencer.Batch, m Movement, passes stopRule) (Movement, bool) {
	if m.Held() {
		return m.keepHeld(b.Now)
	}
	rules, attempt := e.rules[m.Kind], m.Attempt()
	expired := attempt.State.NothingSent() && !b.Now.Before(m.ExpiresAt)
	var failure FailureCode
	switch next := m.next(b.Now); {
	case next == NextWait && expired:
		failure = Expired
	case next == NextSend && expired:
		failure = NeverSent
	case next == NextSend && m.Step.NeedsConsent():
		failure = passes(rules, b, m)
	}
	switch {
	case failure == "":
		return m, false
	case attempt.State.NothingSent():
		return rules.Conclude(m, failure, b.Now), true
	}
	// The first send may yet arrive, so nothing can be claimed. It is only not sent again.
	return m.withoutResend(), true
}

// Opening is the outcome of asking for permission to send.
type Opening struct {
	Movement
	// Permitted says that the caller, and nobody else, may send the attempt's request, once. It exists only
	// in the caller's memory: it must never be stored or returned to a workflow.
	Permitted bool
	// Waiver is set if the database gave no answer. It gives up the permission that may have been granted.
	Waiver *Evidence
}

// OpenAttempt makes every check again under the lock, and commits the attempt.
func (e *Engine) OpenAttempt(ctx context.Context, movementID id.Movement, route Route, terms Terms) (Opening, error) {
	ctx, cancel := context.WithTimeout(ctx, OpenTimeout)
	defer cancel()
	sender := id.Unique()
	m, err := e.submit(ctx, e.about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		attempt := m.Attempt()
		if attempt.Sender == sender || m.next(b.Now) != NextSend || m.Route != route {
			return decision{Result: m}, nil
		}
		if stopped, ok := e.stop(b, m, allChecks); ok {
			return e.advance(b, m, stopped)
		}
		if attempt.State == NotOnRecord && terms.ResendsSpent {
			// Asking again finds the first send if it turns up, and leads back here if not.
			attempt.State = InDoubt
			return e.advance(b, m, m.withAttempt(attempt).waitLong(b.Now))
		}
		if !m.Reserved() {
			return decision{}, fmt.Errorf("%s is to be sent, but has no hold", m.ID)
		}
		opened := m
		if attempt.State == "" {
			attempt = Attempt{Try: m.Try, Step: m.Step, Round: m.Round, Institution: m.Institution, Reference: terms.Reference, Amount: m.StepAmount()}
		}
		if attempt.State.NothingSent() {
			opened = opened.withAttempt(attempt.open(sender, terms, b.Now))
		} else {
			opened = opened.withAttempt(attempt.resend(sender))
		}
		// A send that is on time fits in the sweeper's grace, which spares the common case a row update.
		if b.Now.Sub(m.DueAt).Abs() > time.Second {
			opened.DueAt = b.Now.Add(terms.Timeout)
		}
		return e.advance(b, m, opened)
	}))
	if errors.Is(err, sequencer.ErrNoAnswer) {
		return Opening{Waiver: &Evidence{
			ID: id.NewEvidence(), Institution: route.Institution, Source: FromReply, Outcome: NotSent, Sender: sender,
			Detail: "the database did not confirm the attempt", ObservedAt: time.Now().UTC(),
		}}, nil
	}
	attempt := m.Attempt()
	return Opening{Movement: m, Permitted: err == nil && attempt.Sender == sender && !attempt.State.Concluded()}, err
}

// Delay says how long a postponed step waits.
type Delay int

const (
	// ShortDelay is the next of the growing waits.
	ShortDelay Delay = iota
	// LongDelay skips the first ones, for a bank that cannot serve the step yet: each wake-up costs Temporal time that
	// the healthy banks need.
	LongDelay
)

// Postpone records that the step has to wait for its bank, unless it has waited too long.
func (e *Engine) Postpone(ctx context.Context, movementID id.Movement, delay Delay) (Movement, error) {
	return e.submit(ctx, e.about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		if stopped, ok := e.stop(b, m, allChecks); ok {
			return e.advance(b, m, stopped)
		}
		if next := m.next(b.Now); next != NextSend && next != NextAsk {
			return decision{Result: m}, nil
		}
		if delay == LongDelay {
			return e.advance(b, m, m.waitLong(b.Now))
		}
		return e.advance(b, m, m.wait(b.Now))
	}))
}
