package digest

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
)

// Window is the recent past, cut into periods.
type Window struct {
	Name    string
	Grain   time.Duration
	Periods int
}

// The windows that the digest keeps, the shortest first.
var (
	LastHour  = Window{"hour", time.Minute, 60}
	LastDay   = Window{"day", time.Hour, 24}
	LastMonth = Window{"month", 24 * time.Hour, 30}
	Windows   = []Window{LastHour, LastDay, LastMonth}
)

func (w Window) start(now time.Time) time.Time {
	return now.Truncate(w.Grain).Add(-time.Duration(w.Periods-1) * w.Grain)
}

// Period is what has become of the payments that were created in it.
type Period struct {
	Start                 time.Time
	Created, Paid, Failed int64
	// Volume is what was paid in each currency, whatever has been refunded since.
	Volume map[money.Currency]money.Minor
}

// Payments returns every period of a window, oldest first.
func (d Digest) Payments(ctx context.Context, w Window, now time.Time) ([]Period, error) {
	start, periods := w.start(now), make([]Period, w.Periods)
	for i := range periods {
		periods[i] = Period{Start: start.Add(time.Duration(i) * w.Grain), Volume: map[money.Currency]money.Minor{}}
	}
	rows, _ := d.DB.Query(ctx, `
		SELECT starts_at, status, currency, movements, amount_minor FROM digest_periods
		WHERE grain = $1 AND starts_at BETWEEN $2 AND $3 AND kind = $4 AND movements > 0`, w.Grain, start, now, movement.Payment)
	var at time.Time
	var status movement.Status
	var amount money.Amount
	var count int64
	_, err := pgx.ForEachRow(rows, []any{&at, &status, &amount.Currency, &count, &amount.Minor}, func() error {
		p := &periods[at.Sub(start)/w.Grain]
		p.Created += count
		if status.Paid() {
			p.Paid += count
			p.Volume[amount.Currency] += amount.Minor
		} else if status == movement.Failed {
			p.Failed += count
		}
		return nil
	})
	return periods, err
}

// Usual is LastDay, except in a deployment so new that LastHour holds all that it has done.
func (d Digest) Usual(ctx context.Context, now time.Time) (Window, error) {
	var young bool
	err := d.DB.QueryRow(ctx, `SELECT coalesce(min(updated_at) >= $1, true) FROM movements`, LastHour.start(now)).Scan(&young)
	if young {
		return LastHour, err
	}
	return LastDay, err
}
