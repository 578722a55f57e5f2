package digest

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
)

// inGroup matches the digest_movements that the row g of digest_totals counts.
const inGroup = `(kind, status, institution_id, currency) = (g.kind, g.status, g.institution_id, g.currency)`

// selectRows is completed by a subquery named found, which gives ids.
const selectRows = `
	SELECT m.* FROM found, LATERAL (
		SELECT id, kind, status, coalesce(nullif(captured_minor, 0), amount_minor), currency, order_ref, payment_id,
		       owner_id, (SELECT name FROM principals WHERE id = owner_id), institution_id,
		       CASE WHEN status IN ('FAILED', 'CANCELED') THEN failure_code ELSE '' END, created_at
		FROM movements WHERE id = found.id LIMIT 1) m `

// Row is a movement in a list, as it is now.
type Row struct {
	ID     id.Movement
	Kind   movement.Kind
	Status movement.Status
	money.Amount
	OrderRef    string
	Payment     id.Movement
	Owner       id.Principal
	OwnerName   string
	Institution id.Institution
	Failure     movement.FailureCode
	CreatedAt   time.Time
}

// Filter narrows a list. A zero field lets everything through.
type Filter struct {
	Kind         movement.Kind
	Status       movement.Status
	Institution  id.Institution
	Currency     money.Currency
	Owner        id.Principal
	From, Before time.Time
}

// List returns movements of any owner, newest first. It takes the newest of each group that the filter
// lets through and merges them, so that a rare combination is as quick as a common one.
func (d Digest) List(ctx context.Context, f Filter, request page.Request) (page.List[Row], error) {
	before, last := f.Before, ""
	if before.IsZero() {
		before = time.Now().AddDate(1, 0, 0)
	}
	if request.Cursor != "" {
		var position string
		position, last, _ = strings.Cut(request.Cursor, ".")
		micros, err := page.Request{Cursor: position}.Position(0)
		if err != nil {
			return page.List[Row]{}, err
		}
		before = time.UnixMicro(min(max(micros, 0), before.UnixMicro()))
	}
	args := []any{f.Kind, f.Status, f.Institution, f.Currency, f.From, before, last, request.Limit + 1}
	members := inGroup
	if f.Owner != "" {
		members, args = members+` AND owner_id = $9`, append(args, f.Owner)
	}
	rows, _ := d.DB.Query(ctx, `
		WITH found AS (
			SELECT id FROM digest_totals g, LATERAL (
				SELECT id, created_at FROM digest_movements WHERE `+members+` AND created_at >= $5 AND (created_at, id) < ($6, $7)
				ORDER BY created_at DESC, id DESC LIMIT $8) newest
			WHERE movements > 0 AND $1 IN ('', kind) AND $2 IN ('', status) AND $3 IN ('', institution_id) AND $4 IN ('', currency)
			ORDER BY created_at DESC, id DESC LIMIT $8)`+selectRows+`ORDER BY created_at DESC, id DESC`, args...)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
	return page.Cut(found, request.Limit, func(r Row) string {
		return strconv.FormatInt(r.CreatedAt.UnixMicro(), 10) + "." + string(r.ID)
	}), err
}

// Orders returns up to limit payments whose order reference starts with text, whatever the case of its
// ASCII letters. Whole matches come first.
func (d Digest) Orders(ctx context.Context, text string, limit int) ([]Row, error) {
	rows, _ := d.DB.Query(ctx, `
		WITH found AS (
			SELECT o.* FROM lower(normalize($1::text COLLATE "C", NFC)) wanted, LATERAL (
				SELECT id, order_text FROM digest_movements
				WHERE order_text >= wanted AND order_text < wanted || chr(1114111) ORDER BY order_text LIMIT $2) o)`+
		selectRows+`ORDER BY found.order_text, created_at DESC`, text, limit)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// Rows returns those of the movements that exist, oldest first.
func (d Digest) Rows(ctx context.Context, ids []id.Movement) ([]Row, error) {
	rows, _ := d.DB.Query(ctx, `WITH found AS (SELECT DISTINCT unnest($1::text[]) AS id)`+selectRows+`ORDER BY created_at`, ids)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// Refunds returns a payment's refunds, oldest first.
func (d Digest) Refunds(ctx context.Context, payment id.Movement) ([]Row, error) {
	rows, _ := d.DB.Query(ctx, `WITH found AS (SELECT id FROM movements WHERE payment_id = $1 AND payment_id <> '')`+selectRows+`ORDER BY created_at`, payment)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}
