package restore

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
)

// versionLeap takes an open movement's status_version past any that its owner may have seen.
const versionLeap = 1000

// Declare is for a restore that cannot be noticed. All that happened after since counts as forgotten.
func Declare(ctx context.Context, db *pgxpool.Pool, operator audit.Actor, since time.Time) error {
	if age := time.Since(since); age < 0 || age > 366*24*time.Hour {
		return refusal.Invalid("since", "must be the time of the backup, within the last year")
	}
	return locked(ctx, db, func(tx pgx.Tx) error {
		// A heartbeat that has just come from the backup knows better than a later time.
		cause, lastBeat, err := new(Watch).look(ctx, tx)
		if err != nil {
			return err
		}
		if cause != "" && lastBeat.Before(since) {
			since = lastBeat
		}
		return declare(ctx, tx, operator, Declared, since)
	})
}

// locked runs change as the single writer, and between heartbeats.
func locked(ctx context.Context, db session, change func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT FROM journal_head FOR UPDATE; SELECT FROM heartbeat FOR UPDATE`); err != nil {
			return err
		}
		return change(tx)
	})
}

func declare(ctx context.Context, tx pgx.Tx, actor audit.Actor, cause Cause, since time.Time) error {
	var now time.Time
	if err := tx.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now); err != nil {
		return err
	}
	// No counter has kept up with the microseconds, so this is past every number that was used, even if the
	// same backup has been restored before. It is below 2^53, which JSON readers can hold.
	leap := now.UnixMicro()

	queries := &pgx.Batch{}
	queries.Queue(stamp, leap)
	queries.Queue(`INSERT INTO restores SELECT $1, $2, $3, event_seq, greatest(event_seq, $4) FROM journal_head`, now, cause, since, leap)
	queries.Queue(`UPDATE journal_head SET event_seq = greatest(event_seq, $1) WHERE only_row`, leap)
	queries.Queue(`
		INSERT INTO restore_pauses AS p (scope, since, noticed_at)
		SELECT scope, $1, $2 FROM (SELECT id::text FROM institutions UNION ALL SELECT $3::text WHERE EXISTS (SELECT FROM participants)) s (scope)
		ON CONFLICT (scope) DO UPDATE SET noticed_at = $2, fetched_at = NULL, lifted_at = NULL,
			since = CASE WHEN p.lifted_at IS NULL OR EXISTS (SELECT FROM movements WHERE quarantined AND due_at IS NOT NULL)
				THEN least(p.since, $1) ELSE $1 END`, since, now, pause.Gateway)
	// An open attempt may have been sent since, with a later expiry, or withdrawn. So it is only asked about.
	queries.Queue(`
		WITH open AS (
			UPDATE movements SET quarantined = true, status_version = status_version + $1 WHERE due_at IS NOT NULL
			RETURNING id, try, step, round)
		UPDATE attempts a SET state = CASE WHEN state = 'UNSENT' THEN 'IN_DOUBT' ELSE state END, disputed = true, expiry_binds = false
		FROM open m WHERE (a.movement_id, a.try, a.step, a.round) = (m.id, m.try, m.step, m.round)`, versionLeap)
	if err := tx.SendBatch(ctx, queries).Close(); err != nil {
		return err
	}
	return audit.Record(ctx, tx, actor, "restore.pause", cause, nil)
}
