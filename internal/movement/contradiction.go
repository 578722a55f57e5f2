package movement

import "time"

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

// haltIfContradicted holds every further request back. One that is under way cannot be recalled, so the movement
// ends only once that one's fate is known.
func (m Movement) haltIfContradicted() Movement {
	switch attempt := m.Attempt(); {
	case !m.Contradicted || attempt.State == Done:
		return m
	case attempt.State.NothingSent() || attempt.State.Concluded():
		return m.Fail(Failed, UnderReview)
	default:
		attempt.ResendUntil = time.Time{}
		return m.withAttempt(attempt)
	}
}
