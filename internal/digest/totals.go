package digest

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/ledger"
)

// StatusCount is how many movements have one status.
type StatusCount struct {
	Status    movement.Status
	Movements int64
}

// Counts returns each status that a movement of a kind has, the most common first. "" is any kind.
func (d Digest) Counts(ctx context.Context, kind movement.Kind) ([]StatusCount, error) {
	rows, _ := d.DB.Query(ctx, `
		SELECT status, sum(movements) FROM digest_totals WHERE $1 IN ('', kind) AND movements > 0 GROUP BY 1 ORDER BY 2 DESC, 1`, kind)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[StatusCount])
}

// Doubt is the UNKNOWN movements at one institution, in one currency.
type Doubt struct {
	Institution id.Institution
	money.Amount
	Movements int64
	// Oldest is when the first of them was created.
	Oldest time.Time
}

// Doubts returns what is UNKNOWN now, the oldest first.
func (d Digest) Doubts(ctx context.Context) ([]Doubt, error) {
	rows, _ := d.DB.Query(ctx, `
		SELECT institution_id, sum(amount_minor), currency, sum(movements), min(first.created_at)
		FROM digest_totals g, LATERAL (
			SELECT created_at FROM digest_movements WHERE `+inGroup+` ORDER BY created_at LIMIT 1) first
		WHERE status = $1 AND movements > 0 GROUP BY 1, 3 ORDER BY 5`, movement.Unknown)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Doubt])
}

// Books is the ledger in one currency, by kind of account.
type Books struct {
	Currency money.Currency
	Kinds    []KindTotal
}

// KindTotal is the sum of all accounts of one kind. Credits are positive.
type KindTotal struct {
	Kind ledger.Kind
	ledger.Balance
}

// Difference is zero as long as no money has appeared or vanished.
func (b Books) Difference() (sum money.Minor) {
	for _, total := range b.Kinds {
		sum += total.Posted
	}
	return sum
}

// Ledger returns the sums of the journal, for each currency.
func (d Digest) Ledger(ctx context.Context) (all []Books, err error) {
	rows, _ := d.DB.Query(ctx, `SELECT currency, kind, posted_minor, held_minor FROM digest_ledger ORDER BY 1, 2`)
	var currency money.Currency
	var total KindTotal
	_, err = pgx.ForEachRow(rows, []any{&currency, &total.Kind, &total.Posted, &total.Held}, func() error {
		if len(all) == 0 || all[len(all)-1].Currency != currency {
			all = append(all, Books{Currency: currency})
		}
		last := &all[len(all)-1]
		last.Kinds = append(last.Kinds, total)
		return nil
	})
	return all, err
}
