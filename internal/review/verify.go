package review

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/ledger"
)

// Verify checks that each item has its numbered postings, that they add up to its hold and its adjustment,
// and that a journal entry is posted only after its approval.
func Verify(ctx context.Context, db *pgxpool.Pool) error {
	err := ledger.FindFault(ctx, db, "review_items", "the postings of %s differ from what it has held and adjusted", `
		(t.postings::bigint, t.held_minor::numeric, t.adjusted_minor::numeric) <> (
			SELECT count(DISTINCT p.seq), coalesce(sum(e.hold_minor), 0), -coalesce(sum(e.amount_minor) FILTER (WHERE e.account LIKE 'bank:%'), 0)
			FROM postings p JOIN entries e USING (seq) WHERE p.key > t.id || '/' AND p.key < t.id || '0')`)
	if err != nil {
		return err
	}
	return ledger.FindFault(ctx, db, "resolutions", "the posting of %s does not match its status", `
		t.status <> 'APPROVED' AND
		(t.status = 'APPLIED' AND t.request ->> 'action' = 'JOURNAL_ENTRY') <> EXISTS (SELECT FROM postings WHERE key = t.id || '/entry')`)
}
