package approval

import (
	"context"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/sequencer"
)

// MandateRequest is a payer's standing permission.
type MandateRequest struct {
	Link     id.Link      `json:"account_link_id"`
	Merchant id.Principal `json:"merchant_id"`
	mandate.Limits
}

type mandateDecision = sequencer.Decision[mandate.Mandate]

func grantOn(b *sequencer.Batch, link accountlink.Link, mandateID id.Mandate, merchant id.Principal, limits mandate.Limits) mandateDecision {
	granted := mandate.Mandate{
		ID: mandateID, Link: link.ID, Payer: link.Payer, Merchant: merchant, Currency: link.Currency, Limits: limits, CreatedAt: b.Now,
	}
	return mandateDecision{Result: granted, Change: mandate.Grant(b, granted, link.Platform)}
}

// GrantMandate replaces any mandate that the merchant has on the link.
func (s Service) GrantMandate(ctx context.Context, payer id.Principal, request MandateRequest) (mandate.Mandate, error) {
	if err := request.Validate(); err != nil {
		return mandate.Mandate{}, err
	}
	if _, err := s.Directory.Require(ctx, auth.Merchant, request.Merchant, "merchant_id"); err != nil {
		return mandate.Mandate{}, err
	}
	mandateID := id.NewMandate()
	return sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (mandateDecision, error) {
		link, err := UsableLink(b, payer, request.Link, "")
		return grantOn(b, link, mandateID, request.Merchant, request.Limits), err
	})
}

// RevokeMandate ends a mandate at the wish of its payer or its merchant. Payments not yet sent under it fail.
func (s Service) RevokeMandate(ctx context.Context, party id.Principal, mandateID id.Mandate) error {
	read, err := mandate.Read(ctx, s.Directory.DB, party, mandateID)
	if err != nil {
		return err
	}
	_, err = sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (mandateDecision, error) {
		link, _ := accountlink.Get(b, read.Link)
		if live, _ := mandate.Get(b, read.Link, read.Merchant); live.ID == mandateID {
			return mandateDecision{Change: func() { mandate.Revoke(b, live, link.Platform) }}, nil
		}
		return mandateDecision{}, nil
	})
	return err
}
