package movement

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
)

const attemptColumns = `movement_id, step, institution_id, reference, amount_minor, currency,
	state, sends, sender, resent, opened_at, expires_at, expiry_binds, resend_until, observed_at, disputed, try, round, executed_at`

// The reference and the amount never change, so a conflict updates everything else.
const upsertAttempts = `
	INSERT INTO attempts (` + attemptColumns + `)
	SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::bigint[], $6::text[],
		$7::text[], $8::integer[], $9::text[], $10::boolean[], $11::timestamptz[], $12::timestamptz[], $13::boolean[],
		$14::timestamptz[], $15::timestamptz[], $16::boolean[], $17::integer[], $18::integer[], $19::timestamptz[])
	ON CONFLICT (movement_id, try, step, round) DO UPDATE SET
		state = excluded.state, sends = excluded.sends, sender = excluded.sender, resent = excluded.resent,
		opened_at = excluded.opened_at, expires_at = excluded.expires_at, expiry_binds = excluded.expiry_binds,
		resend_until = excluded.resend_until, observed_at = excluded.observed_at, disputed = excluded.disputed,
		executed_at = excluded.executed_at`

func addAttempt(rows *database.Rows, movementID id.Movement, a Attempt) {
	rows.Add(movementID, a.Step, a.Institution, a.Reference, a.Amount.Minor, a.Amount.Currency,
		a.State, a.Sends, a.Sender, a.Resent, a.OpenedAt, a.ExpiresAt, a.ExpiryBinds,
		database.NullIfZero(a.ResendUntil), database.NullIfZero(a.ObservedAt), a.Disputed, a.Try, a.Round, database.NullIfZero(a.ExecutedAt))
}

func queueAttempts(queries *pgx.Batch, ids []id.Movement, found func(id.Movement, Attempt)) {
	queries.Queue(`SELECT `+attemptColumns+` FROM attempts WHERE movement_id = ANY($1)`, ids).
		Query(database.EachRow(func(row pgx.CollectableRow) error {
			var movementID id.Movement
			var a Attempt
			err := row.Scan(&movementID, &a.Step, &a.Institution, &a.Reference, &a.Amount.Minor, &a.Amount.Currency,
				&a.State, &a.Sends, &a.Sender, &a.Resent, &a.OpenedAt, &a.ExpiresAt, &a.ExpiryBinds,
				(*zeronull.Timestamptz)(&a.ResendUntil), (*zeronull.Timestamptz)(&a.ObservedAt), &a.Disputed, &a.Try, &a.Round,
				(*zeronull.Timestamptz)(&a.ExecutedAt))
			found(movementID, a)
			return err
		}))
}

// FindByReference returns the movement that an institution knows under reference.
func (e *Engine) FindByReference(ctx context.Context, institution id.Institution, reference Reference) (id.Movement, error) {
	var movementID id.Movement
	err := e.db.QueryRow(ctx, `SELECT movement_id FROM attempts WHERE institution_id = $1 AND reference = $2`,
		institution, reference).Scan(&movementID)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", refusal.New(refusal.NotFound, "reference", "no request to %s has this reference", institution)
	}
	return movementID, err
}
