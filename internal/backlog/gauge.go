package backlog

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	countEvery   = time.Second
	countTimeout = 10 * time.Second
	// restPerCount keeps the counting of a huge backlog to a small share of one connection's time.
	restPerCount = 10
)

// Gauge knows which queues are full. It counts rows, so all processes agree, and it need not tell a
// Temporal that is down from one that is behind. It must not be copied.
type Gauge struct {
	DB *pgxpool.Pool
	// Limit is how many overdue rows fill a queue.
	Limit int
	Log   *slog.Logger

	full atomic.Pointer[[]Queue]
}

func (g *Gauge) isFull(queue Queue) bool {
	full := g.full.Load()
	return full != nil && slices.Contains(*full, queue)
}

// Watch counts until ctx ends.
func (g *Gauge) Watch(ctx context.Context) {
	for {
		began := time.Now()
		if err := g.count(ctx); err != nil && ctx.Err() == nil {
			g.Log.WarnContext(ctx, "cannot count the backlog", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(max(countEvery, restPerCount*time.Since(began)), countTimeout)):
		}
	}
}

// count leaves out what waits for a payer or for its next try: that is not due.
func (g *Gauge) count(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, countTimeout)
	defer cancel()
	// The concatenations keep the planner to the indexes of due times.
	rows, _ := g.DB.Query(ctx, `
		SELECT $2::text, institution_id || '' FROM movements WHERE due_at < now() GROUP BY 2 HAVING count(*) >= $1
		UNION ALL
		SELECT work, sender FROM (
			SELECT sender_id || '' AS sender, count(*) AS every, count(*) FILTER (WHERE position < $5) AS early
			FROM rtgs_transactions WHERE due_at < now() GROUP BY 1) t,
			LATERAL (VALUES ($3::text, every), ($4::text, early)) q (work, overdue)
		WHERE overdue >= $1 ORDER BY 1, 2`, g.Limit, movements, transactions, smallOnes, smallMessage)
	full, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Queue])
	if err != nil {
		return err
	}
	switch before := g.full.Swap(&full); {
	case len(full) > 0 && (before == nil || !slices.Equal(*before, full)):
		g.Log.WarnContext(ctx, "the backlog is full, and new requests are refused", "queues", full)
	case len(full) == 0 && before != nil && len(*before) > 0:
		g.Log.InfoContext(ctx, "the backlog has room again")
	}
	return nil
}
