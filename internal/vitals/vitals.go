// Package vitals counts how often and how fast banks answer our sends. Workers count in memory and add
// their counts up in the database, where a process that sends nothing can read them.
package vitals

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
)

const (
	// Window is how far back Read looks.
	Window = 15 * time.Minute
	// growth is the ratio between the bounds of the histogram, and so the most by which a percentile is too high.
	growth = 1.1
)

type bucket struct {
	institution id.Institution
	withinMS    int
}

type tally struct{ calls, unanswered int64 }

// Meter is one process's counts since its last report. The zero value is ready to use.
type Meter struct {
	mu      sync.Mutex
	tallies map[bucket]tally
}

// Count adds a send. A decline is an answer.
func (m *Meter) Count(result movement.Evidence, took time.Duration) {
	steps := math.Ceil(math.Log(max(took.Seconds()*1000, 1)) / math.Log(growth))
	at := bucket{result.Institution, int(math.Ceil(math.Pow(growth, steps)))}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tallies == nil {
		m.tallies = map[bucket]tally{}
	}
	t := m.tallies[at]
	t.calls++
	if !provider.Answered(result) {
		t.unanswered++
	}
	m.tallies[at] = t
}

// Report moves the counts to the database. Those of a report that fails are lost.
func (m *Meter) Report(ctx context.Context, db *pgxpool.Pool) error {
	m.mu.Lock()
	tallies := m.tallies
	m.tallies = nil
	m.mu.Unlock()
	if tallies == nil {
		return nil
	}
	var rows database.Rows
	for at, t := range tallies {
		rows.Add(at.institution, at.withinMS, t.calls, t.unanswered)
	}
	queries := &pgx.Batch{}
	// In one order, so that two workers cannot deadlock.
	rows.Queue(queries, `
		INSERT INTO bank_calls AS c
		SELECT date_trunc('minute', now()), * FROM unnest($1::text[], $2::integer[], $3::bigint[], $4::bigint[]) ORDER BY 2, 3
		ON CONFLICT (minute, institution_id, within_ms) DO UPDATE SET calls = c.calls + excluded.calls, unanswered = c.unanswered + excluded.unanswered`)
	return db.SendBatch(ctx, queries).Close()
}

// Vitals are one bank's sends within the Window, by all workers.
type Vitals struct {
	Sends, Unanswered int64
	P95               time.Duration
}

// Read returns the vitals of each bank that has had a send.
func Read(ctx context.Context, db *pgxpool.Pool) (map[id.Institution]Vitals, error) {
	rows, _ := db.Query(ctx, `
		SELECT institution_id, max(total), sum(unanswered), min(within_ms) FILTER (WHERE so_far >= 0.95 * total) * interval '1 ms'
		FROM (
			SELECT institution_id, within_ms, sum(unanswered) AS unanswered, sum(sum(calls)) OVER (PARTITION BY institution_id) AS total,
			       sum(sum(calls)) OVER (PARTITION BY institution_id ORDER BY within_ms) AS so_far
			FROM bank_calls WHERE minute > now() - $1::interval GROUP BY 1, 2) histogram
		GROUP BY 1`, Window)
	all := map[id.Institution]Vitals{}
	var institution id.Institution
	var v Vitals
	_, err := pgx.ForEachRow(rows, []any{&institution, &v.Sends, &v.Unanswered, &v.P95}, func() error {
		all[institution] = v
		return nil
	})
	return all, err
}
