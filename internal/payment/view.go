package payment

import (
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
)

// Fulfillment is the one field that a shop needs.
type Fulfillment string

// What a shop should do with the order.
const (
	Fulfill      Fulfillment = "FULFILL"
	Wait         Fulfillment = "WAIT"
	DoNotFulfill Fulfillment = "DO_NOT_FULFILL"
)

// Intent is a payment as the API and events show it.
type Intent struct {
	movement.View
	Fulfillment           Fulfillment   `json:"fulfillment" enum:"FULFILL,WAIT,DO_NOT_FULFILL"`
	MerchantID            id.Principal  `json:"merchant_id"`
	OrderRef              string        `json:"order_ref"`
	AccountLinkID         *id.Link      `json:"account_link_id" doc:"Null unless you gave it, or the payer has given you a mandate on it."`
	CaptureMethod         CaptureMethod `json:"capture_method"`
	AmountCapturedMinor   money.Minor   `json:"amount_captured_minor" doc:"What the payer paid."`
	FeeMinor              money.Minor   `json:"fee_minor"`
	AmountRefundableMinor money.Minor   `json:"amount_refundable_minor"`
	AmountRefundedMinor   money.Minor   `json:"amount_refunded_minor"`
	ReturnURL             *string       `json:"return_url"`
}

// View returns the public form of a payment.
func View(m movement.Movement) Intent {
	if !m.LinkShared {
		m.Link = ""
	}
	method := Manual
	if m.Step == movement.Debit {
		method = Automatic
	}
	var captured, fee money.Minor
	if m.Status.Paid() {
		captured, fee = m.StepAmount().Minor, m.Fee
	}
	return Intent{
		View:                  m.View(),
		Fulfillment:           fulfillment(m),
		MerchantID:            m.Owner,
		OrderRef:              m.OrderRef,
		AccountLinkID:         movement.OrNull(m.Link),
		CaptureMethod:         method,
		AmountCapturedMinor:   captured,
		FeeMinor:              fee,
		AmountRefundedMinor:   m.Refunded,
		AmountRefundableMinor: Refundable(m),
		ReturnURL:             movement.OrNull(m.ReturnURL),
	}
}

// payersIntent is what a platform learns of its payer's payment: not the merchant's notes or fee.
type payersIntent struct {
	Intent
	PayerID id.Principal `json:"payer_id"`
}

func platformView(m movement.Movement) payersIntent {
	m.LinkShared, m.Metadata, m.ReturnURL, m.Fee = true, nil, "", 0
	return payersIntent{View(m), m.Payer}
}

// Refundable is what was paid, less the refunds that have succeeded or still may.
func Refundable(m movement.Movement) money.Minor {
	if !m.Status.Paid() {
		return 0
	}
	return m.StepAmount().Minor - m.Refunded - m.Refunding
}

func fulfillment(m movement.Movement) Fulfillment {
	switch {
	case Refundable(m) > 0:
		return Fulfill
	case m.Status.Unpaid() || m.Status == movement.Refunded || m.Step == movement.Void:
		return DoNotFulfill
	}
	return Wait
}
