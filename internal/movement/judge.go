package movement

import (
	"slices"
	"time"
)

const (
	// maxClockSkew is how far a bank's clock may be from ours before we stop believing its answers.
	maxClockSkew = 5 * time.Minute
	// expiryMargin covers a request that the bank admitted just before its expiry and has yet to book.
	expiryMargin = 5 * time.Second
	// recordsLast is how long after its expiry a bank must still know of a request that it received.
	recordsLast = 24 * time.Hour
)

var outcomesBySource = map[Source][]Outcome{
	FromReply:     {Executed, Declined, Pending, AwaitingPayer, NoAnswer, NotSent, TokenRejected},
	FromQuery:     {Executed, Declined, Pending, AwaitingPayer, NoAnswer, NoRecord},
	FromWebhook:   {Executed, Declined, Pending, AwaitingPayer},
	FromStatement: {Executed},
	FromOperator:  {Executed, Declined},
}

// judge returns the attempt as it stands in the light of the evidence.
func (a Attempt) judge(e Evidence, now time.Time) (Attempt, Verdict) {
	verdict := a.authenticate(e, now)
	if verdict == Accepted {
		a, verdict = a.weigh(e, now)
	} else if verdict != WrongSource && e.Outcome.claimsRequest() && !a.State.Concluded() {
		a.Disputed = true
	}
	// Whatever was wrong with the answer, the call that we made about this send is over without a result.
	if verdict != Accepted && a.State == Sent && e.Send == a.Sends {
		a.State = InDoubt
	}
	return a, verdict
}

// authenticate checks that the evidence is about this very request, from one who can know.
func (a Attempt) authenticate(e Evidence, now time.Time) Verdict {
	switch {
	case e.Institution != a.Institution || !slices.Contains(outcomesBySource[e.Source], e.Outcome):
		return WrongSource
	case e.Outcome == NoAnswer || e.Outcome == NotSent:
		return Accepted
	case e.Echo != a.Reference:
		return WrongReference
	case e.Outcome.NamesAmount() && e.Amount.Currency != a.Amount.Currency:
		return WrongCurrency
	case e.Outcome.NamesAmount() && e.Amount.Minor != a.Amount.Minor:
		return WrongAmount
	case e.ObservedAt.Before(a.OpenedAt.Add(-maxClockSkew)) || e.ObservedAt.After(now.Add(maxClockSkew)):
		return ImplausibleTime
	}
	return Accepted
}

func (a Attempt) weigh(e Evidence, now time.Time) (Attempt, Verdict) {
	if e.Outcome == Declined && e.Source == FromReply && a.Resent {
		return a, RefusedResend // It says nothing about the other send.
	}
	if a.State.Concluded() {
		return a, a.compareWithConclusion(e)
	}
	switch e.Outcome {
	case Executed:
		a.State, a.ExecutedAt = Done, now
	case Declined:
		a.State = Refused
		if e.Source == FromOperator {
			a.State = Lapsed // The bank has promised nothing, so any sign of the request is news.
		}
	case Pending, AwaitingPayer:
		if e.ObservedAt.Before(a.ObservedAt) {
			return a, Stale
		}
		a.State, a.ObservedAt = Acknowledged, e.ObservedAt
		if e.Outcome == AwaitingPayer && a.Step.NeedsConsent() { // The payer has no say in the other steps.
			a.State = Unconfirmed
		}
	case NoAnswer, NotSent, TokenRejected, NoRecord:
		return a.weighAbsence(e, now)
	}
	return a, Accepted
}

func (a Attempt) compareWithConclusion(e Evidence) Verdict {
	switch {
	case a.State == Lapsed && e.Outcome.claimsRequest() && e.ObservedAt.After(a.ObservedAt): // Operators knew of an older word.
		return ContradictsFinal
	case e.Outcome != Executed && e.Outcome != Declined:
		return Stale
	case (e.Outcome == Executed) != (a.State == Done):
		return ContradictsFinal
	}
	return Accepted
}

// weighAbsence handles evidence that something did not happen. It holds only for the send that it was
// gathered about: a reset can replay it after the next send.
func (a Attempt) weighAbsence(e Evidence, now time.Time) (Attempt, Verdict) {
	if e.Send != a.Sends || a.State == Unsent {
		return a, Stale
	}
	// A sender may be frozen with the request in its hand, so "no record" is proof only once the bank
	// would refuse that request, by its clock and by ours.
	provesLapse := e.Outcome == NoRecord && a.ExpiryBinds && a.Expired(e.ObservedAt) && a.Expired(now) &&
		e.ObservedAt.Before(a.ExpiresAt.Add(recordsLast))
	// A bank that was at work on the request has since disowned it, or said nothing of it for too long.
	if a.State.atBank() && e.ObservedAt.After(a.ObservedAt) && (provesLapse || e.ObservedAt.Sub(a.ObservedAt) > recordsLast) {
		a.State, a.Disputed = InDoubt, true
	}
	switch {
	case (a.State.atBank() || a.Disputed) && provesLapse:
		return a, ContradictsBank
	case a.State.atBank() && e.Outcome != NoAnswer:
		return a, Stale
	case provesLapse:
		a.State = Lapsed
	case e.Outcome == NoRecord:
		a.State = NotOnRecord
	case (e.Outcome == NotSent || e.Outcome == TokenRejected) && !a.Resent && !a.Disputed:
		a.State = Unsent
	case a.State == Sent:
		a.State = InDoubt
	}
	return a, Accepted
}
