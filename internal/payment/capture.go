package payment

import (
	"cmp"
	"context"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/sequencer"
)

// CaptureRequest takes an authorized amount.
type CaptureRequest struct {
	AmountMinor money.Minor `json:"amount_minor,omitempty" minimum:"1" maximum:"999999999999" doc:"All of it by default. The rest is released."`
}

// Capture and Cancel are both decided under the lock, so of two that race, one finds the other done.
// The caller wakes the workflow.
func (s Service) Capture(ctx context.Context, merchant id.Principal, idempotencyKey string, paymentID id.Movement, request CaptureRequest) (m movement.Movement, replayed bool, err error) {
	identity, err := movement.Identify(merchant, idempotencyKey, "capture "+string(paymentID), request)
	if err != nil {
		return m, false, err
	}
	return s.Engine.UpdateOnce(ctx, identity, paymentID, movement.Owned(merchant, movement.Payment, func(b *sequencer.Batch, m movement.Movement) (movement.Movement, error) {
		switch {
		case m.Status != movement.Authorized:
			return m, refusal.New(refusal.WrongStatus, "id", "only an AUTHORIZED payment can be captured, and this one is %s", m.Status)
		case !b.Now.Before(m.ExpiresAt):
			return m, refusal.New(refusal.WrongStatus, "id", "the authorization has expired")
		case request.AmountMinor > m.Amount.Minor:
			return m, refusal.New(refusal.AmountTooLarge, "amount_minor", "only %d was authorized", m.Amount.Minor)
		}
		m.Captured = cmp.Or(request.AmountMinor, m.Amount.Minor)
		m.Fee = terms.Of(b, m.Owner, m.Amount.Currency).Fee(m.Captured)
		// The goods may be on their way, so the capture waits for its bank as long as the authorization lasts.
		return m.Begin(movement.Capture, b.Now, m.ExpiresAt.Add(s.Deadline)), nil
	}))
}

// Cancel gives up a payment that is unsent or only authorized. The caller wakes the workflow.
func (s Service) Cancel(ctx context.Context, merchant id.Principal, paymentID id.Movement) (movement.Movement, error) {
	return s.Engine.Update(ctx, paymentID, movement.Owned(merchant, movement.Payment, func(b *sequencer.Batch, m movement.Movement) (movement.Movement, error) {
		switch {
		case m.Status == movement.Authorized:
			return s.void(m, movement.CanceledOnRequest, b.Now), nil
		case m.Step == movement.Void:
			return m, nil
		}
		return movement.CancelUnsent(m)
	}))
}
