package movement

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Get returns one of an owner's movements, without its attempts. Someone else's does not exist.
func (e *Engine) Get(ctx context.Context, owner id.Principal, kind Kind, movementID id.Movement) (Movement, error) {
	m, err := e.byID.Get(ctx, movementID, func(ctx context.Context, ids []id.Movement) (map[id.Movement]Movement, error) {
		rows, _ := e.db.Query(ctx, selectMovements+`WHERE id = ANY($1)`, ids)
		return database.ByKey(rows, scanMovement, func(m Movement) id.Movement { return m.ID })
	})
	if err == nil && (m.ID == "" || m.Owner != owner || m.Kind != kind) {
		return Movement{}, notFound(movementID)
	}
	return m, err
}

// Filter narrows a list. A zero field lets everything through.
type Filter struct {
	Status        Status
	OrderRef      string
	Payment       id.Movement
	CreatedFrom   time.Time
	CreatedBefore time.Time
}

// List returns a page of an owner's movements, newest first, each as view shows it. The cursor is the
// id of the last one seen, so movements created meanwhile neither repeat nor hide any.
func List[View any](ctx context.Context, e *Engine, owner id.Principal, kind Kind, filter Filter, request page.Request, view func(Movement) View) (page.List[View], error) {
	args := []any{owner, request.Limit + 1}
	bind := func(condition string, values ...any) string {
		places := make([]any, len(values))
		for i := range values {
			places[i] = len(args) + i + 1
		}
		args = append(args, values...)
		return fmt.Sprintf(condition, places...)
	}
	// These two match few rows. OFFSET 0 has them found first, where the planner might walk all of the owner's.
	source := "movements"
	if filter.OrderRef != "" {
		source = bind(`(SELECT * FROM movements WHERE order_key = $1::text || ' ' || normalize($%d::text, NFC) OFFSET 0) m`, filter.OrderRef)
	} else if filter.Payment != "" {
		source = bind(`(SELECT * FROM movements WHERE payment_id = $%d AND payment_id <> '' OFFSET 0) m`, filter.Payment)
	}
	// Kind and status are spelled out, so that the planner can tell a rare one from a common one.
	where := ` WHERE owner_id = $1 AND kind = '` + string(kind) + `'`
	if filter.Status != "" {
		if _, known := legalMoves[filter.Status]; !known && !filter.Status.Final() {
			return page.List[View]{}, refusal.Invalid("status", "is not a status")
		}
		where += ` AND status = '` + string(filter.Status) + `'`
	}
	if !filter.CreatedFrom.IsZero() {
		where += bind(` AND created_at >= $%d`, filter.CreatedFrom)
	}
	if !filter.CreatedBefore.IsZero() {
		where += bind(` AND created_at < $%d`, filter.CreatedBefore)
	}
	if request.Cursor != "" {
		last, err := e.Get(ctx, owner, kind, id.Movement(request.Cursor))
		if refusal.Is(err, refusal.NotFound) {
			err = page.ErrCursor
		}
		if err != nil {
			return page.List[View]{}, err
		}
		where += bind(` AND (created_at, id) < ($%d, $%d)`, last.CreatedAt, last.ID)
	}
	rows, _ := e.db.Query(ctx, `SELECT `+allColumns.Names("")+` FROM `+source+where+` ORDER BY created_at DESC, id DESC LIMIT $2`, args...)
	found, err := pgx.CollectRows(rows, scanMovement)
	return page.Of(found, request.Limit, view, func(m Movement) string { return string(m.ID) }), err
}

// OverdueBanks returns those at which a movement was due more than grace ago.
func (e *Engine) OverdueBanks(ctx context.Context, grace time.Duration) ([]id.Institution, error) {
	// The concatenations, here and below, keep the planner to the index of due times.
	rows, _ := e.db.Query(ctx, `SELECT DISTINCT institution_id || '' FROM movements WHERE due_at < now() - $1::interval`, grace)
	return pgx.CollectRows(rows, pgx.RowTo[id.Institution])
}

// Overdue returns up to limit movements at a bank that were due more than grace ago, in order of due time and id,
// starting after the given one.
func (e *Engine) Overdue(ctx context.Context, bank id.Institution, grace time.Duration, after Movement, limit int) ([]Movement, error) {
	rows, _ := e.db.Query(ctx, selectMovements+`
		WHERE due_at < now() - $1::interval AND (due_at, id) > ($2, $3) AND institution_id || '' = $5 ORDER BY due_at, id LIMIT $4`,
		grace, after.DueAt, after.ID, limit, bank)
	return pgx.CollectRows(rows, scanMovement)
}

// SealedPayee returns the sealed number of the account that a movement pays into.
func (e *Engine) SealedPayee(ctx context.Context, movementID id.Movement) (sealed secret.Sealed, err error) {
	err = e.db.QueryRow(ctx, `SELECT sealed_payee_number FROM movements WHERE id = $1`, movementID).Scan(&sealed)
	return sealed, err
}
