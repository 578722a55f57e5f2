package mandate

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const selectMandates = `
	SELECT id, link_id, payer_id, merchant_id, currency, max_amount_minor, coalesce(daily_limit_minor, 0), created_at, revoked_at
	FROM mandates `

type workingSet struct {
	live sequencer.Rows[id.Link, []Mandate]
	// changed has each mandate once, in the order of its last change: one is revoked before its successor is granted.
	changed []Mandate
}

func (s *workingSet) put(m Mandate) {
	same := func(other Mandate) bool { return other.ID == m.ID }
	s.changed = append(slices.DeleteFunc(s.changed, same), m)
	live := slices.DeleteFunc(slices.Clone(s.live.Peek(m.Link)), same)
	if m.RevokedAt == nil {
		live = append(live, m)
	}
	s.live.Put(m.Link, live)
}

func (s *workingSet) Load(queries *pgx.Batch) {
	if links := s.live.Pending(); len(links) > 0 {
		queries.Queue(selectMandates+`WHERE link_id = ANY($1) AND revoked_at IS NULL`, links).
			Query(database.EachRow(func(row pgx.CollectableRow) error {
				m, err := pgx.RowToStructByPos[Mandate](row)
				s.live.Put(m.Link, append(s.live.Peek(m.Link), m))
				return err
			}))
	}
}

func (s *workingSet) Write(queries *pgx.Batch) {
	for _, m := range s.changed {
		queries.Queue(`
			INSERT INTO mandates (id, link_id, payer_id, merchant_id, currency, max_amount_minor, daily_limit_minor, created_at, revoked_at)
			VALUES ($1, $2, $3, $4, $5, $6, nullif($7::bigint, 0), $8, $9) ON CONFLICT (id) DO UPDATE SET revoked_at = coalesce(mandates.revoked_at, $9)`,
			m.ID, m.Link, m.Payer, m.Merchant, m.Currency, m.MaxAmount, m.DailyLimit, m.CreatedAt, m.RevokedAt)
	}
}

// Read returns a mandate to its payer or its merchant.
func Read(ctx context.Context, db *pgxpool.Pool, party id.Principal, mandateID id.Mandate) (Mandate, error) {
	rows, _ := db.Query(ctx, selectMandates+`WHERE id = $1`, mandateID)
	m, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Mandate])
	if errors.Is(err, pgx.ErrNoRows) || (err == nil && party != m.Payer && party != m.Merchant) {
		return Mandate{}, refusal.New(refusal.NotFound, "id", "there is no such mandate")
	}
	return m, err
}

// List returns the mandates that a payer gave or a merchant holds, oldest first.
func List(ctx context.Context, db *pgxpool.Pool, party auth.Principal, request page.Request) (page.List[Mandate], error) {
	column := "payer_id"
	if party.Kind == auth.Merchant {
		column = "merchant_id"
	}
	rows, _ := db.Query(ctx, selectMandates+`WHERE (`+column+`, id) > ($1, $2) AND `+column+` <= $1 ORDER BY `+column+`, id LIMIT $3`,
		party.ID, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Mandate])
	return page.Cut(found, request.Limit, func(m Mandate) string { return string(m.ID) }), err
}

// Described is a mandate with the names by which its payer knows it.
type Described struct {
	Mandate
	MerchantName string
	MaskedNumber string
}

// Describe returns a payer's live mandates.
func Describe(ctx context.Context, db *pgxpool.Pool, payer id.Principal) ([]Described, error) {
	rows, _ := db.Query(ctx, `
		SELECT m.*, p.name, l.masked_number FROM (`+selectMandates+`WHERE payer_id = $1 AND revoked_at IS NULL) m
		JOIN principals p ON p.id = m.merchant_id JOIN account_links l ON l.id = m.link_id ORDER BY p.name, m.id`, payer)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Described])
}
