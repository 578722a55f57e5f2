// Package payout moves a merchant's balance to the bank account that an operator has set for it.
package payout

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/payee"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

const scheduledAtOnce = 200

// PayoutRequest is what a merchant asks for. It cannot name an account.
type PayoutRequest struct { //nolint:revive // The name is also the OpenAPI schema's.
	Currency    money.Currency    `json:"currency" example:"KRW"`
	AmountMinor money.Minor       `json:"amount_minor,omitempty" minimum:"1" maximum:"999999999999" doc:"By default, all that is available above the reserve."`
	Metadata    movement.Metadata `json:"metadata,omitempty"`
}

// Payout is the public form.
type Payout struct {
	movement.View
	Payee movement.Payee `json:"payee"`
}

// View returns the public form.
func View(m movement.Movement) Payout {
	return Payout{m.View(), m.Payee}
}

// Rules implements movement.Rules for payouts.
type Rules struct {
	balance.Spending
}

// Postings implements movement.Rules.
func (Rules) Postings(m movement.Movement) []ledger.Posting {
	return balance.Postings(m, "")
}

// Accompany tells the merchant.
func (Rules) Accompany(b *sequencer.Batch, change movement.Change) (func(), error) {
	return func() {
		if m := change.After; change.Announces() {
			outbox.Publish(b, m.Owner, m.EventType(), View(m))
		}
	}, nil
}

// Service creates payouts.
type Service struct {
	Engine   *movement.Engine
	Terms    terms.Store
	Deadline time.Duration
}

// Create records a payout, and holds its amount on the merchant's balance.
func (s Service) Create(ctx context.Context, merchant id.Principal, idempotencyKey string, request PayoutRequest) (m movement.Movement, replayed bool, err error) {
	return s.create(ctx, merchant, merchant, idempotencyKey, request)
}

func (s Service) create(ctx context.Context, caller, merchant id.Principal, idempotencyKey string, request PayoutRequest) (m movement.Movement, replayed bool, err error) {
	identity, err := movement.Identify(caller, idempotencyKey, "create payout", request)
	amount := money.Amount{Minor: cmp.Or(request.AmountMinor, 1), Currency: request.Currency}
	if err := cmp.Or(err, movement.ValidateAmount(amount), request.Metadata.Validate()); err != nil {
		return m, false, err
	}
	payoutID := id.NewPayout()
	return s.Engine.Create(ctx, identity, payoutID, func(b *sequencer.Batch) (m movement.Movement, _ func(), err error) {
		agreed, available := terms.Of(b, merchant, request.Currency), balance.Available(b, merchant, request.Currency)
		if auth.Disabled(b, merchant) {
			return m, nil, refusal.New(refusal.Forbidden, "", "the merchant is disabled")
		}
		if agreed.PayoutInstitution == "" {
			return m, nil, refusal.New(refusal.NoPayoutAccount, "currency", "an operator has to set your payout account for %s first", request.Currency)
		}
		account := payee.BankAccount{Institution: agreed.PayoutInstitution}
		if account.Number, err = s.Terms.Keys.Open(agreed.SealedPayoutNumber, terms.RowID(merchant, request.Currency)); err != nil {
			return m, nil, err
		}
		m, err = balance.Reserve(b, movement.Movement{
			Kind: movement.Payout, Owner: merchant, Metadata: request.Metadata,
			Amount: money.Amount{Minor: cmp.Or(request.AmountMinor, min(available-agreed.Reserve, money.MaxMovement)), Currency: request.Currency},
			Payee:  account.Seal(s.Terms.Keys, string(payoutID)), Step: movement.Credit, Institution: account.Institution,
		}, agreed.Reserve, s.Deadline)
		return m, nil, err
	})
}

// MakeScheduled creates the payouts that are due. The due time is the idempotency key, so a crash or a
// second process makes none twice. After a restore they wait until the balances are right again.
func (s Service) MakeScheduled(ctx context.Context) error {
	due, err := s.Terms.Due(ctx, scheduledAtOnce)
	if len(due) == 0 {
		return err
	}
	if paused, err := pause.Read(ctx, s.Terms.DB); err != nil || paused.AnyBank() {
		return err
	}
	for _, t := range due {
		key := terms.RowID(t.Merchant, t.Currency) + " " + t.NextPayoutAt.Format(time.RFC3339Nano)
		_, _, failure := s.create(ctx, "schedule", t.Merchant, key, PayoutRequest{Currency: t.Currency})
		// A refusal means that there is nothing to pay this time.
		if _, refused := errors.AsType[*refusal.Error](failure); failure == nil || refused {
			failure = s.Terms.ScheduleNext(ctx, t)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// Items lists the payments, fees and refunds since the last payout before this one that has not failed.
func (s Service) Items(ctx context.Context, merchant id.Principal, payoutID id.Movement, request page.Request) (page.List[balance.Line], error) {
	m, err := s.Engine.Get(ctx, merchant, movement.Payout, payoutID)
	if err != nil {
		return page.List[balance.Line]{}, err
	}
	span := balance.Span{Currency: m.Amount.Currency, SkipPayouts: true}
	// Payouts of one batch share their time, so their holds give the order.
	err = s.Terms.DB.QueryRow(ctx, `
		SELECT own.seq, coalesce((
			SELECT p.seq FROM movements m JOIN postings p ON p.key = m.id || '/hold'
			WHERE m.owner_id = $2 AND m.kind = 'payout' AND m.created_at <= own.posted_at AND p.seq < own.seq
			  AND m.currency = $3 AND m.status <> 'FAILED'
			ORDER BY m.created_at DESC, p.seq DESC LIMIT 1), 0)
		FROM postings own WHERE own.key = $1`, m.PostingKey("hold"), merchant, m.Amount.Currency).Scan(&span.Before, &span.From)
	if err != nil {
		return page.List[balance.Line]{}, err
	}
	return balance.Lines(ctx, s.Terms.DB, merchant, span, request)
}
