// Package pause says where nothing may be sent, because a restored database has forgotten what was.
package pause

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Gateway is the scope of the ISO 20022 gateway's pause. No institution can have this id.
const Gateway id.Institution = "(gateway)"

// ErrGateway is the answer to participants while the gateway is paused.
var ErrGateway = &refusal.Error{
	Code: refusal.Restoring, RetryAfter: time.Minute,
	Detail: "the database was restored from a backup, and no message is taken until operators have agreed the balances with the participants",
}

// Set has each scope that is paused, with the time after which all is forgotten.
type Set map[id.Institution]time.Time

// Has reports whether a scope is paused.
func (s Set) Has(scope id.Institution) bool {
	_, paused := s[scope]
	return paused
}

// AnyBank reports whether an institution is paused. No merchant's balance can be trusted then.
func (s Set) AnyBank() bool {
	return len(s) > 1 || (len(s) == 1 && !s.Has(Gateway))
}

// Of returns the pauses as they are under the batch's lock.
func Of(b *sequencer.Batch) Set {
	paused, _ := sequencer.Use[workingSet](b).rows.Get(b, struct{}{})
	return paused
}

// Read returns the pauses as they are now.
func Read(ctx context.Context, db *pgxpool.Pool) (Set, error) {
	paused, queries := Set{}, &pgx.Batch{}
	paused.queue(queries)
	return paused, db.SendBatch(ctx, queries).Close()
}

func (s Set) queue(queries *pgx.Batch) {
	queries.Queue(`SELECT scope, since FROM restore_pauses WHERE lifted_at IS NULL`).Query(database.EachRow(func(row pgx.CollectableRow) error {
		var scope id.Institution
		var since time.Time
		err := row.Scan(&scope, &since)
		s[scope] = since
		return err
	}))
}

type workingSet struct {
	rows sequencer.Rows[struct{}, Set]
}

func (w *workingSet) Load(queries *pgx.Batch) {
	if len(w.rows.Pending()) > 0 {
		paused := Set{}
		paused.queue(queries)
		w.rows.Put(struct{}{}, paused)
	}
}

func (*workingSet) Write(*pgx.Batch) {}
