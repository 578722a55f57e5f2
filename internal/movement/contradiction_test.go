package movement_test

import (
	"slices"
	"testing"
	"time"

	. "github.com/tallyline/tallyline/internal/movement" //nolint:revive // The tables read as prose without the prefix.
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/test/check"
)

// secondRequest is a movement whose request REF has concluded, and whose next, NEXT, has just been sent.
func secondRequest(kind Kind, first func(*Attempt), second func(*Attempt)) Movement {
	m := inFlight(first)
	next := inFlight(second).Attempts[0]
	next.Reference, next.ResendUntil = "NEXT", next.ExpiresAt
	m.Kind, m.Try, m.Step, m.Round, m.Approval, m.Payee.Institution = kind, next.Try, next.Step, next.Round, ByLogin, "bank"
	m.Attempts = append(m.Attempts, next)
	return m
}

func ofNext(source Source, outcome Outcome, at time.Time) Evidence {
	return says(source, outcome, at, func(e *Evidence) { e.Reference, e.Echo = "NEXT", "NEXT" })
}

func after(t *testing.T, rules Rules, m Movement, story ...Evidence) Movement {
	t.Helper()
	for _, e := range story {
		change, _, err := Transition(rules, m, e, e.ObservedAt)
		check.NoError(t, err)
		m = change.After
	}
	return m
}

func TestNothingIsSentAfterAContradictionWheneverItArrives(t *testing.T) {
	transfers := transfer.Rules{Deadline: time.Hour}
	returning := secondRequest(Transfer, func(a *Attempt) { a.Step, a.State = Credit, Refused }, func(a *Attempt) { a.Step = Return })
	returning.Attempts = append(returning.Attempts, Attempt{Step: Debit, Institution: "bank", Reference: "DEBIT", Amount: price, State: Done})
	for name, c := range map[string]struct {
		rules     Rules
		movement  Movement
		takenBack Outcome
	}{
		"a credit without its debit": {transfers, secondRequest(Transfer, func(a *Attempt) { a.State = Done }, func(a *Attempt) { a.Step = Credit }), Declined},
		"a return beside its credit": {transfers, returning, Executed},
		"a payout's second round": {
			payout.Rules{}, secondRequest(Payout, func(a *Attempt) { a.Step, a.State = Credit, Lapsed }, func(a *Attempt) { a.Step, a.Round = Credit, 1 }), Executed,
		},
		"a payer's second account": {
			payment.Rules{}, secondRequest(Payment, func(a *Attempt) { a.Try, a.State = 1, Refused }, func(a *Attempt) { a.Try = 2 }), Executed,
		},
	} {
		for fate, story := range map[string][]Evidence{
			"never left": {ofNext(FromReply, NotSent, soon)},
			"declined":   {ofNext(FromReply, Declined, soon)},
			"lapsed":     {ofNext(FromReply, NoAnswer, soon), ofNext(FromQuery, NoRecord, soon), ofNext(FromQuery, NoRecord, expired)},
		} {
			t.Run(name+", "+fate, func(t *testing.T) {
				for arrival := range len(story) + 1 {
					m := after(t, c.rules, c.movement, append(slices.Clone(story[:arrival]), says(FromWebhook, c.takenBack, soon))...)
					for _, e := range story[arrival:] {
						check.Equal(t, "next, while the request is under way", m.Progress(soon).Next, NextAsk)
						m = after(t, c.rules, m, e)
					}
					check.Equal(t, "status", m.Status, Failed)
					if arrival < len(story) { // Otherwise it may have ended before.
						check.Equal(t, "failure", m.Failure, UnderReview)
					}
					check.Equal(t, "next", m.Progress(soon).Next, NextNothing)
				}
			})
		}
	}
}

func TestARequestUnderWayAtAContradictionIsStillBooked(t *testing.T) {
	crediting := secondRequest(Transfer, func(a *Attempt) { a.State = Done }, func(a *Attempt) { a.Step = Credit })
	m := after(t, transfer.Rules{}, crediting, says(FromWebhook, Declined, soon), ofNext(FromReply, Executed, soon))
	check.Equal(t, "status", m.Status, Succeeded)
}

func TestALateAuthorizationOfAnEarlierTryStopsNoCapture(t *testing.T) {
	rules := payment.Rules{AuthorizationLifetime: time.Hour}
	authorizing := secondRequest(Payment, func(a *Attempt) { a.Try, a.Step, a.State = 1, Authorize, Refused }, func(a *Attempt) { a.Try, a.Step = 2, Authorize })
	m := after(t, rules, authorizing, says(FromWebhook, Executed, soon), ofNext(FromReply, Executed, soon))
	check.Equal(t, "status", m.Status, Authorized)
	m = after(t, rules, m.Begin(Capture, soon, expired), says(FromWebhook, Executed, soon))
	check.Equal(t, "next", m.Progress(soon).Next, NextSend)
}

func TestNoVoidFollowsACaptureThatTurnsUpAfterAll(t *testing.T) {
	capturing := secondRequest(Payment, func(a *Attempt) { a.Step, a.State = Capture, Lapsed }, func(a *Attempt) { a.Step, a.Round = Capture, 1 })
	capturing.Status = Captured
	m := after(t, payment.Rules{}, capturing, says(FromWebhook, Executed, soon), ofNext(FromReply, Declined, soon))
	check.Equal(t, "failure", m.Failure, UnderReview)
}

