package database

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// confirmTimeout is how long a standby may take before it counts as absent.
	confirmTimeout = 2 * time.Second
	// reconnectTimeout leaves time to pass over two hosts that are gone.
	reconnectTimeout = 3 * connectTimeout
	watchEvery       = 500 * time.Millisecond

	waitsForStandby = `current_setting('synchronous_standby_names') <> '' AND NOT pg_is_in_recovery()`
)

var (
	// ErrNoQuorum means that no second centre is known to hold what was read or written.
	ErrNoQuorum = errors.New("no second centre has confirmed")

	errUnprotected = errors.New("the database commits without waiting for a standby: its synchronous_standby_names is empty")
)

// What Watch has seen last.
const (
	unwatched int32 = iota
	held
	lost
)

// Quorum keeps a commit that only one centre holds from being acted on. PostgreSQL shows such a commit to every reader
// once its wait for a standby was cancelled, its backend was ended, or the server has restarted. A failover can then undo it.
//
// Where the database has no synchronous standby, it does nothing. Nor does a nil Quorum.
type Quorum struct {
	config *pgxpool.Config
	// required stays set once any connection has found synchronous replication.
	required atomic.Bool
	standing atomic.Int32
	term     atomic.Pointer[term]

	// mu guards next, and changes of term.
	mu sync.Mutex
	// next takes callers until it starts, which is when the barrier before it has ended.
	next *barrier
	// turn is held by the running barrier, which has the session.
	turn    sync.Mutex
	session *Session
}

// barrier is a commit that changes nothing. The log is one sequence, so a standby that has it has all before it.
type barrier struct {
	term *term
	err  error
	done chan struct{}
}

// Required reports whether commits must reach a standby.
func (q *Quorum) Required() bool {
	return q != nil && q.required.Load()
}

// Lost reports whether Watch's latest barrier failed, so that work can be refused without a wait.
func (q *Quorum) Lost() bool {
	return q != nil && q.standing.Load() == lost
}

// QueueCommit ends a transaction that has written or locked a row, and so is a barrier itself. It checks afterwards that
// the server still waits for standbys: emptying the setting releases every waiting commit without a warning.
func (q *Quorum) QueueCommit(queries *pgx.Batch) {
	queries.Queue(`COMMIT`)
	if !q.Required() {
		return
	}
	queries.Queue(`SELECT ` + waitsForStandby).QueryRow(func(row pgx.Row) error {
		var waits bool
		if err := row.Scan(&waits); err != nil || waits {
			return err
		}
		return fmt.Errorf("%w: %w", ErrNoQuorum, errUnprotected)
	})
}

// Reading is some reads from the pool, which someone is to be told of.
type Reading struct {
	quorum *Quorum
	term   *term
}

// Begin comes before the first read.
func (q *Quorum) Begin() Reading {
	if q == nil {
		return Reading{}
	}
	return Reading{q, q.term.Load()}
}

// Confirm returns nil once a second centre holds all that has been read since Begin. Callers share their barriers.
func (r Reading) Confirm(ctx context.Context) error {
	q := r.quorum
	if !q.Required() {
		return nil
	}
	oneWriter := q.term.Load() == r.term
	b, err := q.pass(ctx)
	if err == nil && (!oneWriter || b.term != r.term) {
		return fmt.Errorf("%w: the writer has changed", ErrNoQuorum) // The new one cannot vouch for what the old one showed.
	}
	return err
}

// pass waits for a barrier that starts after the call.
func (q *Quorum) pass(ctx context.Context) (*barrier, error) {
	q.mu.Lock()
	if q.next == nil {
		q.next = &barrier{done: make(chan struct{})}
		go q.run(context.WithoutCancel(ctx), q.next)
	}
	b := q.next
	q.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	var err error
	select {
	case <-b.done:
		err = b.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, ErrNoQuorum) {
		err = fmt.Errorf("%w: %w", ErrNoQuorum, err)
	}
	return b, err
}

func (q *Quorum) run(ctx context.Context, b *barrier) {
	defer close(b.done)
	q.turn.Lock()
	defer q.turn.Unlock()
	q.mu.Lock()
	q.next = nil
	q.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, reconnectTimeout)
	defer cancel()
	if q.session != nil && membershipOf(q.session.Conn).term != q.term.Load() {
		q.disconnect(ctx)
	}
	if q.session == nil {
		if q.session, b.err = Connect(ctx, q.config, map[string]string{"application_name": "tallyline quorum"}); b.err != nil {
			return
		}
	}
	b.term = membershipOf(q.session.Conn).term
	queries := &pgx.Batch{}
	queries.Queue(`BEGIN`)
	// A commit waits only if it has an id and has written to the log. This gives it both, and locks nothing.
	queries.Queue(`SELECT pg_logical_emit_message(true, 'tallyline', '')`)
	q.QueueCommit(queries)
	committing, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	if b.err = q.session.SendBatch(committing, queries).Close(); b.err != nil {
		q.disconnect(committing)
	}
}

func (q *Quorum) disconnect(ctx context.Context) {
	if q.session != nil {
		q.session.End(ctx)
		q.session = nil
	}
}

// Watch keeps Lost current until ctx ends. Its barriers are also what finds a new writer while no request does.
func (q *Quorum) Watch(ctx context.Context, log *slog.Logger) {
	for tick := time.Tick(watchEvery); ctx.Err() == nil; {
		if q.Required() {
			q.look(ctx, log)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
	if q.turn.TryLock() { // Otherwise a barrier hangs, and its session goes with the process.
		defer q.turn.Unlock()
		q.disconnect(ctx)
	}
}

func (q *Quorum) look(ctx context.Context, log *slog.Logger) {
	switch _, err := q.pass(ctx); {
	case ctx.Err() != nil:
	case err == nil && q.standing.Swap(held) == lost:
		log.InfoContext(ctx, "the quorum is back")
	case err != nil && q.standing.Swap(lost) != lost:
		log.ErrorContext(ctx, "the quorum is lost; requests are refused until it is back", "error", err)
	}
}
