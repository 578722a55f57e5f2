package sequencer

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tallyline/tallyline/internal/database"
)

const (
	lockNotAvailable = "55P03"
	// A batch holds the lock for milliseconds, after waiting for it lock_timeout at most.
	holderOverdueAfter = 4 * time.Second
)

var sessionSettings = map[string]string{
	"application_name": "tallyline sequencer",
	"lock_timeout":     "1s",
	// These two free the lock of a process that froze between round trips, or whose host is gone.
	"idle_in_transaction_session_timeout": "4s",
	"tcp_user_timeout":                    "4s",
}

// connect fails while the quorum is lost: a batch would only add to what one centre alone holds.
func (w *writer) connect(ctx context.Context) (err error) {
	if w.quorum.Lost() {
		return database.ErrNoQuorum
	}
	if w.conn == nil {
		w.conn, err = database.Connect(ctx, w.config, sessionSettings)
	}
	return err
}

func (w *writer) disconnect(ctx context.Context) {
	if w.conn != nil {
		w.conn.End(ctx)
		w.conn = nil
	}
}

// recoverFrom leaves the writer ready for the next batch after one that failed.
func (w *writer) recoverFrom(ctx context.Context, cause error) {
	pgErr, answered := errors.AsType[*pgconn.PgError](cause)
	lockBusy := answered && pgErr.Code == lockNotAvailable
	if database.Transient(cause) && !lockBusy {
		w.disconnect(ctx) // The server may have become a read-only standby.
		return
	}
	if _, err := w.conn.Exec(ctx, `ROLLBACK`); err != nil {
		w.disconnect(ctx)
		return
	}
	if lockBusy {
		w.evictFrozenHolder(ctx)
	}
}

// evictFrozenHolder ends the session of a lock holder whose process froze in the middle of a pipeline,
// where no server timeout applies. It spares one that waits for a disk or a standby: only a backend
// that waits for its client is stuck for good. The row's xmax is the transaction that has it locked.
func (w *writer) evictFrozenHolder(ctx context.Context) {
	evicted, err := w.conn.Exec(ctx, `
		SELECT pg_terminate_backend(a.pid)
		FROM journal_head h JOIN pg_stat_activity a ON a.backend_xid = h.xmax
		WHERE a.wait_event_type = 'Client' AND a.xact_start < clock_timestamp() - $1::interval`, holderOverdueAfter)
	if err != nil {
		w.log.ErrorContext(ctx, "cannot evict the holder of the journal lock", "error", err)
	} else if evicted.RowsAffected() > 0 {
		w.log.WarnContext(ctx, "evicted a frozen holder of the journal lock")
	}
}
