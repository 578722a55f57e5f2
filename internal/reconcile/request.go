package reconcile

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/statement"
)

// request is an attempt at a bank, as far as reconciliation needs it.
type request struct {
	movement.Attempt
	movement id.Movement
	// merchant is empty for a payer's own movement.
	merchant id.Principal
	// transferring says that it is a step of a transfer that has yet to end.
	transferring bool
}

// flow is what it adds to our account if it is executed.
func (r request) flow() money.Amount {
	return money.Amount{Minor: r.Step.Flow(r.Amount.Minor), Currency: r.Amount.Currency}
}

// isAbout reports whether a line that has a request's reference is that request's. A charge for it is not,
// whatever its amount. Funding is also some banks' word for any transfer, and for its reversal.
func (e entry) isAbout(flow money.Amount) bool {
	return e.Currency == flow.Currency && (e.Class == statement.Ordinary || (e.Class == statement.Funding && (e.Minor == flow.Minor || e.Minor == -flow.Minor)))
}

// requests returns those that an institution knows under the references.
func (s *Service) requests(ctx context.Context, institution id.Institution, references []string) (map[string]request, error) {
	found := map[string]request{}
	if len(references) == 0 {
		return found, nil
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT a.reference, a.step, a.amount_minor, a.currency, a.state, a.opened_at, a.executed_at, a.movement_id,
		       CASE WHEN m.kind IN ('payment_intent', 'refund', 'payout') THEN m.owner_id::text ELSE '' END,
		       coalesce(m.kind = 'transfer' AND m.due_at IS NOT NULL, false)
		FROM unnest($2::text[]) wanted (reference),
		     LATERAL (SELECT * FROM attempts WHERE institution_id = $1 AND reference = wanted.reference LIMIT 1) a
		     LEFT JOIN LATERAL (SELECT kind, owner_id, due_at FROM movements WHERE id = a.movement_id LIMIT 1) m ON true`, institution, references)
	var r request
	targets := []any{
		&r.Reference, &r.Step, &r.Amount.Minor, &r.Amount.Currency, &r.State, &r.OpenedAt, (*zeronull.Timestamptz)(&r.ExecutedAt),
		&r.movement, &r.merchant, &r.transferring,
	}
	_, err := pgx.ForEachRow(rows, targets, func() error {
		found[string(r.Reference)] = r
		return nil
	})
	return found, err
}

// eachExecuted passes on every request that moved money at an institution from one time until before another.
// Each page is a statement of its own: a snapshot held for long would slow the writer down.
func (s *Service) eachExecuted(ctx context.Context, institution id.Institution, from, until time.Time, each func(movement.Step, entry) error) error {
	for {
		// A batch's requests share their time, so a page ends between batches.
		rows, _ := s.DB.Query(ctx, `
			SELECT reference, step, amount_minor, currency, executed_at FROM attempts
			WHERE institution_id = $1 AND executed_at >= $2 AND executed_at < $3 ORDER BY executed_at FETCH FIRST 50000 ROWS WITH TIES`,
			institution, from, until)
		// These are the types that pgx scans without reflection.
		var reference, step, currency string
		var amount int64
		var last time.Time
		read, err := pgx.ForEachRow(rows, []any{&reference, &step, &amount, &currency, &last}, func() error {
			flow := money.Amount{Minor: movement.Step(step).Flow(money.Minor(amount)), Currency: money.Currency(currency)}
			if flow.Minor == 0 {
				return nil
			}
			return each(movement.Step(step), entry{Reference: reference, Amount: flow})
		})
		if err != nil || read.RowsAffected() == 0 {
			return err
		}
		from = last.Add(time.Microsecond)
	}
}
