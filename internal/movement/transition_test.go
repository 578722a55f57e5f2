package movement_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/money"
	. "github.com/tallyline/tallyline/internal/movement" //nolint:revive // The tables read as prose without the prefix.
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/test/check"
)

var (
	opened  = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)
	soon    = opened.Add(time.Second)
	expired = opened.Add(2 * time.Minute)
	price   = money.Amount{Minor: 12900, Currency: "KRW"}
)

// inFlight is a payment whose request has just been sent, and expires after a minute.
func inFlight(adjust func(*Attempt)) Movement {
	attempt := Attempt{
		Step: Debit, Institution: "bank", Reference: "REF", Amount: price, State: Sent, Sends: 1,
		OpenedAt: opened, ExpiresAt: opened.Add(time.Minute), ExpiryBinds: true,
	}
	if adjust != nil {
		adjust(&attempt)
	}
	return Movement{
		ID: "pi_1", Kind: Payment, Owner: "mer_1", Amount: price, Status: Processing, Version: 1,
		Step: Debit, Link: "al_1", Institution: "bank", ReservedAt: opened, Attempts: []Attempt{attempt}, ExpiresAt: opened.Add(time.Hour), DueAt: opened,
	}
}

func says(source Source, outcome Outcome, at time.Time, adjust ...func(*Evidence)) Evidence {
	e := Evidence{Institution: "bank", Source: source, Outcome: outcome, Reference: "REF", Echo: "REF", Amount: price, Send: 1, ObservedAt: at}
	if outcome == Declined {
		e.Failure = InsufficientFunds
	}
	if source == FromWebhook {
		e.Send = 0
	}
	for _, change := range adjust {
		change(&e)
	}
	return e
}

