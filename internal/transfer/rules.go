// Package transfer moves a payer's money to someone's bank account: a debit, then a credit, and a
// return to the payer if the credit is refused.
package transfer

import (
	"time"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// returnDeadline is long, because giving up on a return leaves the payer out of pocket.
const returnDeadline = 7 * 24 * time.Hour

// Rules implements movement.Rules for transfers.
type Rules struct {
	approval.Consent
	// Deadline is how long a step may wait for its payer or its bank before it is given up.
	Deadline time.Duration
}

// Conclude moves on from each of the three steps.
func (r Rules) Conclude(m movement.Movement, failure movement.FailureCode, now time.Time) movement.Movement {
	switch executed := failure == ""; {
	case m.Step == movement.Debit && executed:
		m.Institution = m.Payee.Institution
		return m.Begin(movement.Credit, now, now.Add(r.Deadline))
	case m.Step == movement.Credit && executed:
		return m.Become(movement.Succeeded)
	case m.Step == movement.Credit:
		m.Institution, m.Failure = m.AttemptAt(movement.Debit).Institution, failure
		return m.Begin(movement.Return, now, now.Add(returnDeadline))
	case m.Step == movement.Return && executed:
		return m.Become(movement.Failed)
	case m.Step == movement.Return:
		return m.Fail(movement.Failed, movement.ReturnFailed)
	case failure == movement.Expired:
		return m.Fail(movement.Canceled, failure)
	}
	return m.Fail(movement.Failed, failure)
}

// Postings keeps the money on the payer's transit account from the debit until the credit or the return.
func (Rules) Postings(m movement.Movement) []ledger.Posting {
	if !m.Reserved() {
		return nil
	}
	hold := approval.Hold(m)
	if m.Step == movement.Debit {
		if m.Status.Unpaid() {
			return []ledger.Posting{hold, m.Release()}
		}
		return []ledger.Posting{hold}
	}
	transit, source := movement.Account(m, ledger.Transit, m.Owner), movement.Account(m, ledger.Bank, m.AttemptAt(movement.Debit).Institution)
	debit := ledger.Posting{Key: m.PostingKey("debit"), Releases: hold.Key, Legs: m.Move(source, transit)}
	switch {
	case m.Status.Paid():
		return []ledger.Posting{hold, debit, {Key: m.PostingKey("settle"), Legs: m.Move(transit, movement.Account(m, ledger.Bank, m.Payee.Institution))}}
	case m.Status.Unpaid() && !m.Failure.MoneyInDoubt():
		return []ledger.Posting{hold, debit, {Key: m.PostingKey("return"), Reverses: debit.Key, Legs: m.Move(transit, source)}}
	}
	return []ledger.Posting{hold, debit}
}

// Accompany counts the debit, tells the payer's platform, and calls a person if the money is stuck with us.
func (Rules) Accompany(b *sequencer.Batch, change movement.Change) (func(), error) {
	return func() {
		approval.Count(b, change)
		if m := change.After; change.Announces() {
			outbox.Publish(b, m.Platform, m.EventType(), View(m))
			if m.Status.Final() && View(m).Owed > 0 {
				movement.OpenReviewOfOwed(b, m)
			}
		}
	}, nil
}

// Transfer is the public form.
type Transfer struct {
	movement.View
	Payer id.Principal   `json:"payer_id"`
	Link  id.Link        `json:"account_link_id"`
	Payee movement.Payee `json:"payee"`
	Step  movement.Step  `json:"step" enum:"debit,credit,return" doc:"The step in hand, or the last one."`
	Owed  money.Minor    `json:"amount_owed_minor" doc:"What has left the payer's account, and has reached neither the payee nor the payer."`
}

// View returns the public form.
func View(m movement.Movement) Transfer {
	view := Transfer{View: m.View(), Payer: m.Owner, Link: m.Link, Payee: m.Payee, Step: m.Step}
	// Refunds is 1 once operators have disposed of what could not be returned.
	if m.Step != movement.Debit && (!m.Status.Final() || m.Failure.MoneyInDoubt()) && m.Refunds == 0 {
		view.Owed = m.Amount.Minor
	}
	return view
}
