// Package payment is the payment intent: a merchant's request to be paid for one order.
package payment

import (
	"time"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/id"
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
	// Deadline is how long a step may wait for its payer or its bank before it is given up.
	Deadline time.Duration
	// AuthorizationLifetime is how long an authorized payment may wait for its capture.
	AuthorizationLifetime time.Duration
	approval.Consent
}

// Conclude moves on from a debit, or from an authorization and then its capture or void.
func (r Rules) Conclude(m movement.Movement, failure movement.FailureCode, now time.Time) movement.Movement {
	switch {
	case m.Step == movement.Void && (m.Failure == movement.CanceledOnRequest || m.Failure == movement.AuthorizationExpired):
		return m.Become(movement.Canceled) // Whatever the bank says, nothing will be captured.
	case m.Step == movement.Void:
		return m.Become(movement.Failed)
	case m.Step == movement.Capture && failure != "" && m.Status != movement.Authorized:
		return r.void(m, failure, now)
	case m.Status == movement.Authorized:
		return r.void(m, movement.AuthorizationExpired, now)
	case failure == "" && m.Step == movement.Authorize:
		m = m.Begin(movement.Capture, now, now.Add(r.AuthorizationLifetime)).Become(movement.Authorized)
		m.DueAt = m.ExpiresAt
		return m
	case failure == "":
		return m.Become(movement.Succeeded)
	case failure == movement.Expired:
		return m.Fail(movement.Canceled, failure)
	case m.Approval == "" || m.Try >= maxTries || failure == movement.NeverSent || failure == movement.MerchantDisabled:
		return m.Fail(movement.Failed, failure)
	}
	// A payer who approved at checkout is still there, and may choose another account under the same id.
	m.Try, m.ReservedAt, m.Approval, m.Failure, m.DueAt = m.Try+1, time.Time{}, "", failure, m.ExpiresAt
	return approval.Ask(m, movement.RequiresPaymentMethod, movement.TryAnother, r.PublicURL)
}

// void waits for its bank as long as an authorization could tie the payer's money up.
func (r Rules) void(m movement.Movement, why movement.FailureCode, now time.Time) movement.Movement {
	m.Failure, m.Captured = why, 0
	return m.Begin(movement.Void, now, now.Add(r.AuthorizationLifetime+r.Deadline))
}

// SettleKey names the posting that a payment's refunds reverse.
func SettleKey(paymentID id.Movement) ledger.Key {
	return ledger.Key(paymentID + "/settle")
}

// Postings holds the amount on the payer's account while the debit is in flight. Success moves it
// into our account at the payer's bank, owed to the merchant less the fee.
func (Rules) Postings(m movement.Movement) (postings []ledger.Posting) {
	for earlier := m; earlier.Try > 1; {
		earlier.Try--
		postings = append(postings, earlier.Release())
	}
	if !m.Reserved() {
		return postings
	}
	hold := approval.Hold(m)
	switch {
	case m.Status.Paid():
		amount, merchant := m.StepAmount().Minor, movement.Account(m, ledger.Merchant, m.Owner)
		legs := []ledger.Leg{ledger.Debit(movement.Account(m, ledger.Bank, m.Institution), amount), ledger.Credit(merchant, amount)}
		if m.Fee > 0 {
			legs = append(legs, ledger.Debit(merchant, m.Fee), ledger.Credit(movement.Account(m, ledger.Fees, m.Owner), m.Fee))
		}
		return append(postings, hold, ledger.Posting{Key: SettleKey(m.ID), Releases: hold.Key, Legs: legs})
	case m.Status.Unpaid():
		return append(postings, hold, m.Release())
	}
	return append(postings, hold)
}

// Accompany counts the debit, and tells the merchant and the payer's platform of a new status.
func (Rules) Accompany(b *sequencer.Batch, change movement.Change) (func(), error) {
	return func() {
		approval.Count(b, change)
		if m := change.After; change.Announces() {
			outbox.Publish(b, m.Owner, m.EventType(), View(m))
			outbox.Publish(b, m.Platform, m.EventType(), platformView(m))
			if m.Step == movement.Void && m.Status.Final() && m.Attempt().State != movement.Done {
				movement.OpenReview(b, m, movement.NotVoided) // The payer's money may still be reserved.
			}
		}
	}, nil
}
