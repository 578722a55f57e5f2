package accountlink

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/secret"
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

type reviewedConsent struct {
	ID              id.Consent
	Institution     id.Institution
	Access, Refresh secret.Sealed
	// LeaveAtBank says that the grant has expired there, or has been renewed under the same id.
	LeaveAtBank bool
}

// ReturnUnusedConsents gives back to its bank each grant that no active link uses, and erases its tokens.
// A bank that does not answer is tried again each minute, until the grant expires.
func (s *Service) ReturnUnusedConsents(ctx context.Context) error {
	var unused []reviewedConsent
	err := pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		// Locking comes first: a link that ends later then sets review_at again after us.
		rows, _ := tx.Query(ctx, `SELECT id FROM consents WHERE review_at <= now() LIMIT $1 FOR NO KEY UPDATE SKIP LOCKED`, choreBatch)
		due, err := pgx.CollectRows(rows, pgx.RowTo[id.Consent])
		if err != nil || len(due) == 0 {
			return err
		}
		rows, _ = tx.Query(ctx, `
			WITH reviewed AS (
				UPDATE consents c SET review_at = CASE
					WHEN EXISTS (SELECT FROM account_links WHERE consent_id = c.id AND status = 'ACTIVE') THEN NULL
					ELSE now() + interval '1 minute' END
				WHERE id = ANY($1) RETURNING *)
			SELECT id, institution_id, sealed_access_token, sealed_refresh_token, expires_at < now() OR EXISTS (
				SELECT FROM consents same JOIN account_links l ON l.consent_id = same.id AND l.status = 'ACTIVE'
				WHERE same.institution_id = r.institution_id AND same.bank_consent_id = r.bank_consent_id)
			FROM reviewed r WHERE review_at IS NOT NULL`, due)
		unused, err = pgx.CollectRows(rows, pgx.RowToStructByPos[reviewedConsent])
		return err
	})
	if err != nil {
		return err // What an unconfirmed commit has read may yet be undone.
	}
	var group errgroup.Group
	group.SetLimit(revokesAtOnce)
	for _, consent := range unused {
		group.Go(func() error { return s.giveBack(ctx, consent) })
	}
	return group.Wait()
}

func (s *Service) giveBack(ctx context.Context, consent reviewedConsent) error {
	if consent.Refresh != nil && !consent.LeaveAtBank {
		bank, bankErr := s.Banks.Bank(ctx, consent.Institution)
		access, accessErr := s.Keys.Open(consent.Access, string(consent.ID))
		refresh, refreshErr := s.Keys.Open(consent.Refresh, string(consent.ID))
		if err := errors.Join(bankErr, accessErr, refreshErr); err != nil {
			return err
		}
		if err := bank.Revoke(ctx, cmp.Or(refresh, access)); err != nil {
			return err
		}
	}
	// The bank's name for it can be its name for the payer. It is kept while the bank could still revoke a link by it.
	_, err := s.DB.Exec(ctx, `
		UPDATE consents SET sealed_access_token = NULL, sealed_refresh_token = NULL, review_at = NULL, bank_consent_id =
			CASE WHEN EXISTS (SELECT FROM account_links WHERE consent_id = $1 AND status <> 'REVOKED') THEN bank_consent_id ELSE '' END
		WHERE id = $1`, consent.ID)
	return err
}
