package approval

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
)

// Given is one approval by a payer in person.
type Given struct {
	Payer  id.Principal
	Link   id.Link
	Method movement.Approval
	// StepUp says why a login was not enough, if it was not.
	StepUp movement.ActionReason
	At     time.Time
}

// History returns a movement's approvals, one for each try.
func History(ctx context.Context, db *pgxpool.Pool, movementID id.Movement) ([]Given, error) {
	rows, _ := db.Query(ctx, `
		SELECT payer_id, link_id, method, coalesce(step_up_reason, ''), approved_at FROM approvals WHERE movement_id = $1 ORDER BY try`, movementID)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Given])
}
