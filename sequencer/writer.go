package sequencer

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
)

const commitTimeout = 10 * time.Second

// writer runs one batch at a time as one transaction.
type writer struct {
	config *pgxpool.Config
	log    *slog.Logger
	quorum *database.Quorum
	conn   *database.Session
}

// commit locks, loads, decides and writes. Shutdown does not interrupt it.
func (w *writer) commit(ctx context.Context, requests []*request) (wroteEvents bool, err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitTimeout)
	defer cancel()
	if err := w.connect(ctx); err != nil {
		return false, err
	}
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("command panicked: %v\n%s", fault, debug.Stack())
		}
		if err != nil {
			w.recoverFrom(ctx, err)
		}
	}()

	batch := newBatch()
	if err := batch.load(ctx, w.conn, lockHead(batch), requests...); err != nil {
		return false, err
	}
	eventsBefore := batch.lastEvent
	for _, r := range requests {
		// Earlier commands may have changed this one's mind. It rarely needs another row for that.
		if err := batch.load(ctx, w.conn, &pgx.Batch{}, r); err != nil {
			return false, err
		}
		batch.apply(r)
	}
	queries := &pgx.Batch{}
	for _, set := range batch.sets {
		set.Write(queries)
	}
	if queries.Len() > 0 {
		queries.Queue(`UPDATE journal_head SET seq = $1, hash = $2, event_seq = $3, written_at = $4 WHERE only_row`,
			batch.book.Head.Seq, batch.book.Head.Hash, batch.lastEvent, batch.Now)
	}
	w.quorum.QueueCommit(queries)
	if err := w.conn.SendBatch(ctx, queries).Close(); err != nil {
		return false, err
	}
	for _, tell := range batch.committed {
		tell()
	}
	return batch.lastEvent > eventsBefore, nil
}

// lockHead starts the first round trip. The lock, the clock and the loads that follow are separate
// statements: under READ COMMITTED only a statement that starts after the lock is granted sees what the
// last holder wrote.
func lockHead(batch *Batch) *pgx.Batch {
	var lastWrite time.Time
	queries := &pgx.Batch{}
	queries.Queue(`BEGIN`)
	queries.Queue(`SELECT seq, hash, event_seq, written_at FROM journal_head WHERE only_row FOR UPDATE`).
		QueryRow(func(row pgx.Row) error {
			return row.Scan(&batch.book.Head.Seq, &batch.book.Head.Hash, &batch.lastEvent, &lastWrite)
		})
	queries.Queue(`SELECT clock_timestamp()`).QueryRow(func(row pgx.Row) error {
		err := row.Scan(&batch.Now)
		if !batch.Now.After(lastWrite) { // The clock was set back.
			batch.Now = lastWrite.Add(time.Microsecond)
		}
		return err
	})
	return queries
}