func TestWhichLateEvidenceHaltsATransfer(t *testing.T) {
	less := func(e *Evidence) { e.Amount.Minor-- }
	for name, c := range map[string]struct {
		earlier AttemptState
		late    Evidence
		halts   bool
	}{
		"a lapsed credit is executed for less":  {Lapsed, says(FromStatement, Executed, soon, less), true},
		"a declined credit is executed in USD":  {Refused, says(FromWebhook, Executed, soon, func(e *Evidence) { e.Amount.Currency = "USD" }), true},
		"a declined credit is declined again":   {Refused, says(FromWebhook, Declined, soon, less), false},
		"a declined credit was pending earlier": {Refused, says(FromWebhook, Pending, soon), false},
		"another bank claims the credit":        {Lapsed, says(FromWebhook, Executed, soon, func(e *Evidence) { e.Institution = "other" }), false},
		"the debit was for less":                {Done, says(FromStatement, Executed, soon, less), true},
		"the debit is reversed":                 {Done, says(FromStatement, Executed, soon, func(e *Evidence) { e.Amount.Minor = 0 }), true},
		"the debit is confirmed too early":      {Done, says(FromWebhook, Executed, opened.Add(-time.Hour)), false},
		"a query about the debit timed out":     {Done, says(FromQuery, NoAnswer, soon), false},
	} {
		t.Run(name, func(t *testing.T) {
			m := secondRequest(Transfer, func(a *Attempt) {
				if a.State = c.earlier; a.State != Done {
					a.Step = Credit
				}
			}, func(a *Attempt) { a.Step, a.Round, a.State = Credit, 1, Unsent })
			check.Equal(t, "halted", after(t, transfer.Rules{}, m, c.late).Failure == UnderReview, c.halts)
		})
	}
}

func TestAShortDebitOnAStatementStopsTheCreditThoughItComesFirst(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.State = InDoubt })
	m.Kind, m.Status = Transfer, Unknown
	m = after(t, transfer.Rules{}, m, says(FromStatement, Executed, soon, func(e *Evidence) { e.Amount.Minor-- }))
	check.Equal(t, "if it is executed", after(t, transfer.Rules{}, m, says(FromWebhook, Executed, soon)).Failure, UnderReview)
	check.Equal(t, "if it is declined", after(t, transfer.Rules{}, m, says(FromWebhook, Declined, soon)).Failure, InsufficientFunds)
}

func TestASignOfARequestThatOperatorsGaveUpStopsItsNextRound(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.Step, a.State, a.ObservedAt = Credit, InDoubt, soon })
	m.Kind, m.Step, m.Status = Payout, Credit, Unknown
	m = after(t, payout.Rules{}, m, says(FromOperator, Declined, expired, func(e *Evidence) { e.Failure = NotExecuted }))
	check.Equal(t, "next", m.Progress(expired).Next, NextSend)
	check.Equal(t, "after a replay of what they knew", after(t, payout.Rules{}, m, says(FromReply, Pending, soon)).Status, Processing)
	check.Equal(t, "failure", after(t, payout.Rules{}, m, says(FromWebhook, Pending, expired)).Failure, UnderReview)
}

func TestLateSuccessOfAnEarlierTryStopsTheNext(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.Try = 1 })
	m.Try, m.Approval = 1, ByLogin
	declined, _, err := Transition(payment.Rules{}, m, says(FromReply, Declined, soon), soon)
	check.NoError(t, err)
	check.Equal(t, "after the decline", declined.After.Status, RequiresPaymentMethod)
	late, verdict, err := Transition(payment.Rules{}, declined.After, says(FromWebhook, Executed, soon), soon)
	check.NoError(t, err)
	check.Equal(t, "verdict", verdict, ContradictsFinal)
	check.Equal(t, "after the contradiction", late.After.Failure, UnderReview)
	check.Equal(t, "can be approved", late.After.AwaitsPayer(), false)
}

func TestContradictedLegStopsATransfersNext(t *testing.T) {
	rules := transfer.Rules{Deadline: time.Hour}
	step := func(m Movement, e Evidence) Change {
		change, _, err := Transition(rules, m, e, soon)
		check.NoError(t, err)
		return change
	}
	m := inFlight(nil)
	m.Kind, m.Payee.Institution = Transfer, "bank"
	crediting := step(m, says(FromReply, Executed, soon)).After
	check.Equal(t, "the debit is taken back", step(crediting, says(FromWebhook, Declined, soon)).After.Failure, UnderReview)

	credit := m.Attempts[0]
	credit.Step, credit.Reference = Credit, "CREDIT"
	crediting.Attempts = append(crediting.Attempts, credit)
	ofCredit := func(e *Evidence) { e.Reference, e.Echo = "CREDIT", "CREDIT" }
	returning := step(crediting, says(FromReply, Declined, soon, ofCredit)).After
	check.Equal(t, "step", returning.Step, Return)
	stopped := step(returning, says(FromWebhook, Executed, soon, ofCredit))
	check.Equal(t, "the credit arrives after all", stopped.After.Progress(soon).Next, NextNothing)
	check.Equal(t, "books a return that never happened", stopped.Posting != nil, false)
}
