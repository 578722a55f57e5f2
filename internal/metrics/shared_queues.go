package metrics

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
)

// maxCounted is where the count of a queue stops, so that a scrape costs little when it matters most.
const maxCounted = 100_000

var (
	queueLength = gauge("tallyline_queue_items", "Work that is due and not done. Counted up to 100,000.", "queue")
	queueOldest = gauge("tallyline_queue_oldest_seconds", "How long the oldest of it has been due.", "queue")
	backlog     = gauge("tallyline_backlog_movements", "Overdue movements at a bank, which --max-backlog limits.", "institution")

	undelivered       = gauge("tallyline_webhook_pending", "Deliveries that are still being tried. Counted up to 100,000.")
	oldestUndelivered = gauge("tallyline_webhook_pending_oldest_seconds", "The age of the oldest event among them.")
	deadLetters       = gauge("tallyline_webhook_dead_letters", "Deliveries that were given up. Counted up to 1,000 for each endpoint.")
	unheard           = gauge("tallyline_consent_warnings_undelivered", "Warnings of a consent's expiry that no endpoint of the platform has taken.")
	oldestUnheard     = gauge("tallyline_consent_warnings_undelivered_oldest_seconds", "The age of the oldest of them.")
)

// queues has, for each queue, the query for the times since which its first $1 items have waited. Each walks an
// index that holds only waiting rows, or begins at the first that waits.
var queues = map[string]string{
	"movements":      `SELECT due_at FROM movements WHERE due_at < now() ORDER BY due_at LIMIT $1`,
	"interbank":      `SELECT due_at FROM rtgs_transactions WHERE due_at < now() ORDER BY due_at LIMIT $1`,
	"reconciliation": `SELECT due_at FROM reconciliation_runs WHERE due_at < now() ORDER BY due_at LIMIT $1`,
	"payouts":        `SELECT next_payout_at FROM merchant_terms WHERE next_payout_at < now() ORDER BY next_payout_at LIMIT $1`,
	// A lease moves a webhook's due time on, also when applying it fails.
	"bank_webhooks": `SELECT received_at FROM bank_webhooks WHERE due_at IS NOT NULL ORDER BY due_at LIMIT $1`,
	// The warning of a short consent is due before its link exists.
	"consent_warnings": `
		SELECT greatest(due_at, created_at) FROM account_links WHERE due_at < now() AND due_at < consent_expires_at ORDER BY due_at LIMIT $1`,
	"digest": `
		SELECT m.* FROM digest_position p, LATERAL (
			SELECT updated_at FROM movements WHERE (updated_at, id) > (p.changed_at, p.movement_id) ORDER BY updated_at, id LIMIT $1) m
		WHERE p.only_row`,
}

func (s *Shared) readQueues(ctx context.Context, to samples) error {
	for name, waiting := range queues {
		var length int64
		var oldest time.Duration
		err := s.DB.QueryRow(ctx, `SELECT count(*), coalesce(now() - min(since), '0') FROM (`+waiting+`) queue (since)`, maxCounted).Scan(&length, &oldest)
		if err != nil {
			return err
		}
		to.add(queueLength, float64(length), name)
		to.raise(queueOldest, oldest.Seconds(), name)
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT institution_id, count(*) FROM (SELECT institution_id FROM movements WHERE due_at < now() ORDER BY due_at LIMIT $1) overdue
		WHERE institution_id <> '' GROUP BY 1
		UNION ALL SELECT id, 0 FROM institutions`, maxCounted)
	var institution id.Institution
	var overdue int64
	_, err := pgx.ForEachRow(rows, []any{&institution, &overdue}, func() error {
		to.add(backlog, float64(overdue), string(institution))
		return nil
	})
	return err
}

func (s *Shared) readWebhooks(ctx context.Context, to samples) error {
	var pending int64
	if err := s.DB.QueryRow(ctx, `SELECT count(*) FROM (SELECT FROM deliveries WHERE state = 'PENDING' LIMIT $1) pending`, maxCounted).Scan(&pending); err != nil {
		return err
	}
	to.add(undelivered, float64(pending))

	first, err := s.endpoints().Undelivered(ctx, false, page.Request{Limit: 1})
	if err != nil {
		return err
	}
	to.add(oldestUndelivered, 0)
	for _, letter := range first.Data {
		to.raise(oldestUndelivered, time.Since(letter.CreatedAt).Seconds())
	}

	deadEnds, err := s.endpoints().WithDeadLetters(ctx)
	if err != nil {
		return err
	}
	to.add(deadLetters, 0)
	for _, endpoint := range deadEnds {
		to.add(deadLetters, float64(endpoint.Dead))
	}

	warnings, oldest, err := s.digest().UnheardWarnings(ctx)
	to.add(unheard, float64(warnings))
	to.raise(oldestUnheard, oldest.Seconds())
	return err
}
