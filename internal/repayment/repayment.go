// Package repayment sends a payer money that operators found to be owed. It is sent once, like any movement.
package repayment

import (
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// deadline is long, because giving up leaves the payer out of pocket.
const deadline = 7 * 24 * time.Hour

// Repayment is the public form.
type Repayment struct {
	movement.View
	Payer id.Principal `json:"payer_id"`
	Link  id.Link      `json:"account_link_id"`
}

// View returns the public form.
func View(m movement.Movement) Repayment {
	return Repayment{m.View(), m.Owner, m.Link}
}

// Start decides on a new repayment. It has no posting: the amount must be on the payer's transit account by
// the end of the same command.
func Start(b *sequencer.Batch, repaymentID id.Movement, to accountlink.Link, amount money.Amount, cause id.Review) (sequencer.Decision[movement.Movement], error) {
	return movement.Decide(b, Rules{}, movement.Movement{}, movement.Movement{
		ID: repaymentID, Kind: movement.Repayment, Owner: to.Payer, Payer: to.Payer, Platform: to.Platform, Amount: amount, Try: 1,
		Metadata: movement.Metadata{"review_item": string(cause)}, Step: movement.Return, Institution: to.Institution, Link: to.ID,
		Status: movement.Processing, CreatedAt: b.Now, ReservedAt: b.Now, DueAt: b.Now, ExpiresAt: b.Now.Add(deadline),
	})
}

// Rules implements movement.Rules for repayments.
type Rules struct {
	balance.Spending
}

// Postings takes the money off the payer's transit account once the bank has paid it out.
func (Rules) Postings(m movement.Movement) []ledger.Posting {
	if !m.Status.Paid() {
		return nil
	}
	return []ledger.Posting{{Key: m.PostingKey("settle"), Legs: m.Move(movement.Account(m, ledger.Transit, m.Owner), movement.Account(m, ledger.Bank, m.Institution))}}
}

// Accompany tells the payer's platform, and calls a person again if the money is still with us.
func (Rules) Accompany(b *sequencer.Batch, change movement.Change) (func(), error) {
	return func() {
		if m := change.After; change.Announces() {
			outbox.Publish(b, m.Platform, m.EventType(), View(m))
			if m.Status.Unpaid() {
				movement.OpenReviewOfOwed(b, m)
			}
		}
	}, nil
}