func TestWhatEvidenceProves(t *testing.T) {
	deduplicates := func(a *Attempt) { a.ResendUntil = opened.Add(time.Minute) }
	resent := func(a *Attempt) { a.Sends, a.Resent = 2, true }
	second := func(e *Evidence) { e.Send = 2 }
	weeksLater := opened.AddDate(0, 0, 20)
	waiver := Evidence{Institution: "bank", Source: FromReply, Outcome: NotSent, Sender: "me"}
	for _, c := range []struct {
		name     string
		attempt  func(*Attempt)
		evidence []Evidence
		now      time.Time
		status   Status
		verdict  Verdict
		next     Next
	}{
		{"executed", nil, []Evidence{says(FromReply, Executed, soon)}, soon, Succeeded, Accepted, NextNothing},
		{"declined", nil, []Evidence{says(FromReply, Declined, soon)}, soon, Failed, Accepted, NextNothing},
		{"acknowledged", nil, []Evidence{says(FromReply, Pending, soon)}, soon, Processing, Accepted, NextAsk},
		{"bank asks the payer", nil, []Evidence{says(FromReply, AwaitingPayer, soon)}, soon, RequiresAuth, Accepted, NextAsk},
		{"a timeout is not a failure", nil, []Evidence{says(FromReply, NoAnswer, soon)}, soon, Unknown, Accepted, NextAsk},
		{"nor is a failed query, however late", nil, []Evidence{says(FromQuery, NoAnswer, expired)}, expired, Unknown, Accepted, NextAsk},
		{"a failed query leaves an acknowledgement", nil, []Evidence{says(FromReply, Pending, soon), says(FromQuery, NoAnswer, soon)}, soon, Processing, Accepted, NextAsk},
		{"but not for weeks", nil, []Evidence{says(FromReply, Pending, soon), says(FromQuery, NoAnswer, weeksLater)}, weeksLater, Unknown, Accepted, NextAsk},
		{"nor a wait for the payer", nil, []Evidence{says(FromReply, AwaitingPayer, soon), says(FromQuery, NoRecord, weeksLater)}, weeksLater, Unknown, Accepted, NextAsk},

		{"no record, no deduplication: never resend", nil, []Evidence{says(FromQuery, NoRecord, soon)}, soon, Unknown, Accepted, NextAsk},
		{"no record, deduplication: resend", deduplicates, []Evidence{says(FromQuery, NoRecord, soon)}, soon, Unknown, Accepted, NextSend},
		{"no record after a binding expiry is proof", nil, []Evidence{says(FromQuery, NoRecord, expired)}, expired, Failed, Accepted, NextNothing},
		{"but not where the bank ignores expiry", func(a *Attempt) { a.ExpiryBinds = false }, []Evidence{says(FromQuery, NoRecord, expired)}, expired, Unknown, Accepted, NextAsk},
		{"nor when an early answer is replayed late", deduplicates, []Evidence{says(FromQuery, NoRecord, soon)}, expired, Unknown, Accepted, NextAsk},
		{"nor when only the bank's clock is past it", nil, []Evidence{says(FromQuery, NoRecord, expired)}, soon, Unknown, Accepted, NextAsk},
		{"nor after the bank said that it had it", nil, []Evidence{says(FromReply, Pending, soon), says(FromQuery, NoRecord, expired)}, expired, Unknown, ContradictsBank, NextAsk},
		{"nor as the reply to a send", nil, []Evidence{says(FromReply, NoRecord, expired)}, expired, Unknown, WrongSource, NextAsk},

		{"a request that never left is sent later", nil, []Evidence{says(FromReply, NotSent, soon)}, soon, Processing, Accepted, NextSend},
		{"a replayed 'never left' does not free the next send", func(a *Attempt) { a.Sends = 2 }, []Evidence{says(FromReply, NotSent, soon)}, soon, Processing, Stale, NextAsk},
		{"a resend that never left says nothing of the first", resent, []Evidence{says(FromReply, NotSent, soon, second)}, soon, Unknown, Accepted, NextAsk},
		{"nor does a refused resend", resent, []Evidence{says(FromReply, Declined, soon, second)}, soon, Unknown, RefusedResend, NextAsk},
		{"but a query after it does", resent, []Evidence{says(FromQuery, Declined, soon, second)}, soon, Failed, Accepted, NextNothing},

		{"another amount", nil, []Evidence{says(FromReply, Executed, soon, func(e *Evidence) { e.Amount.Minor++ })}, soon, Unknown, WrongAmount, NextAsk},
		{"another currency", nil, []Evidence{says(FromReply, Executed, soon, func(e *Evidence) { e.Amount.Currency = "JPY" })}, soon, Unknown, WrongCurrency, NextAsk},
		{"another reference", nil, []Evidence{says(FromReply, Executed, soon, func(e *Evidence) { e.Echo = "OTHER" })}, soon, Unknown, WrongReference, NextAsk},
		{"another bank", nil, []Evidence{says(FromWebhook, Executed, soon, func(e *Evidence) { e.Institution = "other" })}, soon, Processing, WrongSource, NextAsk},
		{"from long before the request", nil, []Evidence{says(FromWebhook, Executed, opened.Add(-time.Hour))}, soon, Processing, ImplausibleTime, NextAsk},

		{"a claim that we refused still rules a lapse out", nil, []Evidence{says(FromReply, Executed, opened.Add(-time.Hour)), says(FromQuery, NoRecord, expired)}, expired, Unknown, ContradictsBank, NextAsk},
		{"and a resend", deduplicates, []Evidence{says(FromReply, Executed, opened.Add(-time.Hour)), says(FromQuery, NoRecord, soon)}, soon, Unknown, Accepted, NextAsk},
		{"weeks later the bank may just have forgotten", nil, []Evidence{says(FromQuery, NoRecord, weeksLater)}, weeksLater, Unknown, Accepted, NextAsk},
		{"a bank at work on a lapsed request needs a person", nil, []Evidence{says(FromQuery, NoRecord, expired), says(FromWebhook, Pending, expired)}, expired, Failed, ContradictsFinal, NextNothing},
		{"a sender can waive a permission that it never heard of", func(a *Attempt) { a.Sender = "me" }, []Evidence{waiver}, soon, Processing, Accepted, NextSend},
		{"but not someone else's", func(a *Attempt) { a.Sender = "other" }, []Evidence{waiver}, soon, Processing, Stale, NextAsk},

		{"a late failure never undoes a success", nil, []Evidence{says(FromReply, Executed, soon), says(FromWebhook, Declined, expired)}, expired, Succeeded, ContradictsFinal, NextNothing},
		{"a late success never revives a failure", nil, []Evidence{says(FromReply, Declined, soon), says(FromWebhook, Executed, expired)}, expired, Failed, ContradictsFinal, NextNothing},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, verdict := inFlight(c.attempt), Verdict("")
			for _, e := range c.evidence {
				change, judged, err := Transition(payment.Rules{}, m, e, c.now)
				check.NoError(t, err)
				m, verdict = change.After, judged
			}
			check.Equal(t, "status", m.Status, c.status)
			check.Equal(t, "verdict", verdict, c.verdict)
			check.Equal(t, "next", m.Progress(c.now).Next, c.next)
		})
	}
}

