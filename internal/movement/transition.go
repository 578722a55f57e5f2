package movement

import (
	"fmt"
	"slices"
	"time"

	"github.com/tallyline/tallyline/ledger"
)

// Change is all that follows from one step of a movement's life. It commits as a whole.
type Change struct {
	Before, After Movement
	Posting       *ledger.Posting
	// released has the posting whose hold Posting ends, if any.
	released []ledger.Posting
}

// Announces reports whether the owner hears of the change. Whoever has just created a movement knows
// that it is processing.
func (c Change) Announces() bool {
	return c.After.Version != c.Before.Version && (c.Before.Status != "" || c.After.Status != Processing)
}

// Transition is the one way in which a bank's word changes a movement, whatever its source. Evidence
// that is refused changes no status, except that a send which it leaves without an answer is UNKNOWN.
func Transition(rules Rules, m Movement, e Evidence, now time.Time) (Change, Verdict, error) {
	if e.Sender != "" {
		held := m.findAttempt(func(a Attempt) bool { return a.Sender == e.Sender })
		if held.State == "" {
			return Change{Before: m, After: m}, Stale, nil
		}
		e.Reference, e.Send = held.Reference, held.Sends
	}
	before := m.AttemptWith(e.Reference)
	if before.State == "" {
		return Change{Before: m, After: m}, WrongReference, nil
	}
	after, verdict := before.judge(e, now)
	if m.isPast(before) {
		// The step is over, perhaps given up as never sent. A final status stands whatever comes later.
		if !before.State.Concluded() && (after.State == Done || after.State.atBank()) {
			verdict = ContradictsFinal
		}
		next := m
		if !m.Status.Final() && before.underminedBy(e, verdict) {
			next.Contradicted = true
			next = next.haltIfContradicted()
		}
		change, err := Advance(rules, m, next, now)
		return change, verdict, err
	}

	next := m.withAttempt(after)
	next.Contradicted = m.Contradicted || m.lacksCover(e, verdict)
	if before.State == Sent && !before.Resent && after.State != Unsent {
		next.Waits = 0 // However long it waited to be sent, the first query comes soon.
	}
	switch after.State {
	case Done:
		next = rules.Conclude(next, "", now)
	case Refused:
		next = concludeUnexecuted(rules, next, e.Failure, now)
	case Lapsed:
		next = concludeUnexecuted(rules, next, NotExecuted, now)
	case InDoubt, NotOnRecord:
		next = next.Become(Unknown).wait(now)
	case Acknowledged, Unsent:
		next = next.Become(next.working()).wait(now)
	case Unconfirmed:
		if verdict == Accepted && e.Outcome == AwaitingPayer {
			next.Status, next.Action = RequiresAuth, Action{Reason: BankConfirmation, URL: e.ConfirmationURL}
		}
		next = next.wait(now)
	case Sent: // The evidence was about an earlier send.
	}
	change, err := Advance(rules, m, next.haltIfContradicted(), now)
	return change, verdict, err
}

// maxRounds bounds how often a request that lapses is made anew.
const maxRounds = 4

// concludeUnexecuted asks again, under a new reference, where a request provably went nowhere. A lost
// packet should not strand money that we owe. A new claim on a payer is different: it just fails.
func concludeUnexecuted(rules Rules, m Movement, failure FailureCode, now time.Time) Movement {
	exhausted := m.Round >= maxRounds || !now.Before(m.ExpiresAt)
	// After a restore, a forgotten round may have paid it. The next one is held until that is known.
	if failure != NotExecuted || m.Step.NeedsConsent() || (exhausted && !m.Quarantined) {
		return rules.Conclude(m, failure, now)
	}
	m.Round, m.Waits, m.DueAt = m.Round+1, 0, now
	return m.Become(m.working())
}

// Advance checks a move against the table of legal ones, raises the version, and works out the posting.
// Every write of a movement passes through it.
func Advance(rules Rules, before, after Movement, now time.Time) (Change, error) {
	if after.Status != before.Status && !before.Status.mayBecome(after.Status) {
		return Change{}, fmt.Errorf("%s cannot go from %q to %q", after.ID, before.Status, after.Status)
	}
	if after.Status != before.Status || after.Refunding != before.Refunding || after.Step != before.Step {
		after.Version, after.UpdatedAt = before.Version+1, now
	}
	if after.Status.Final() {
		after.DueAt = time.Time{}
	}
	change := Change{Before: before, After: after}
	var posted []ledger.Posting
	if before.ID != "" {
		posted = rules.Postings(before)
	}
	for _, posting := range rules.Postings(after) {
		if slices.ContainsFunc(posted, func(p ledger.Posting) bool { return p.Key == posting.Key }) {
			continue
		}
		if change.Posting != nil {
			return Change{}, fmt.Errorf("%s would need two postings to go from %q to %q", after.ID, before.Status, after.Status)
		}
		change.Posting = &posting
		change.released = slices.DeleteFunc(slices.Clone(posted), func(p ledger.Posting) bool { return p.Key != posting.Releases })
	}
	return change, nil
}
