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
	evidence, answered database.Rows
	// reviews has one item for each key: one statement cannot touch a row twice.
	reviews map[string]newReview
}

type newReview struct {
	Movement
	about      Attempt
	reason     ReviewReason
	evidence   id.Evidence
	endangered id.Principal
	openedAt   time.Time
}

func (o *observations) record(m Movement, e Evidence, verdict Verdict, now time.Time) {
	o.evidence.Add(m.ID, e.ID, e.Institution, e.Source, e.Outcome, cmp.Or(e.Echo, e.Reference),
		database.NullIfZero(e.Amount.Minor), database.NullIfZero(e.Amount.Currency),
		database.NullIfZero(cmp.Or(e.Detail, string(e.Failure))), e.ObservedAt, verdict, now)
	endangered := m.endangers(e, verdict)
	// Reconciliation opens its own item for a statement's line, with the amounts. That is too late where the line
	// halts a movement, and so frees what it had held.
	if !verdict.needsReview() || (e.Source == FromStatement && (endangered == "" || m.Status.Final())) {
		return
	}
	o.open(newReview{
		Movement: m, about: cmp.Or(m.AttemptWith(e.Reference), m.Attempt()), reason: ReviewReason(verdict),
		evidence: e.ID, endangered: endangered, openedAt: now,
	})
}

func (*observations) Load(*pgx.Batch) {}

// Write ignores evidence that it has already, which a reset or a retry presents again. New evidence against a merchant's
// balance brings a dismissed item back.
func (o *observations) Write(queries *pgx.Batch) {
	var reviews database.Rows
	for key, r := range o.reviews {
		reviews.Add(id.NewReview(), key, r.reason, r.ID, cmp.Or(r.about.Institution, r.Institution), r.about.Reference,
			r.StepAmount().Minor, r.Amount.Currency, r.endangered, r.openedAt, r.evidence)
	}
	reviews.Queue(queries, `
		INSERT INTO review_items (id, key, reason, movement_id, institution_id, reference, amount_minor, currency, merchant_id, opened_at, updated_at, awaits_hold)
		SELECT id, key, reason, movement_id, institution_id, reference, amount_minor, currency, merchant_id, opened_at, opened_at, merchant_id <> ''
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[], $7::bigint[], $8::text[], $9::text[], $10::timestamptz[], $11::text[])
			item (id, key, reason, movement_id, institution_id, reference, amount_minor, currency, merchant_id, opened_at, evidence_id)
		WHERE (SELECT true FROM evidence e WHERE (e.movement_id, e.id) = (item.movement_id, item.evidence_id)) IS NULL
		ON CONFLICT (key) DO UPDATE SET status = 'MANUAL_REVIEW', status_version = review_items.status_version + 1, updated_at = excluded.updated_at,
			merchant_id = greatest(review_items.merchant_id, excluded.merchant_id), awaits_hold = excluded.awaits_hold
		WHERE review_items.status = 'CLEARED' OR (excluded.merchant_id <> '' AND (review_items.merchant_id = '' OR review_items.status = 'RESOLVED'))`)
	o.evidence.Queue(queries, `
		INSERT INTO evidence (movement_id, id, institution_id, source, outcome, reference,
			amount_minor, currency, detail, observed_at, verdict, recorded_at)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[], $6::text[],
			$7::bigint[], $8::text[], $9::text[], $10::timestamptz[], $11::text[], $12::timestamptz[])
		ON CONFLICT DO NOTHING`)
	o.answered.Queue(queries, `
		UPDATE review_items SET status = 'CLEARED', status_version = status_version + 1, updated_at = now()
		WHERE key = ANY($1::text[]) AND status <> 'RESOLVED'`)
}

func (o *observations) open(r newReview) {
	if o.reviews == nil {
		o.reviews = map[string]newReview{}
	}
	if key := reviewKey(r.Movement, r.reason); o.reviews[key].endangered == "" {
		o.reviews[key] = r
	}
}
