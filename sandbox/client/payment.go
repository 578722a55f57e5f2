package client

import (
	"context"
	"net/http"
	"time"
)

// PaymentRequest is the body of POST /v1/payment-intents.
type PaymentRequest struct {
	MerchantID    string            `json:"merchant_id"`
	OrderRef      string            `json:"order_ref"`
	AccountLinkID string            `json:"account_link_id,omitempty"`
	AmountMinor   int64             `json:"amount_minor"`
	Currency      string            `json:"currency"`
	CaptureMethod string            `json:"capture_method,omitempty"`
	ReturnURL     string            `json:"return_url,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

// Movement has the fields that clients here read of any movement.
type Movement struct {
	ID             string            `json:"id"`
	Status         string            `json:"status"`
	StatusVersion  int               `json:"status_version"`
	AmountMinor    int64             `json:"amount_minor"`
	Currency       string            `json:"currency"`
	OrderRef       string            `json:"order_ref"`
	AccountLinkID  string            `json:"account_link_id"`
	RefundedMinor  int64             `json:"amount_refunded_minor"`
	CapturedMinor  int64             `json:"amount_captured_minor"`
	FeeMinor       int64             `json:"fee_minor"`
	OwedMinor      int64             `json:"amount_owed_minor"`
	Fulfillment    string            `json:"fulfillment"`
	FailureCode    string            `json:"failure_code"`
	FailureMessage string            `json:"failure_message"`
	Metadata       map[string]string `json:"metadata"`
	CreatedAt      time.Time         `json:"created_at"`
	NextCheckAt    time.Time         `json:"next_check_at"`
	NextAction     struct {
		Reason string `json:"reason"`
		URL    string `json:"url"`
	} `json:"next_action"`
}

// List is a page.
type List[Item any] struct {
	Data       []Item `json:"data"`
	NextCursor string `json:"next_cursor"`
}

// Create is the request that creates the payment.
func (p PaymentRequest) Create(idempotencyKey string) Request {
	return Request{Method: http.MethodPost, Path: "/v1/payment-intents", IdempotencyKey: idempotencyKey, Body: p}
}

// Pay creates a payment intent, with its order reference as the idempotency key.
func (c Client) Pay(ctx context.Context, request PaymentRequest) (Movement, error) {
	var payment Movement
	err := c.Call(ctx, request.Create(request.OrderRef), &payment)
	return payment, err
}
