// Package sequencer is the single writer. It puts commands in one order and commits them in batches,
// each under the lock on the journal's head row, which makes it single across any number of processes.
package sequencer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
)

const (
	queueSize    = 8192
	maxBatchSize = 1024
	// These two count callers that wait.
	crowdedAt = 256
	fullAt    = 2048
	// A commit by itself costs about as much as cheapBatch commands.
	cheapBatch       = 16
	longestGathering = 8 * time.Millisecond
	// With fewer than gatherFrom commands about, there is time to spare and no company to wait for.
	gatherFrom = 4
	// A batch is tried for this long. It outlasts the eviction of a frozen lock holder.
	retryFor   = 15 * time.Second
	retryPause = 100 * time.Millisecond
)

// ErrNoAnswer means that the command may or may not have committed. Submit it again to find out.
var ErrNoAnswer = errors.New("the database did not confirm the command")

// Sequencer batches the commands of one process.
type Sequencer struct {
	db      *pgxpool.Pool
	writer  writer
	log     *slog.Logger
	queue   chan *request
	events  chan struct{}
	stop    context.CancelFunc
	ended   chan struct{}
	observe func(commands int, took time.Duration)
	// gathering is true between two small batches of a busy spell.
	gathering atomic.Bool
	callers   atomic.Int64
}

// Start runs a sequencer on a connection of its own, until Close.
func Start(db *pgxpool.Pool, log *slog.Logger) *Sequencer {
	ctx, stop := context.WithCancel(context.Background())
	s := &Sequencer{
		db:     db,
		writer: writer{config: db.Config(), log: log, quorum: database.QuorumOf(db)},
		log:    log,
		queue:  make(chan *request, queueSize),
		events: make(chan struct{}, 1),
		stop:   stop,
		ended:  make(chan struct{}),
	}
	go s.run(ctx)
	return s
}

// Close finishes the batch in hand and stops. Commands still waiting get ErrNoAnswer.
func (s *Sequencer) Close() {
	s.stop()
	<-s.ended
}

// EventsCommitted signals its one reader after this process has committed new events.
func (s *Sequencer) EventsCommitted() <-chan struct{} {
	return s.events
}

// OnCommit has observe told of each batch that commits. Call it before any command is submitted.
func (s *Sequencer) OnCommit(observe func(commands int, took time.Duration)) {
	s.observe = observe
}

// Crowded reports whether so many callers wait that work which can wait should.
func (s *Sequencer) Crowded() bool {
	return s.callers.Load() >= crowdedAt
}

// Full reports whether callers who can come back should be turned away. Each takes memory while it waits, and
// past this many the collector's work would slow the writer until all of them time out.
func (s *Sequencer) Full() bool {
	return s.callers.Load() >= fullAt
}

// run makes the next batch of what arrived during the last commit. Small batches back to back would take the
// processors from the work that fills them, so those gather for a while, which is long only if commits are slow.
func (s *Sequencer) run(ctx context.Context) {
	defer close(s.ended)
	defer s.writer.disconnect(ctx)
	var gatherUntil time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case first := <-s.queue:
			if s.gathering.Load() && len(s.queue) < cheapBatch {
				time.Sleep(time.Until(gatherUntil))
			}
			s.gathering.Store(false)
			requests := []*request{first}
			for len(requests) < maxBatchSize && len(s.queue) > 0 {
				requests = append(requests, <-s.queue)
			}
			began := time.Now()
			s.process(ctx, requests)
			s.gathering.Store(len(requests) < cheapBatch && len(requests)+len(s.queue) >= gatherFrom)
			gatherUntil = time.Now().Add(min(2*time.Since(began), longestGathering))
		}
	}
}

// process answers every request. A batch that one of its commands breaks is halved until that
// command is alone, so that it fails no other.
func (s *Sequencer) process(ctx context.Context, requests []*request) {
	requests, err := s.commit(ctx, requests)
	if err != nil && !errors.Is(err, ErrNoAnswer) && len(requests) > 1 {
		half := len(requests) / 2
		s.process(ctx, requests[:half:half])
		s.process(ctx, requests[half:])
		return
	}
	if err != nil {
		s.log.ErrorContext(ctx, "batch failed", "commands", len(requests), "error", err)
	}
	for _, r := range requests {
		if err != nil {
			r.done <- err
		} else {
			r.done <- r.refusal
		}
	}
}

// commit tries the batch until the database gives a verdict, and returns the requests that still had
// a caller. After a lost answer it runs them again under the lock: a mere lookup could miss a commit
// that is still in flight.
func (s *Sequencer) commit(ctx context.Context, requests []*request) ([]*request, error) {
	giveUpAt := time.Now().Add(retryFor)
	for {
		requests = slices.DeleteFunc(requests, func(r *request) bool { return r.abandoned() })
		if len(requests) == 0 {
			return nil, nil
		}
		began := time.Now()
		wroteEvents, err := s.writer.commit(ctx, requests)
		if err == nil && s.observe != nil {
			s.observe(len(requests), time.Since(began))
		}
		if wroteEvents {
			select {
			case s.events <- struct{}{}:
			default:
			}
		}
		if err == nil || !database.Transient(err) {
			return requests, err
		}
		if ctx.Err() != nil || time.Now().After(giveUpAt) {
			return requests, fmt.Errorf("%w: %w", ErrNoAnswer, err)
		}
		time.Sleep(retryPause)
	}
}
