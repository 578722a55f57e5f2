package movement

import "github.com/tallyline/tallyline/internal/id"

// underminedBy reports whether evidence about a request whose step is over takes away the ground of the later
// steps: their money would move twice, or without cover. Evidence that we refuse for its amount or time does too.
func (a Attempt) underminedBy(e Evidence, verdict Verdict) bool {
	if a.Step.Flow(a.Amount.Minor) == 0 || !e.Outcome.NamesAmount() || !verdict.needsReview() {
		return false
	}
	if a.State == Done {
		return e.Outcome == Declined || e.Amount != a.Amount
	}
	return e.Outcome.claimsRequest()
}

// lacksCover reports whether a statement has less than a transfer's debit in hand, whatever the bank may yet say of it.
func (m Movement) lacksCover(e Evidence, verdict Verdict) bool {
	return m.startsTransfer() && e.Source == FromStatement && verdict == WrongAmount && e.Amount.Minor < m.Amount.Minor
}

func (m Movement) startsTransfer() bool {
	return m.Kind == Transfer && m.Step == Debit
}

// endangers returns the merchant, if any, whose balance is too high if evidence against a request whose step is over is right.
func (m Movement) endangers(e Evidence, verdict Verdict) id.Principal {
	a := m.AttemptWith(e.Reference)
	if a.State == "" || !m.isPast(a) || !a.underminedBy(e, verdict) {
		return ""
	}
	// A failure has freed the amount, so a request that may yet be paid out is enough.
	paidAfterAll := (m.Kind == Refund || m.Kind == Payout) && a.State != Done && (e.Outcome == Executed || !m.Status.Paid())
	if paidAfterAll || (m.Kind == Payment && e.Outcome == Declined) {
		return m.Owner
	}
	return ""
}

// haltIfContradicted holds every further request back. One that is under way cannot be recalled, so the movement
// ends only once that one's fate is known.
func (m Movement) haltIfContradicted() Movement {
	switch attempt := m.Attempt(); {
	case !m.Contradicted || attempt.State == Done || m.startsTransfer():
		return m
	case attempt.State.NothingSent() || attempt.State.Concluded():
		return m.Fail(Failed, UnderReview)
	default:
		return m.withoutResend()
	}
}
