// Package digest keeps the totals and indexes that operators read, so that no page has to count a large
// table. It follows the writer from behind, and adds no work to a payment's commits.
package digest

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// stride bounds how many movements, events and postings one transaction takes in.
const stride = 2000

// Digest reads and advances the digest. Any number of processes may do both.
type Digest struct {
	DB *pgxpool.Pool
}

const isBehind = `
	SELECT p.event_seq < h.event_seq OR p.journal_seq < h.seq OR coalesce((
		SELECT (updated_at, id) > (p.changed_at, p.movement_id) FROM movements ORDER BY updated_at DESC, id DESC LIMIT 1), false)
	FROM digest_position p, journal_head h WHERE p.only_row AND h.only_row`

// followMovements takes each changed movement out of the totals as it was, and puts it in as it is.
const followMovements = `
	WITH changed AS (
		SELECT m.* FROM digest_position p, LATERAL (
			SELECT id, owner_id, kind, status, institution_id, currency, coalesce(nullif(captured_minor, 0), amount_minor) AS amount_minor, created_at,
			       CASE WHEN kind = 'payment_intent' THEN lower(normalize(order_ref, NFC)) END AS order_text, updated_at
			FROM movements WHERE (updated_at, id) > (p.changed_at, p.movement_id) ORDER BY updated_at, id LIMIT $1) m
		WHERE p.only_row
	), deltas AS (
		SELECT kind, status, institution_id, currency, created_at, 1 AS movements, amount_minor FROM changed
		UNION ALL
		SELECT was.* FROM changed c, LATERAL (
			SELECT kind, status, institution_id, currency, created_at, -1, -amount_minor FROM digest_movements WHERE id = c.id LIMIT 1) was
	), listed AS (
		INSERT INTO digest_movements SELECT id, owner_id, kind, status, institution_id, currency, amount_minor, created_at, order_text, updated_at FROM changed
		ON CONFLICT (id) DO UPDATE
		SET status = excluded.status, institution_id = excluded.institution_id, amount_minor = excluded.amount_minor, changed_at = excluded.changed_at
	), totals AS (
		INSERT INTO digest_totals AS t
		SELECT kind, status, institution_id, currency, sum(movements), sum(amount_minor) FROM deltas GROUP BY 1, 2, 3, 4
		ON CONFLICT (kind, status, institution_id, currency)
		DO UPDATE SET movements = t.movements + excluded.movements, amount_minor = t.amount_minor + excluded.amount_minor
	), periods AS (
		INSERT INTO digest_periods AS t
		SELECT grain, date_bin(grain, created_at, 'epoch'), kind, status, currency, sum(movements), sum(amount_minor)
		FROM deltas, unnest($2::interval[]) grain GROUP BY 1, 2, 3, 4, 5
		ON CONFLICT (grain, starts_at, kind, status, currency)
		DO UPDATE SET movements = t.movements + excluded.movements, amount_minor = t.amount_minor + excluded.amount_minor
	)
	UPDATE digest_position SET changed_at = last.updated_at, movement_id = last.id
	FROM (SELECT updated_at, id FROM changed ORDER BY updated_at DESC, id DESC LIMIT 1) last WHERE only_row`

const followEvents = `
	WITH span AS (
		SELECT p.event_seq AS after, coalesce(
			(SELECT seq FROM events WHERE seq > p.event_seq ORDER BY seq OFFSET $1::integer - 1 LIMIT 1), h.event_seq) AS through
		FROM digest_position p, journal_head h WHERE p.only_row AND h.only_row
	), listed AS (
		INSERT INTO digest_events
		SELECT coalesce(body::json #>> '{data,id}', ''), seq FROM span JOIN events ON seq > after AND seq <= through
		RETURNING object_id, event_seq
	), warnings AS (
		INSERT INTO digest_warnings
		SELECT event_seq, object_id, (body ->> 'timestamp')::timestamptz
		FROM listed, LATERAL (SELECT body::json FROM events WHERE seq = event_seq LIMIT 1) event
		WHERE starts_with(object_id, 'al_') AND body ->> 'type' = 'account_link.expiring'
	)
	UPDATE digest_position SET event_seq = through FROM span WHERE only_row`

const followJournal = `
	WITH span AS (
		SELECT p.journal_seq AS after, least(p.journal_seq + $1, h.seq) AS through
		FROM digest_position p, journal_head h WHERE p.only_row AND h.only_row
	), summed AS (
		INSERT INTO digest_ledger AS t
		SELECT right(account, 3), split_part(account, ':', 1), sum(amount_minor), sum(hold_minor)
		FROM span JOIN entries ON seq > after AND seq <= through GROUP BY 1, 2
		ON CONFLICT (currency, kind)
		DO UPDATE SET posted_minor = t.posted_minor + excluded.posted_minor, held_minor = t.held_minor + excluded.held_minor
	)
	UPDATE digest_position SET journal_seq = through FROM span WHERE only_row`

// Step takes in up to a stride of what is new, and reports whether a full stride is still waiting. A reader
// calls it first, and so sees what it has just done even where no worker runs.
func (d Digest) Step(ctx context.Context) (more bool, err error) {
	var behind bool
	if err := d.DB.QueryRow(ctx, isBehind).Scan(&behind); err != nil || !behind {
		return false, err
	}
	// A batch is one transaction. Totals and position are lost together in a crash, so it need not wait for the disk.
	queries := &pgx.Batch{}
	queries.Queue(`SELECT set_config('synchronous_commit', 'off', true) FROM digest_position WHERE only_row FOR UPDATE`)
	queries.Queue(followMovements, stride, []time.Duration{LastHour.Grain, LastDay.Grain, LastMonth.Grain})
	queries.Queue(followEvents, stride)
	queries.Queue(followJournal, stride)
	queries.Queue(`
		SELECT h.event_seq - p.event_seq >= $1 OR h.seq - p.journal_seq >= $1 OR EXISTS (
			SELECT FROM movements WHERE (updated_at, id) > (p.changed_at, p.movement_id) ORDER BY updated_at, id OFFSET $1 - 1)
		FROM digest_position p, journal_head h WHERE p.only_row AND h.only_row`, stride).
		QueryRow(func(row pgx.Row) error { return row.Scan(&more) })
	err = d.DB.SendBatch(ctx, queries).Close()
	return more, err
}

// Follow steps until less than a stride is left, or for half a minute.
func (d Digest) Follow(ctx context.Context) error {
	for until := time.Now().Add(30 * time.Second); time.Now().Before(until); {
		if more, err := d.Step(ctx); err != nil || !more {
			return err
		}
	}
	return nil
}
