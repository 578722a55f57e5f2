// Package balance is a merchant's money with us: how it is spent, and how it is shown.
package balance

import (
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Available returns what a merchant can spend, as earlier commands of the batch have left it.
func Available(b *sequencer.Batch, merchant id.Principal, currency money.Currency) money.Minor {
	own := b.Balance(ledger.Account{Kind: ledger.Merchant, Owner: string(merchant), Currency: currency})
	doubtful := b.Balance(ledger.Account{Kind: ledger.Doubt, Owner: string(merchant), Currency: currency})
	return max(0, own.Available()-doubtful.Held-movement.AwaitingHold(b, merchant, currency))
}

// Reserve returns m ready to be sent, if its merchant can spend its amount and still keep reserve.
func Reserve(b *sequencer.Batch, m movement.Movement, reserve money.Minor, deadline time.Duration) (movement.Movement, error) {
	available := Available(b, m.Owner, m.Amount.Currency)
	if m.Amount.Minor < 1 || m.Amount.Minor > available-reserve {
		return m, refusal.New(refusal.InsufficientBalance, "amount_minor",
			"your available balance is %d %s minor units, of which a reserve keeps %d", available, m.Amount.Currency, reserve)
	}
	m.Status, m.ReservedAt, m.ExpiresAt = movement.Processing, b.Now, b.Now.Add(deadline)
	return m, nil
}

// Spending is the part of movement.Rules that refunds and payouts share: one step, which needs nobody's consent.
type Spending struct{}

// CheckAccount is never asked.
func (Spending) CheckAccount(*sequencer.Batch, movement.Movement) movement.FailureCode { return "" }

// Authorize is never asked.
func (Spending) Authorize(*sequencer.Batch, movement.Movement) movement.FailureCode { return "" }

// Conclude implements movement.Rules.
func (Spending) Conclude(m movement.Movement, failure movement.FailureCode, _ time.Time) movement.Movement {
	if failure != "" {
		return m.Fail(movement.Failed, failure)
	}
	return m.Become(movement.Succeeded)
}

// Postings holds the amount on the merchant's balance, and on success pays it out of our account at the
// receiving bank. reverses is empty for a payout.
func Postings(m movement.Movement, reverses ledger.Key) []ledger.Posting {
	merchant := movement.Account(m, ledger.Merchant, m.Owner)
	hold := m.Hold(merchant)
	switch {
	case m.Status.Paid():
		legs := m.Move(merchant, movement.Account(m, ledger.Bank, m.Institution))
		return []ledger.Posting{hold, {Key: m.PostingKey("settle"), Releases: hold.Key, Legs: legs, Reverses: reverses}}
	case m.Status.Unpaid():
		return []ledger.Posting{hold, m.Release()}
	}
	return []ledger.Posting{hold}
}
