package sequencer

import (
	"cmp"
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/ledger"
)

// Command reads rows from the batch's working sets and returns a decision or a refusal. It changes
// nothing itself, because it runs many times: a row that is not loaded yet reads as absent, and the
// sequencer then discards the answer, loads the row and asks again.
//
// After a commit that got no answer the command runs in a new batch. It must then recognise its own
// earlier effect, and give the same result.
type Command[Result any] func(*Batch) (Decision[Result], error)

// Decision is what a command wants done. It happens whole or not at all.
type Decision[Result any] struct {
	Result Result
	// Posting, if any, goes to the ledger. If the ledger refuses it, that is the command's refusal.
	Posting *ledger.Posting
	// Related are postings that Posting points at, if they are known. Their accounts then load a round earlier.
	Related []ledger.Posting
	// Change, if any, updates working sets. Every check that can refuse is over by then.
	Change func()
}

// And returns the decision with a further change after its own. That may be nil.
func (d Decision[Result]) And(further func()) Decision[Result] {
	if own := d.Change; own == nil {
		d.Change = further
	} else if further != nil {
		d.Change = func() { own(); further() }
	}
	return d
}

// Post is the command that makes one posting and nothing else.
func Post(posting ledger.Posting) Command[struct{}] {
	return func(*Batch) (Decision[struct{}], error) {
		return Decision[struct{}]{Posting: &posting}, nil
	}
}

// Rehearse runs a command, and asks for all that it reads and posts to. A command can rehearse a guess at
// itself while its first row is still loading, so that the rest load in the same round.
func Rehearse[Result any](b *Batch, command Command[Result]) (Decision[Result], error) {
	b.incomplete = false
	decision, err := command(b)
	if !b.incomplete && err == nil && decision.Posting != nil {
		b.book.Want(*decision.Posting)
		for _, related := range decision.Related {
			b.book.Want(related)
		}
	}
	return decision, err
}

// request is a command with its result type erased, and its latest decision.
type request struct {
	decide  func(*Batch)
	refusal error
	posting *ledger.Posting
	change  func()

	abandoned func() bool
	done      chan error
}

func newRequest[Result any](ctx context.Context, command Command[Result], result *Result) *request {
	r := &request{abandoned: func() bool { return ctx.Err() != nil }, done: make(chan error, 1)}
	r.decide = func(b *Batch) {
		decision, err := Rehearse(b, command)
		*result, r.posting, r.change, r.refusal = decision.Result, decision.Posting, decision.Change, err
	}
	return r
}

// Submit returns the command's result, or its refusal, once the batch that decided it has committed.
func Submit[Result any](ctx context.Context, s *Sequencer, command Command[Result]) (Result, error) {
	results, err := SubmitAll(ctx, s, command)
	if err != nil {
		var none Result
		return none, err
	}
	return results[0], nil
}

// SubmitAll submits commands in order, without waiting between them. Each commits or is refused by itself.
// It returns the first refusal, and the commands after that may still commit.
func SubmitAll[Result any](ctx context.Context, s *Sequencer, commands ...Command[Result]) ([]Result, error) {
	s.callers.Add(1)
	defer s.callers.Add(-1)
	results, requests := make([]Result, len(commands)), make([]*request, len(commands))
	for i, command := range commands {
		requests[i] = newRequest(ctx, command, &results[i])
	}
	for queued, answered := 0, 0; answered < len(requests); {
		queue, next := s.queue, requests[min(queued, len(requests)-1)]
		if queued == len(requests) {
			queue = nil
		}
		select {
		case queue <- next:
			queued++
		case err := <-requests[answered].done:
			if answered++; err != nil {
				return nil, err
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrNoAnswer, ctx.Err())
		case <-s.ended:
			return nil, fmt.Errorf("%w: shutting down", ErrNoAnswer)
		}
	}
	return results, nil
}

// SubmitIfNeeded first runs the command without the lock, and submits it only if it would change
// something. A result reached without the lock may be out of date: it can steer, but permits nothing.
func SubmitIfNeeded[Result any](ctx context.Context, s *Sequencer, command Command[Result]) (Result, error) {
	if s.gathering.Load() {
		return Submit(ctx, s, command) // A seat in the batch that is gathering costs less than a trip of its own.
	}
	var result, none Result
	r := newRequest(ctx, command, &result)
	reading := s.writer.quorum.Begin()
	if err := newBatch().load(ctx, s.db, &pgx.Batch{}, r); err != nil {
		return none, err
	}
	if r.refusal == nil && (r.posting != nil || r.change != nil) {
		return Submit(ctx, s, command)
	}
	if err := cmp.Or(reading.Confirm(ctx), r.refusal); err != nil {
		return none, err
	}
	return result, nil
}
