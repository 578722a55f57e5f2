package accountlink

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	choreBatch    = 500
	revokesAtOnce = 16
)

type decision = sequencer.Decision[struct{}]

// store writes a changed link and tells the payer's platform. Call it from a decision's Change.
func store(b *sequencer.Batch, link Link, eventType outbox.Type) {
	link.Version++
	sequencer.Use[workingSet](b).put(link)
	outbox.Publish(b, link.Platform, eventType, link)
}

// end takes a link out of use. Revocation also ends its mandates, which a later consent does not bring back.
func end(b *sequencer.Batch, link Link, status Status) decision {
	if link.Status == status || link.Status == Revoked {
		return decision{}
	}
	var mandates []mandate.Mandate
	if status == Revoked {
		mandates = mandate.OnLink(b, link.ID)
	}
	return decision{Change: func() {
		link.Status, link.DueAt = status, nil
		store(b, link, outbox.Type("account_link."+strings.ToLower(string(status))))
		for _, m := range mandates {
			mandate.Revoke(b, m, link.Platform)
		}
	}}
}

// update decides about each link under the lock, where it may have changed since it was read.
func (s *Service) update(ctx context.Context, links []Link, decide func(*sequencer.Batch, Link) decision) error {
	var group errgroup.Group
	for _, read := range links {
		group.Go(func() error {
			_, err := sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (decision, error) {
				if link, ok := Get(b, read.ID); ok {
					return decide(b, link), nil
				}
				return decision{}, errNoLink
			})
			return err
		})
	}
	return group.Wait()
}

// Revoke ends a link at its payer's wish. It holds at once; the bank is told in the background.
func (s *Service) Revoke(ctx context.Context, payer id.Principal, linkID id.Link) error {
	link, err := s.owned(ctx, payer, linkID)
	if err != nil {
		return err
	}
	return s.update(ctx, []Link{link}, revoke)
}

// RevokeAll ends all of a payer's links.
func (s *Service) RevokeAll(ctx context.Context, payer id.Principal) error {
	// Under the lock, so that it finds one that is being attached.
	links, err := sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[[]Link], error) {
		return sequencer.Decision[[]Link]{Result: linksOf(b, payer)}, nil
	})
	if err != nil {
		return err
	}
	return s.update(ctx, links, revoke)
}

func revoke(b *sequencer.Batch, link Link) decision {
	return end(b, link, Revoked)
}

// RevokedAtBank ends the links of a consent that the payer has withdrawn at the bank.
func (s *Service) RevokedAtBank(ctx context.Context, institution id.Institution, bankConsentID string) error {
	rows, _ := s.DB.Query(ctx, `SELECT id FROM consents WHERE institution_id = $1 AND bank_consent_id = $2`, institution, bankConsentID)
	consents, err := pgx.CollectRows(rows, pgx.RowTo[id.Consent])
	for _, consentID := range consents {
		err = errors.Join(err, s.endConsent(ctx, consentID, Revoked))
	}
	return err
}

func (s *Service) endConsent(ctx context.Context, consentID id.Consent, status Status) error {
	links, err := s.queryLinks(ctx, `WHERE l.consent_id = $1`, consentID)
	if err != nil {
		return err
	}
	return s.update(ctx, links, func(b *sequencer.Batch, link Link) decision {
		if link.Consent != consentID { // The payer has consented again meanwhile.
			return decision{}
		}
		return end(b, link, status)
	})
}

// ExpireConsents warns of consents that will expire soon, and records those that have.
func (s *Service) ExpireConsents(ctx context.Context) error {
	links, err := s.queryLinks(ctx, `WHERE l.due_at <= now() ORDER BY l.due_at LIMIT $1`, choreBatch)
	if err != nil {
		return err
	}
	return s.update(ctx, links, func(b *sequencer.Batch, link Link) decision {
		switch {
		case link.DueAt == nil || link.DueAt.After(b.Now):
			return decision{}
		case link.StatusAt(b.Now) != Active:
			return end(b, link, ReauthRequired)
		}
		link.DueAt = new(link.ConsentExpiresAt)
		return decision{Change: func() { store(b, link, "account_link.expiring") }}
	})
}
