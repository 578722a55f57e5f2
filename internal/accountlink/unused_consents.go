package accountlink

import (
	"cmp"
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/secret"
)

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