func TestDeclinedCaptureVoidsItsAuthorization(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.Step = Capture })
	m.Step, m.Status, m.Captured = Capture, Captured, price.Minor
	change, _, err := Transition(payment.Rules{}, m, says(FromReply, Declined, soon), soon)
	check.NoError(t, err)
	check.Equal(t, "next", change.After.Progress(soon), Progress{Status: Processing, Next: NextSend, Step: Void, Institution: "bank", Link: "al_1"})
	check.Equal(t, "in the end", payment.Rules{}.Conclude(change.After, "", soon).Status, Failed)
}

func TestConsistentEvidenceConvergesInAnyOrder(t *testing.T) {
	check.Property(t, 2000, func(t *rapid.T) {
		second := func(n int) time.Time { return opened.Add(time.Duration(n) * time.Second) }
		story := []Evidence{
			says(FromReply, NoAnswer, second(1)), says(FromQuery, NoRecord, second(2)), says(FromQuery, NoAnswer, second(3)),
			says(FromQuery, AwaitingPayer, second(4)), says(FromWebhook, Pending, second(5)),
		}
		want := rapid.SampledFrom([]Status{Succeeded, Failed, Processing}).Draw(t, "ending")
		if outcome, ends := map[Status]Outcome{Succeeded: Executed, Failed: Declined}[want]; ends {
			story = append(story, says(FromWebhook, outcome, second(6)), says(FromQuery, outcome, second(7)))
		}
		story = append(story, rapid.SliceOfN(rapid.SampledFrom(story), 0, 6).Draw(t, "duplicates")...)

		m, postings := inFlight(nil), 0
		for _, e := range rapid.Permutation(story).Draw(t, "order") {
			change, verdict, err := Transition(payment.Rules{}, m, e, second(10))
			check.NoError(t, err)
			check.Equal(t, "verdict is harmless: "+string(verdict), verdict == Accepted || verdict == Stale, true)
			check.Equal(t, "version rises with the status", change.After.Version > m.Version, change.After.Status != m.Status)
			if change.Posting != nil {
				postings++
			}
			m = change.After
		}
		check.Equal(t, "status", m.Status, want)
		check.Equal(t, "postings", postings, map[bool]int{true: 1}[want.Final()])
	})
}

func TestALapsedRequestAfterARestoreIsHeldNotFailed(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.Step, a.State = Credit, InDoubt })
	m.Kind, m.Step, m.Status, m.ExpiresAt, m.Quarantined = Payout, Credit, Unknown, soon, true
	never := says(FromOperator, Declined, expired, func(e *Evidence) { e.Failure = NotExecuted })
	change, _, err := Transition(payout.Rules{}, m, never, expired)
	check.NoError(t, err)
	check.Equal(t, "held, since a forgotten round may have paid it", change.After.Held(), true)
}

func TestATransfersCreditWaitsForItsPayersBankAfterARestore(t *testing.T) {
	m := inFlight(func(a *Attempt) { a.State = Done })
	m.Kind, m.Step, m.Institution, m.Payee.Institution = Transfer, Credit, "payee's", "payee's"
	check.Equal(t, "with the payer's bank paused", m.PausedBy(pause.Set{"bank": opened}), true)
	check.Equal(t, "with a third bank paused", m.PausedBy(pause.Set{"third": opened}), false)
}
