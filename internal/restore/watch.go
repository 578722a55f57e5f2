// Package restore notices that the database has gone back in time, and keeps money still until the banks'
// statements have said what was forgotten.
package restore

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
)

const (
	beatEvery   = time.Second
	beatTimeout = 10 * time.Second
	ourDatabase = `(SELECT oid FROM pg_database WHERE datname = current_database())`
)

// errRecovering is what the server itself says where it takes no connections during recovery.
var errRecovering = &pgconn.PgError{Severity: "FATAL", Code: "57P03", Message: "the database is still in recovery"}

// Cause is how a restore showed.
type Cause string

// A crash, and a failover that loses no commit, show as none of these.
const (
	FromDump       Cause = "DUMP"
	FromBaseBackup Cause = "BASE_BACKUP"
	LostCommits    Cause = "LOST_COMMITS"
	Declared       Cause = "DECLARED"
)

// Watch looks for a restore on each new connection, so before anything is decided on it. It must not be copied.
type Watch struct {
	Log *slog.Logger

	db *pgxpool.Pool
	// seen is the latest heartbeat of ours that the database has confirmed.
	seen atomic.Int64
}

// Guard closes db, and returns a pool like it whose connections are watched.
func (w *Watch) Guard(ctx context.Context, db *pgxpool.Pool) (_ *pgxpool.Pool, err error) {
	defer db.Close()
	var readable bool
	if err := db.QueryRow(ctx, `SELECT readable FROM backup_label()`).Scan(&readable); err != nil {
		return nil, err
	}
	if !readable {
		w.Log.WarnContext(ctx, "a restore from a base backup would go unnoticed: grant our database role EXECUTE on pg_stat_file(text, boolean)")
	}
	config := db.Config()
	prepare := config.AfterConnect
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		if err := prepare(ctx, conn); err != nil {
			return err
		}
		if conn.PgConn().ParameterStatus("in_hot_standby") == "on" { // It would outlive the promotion unchecked.
			return errors.Join(errRecovering, conn.Close(ctx))
		}
		if err := w.check(ctx, conn); err != nil { // Closed, it cannot be used unchecked.
			return errors.Join(fmt.Errorf("look for a restore: %w", err), conn.Close(ctx))
		}
		return nil
	}
	w.db, err = pgxpool.NewWithConfig(ctx, config)
	return w.db, err
}

// session is a connection, a pool or a transaction.
type session interface {
	Begin(context.Context) (pgx.Tx, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// look returns no cause if all is well. A standby has a backup's label too, but has had heartbeats since it
// renamed it. One that we have seen before was only touched, as by a change of its owner.
func (w *Watch) look(ctx context.Context, db session) (cause Cause, since time.Time, err error) {
	err = db.QueryRow(ctx, `
		SELECT CASE
			WHEN pg_is_in_recovery() OR h.at IS NULL THEN ''
			WHEN h.xmin <> h.written_by OR h.database_oid <> `+ourDatabase+` THEN $2
			WHEN l.renamed_at > h.at AND l.written_at IS DISTINCT FROM h.label_written_at THEN $3
			WHEN h.beats < $1 THEN $4
			ELSE '' END, coalesce(h.at, now())
		FROM heartbeat h, backup_label() l WHERE h.only_row`, w.seen.Load(), FromDump, FromBaseBackup, LostCommits).Scan(&cause, &since)
	return cause, since, err
}

func (w *Watch) check(ctx context.Context, db session) error {
	cause, since, err := w.look(ctx, db)
	if cause == "" || err != nil {
		return err
	}
	err = locked(ctx, db, func(tx pgx.Tx) (err error) {
		if cause, since, err = w.look(ctx, tx); cause == "" || err != nil { // Another may have come first.
			return err
		}
		return declare(ctx, tx, audit.Actor{ID: "restore"}, cause, since)
	})
	if cause != "" && err == nil {
		w.Log.ErrorContext(ctx, "the database was restored, and sending is paused; see `tallyline admin restore status`", "cause", cause, "since", since)
	}
	return err
}

// Run writes heartbeats until ctx ends.
func (w *Watch) Run(ctx context.Context) {
	for failing := false; ; {
		err := w.Beat(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			w.Log.WarnContext(ctx, "cannot write the heartbeat", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-time.After(beatEvery):
		}
	}
}

// Beat writes one heartbeat, unless another is on its way. It never hides a restore that is yet to be noticed.
func (w *Watch) Beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	var cause Cause
	var beats int64
	err := pgx.BeginFunc(ctx, w.db, func(tx pgx.Tx) error {
		free, err := tx.Exec(ctx, `SELECT FROM heartbeat WHERE only_row FOR UPDATE SKIP LOCKED`)
		if err != nil || free.RowsAffected() == 0 {
			return err
		}
		if cause, _, err = w.look(ctx, tx); cause != "" || err != nil {
			return err
		}
		return tx.QueryRow(ctx, stamp+` RETURNING beats`, 0).Scan(&beats)
	})
	switch {
	case err != nil:
		return err
	case cause != "":
		return w.check(ctx, w.db)
	case beats != 0:
		w.seen.Store(beats)
	}
	return nil
}

// stamp is a heartbeat whose number is $1 at least.
const stamp = `
	UPDATE heartbeat SET beats = greatest(beats + 1, $1), at = clock_timestamp(), written_by = pg_current_xact_id()::xid,
		database_oid = ` + ourDatabase + `, label_written_at = (SELECT written_at FROM backup_label())
	WHERE only_row`
