package accountlink

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// linkColumns are in the order of Link's fields.
const (
	linkColumns = `l.id, l.payer_id, l.institution_id, l.name, l.masked_number, l.currency, l.status, l.status_version, l.scopes,
		l.consent_expires_at, l.created_at, l.bank_account_id, l.sealed_account_number, l.consent_id, l.due_at,
		coalesce(p.platform_id, ''), p.disabled, (i.capabilities -> 'manual_capture')::boolean`
	fromLinks = ` FROM account_links l JOIN principals p ON p.id = l.payer_id JOIN institutions i ON i.id = l.institution_id `
)

var errNoLink = refusal.New(refusal.NotFound, "id", "there is no such account link")

// Get returns a link as the batch has it.
func Get(b *sequencer.Batch, linkID id.Link) (Link, bool) {
	return sequencer.Use[workingSet](b).rows.Get(b, linkID)
}

// linksOf returns all of a payer's links as the batch has them.
func linksOf(b *sequencer.Batch, payer id.Principal) []Link {
	ids, _ := sequencer.Use[workingSet](b).byPayer.Get(b, payer)
	links := make([]Link, len(ids))
	for i, linkID := range ids {
		links[i], _ = Get(b, linkID)
	}
	return links
}

type workingSet struct {
	rows    sequencer.Rows[id.Link, Link]
	byPayer sequencer.Rows[id.Principal, []id.Link]
	changed []Link
	// leftConsents may have lost their last link.
	leftConsents []id.Consent
}

func (s *workingSet) put(link Link) {
	switch before := s.rows.Peek(link.ID); {
	case before.ID == "":
		s.byPayer.Put(link.Payer, append(s.byPayer.Peek(link.Payer), link.ID))
	case before.Consent != link.Consent || link.Status != Active:
		s.leftConsents = append(s.leftConsents, before.Consent)
	}
	s.rows.Put(link.ID, link)
	s.changed = append(s.changed, link)
}

func (s *workingSet) Load(queries *pgx.Batch) {
	if ids := s.rows.Pending(); len(ids) > 0 {
		queries.Queue(`SELECT `+linkColumns+fromLinks+`WHERE l.id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
			link, err := pgx.RowToStructByPos[Link](row)
			s.rows.Put(link.ID, link)
			return err
		}))
	}
	for _, payer := range s.byPayer.Pending() {
		queries.Queue(`SELECT id FROM account_links WHERE payer_id = $1`, payer).Query(func(rows pgx.Rows) error {
			ids, err := pgx.CollectRows(rows, pgx.RowTo[id.Link])
			s.byPayer.Put(payer, ids)
			return err
		})
	}
}

func (s *workingSet) Write(queries *pgx.Batch) {
	for _, l := range s.changed {
		queries.Queue(`
			INSERT INTO account_links (id, payer_id, institution_id, bank_account_id, created_at, currency,
				name, masked_number, sealed_account_number, consent_id, status, status_version, scopes, consent_expires_at, due_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
			ON CONFLICT (id) DO UPDATE SET name = $7, masked_number = $8, consent_id = $10,
				status = $11, status_version = $12, scopes = $13, consent_expires_at = $14, due_at = $15`,
			l.ID, l.Payer, l.Institution, l.BankAccountID, l.CreatedAt, l.Currency,
			l.Name, l.MaskedNumber, l.SealedNumber, l.Consent, l.Status, l.Version, l.Scopes, l.ConsentExpiresAt, l.DueAt)
	}
	if len(s.leftConsents) > 0 {
		queries.Queue(`UPDATE consents SET review_at = now() WHERE id = ANY($1)`, s.leftConsents)
	}
}

func (s *Service) queryLinks(ctx context.Context, where string, args ...any) ([]Link, error) {
	rows, _ := s.DB.Query(ctx, `SELECT `+linkColumns+fromLinks+where, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Link])
}

// owned returns one of a payer's links. Someone else's does not exist.
func (s *Service) owned(ctx context.Context, payer id.Principal, linkID id.Link) (Link, error) {
	links, err := s.queryLinks(ctx, `WHERE l.id = $1`, linkID)
	if err != nil {
		return Link{}, err
	}
	if len(links) == 0 || links[0].Payer != payer {
		return Link{}, errNoLink
	}
	return links[0], nil
}
