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
	Fulfillment         Fulfillment   `json:"fulfillment" enum:"FULFILL,WAIT,DO_NOT_FULFILL"`
	MerchantID          id.Principal  `json:"merchant_id"`
	OrderRef            string        `json:"order_ref"`
	AccountLinkID       *id.Link      `json:"account_link_id" doc:"Null unless you gave it, or the payer has given you a mandate on it."`
	CaptureMethod       CaptureMethod `json:"capture_method"`
	AmountRefundedMinor money.Minor   `json:"amount_refunded_minor"`
	ReturnURL           *string       `json:"return_url"`
}

// View returns the public form of a payment.
func View(m movement.Movement) Intent {
	if !m.LinkShared {
		m.Link = ""
	}
	return Intent{
		View:          m.View(),
		Fulfillment:   fulfillment(m.Status),
		MerchantID:    m.Owner,
		OrderRef:      m.OrderRef,
		AccountLinkID: movement.OrNull(m.Link),
		CaptureMethod: Automatic,
		ReturnURL:     movement.OrNull(m.ReturnURL),
	}
}

// payersIntent is what a platform learns of its payer's payment: not the merchant's own notes.
type payersIntent struct {
	Intent
	PayerID id.Principal `json:"payer_id"`
}

func platformView(m movement.Movement) payersIntent {
	m.LinkShared, m.Metadata, m.ReturnURL = true, nil, ""
	return payersIntent{View(m), m.Payer}
}

func fulfillment(status movement.Status) Fulfillment {
	switch {
	case status == movement.Succeeded:
		return Fulfill
	case status.Unpaid():
		return DoNotFulfill
	}
	return Wait
}
