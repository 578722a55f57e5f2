// Package mandate holds payers' standing permissions for a merchant to debit a linked account.
package mandate

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/sequencer"
)

// Mandate lets one merchant debit one link without asking, up to a limit per payment.
type Mandate struct {
	ID        id.Mandate
	Link      id.Link
	Merchant  id.Principal
	MaxAmount money.Minor
}

type parties struct {
	link     id.Link
	merchant id.Principal
}

// Get returns the merchant's live mandate on a link, as the batch has it.
func Get(b *sequencer.Batch, link id.Link, merchant id.Principal) (Mandate, bool) {
	return sequencer.Use[workingSet](b).rows.Get(b, parties{link, merchant})
}

type workingSet struct {
	rows sequencer.Rows[parties, Mandate]
}

func (s *workingSet) Load(queries *pgx.Batch) {
	var wanted database.Rows
	for _, key := range s.rows.Pending() {
		wanted.Add(key.link, key.merchant)
	}
	wanted.Query(queries, `
		SELECT m.* FROM unnest($1::text[], $2::text[]) w (link_id, merchant_id), LATERAL (
			SELECT id, link_id, merchant_id, max_amount_minor FROM mandates
			WHERE link_id = w.link_id AND merchant_id = w.merchant_id AND revoked_at IS NULL LIMIT 1) m`,
		func(row pgx.CollectableRow) error {
			m, err := pgx.RowToStructByPos[Mandate](row)
			s.rows.Put(parties{m.Link, m.Merchant}, m)
			return err
		})
}

func (*workingSet) Write(*pgx.Batch) {}

// Import records a mandate that the payer gave elsewhere.
func Import(ctx context.Context, db *pgxpool.Pool, m Mandate) error {
	_, err := db.Exec(ctx, `INSERT INTO mandates (id, link_id, merchant_id, max_amount_minor) VALUES ($1, $2, $3, $4)`,
		m.ID, m.Link, m.Merchant, m.MaxAmount)
	return err
}
