package console

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/refund"
	"github.com/tallyline/tallyline/internal/refusal"
)

// keyPrefix keeps our idempotency keys apart from the merchant's own.
const keyPrefix = "console "

type refundPage struct {
	movement.Movement
	Refundable money.Minor
	// Request is nil until the form has been filled in.
	Request *refund.RefundRequest
}

func showRefundForm(v *visit, m movement.Movement) error {
	if m.Kind != movement.Payment || payment.Refundable(m) == 0 {
		return refusal.New(refusal.WrongStatus, "id", "nothing is left to refund of %s, which is %s", m.ID, m.Status)
	}
	return v.show("refund", refundPage{Movement: m, Refundable: payment.Refundable(m)})
}

func readRefund(f *form, m movement.Movement) refund.RefundRequest {
	request := refund.RefundRequest{
		Payment: m.ID, AmountMinor: f.positive("amount", m.Amount.Currency),
		Metadata: movement.Metadata{"reason": f.required("reason"), "operator": string(f.v.Caller.ID)},
	}
	if request.Metadata.Validate() != nil {
		f.refuse("reason", "is too long")
	}
	return request
}

func previewRefund(v *visit, m movement.Movement) error {
	f := &form{v: v}
	p := refundPage{Movement: m, Refundable: payment.Refundable(m), Request: new(readRefund(f, m))}
	if p.Request.AmountMinor > p.Refundable || m.Kind != movement.Payment {
		f.refuse("amount", "only %s is left to refund", formatMoney(p.Refundable, m.Amount.Currency))
	}
	if f.fault != nil {
		return f.fault
	}
	return v.show("refund", p)
}

func (s *console) refund(v *visit, m movement.Movement) error {
	f := &form{v: v}
	request, key := readRefund(f, m), f.key()
	if err := validate(f, request); err != nil {
		return err
	}
	made, replayed, err := s.Refunds.Create(v.Ctx, m.Owner, keyPrefix+key, request)
	if !replayed || err != nil {
		err = audited(s, v, "payment.refund", m.ID, err)
	}
	if err != nil {
		return err
	}
	s.Await(v.Ctx, made, func(ctx context.Context) bool { return replayed || s.Launcher.Start(ctx, made) })
	return v.finish(href(m.ID), refunded)
}

func (s *console) capture(v *visit, m movement.Movement) error {
	f := &form{v: v}
	request, key := payment.CaptureRequest{AmountMinor: f.positive("amount", m.Amount.Currency)}, f.key()
	if request.AmountMinor > m.Amount.Minor {
		f.refuse("amount", "only %s was authorized", formatMoney(m.Amount.Minor, m.Amount.Currency))
	}
	if err := validate(f, request); err != nil {
		return err
	}
	after, replayed, err := s.Payments.Capture(v.Ctx, m.Owner, keyPrefix+key, m.ID, request)
	if !replayed || err != nil {
		err = audited(s, v, "payment.capture", m.ID, err)
	}
	if err != nil {
		return err
	}
	s.Await(v.Ctx, after, s.Nudging(after))
	return v.finish(href(m.ID), captured)
}

func cancelable(m movement.Movement) bool {
	_, tooLate := movement.CancelUnsent(m)
	return m.Status == movement.Authorized || (tooLate == nil && m.Status != movement.Canceled)
}

func (s *console) cancel(v *visit, m movement.Movement) error {
	cancel := s.Payments.Cancel
	if m.Kind == movement.Transfer {
		cancel = s.Transfers.Cancel
	} else if m.Kind != movement.Payment {
		return refusal.New(refusal.WrongStatus, "id", "a %s cannot be canceled", m.Kind)
	}
	after, err := cancel(v.Ctx, m.Owner, m.ID)
	if err := audited(s, v, audit.Action(words(m.Kind)+".cancel"), m.ID, err); err != nil {
		return err
	}
	s.Await(v.Ctx, after, s.Nudging(after))
	return v.finish(href(m.ID), canceled)
}

// askBank wakes the workflow, which asks the bank whenever it is woken with a request open.
func (s *console) askBank(v *visit, m movement.Movement) error {
	if m.Progress(time.Now()).Next != movement.NextAsk {
		return refusal.New(refusal.WrongStatus, "id", "no request is open at the bank, so there is nothing to ask")
	}
	if !s.Launcher.Connected() {
		return refusal.New(refusal.BankUnavailable, "", "Temporal is out of reach; the bank will be asked once it is back")
	}
	if err := audited(s, v, audit.Action(words(m.Kind)+".check_with_bank"), m.ID, s.Launcher.Wake(v.Ctx, m)); err != nil {
		return err
	}
	s.Await(v.Ctx, m, func(context.Context) bool { return true })
	return v.finish(href(m.ID), checked)
}
