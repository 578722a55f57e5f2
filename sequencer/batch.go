package sequencer

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/ledger"
)

const maxLoadRounds = 8

// WorkingSet is one concept's rows within one batch.
type WorkingSet interface {
	// Load queues the queries for what commands have asked for since the last call.
	Load(*pgx.Batch)
	// Write queues the statements that store what commands have changed.
	Write(*pgx.Batch)
}

// EventSeq is a position in the outbox. The first event is 1, and only a restore leaves a gap.
type EventSeq int64

// Batch is what the commands of one commit share.
type Batch struct {
	// Now is the database's clock, read under the lock. It is later than that of any batch before.
	Now time.Time

	book      *ledger.Book
	lastEvent EventSeq
	sets      []WorkingSet
	committed []func()
	// incomplete is set when the running command has read a row that is not loaded yet.
	incomplete bool
}

func newBatch() *Batch {
	book := ledger.NewBook()
	// Until the lock is held, our own clock is good enough to find out what commands will read.
	return &Batch{Now: time.Now(), book: book, sets: []WorkingSet{book}}
}

// Use returns the batch's working set of type T, which starts as T's zero value.
func Use[T any, Set interface {
	*T
	WorkingSet
}](b *Batch) Set {
	for _, existing := range b.sets {
		if set, ok := existing.(Set); ok {
			return set
		}
	}
	set := Set(new(T))
	b.sets = append(b.sets, set)
	return set
}

// Balance returns an account's balance as earlier commands have left it.
func (b *Batch) Balance(account ledger.Account) ledger.Balance {
	balance, loaded := b.book.Balance(account)
	b.incomplete = b.incomplete || !loaded
	return balance
}

// JournalEmpty reports whether nothing has been posted yet.
func (b *Batch) JournalEmpty() bool {
	return b.book.Head.Seq == 0
}

// NextEvent numbers an event that this batch will write.
func (b *Batch) NextEvent() EventSeq {
	b.lastEvent++
	return b.lastEvent
}

// AfterCommit has tell called once the batch's commit is confirmed, and never otherwise. Call it from a
// decision's Change. It is for metrics and logs: a crash or a lost answer skips it.
func (b *Batch) AfterCommit(tell func()) {
	b.committed = append(b.committed, tell)
}

type querier interface {
	SendBatch(context.Context, *pgx.Batch) pgx.BatchResults
}

// load runs the commands, and the queries for what they read, until they read nothing new. Each
// request is left with the decision that follows from the batch as it stands.
func (b *Batch) load(ctx context.Context, db querier, queries *pgx.Batch, requests ...*request) error {
	for range maxLoadRounds {
		for _, r := range requests {
			r.decide(b)
		}
		for _, set := range b.sets {
			set.Load(queries)
		}
		if queries.Len() == 0 {
			return nil
		}
		if err := db.SendBatch(ctx, queries).Close(); err != nil {
			return err
		}
		queries = &pgx.Batch{}
	}
	return errors.New("commands never stopped asking for rows")
}

// apply carries out a request's decision. The posting goes first, because it alone can still refuse.
func (b *Batch) apply(r *request) {
	if r.refusal == nil && r.posting != nil {
		r.refusal = b.book.Post(*r.posting, b.Now)
	}
	if r.refusal == nil && r.change != nil {
		r.change()
	}
}
