package movement

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
)

// Observation is a piece of evidence as an operator sees it.
type Observation struct {
	ID          id.Evidence     `json:"id"`
	Institution id.Institution  `json:"institution"`
	Source      Source          `json:"source"`
	Outcome     Outcome         `json:"outcome"`
	Reference   Reference       `json:"reference"`
	Amount      *money.Minor    `json:"amount_minor"`
	Currency    *money.Currency `json:"currency"`
	Detail      *string         `json:"detail"`
	ObservedAt  time.Time       `json:"observed_at"`
	Verdict     Verdict         `json:"verdict" doc:"ACCEPTED, or why it was refused."`
	RecordedAt  time.Time       `json:"recorded_at"`
}

// Evidence lists all that was observed about a movement, oldest first.
func (e *Engine) Evidence(ctx context.Context, movementID id.Movement, request page.Request) (page.List[Observation], error) {
	if _, err := e.Read(ctx, movementID); err != nil {
		return page.List[Observation]{}, err
	}
	rows, _ := e.db.Query(ctx, `
		SELECT id, institution_id, source, outcome, reference, amount_minor, currency, detail, observed_at, verdict, recorded_at
		FROM evidence WHERE movement_id = $1 AND id > $2 ORDER BY id LIMIT $3`, movementID, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Observation])
	return page.Cut(found, request.Limit, func(o Observation) string { return string(o.ID) }), err
}
