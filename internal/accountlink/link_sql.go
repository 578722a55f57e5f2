package accountlink

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

// Get returns a link as the batch has it.
func Get(b *sequencer.Batch, linkID id.Link) (Link, bool) {
	return sequencer.Use[workingSet](b).rows.Get(b, linkID)
}

type workingSet struct {
	rows sequencer.Rows[id.Link, Link]
}

func (s *workingSet) Load(queries *pgx.Batch) {
	ids := s.rows.Pending()
	if len(ids) == 0 {
		return
	}
	queries.Queue(`
		SELECT id, payer_id, institution_id, status, scopes, currency, consent_expires_at
		FROM account_links WHERE id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
		link, err := pgx.RowToStructByPos[Link](row)
		s.rows.Put(link.ID, link)
		return err
	}))
}

func (*workingSet) Write(*pgx.Batch) {}

// Store keeps links and their secrets.
type Store struct {
	db   *pgxpool.Pool
	keys *secret.Keyring
}

// NewStore returns the store in db.
func NewStore(db *pgxpool.Pool, keys *secret.Keyring) *Store {
	return &Store{db: db, keys: keys}
}

// Import records a consent that the payer gave elsewhere.
func (s *Store) Import(ctx context.Context, link Link, accountNumber secret.Text) error {
	_, err := s.db.Exec(ctx, `
		INSERT INTO account_links (id, payer_id, institution_id, status, scopes, currency, consent_expires_at, sealed_account_number)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		link.ID, link.Payer, link.Institution, link.Status, link.Scopes, link.Currency, link.ConsentExpiresAt,
		s.keys.Seal(accountNumber, string(link.ID)))
	return err
}

// AccountNumber returns the number of the linked account.
func (s *Store) AccountNumber(ctx context.Context, linkID id.Link) (secret.Text, error) {
	var sealed secret.Sealed
	if err := s.db.QueryRow(ctx, `SELECT sealed_account_number FROM account_links WHERE id = $1`, linkID).Scan(&sealed); err != nil {
		return "", err
	}
	return s.keys.Open(sealed, string(linkID))
}
