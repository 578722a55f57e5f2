// Package payment is the payment intent: a merchant's request to be paid for one order.
package payment

import (
	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Rules implements movement.Rules for payment intents.
type Rules struct{}

// CheckAccount requires a link that is active, unexpired and scoped for payments.
func (Rules) CheckAccount(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	link, _ := accountlink.Get(b, m.Link)
	return link.DebitHindrance(b.Now)
}

// Authorize requires a mandate that covers the payment.
func (Rules) Authorize(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	if approvalReason(b, m) != "" {
		return movement.MandateRevoked
	}
	return ""
}

// approvalReason says why the payer has to approve the payment, or returns "".
func approvalReason(b *sequencer.Batch, m movement.Movement) movement.ActionReason {
	granted, ok := mandate.Get(b, m.Link, m.Owner)
	switch {
	case !ok:
		return movement.NoMandate
	case m.Amount.Minor > granted.MaxAmount:
		return movement.AboveMandate
	}
	return ""
}

// Conclude ends the payment with its one step, the debit.
func (Rules) Conclude(m movement.Movement, failure movement.FailureCode) movement.Movement {
	switch failure {
	case "":
		return m.Become(movement.Succeeded)
	case movement.Expired:
		return m.Fail(movement.Canceled, failure)
	}
	return m.Fail(movement.Failed, failure)
}

// Postings holds the amount on the payer's account while the debit is in flight. Success moves it
// into our account at the payer's bank, owed to the merchant.
func (Rules) Postings(m movement.Movement) []ledger.Posting {
	if !m.Reserved {
		return nil
	}
	account := func(kind ledger.Kind, owner string) ledger.Account {
		return ledger.Account{Kind: kind, Owner: owner, Currency: m.Amount.Currency}
	}
	hold := ledger.Posting{Key: m.PostingKey("hold"), Hold: ledger.Leg{Account: account(ledger.Payer, string(m.Link)), Amount: m.Amount.Minor}}
	switch {
	case m.Status == movement.Succeeded:
		return []ledger.Posting{hold, {Key: m.PostingKey("settle"), Releases: hold.Key, Legs: []ledger.Leg{
			ledger.Debit(account(ledger.Bank, string(m.Institution)), m.Amount.Minor),
			ledger.Credit(account(ledger.Merchant, string(m.Owner)), m.Amount.Minor),
		}}}
	case m.Status.Unpaid():
		return []ledger.Posting{hold, {Key: m.PostingKey("release"), Releases: hold.Key}}
	}
	return []ledger.Posting{hold}
}

// Announce tells the merchant.
func (Rules) Announce(b *sequencer.Batch, m movement.Movement) {
	outbox.Publish(b, m.Owner, m.EventType(), View(m))
}
