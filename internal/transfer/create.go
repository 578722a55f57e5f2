package transfer

import (
	"cmp"
	"context"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payee"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

// TransferRequest is what a payer asks for.
type TransferRequest struct { //nolint:revive // The name is also the OpenAPI schema's.
	Link        id.Link           `json:"account_link_id" maxLength:"64"`
	Payee       payee.BankAccount `json:"payee"`
	AmountMinor money.Minor       `json:"amount_minor" minimum:"1" maximum:"999999999999"`
	Currency    money.Currency    `json:"currency" example:"KRW"`
	Metadata    movement.Metadata `json:"metadata,omitempty"`
}

// Service creates and cancels transfers.
type Service struct {
	Rules
	Engine    *movement.Engine
	Banks     *provider.Registry
	Keys      *secret.Keyring
	Policy    approval.Policy
	PublicURL string
}

// Create records a transfer. The payer's own request is its approval, unless the risk policy wants a step-up.
func (s Service) Create(ctx context.Context, payer id.Principal, idempotencyKey string, request TransferRequest) (m movement.Movement, replayed bool, err error) {
	amount := money.Amount{Minor: request.AmountMinor, Currency: request.Currency}
	account, _, err := request.Payee.Resolve(ctx, s.Banks, request.Currency, "payee.")
	if err := cmp.Or(movement.ValidateAmount(amount), request.Metadata.Validate(), err); err != nil {
		return m, false, err
	}
	// A plain hash of an account number can be guessed, so the number is compared apart, below.
	request.Payee.Number = ""
	identity, err := movement.Identify(payer, idempotencyKey, "create transfer", request)
	if err != nil {
		return m, false, err
	}
	transferID := id.NewTransfer()
	sealed := account.Seal(s.Keys, string(transferID))
	m, replayed, err = s.Engine.Create(ctx, identity, transferID, func(b *sequencer.Batch) (movement.Movement, func(), error) {
		link, err := approval.UsableLink(b, payer, request.Link, request.Currency)
		m := approval.From(movement.Movement{
			ID: transferID, Kind: movement.Transfer, Owner: payer, Amount: amount, Metadata: request.Metadata, Payee: sealed,
			Step: movement.Debit, ExpiresAt: b.Now.Add(s.Deadline),
		}, link)
		if reason := s.Policy.Flag(b, m); reason != "" {
			return approval.Ask(m, movement.RequiresAuth, reason, s.PublicURL), nil, err
		}
		m.Status, m.Approval, m.ReservedAt = movement.Processing, movement.ByLogin, b.Now
		return m, nil, err
	})
	if err != nil || !replayed {
		return m, false, err
	}
	first, err := s.Keys.Open(m.Payee.SealedNumber, string(m.ID))
	if err == nil && first != account.Number {
		err = movement.Conflict(m.ID)
	}
	return m, true, err
}

// Cancel gives up a transfer whose debit has not been sent. The caller wakes the workflow.
func (s Service) Cancel(ctx context.Context, payer id.Principal, transferID id.Movement) (movement.Movement, error) {
	return s.Engine.Update(ctx, transferID, movement.Owned(payer, movement.Transfer, func(_ *sequencer.Batch, m movement.Movement) (movement.Movement, error) {
		return movement.CancelUnsent(m)
	}))
}
