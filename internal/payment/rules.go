// Package payment is the payment intent: a merchant's request to be paid for one order.
package payment

import (
	"time"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// maxTries bounds how many accounts a payer may try for one payment.
const maxTries = 5

// Rules implements movement.Rules for payment intents.
type Rules struct {
	// PublicURL is where payers reach the product.
	PublicURL string
}

// CheckAccount implements movement.Rules.
func (Rules) CheckAccount(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	return approval.CheckLink(b, m)
}

// Authorize implements movement.Rules.
func (Rules) Authorize(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	return approval.CheckAgreement(b, m)
}

// Conclude ends the payment with its one step, the debit. A payer who approved it at checkout is still
// there, so a decline goes back to the choice of account, under the same id.
func (r Rules) Conclude(m movement.Movement, failure movement.FailureCode) movement.Movement {
	switch {
	case failure == "":
		return m.Become(movement.Succeeded)
	case failure == movement.Expired:
		return m.Fail(movement.Canceled, failure)
	case m.Approval == "" || m.Try >= maxTries || failure == movement.NeverSent:
		return m.Fail(movement.Failed, failure)
	}
	m.Try, m.ReservedAt, m.Approval, m.Failure, m.DueAt = m.Try+1, time.Time{}, "", failure, m.ExpiresAt
	return approval.Ask(m, movement.RequiresPaymentMethod, movement.TryAnother, r.PublicURL)
}

// Postings holds the amount on the payer's account while the debit is in flight. Success moves it
// into our account at the payer's bank, owed to the merchant.
func (Rules) Postings(m movement.Movement) (postings []ledger.Posting) {
	release := func(try movement.Movement) ledger.Posting {
		return ledger.Posting{Key: try.PostingKey("release"), Releases: try.PostingKey("hold")}
	}
	for earlier := m; earlier.Try > 1; {
		earlier.Try--
		postings = append(postings, release(earlier))
	}
	if !m.Reserved() {
		return postings
	}
	account := func(kind ledger.Kind, owner string) ledger.Account {
		return ledger.Account{Kind: kind, Owner: owner, Currency: m.Amount.Currency}
	}
	hold := ledger.Posting{Key: m.PostingKey("hold"), Hold: ledger.Leg{Account: account(ledger.Payer, string(m.Link)), Amount: m.Amount.Minor}}
	switch {
	case m.Status == movement.Succeeded:
		return append(postings, hold, ledger.Posting{Key: m.PostingKey("settle"), Releases: hold.Key, Legs: []ledger.Leg{
			ledger.Debit(account(ledger.Bank, string(m.Institution)), m.Amount.Minor),
			ledger.Credit(account(ledger.Merchant, string(m.Owner)), m.Amount.Minor),
		}})
	case m.Status.Unpaid():
		return append(postings, hold, release(m))
	}
	return append(postings, hold)
}

// Record counts the debit, and tells the merchant and the payer's platform of a new status.
func (Rules) Record(b *sequencer.Batch, change movement.Change) {
	approval.Count(b, change)
	if m := change.After; change.Announces() {
		outbox.Publish(b, m.Owner, m.EventType(), View(m))
		outbox.Publish(b, m.Platform, m.EventType(), platformView(m))
	}
}
