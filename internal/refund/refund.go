// Package refund gives some or all of a payment back. Each refund is a movement of its own, and a
// reversal of the payment's posting. The payment's fee is not given back.
package refund

import (
	"cmp"
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// maxPerPayment bounds the earlier reversals that the ledger reads for each new one.
const maxPerPayment = 250

// RefundRequest is what a merchant asks for.
type RefundRequest struct { //nolint:revive // The name is also the OpenAPI schema's.
	Payment     id.Movement       `json:"payment_intent_id" maxLength:"64"`
	AmountMinor money.Minor       `json:"amount_minor,omitempty" minimum:"1" maximum:"999999999999" doc:"All that is left by default."`
	Metadata    movement.Metadata `json:"metadata,omitempty"`
}

// Refund is the public form.
type Refund struct {
	movement.View
	Payment  id.Movement `json:"payment_intent_id"`
	OrderRef string      `json:"order_ref"`
}

// View returns the public form.
func View(m movement.Movement) Refund {
	return Refund{m.View(), m.Payment, m.OrderRef}
}

// Service creates refunds.
type Service struct {
	Engine   *movement.Engine
	Deadline time.Duration
}

// Create records a refund, and holds its amount on the merchant's balance.
func (s Service) Create(ctx context.Context, merchant id.Principal, idempotencyKey string, request RefundRequest) (m movement.Movement, replayed bool, err error) {
	identity, err := movement.Identify(merchant, idempotencyKey, "create refund", request)
	if err := cmp.Or(err, request.Metadata.Validate()); err != nil {
		return m, false, err
	}
	return s.Engine.Create(ctx, identity, id.NewRefund(), func(b *sequencer.Batch) (movement.Movement, func(), error) {
		paid, _ := movement.Get(b, request.Payment)
		left := payment.Refundable(paid)
		amount := cmp.Or(request.AmountMinor, left)
		switch {
		case paid.Owner != merchant || paid.Kind != movement.Payment:
			return paid, nil, refusal.New(refusal.NotFound, "payment_intent_id", "there is no such payment intent")
		case !paid.Status.Paid():
			return paid, nil, refusal.New(refusal.WrongStatus, "payment_intent_id", "only a payment that succeeded can be refunded, and this one is %s", paid.Status)
		case left == 0 || amount > left:
			return paid, nil, refusal.New(refusal.AmountTooLarge, "amount_minor", "only %d is left to refund, counting refunds on their way", left)
		case paid.Refunds >= maxPerPayment:
			return paid, nil, refusal.New(refusal.LimitReached, "payment_intent_id", "a payment can have %d refunds at most", maxPerPayment)
		}
		link, _ := accountlink.Get(b, paid.Link)
		if link.Erased() {
			return paid, nil, accountlink.ErrErased
		}
		m, err := balance.Reserve(b, movement.Movement{
			Kind: movement.Refund, Owner: merchant, Amount: money.Amount{Minor: amount, Currency: paid.Amount.Currency},
			Payment: paid.ID, OrderRef: paid.OrderRef, Metadata: request.Metadata, Payer: paid.Payer, Platform: paid.Platform,
			Step: movement.Return, Institution: paid.Institution, Link: paid.Link,
		}, 0, s.Deadline)
		return m, nil, err
	})
}

// Rules implements movement.Rules for refunds.
type Rules struct {
	balance.Spending
}

// Postings implements movement.Rules.
func (Rules) Postings(m movement.Movement) []ledger.Posting {
	return balance.Postings(m, payment.SettleKey(m.Payment))
}

// Accompany keeps the payment's totals and status in step, in the same commit.
func (Rules) Accompany(b *sequencer.Batch, change movement.Change) (func(), error) {
	m := change.After
	announce := func() {
		if change.Announces() {
			outbox.Publish(b, m.Owner, m.EventType(), View(m))
			m.Metadata = nil
			outbox.Publish(b, m.Platform, m.EventType(), View(m))
		}
	}
	created, ended := change.Before.ID == "", m.Status.Final() && !change.Before.Status.Final()
	if !created && !ended {
		return announce, nil
	}
	paid, ok := movement.Get(b, m.Payment)
	if !ok {
		return nil, refusal.New(refusal.NotFound, "payment_intent_id", "there is no %s", m.Payment)
	}
	followed, err := movement.Decide(b, payment.Rules{}, paid, follow(paid, m))
	return func() { announce(); followed.Change() }, err
}

// follow returns a payment after one of its refunds has begun or ended.
func follow(paid, refund movement.Movement) movement.Movement {
	switch amount := refund.Amount.Minor; refund.Status {
	case movement.Succeeded:
		paid.Refunding, paid.Refunded = paid.Refunding-amount, paid.Refunded+amount
	case movement.Failed:
		paid.Refunding, paid.Refunds = paid.Refunding-amount, paid.Refunds-1
	default:
		paid.Refunding, paid.Refunds = paid.Refunding+amount, paid.Refunds+1
	}
	switch {
	case paid.Refunding > 0:
		return paid.Become(movement.RefundPending)
	case refund.Status == movement.Failed:
		return paid.Become(movement.RefundFailed)
	case payment.Refundable(paid) > 0:
		return paid.Become(movement.PartiallyRefunded)
	}
	return paid.Become(movement.Refunded)
}
