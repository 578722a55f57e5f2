package digest

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
)

// isOpen is the condition of the index digest_movements_open.
const isOpen = `status IN ('REQUIRES_PAYMENT_METHOD', 'REQUIRES_AUTH', 'PROCESSING', 'AUTHORIZED', 'CAPTURED', 'UNKNOWN')`

// Group is the movements that are alike in all that the totals tell apart.
type Group struct {
	Kind        movement.Kind
	Status      movement.Status
	Institution id.Institution
	money.Amount
	Movements int64
	// Longest is how long the first of them has had the status, at its present step. It is zero for a final status.
	Longest time.Duration
}

// Groups returns each group that has ever had a movement. Its cost does not grow with their numbers.
func (d Digest) Groups(ctx context.Context) ([]Group, error) {
	rows, _ := d.DB.Query(ctx, `
		SELECT kind, status, institution_id, least(amount_minor, 9e18), currency, movements, coalesce(now() - (
			SELECT changed_at FROM digest_movements WHERE `+inGroup+` AND `+isOpen+` ORDER BY changed_at LIMIT 1), '0')
		FROM digest_totals g`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Group])
}

// UnknownSince returns the amount at an institution that has been UNKNOWN since before a time, in each currency that has one.
func (d Digest) UnknownSince(ctx context.Context, institution id.Institution, before time.Time) ([]money.Amount, error) {
	rows, _ := d.DB.Query(ctx, `
		SELECT least(sum(old.amount_minor), 9e18), currency FROM digest_totals g, LATERAL (
			SELECT sum(amount_minor) AS amount_minor FROM digest_movements WHERE `+inGroup+` AND `+isOpen+` AND changed_at < $3) old
		WHERE status = $1 AND institution_id = $2 AND old.amount_minor > 0 GROUP BY currency`, movement.Unknown, institution, before)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[money.Amount])
}

// Recent counts the movements that were created lately, to the minute, and those of them that are UNKNOWN now.
func (d Digest) Recent(ctx context.Context, within time.Duration) (created, unknown int64, err error) {
	err = d.DB.QueryRow(ctx, `
		SELECT coalesce(sum(movements), 0), coalesce(sum(movements) FILTER (WHERE status = $3), 0)
		FROM digest_periods WHERE grain = $1 AND starts_at > now() - $2::interval`, LastHour.Grain, within, movement.Unknown).Scan(&created, &unknown)
	return created, unknown, err
}
