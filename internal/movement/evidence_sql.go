package movement

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/sequencer"
)

// observations stores evidence with its verdict, and the review items that it opens.
type observations struct {
	evidence, reviews database.Rows
}

func (o *observations) record(movementID id.Movement, e Evidence, verdict Verdict, now time.Time) {
	o.evidence.Add(movementID, e.ID, e.Institution, e.Source, e.Outcome, cmp.Or(e.Echo, e.Reference),
		database.NullIfZero(e.Amount.Minor), database.NullIfZero(e.Amount.Currency),
		database.NullIfZero(cmp.Or(e.Detail, string(e.Failure))), e.ObservedAt, verdict, now)
	if verdict.needsReview() {
		o.reviews.Add(movementID, string(verdict), e.ID, now)
	}
}

// OpenReview asks for a person to look at a movement. Call it from a decision's Change.
func OpenReview(b *sequencer.Batch, movementID id.Movement, reason string) {
	sequencer.Use[observations](b).reviews.Add(movementID, reason, nil, b.Now)
}

// ReviewItem is work for a person.
type ReviewItem struct {
	MovementID id.Movement `json:"movement_id"`
	Reason     string      `json:"reason" doc:"A verdict on evidence, RETURN_FAILED or VOID_FAILED."`
	OpenedAt   time.Time   `json:"opened_at"`
}

// Reviews lists review items in the order of their movements' ids.
func (e *Engine) Reviews(ctx context.Context, request page.Request) (page.List[ReviewItem], error) {
	after, reason, _ := strings.Cut(request.Cursor, ".")
	rows, _ := e.db.Query(ctx, `
		SELECT movement_id, reason, opened_at FROM review_items WHERE (movement_id, reason) > ($1, $2) ORDER BY 1, 2 LIMIT $3`,
		after, reason, request.Limit+1)
	items, err := pgx.CollectRows(rows, pgx.RowToStructByPos[ReviewItem])
	return page.Cut(items, request.Limit, func(item ReviewItem) string { return string(item.MovementID) + "." + item.Reason }), err
}

func (*observations) Load(*pgx.Batch) {}

// Write ignores conflicts, because a reset or a retry presents the same evidence again.
func (o *observations) Write(queries *pgx.Batch) {
	o.evidence.Queue(queries, `
		INSERT INTO evidence (movement_id, id, institution_id, source, outcome, reference,
			amount_minor, currency, detail, observed_at, verdict, recorded_at)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[],
			$7::bigint[], $8::text[], $9::text[], $10::timestamptz[], $11::text[], $12::timestamptz[])
		ON CONFLICT DO NOTHING`)
	o.reviews.Queue(queries, `
		INSERT INTO review_items (movement_id, reason, evidence_id, opened_at)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::timestamptz[])
		ON CONFLICT DO NOTHING`)
}
