package payment

import (
	"cmp"
	"context"
	"net/url"

	"golang.org/x/text/unicode/norm"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/terms"
	"github.com/tallyline/tallyline/sequencer"
)

// CaptureMethod says when an authorized amount is taken.
type CaptureMethod string

// Automatic takes the money at once. Manual reserves it, until the merchant captures or cancels.
const (
	Automatic CaptureMethod = "AUTOMATIC"
	Manual    CaptureMethod = "MANUAL"
)

var firstStep = map[CaptureMethod]movement.Step{Automatic: movement.Debit, Manual: movement.Authorize}

// Request is what a merchant asks for.
type Request struct {
	MerchantID    id.Principal      `json:"merchant_id" doc:"Your own id."`
	OrderRef      string            `json:"order_ref" minLength:"1" maxLength:"128" doc:"Your name for the order. An order is paid once at most."`
	AccountLinkID id.Link           `json:"account_link_id,omitempty" minLength:"1" maxLength:"64"`
	AmountMinor   money.Minor       `json:"amount_minor" minimum:"1" maximum:"999999999999" doc:"In the currency's smallest unit."`
	Currency      money.Currency    `json:"currency" example:"KRW"`
	CaptureMethod CaptureMethod     `json:"capture_method,omitempty" enum:"AUTOMATIC,MANUAL" default:"AUTOMATIC"`
	ReturnURL     string            `json:"return_url,omitempty" maxLength:"2048" doc:"Where the payer goes after checkout."`
	Metadata      movement.Metadata `json:"metadata,omitempty" doc:"Up to 50 keys of 40 characters, with values of 500."`
}

func (r Request) amount() money.Amount {
	return money.Amount{Minor: r.AmountMinor, Currency: r.Currency}
}

func (r Request) validate(merchant id.Principal) error {
	if r.MerchantID != merchant {
		return refusal.New(refusal.NotFound, "merchant_id", "this is not the merchant that the API key belongs to")
	}
	if r.ReturnURL != "" {
		if parsed, err := url.Parse(r.ReturnURL); err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
			return refusal.Invalid("return_url", "must be an absolute http or https URL")
		}
	}
	return cmp.Or(movement.ValidateAmount(r.amount()), r.Metadata.Validate())
}

// Service creates, captures and cancels payment intents.
type Service struct {
	Rules
	Engine *movement.Engine
	Policy approval.Policy
}

// Create records a payment intent. The caller starts its workflow, unless it was replayed.
func (s Service) Create(ctx context.Context, merchant id.Principal, idempotencyKey string, request Request) (m movement.Movement, replayed bool, err error) {
	request.CaptureMethod = cmp.Or(request.CaptureMethod, Automatic)
	if err := request.validate(merchant); err != nil {
		return m, false, err
	}
	// The reference is stored as it was given, and compared by its letters, not by how they are composed.
	meaning := request
	meaning.OrderRef = norm.NFC.String(request.OrderRef)
	identity, err := movement.Identify(merchant, idempotencyKey, "create payment intent", meaning)
	if err != nil {
		return m, false, err
	}
	paymentID := id.NewPayment()
	return s.Engine.Create(ctx, identity, paymentID, func(b *sequencer.Batch) (movement.Movement, func(), error) {
		orders, order := sequencer.Use[liveOrders](b), order{merchant, meaning.OrderRef}
		// Both checks run before either refuses, so that their rows load in one round.
		taken := orders.checkFree(b, order)
		m, err := s.admit(b, movement.Movement{
			ID: paymentID, Kind: movement.Payment, Owner: merchant, Amount: request.amount(), OrderRef: request.OrderRef,
			ReturnURL: request.ReturnURL, Metadata: request.Metadata,
			Fee:  terms.Of(b, merchant, request.Currency).Fee(request.AmountMinor),
			Step: firstStep[request.CaptureMethod], Link: request.AccountLinkID, ExpiresAt: b.Now.Add(s.Deadline),
		})
		return m, func() { orders.rows.Put(order, paymentID) }, cmp.Or(taken, err)
	})
}

// admit gives a new payment its first status.
func (s Service) admit(b *sequencer.Batch, m movement.Movement) (movement.Movement, error) {
	if m.Link == "" {
		return approval.Ask(m, movement.RequiresPaymentMethod, movement.ChooseAccount, s.PublicURL), nil
	}
	link, linked := accountlink.Get(b, m.Link)
	granted, hasMandate := mandate.Get(b, m.Link, m.Owner)
	switch {
	case !linked:
		return m, refusal.New(refusal.NotFound, "account_link_id", "there is no such account link")
	case link.Currency != m.Amount.Currency:
		return m, refusal.New(refusal.CurrencyMismatch, "currency", "the linked account is not in %s", m.Amount.Currency)
	}
	if err := approval.CheckSupport(m, link); err != nil {
		return m, err
	}
	m = approval.From(m, link)
	m.LinkShared = true
	if hindrance := s.CheckAccount(b, m); hindrance != "" {
		return m.Fail(movement.Failed, hindrance), nil
	}
	mandated := m
	mandated.Status, mandated.Mandate, mandated.ReservedAt = movement.Processing, granted.ID, b.Now
	reason := s.Policy.Flag(b, mandated)
	if !hasMandate {
		reason = movement.NoMandate
	} else if !granted.Covers(b, m.Amount.Minor) {
		reason = movement.AboveMandate
	}
	if reason != "" {
		return approval.Ask(m, movement.RequiresAuth, reason, s.PublicURL), nil
	}
	return mandated, nil
}
