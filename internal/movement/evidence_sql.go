package movement

import (
	"cmp"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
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
