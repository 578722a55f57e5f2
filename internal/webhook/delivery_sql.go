package webhook

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
)

// lease is how long a claimed delivery is left to its dispatcher.
const lease = deliveryTimeout + 5*time.Second

// claimDue hops from endpoint to endpoint through the index of pending deliveries, and takes each one's
// free share. Its cost does not grow with a dead endpoint's backlog.
const claimDue = `
	WITH RECURSIVE waiting (endpoint_id) AS (
		(SELECT endpoint_id FROM deliveries WHERE due_at IS NOT NULL ORDER BY endpoint_id LIMIT 1)
		UNION ALL
		SELECT (SELECT endpoint_id FROM deliveries WHERE due_at IS NOT NULL AND endpoint_id > w.endpoint_id
		        ORDER BY endpoint_id LIMIT 1)
		FROM waiting w WHERE w.endpoint_id IS NOT NULL
	), claimed AS (
		UPDATE deliveries SET attempts = attempts + 1, due_at = now() + $1::interval
		WHERE ctid = ANY(ARRAY(
			SELECT due.ctid FROM waiting w, LATERAL (
				SELECT ctid FROM deliveries WHERE endpoint_id = w.endpoint_id AND due_at <= now() ORDER BY due_at
				LIMIT greatest(0, $2 - coalesce(($3::jsonb ->> w.endpoint_id)::integer, 0)) FOR UPDATE SKIP LOCKED) due
			LIMIT $4))
		RETURNING *
	)
	SELECT c.event_seq, c.endpoint_id, c.attempts, c.queued_at, e.id, e.body, p.url, p.sealed_secret,
	       CASE WHEN p.previous_until > now() THEN p.sealed_previous_secret END, p.deleted_at IS NOT NULL
	FROM claimed c JOIN events e ON e.seq = c.event_seq JOIN webhook_endpoints p ON p.id = c.endpoint_id`

// exchange stores results and claims more deliveries, in one round trip.
func exchange(ctx context.Context, db *pgxpool.Pool, results []result, inFlight map[id.Endpoint]int, room int) ([]delivery, error) {
	queries := &pgx.Batch{}
	// If a crash loses this commit, some events are delivered again, which receivers must expect anyway.
	queries.Queue(`SELECT set_config('synchronous_commit', 'off', true)`)
	var rows database.Rows
	for _, r := range results {
		rows.Add(int64(r.Event), r.Endpoint, r.Attempt, r.state, database.NullIfZero(r.retryAt), database.NullIfZero(r.failure), r.QueuedAt)
	}
	rows.Queue(queries, `
		UPDATE deliveries d SET state = r.state, due_at = r.due_at, tried_at = now(), failures = CASE WHEN r.failure IS NULL THEN d.failures
			ELSE (jsonb_build_object('at', now(), 'error', r.failure) || d.failures) - 50 END
		FROM unnest($1::bigint[], $2::text[], $3::integer[], $4::text[], $5::timestamptz[], $6::text[], $7::timestamptz[])
			r (event_seq, endpoint_id, attempt, state, due_at, failure, queued_at)
		WHERE d.event_seq = r.event_seq AND d.endpoint_id = r.endpoint_id AND d.attempts = r.attempt AND d.queued_at = r.queued_at`)
	var claimed []delivery
	// Shares shrink as room runs out, so that even many endpoints that hang leave some for the rest.
	share := min(max(room/64, 1), maxInFlightPerEndpoint)
	queries.Queue(claimDue, lease, share, inFlight, room).Query(func(rows pgx.Rows) (err error) {
		claimed, err = pgx.CollectRows(rows, pgx.RowToStructByPos[delivery])
		return err
	})
	err := db.SendBatch(ctx, queries).Close()
	return claimed, err
}
