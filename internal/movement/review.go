package movement

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/sequencer"
)

// manualReview is the reason for a movement that has been UNKNOWN for too long.
const manualReview = "MANUAL_REVIEW"

// OpenReview asks for a person to look at a movement. Call it from a decision's Change.
func OpenReview(b *sequencer.Batch, movementID id.Movement, reason string) {
	sequencer.Use[observations](b).reviews.Add(movementID, reason, nil, b.Now)
}

// ReviewItem is work for a person.
type ReviewItem struct {
	MovementID id.Movement `json:"movement_id"`
	Reason     string      `json:"reason" doc:"A verdict on evidence, MANUAL_REVIEW, RETURN_FAILED or VOID_FAILED."`
	OpenedAt   time.Time   `json:"opened_at"`
}

// Reviews lists review items in the order of their movements' ids. One for a long doubt goes away when the bank answers.
func (e *Engine) Reviews(ctx context.Context, request page.Request) (page.List[ReviewItem], error) {
	after, reason, _ := strings.Cut(request.Cursor, ".")
	rows, _ := e.db.Query(ctx, `
		SELECT movement_id, reason, opened_at FROM review_items r
		WHERE (movement_id, reason) > ($1, $2) AND (reason <> $4 OR (SELECT status FROM movements WHERE id = r.movement_id) = 'UNKNOWN')
		ORDER BY 1, 2 LIMIT $3`,
		after, reason, request.Limit+1, manualReview)
	items, err := pgx.CollectRows(rows, pgx.RowToStructByPos[ReviewItem])
	return page.Cut(items, request.Limit, func(item ReviewItem) string { return string(item.MovementID) + "." + item.Reason }), err
}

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
