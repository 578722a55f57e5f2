// Package spending keeps running totals of the debits that have succeeded or still may. Limits are
// checked against them under the sequencer's lock, so concurrent payments cannot slip past one together.
package spending

import (
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/sequencer"
)

// Scope names one total.
type Scope string

// OnLink is all that was ever debited from a link.
func OnLink(link id.Link) Scope {
	return Scope(link)
}

// ByPayer is what a payer spent in one currency on the UTC day of at.
func ByPayer(payer id.Principal, currency money.Currency, at time.Time) Scope {
	return Scope(string(payer) + " " + string(currency) + " " + day(at))
}

// UnderMandate is what a merchant took from a link on the UTC day of at, under one mandate or its successor.
func UnderMandate(link id.Link, merchant id.Principal, at time.Time) Scope {
	return Scope(string(link) + " " + string(merchant) + " " + day(at))
}

// ToPayee is all that a payer ever paid one payee in one currency. It counts successes only.
func ToPayee(payer id.Principal, currency money.Currency, payee string) Scope {
	return Scope(string(payer) + " " + string(currency) + " to " + payee)
}

func day(at time.Time) string {
	return at.UTC().Format(time.DateOnly)
}

// Total returns a total as the batch has it.
func Total(b *sequencer.Batch, scope Scope) money.Minor {
	set := sequencer.Use[totals](b)
	stored, _ := set.stored.Get(b, scope)
	return stored + set.added[scope]
}

// Add changes a total, without having to load it. Call it from a decision's Change.
func Add(b *sequencer.Batch, scope Scope, amount money.Minor) {
	set := sequencer.Use[totals](b)
	if set.added == nil {
		set.added = map[Scope]money.Minor{}
	}
	set.added[scope] += amount
}

type totals struct {
	stored sequencer.Rows[Scope, money.Minor]
	added  map[Scope]money.Minor
}

func (t *totals) Load(queries *pgx.Batch) {
	if scopes := t.stored.Pending(); len(scopes) > 0 {
		queries.Queue(`SELECT scope, total_minor FROM spending WHERE scope = ANY($1)`, scopes).
			Query(database.EachRow(func(row pgx.CollectableRow) error {
				var scope Scope
				var total money.Minor
				err := row.Scan(&scope, &total)
				t.stored.Put(scope, total)
				return err
			}))
	}
}

func (t *totals) Write(queries *pgx.Batch) {
	var rows database.Rows
	for scope, amount := range t.added {
		rows.Add(scope, amount)
	}
	rows.Queue(queries, `
		INSERT INTO spending AS s SELECT * FROM unnest($1::text[], $2::bigint[])
		ON CONFLICT (scope) DO UPDATE SET total_minor = s.total_minor + excluded.total_minor`)
}
