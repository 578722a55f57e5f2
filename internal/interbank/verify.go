package interbank

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/ledger"
)

// Verify checks that transactions and fundings have exactly the postings that they call for, that each payment's
// total equals its returns, and that each original has its hash. It returns how many transactions it checked.
func Verify(ctx context.Context, db *pgxpool.Pool) (int, error) {
	count, err := ledger.VerifyCauses(ctx, db, "ib_", selectTransactions, allColumns.Scan, func(t Transaction) (string, []ledger.Posting) {
		return string(t.ID), t.postings()
	})
	if err != nil {
		return 0, err
	}
	_, err = ledger.VerifyCauses(ctx, db, "fnd_", selectFundings, fundingColumns.Scan, func(f Funding) (string, []ledger.Posting) {
		return string(f.ID), f.postings()
	})
	if err != nil {
		return 0, err
	}
	return count, errors.Join(
		ledger.FindFault(ctx, db, "rtgs_transactions", "the returned amount of %s differs from its returns", `t.returned_minor <> (
			SELECT coalesce(sum(amount_minor), 0) FROM rtgs_transactions WHERE original_id = t.id AND original_id <> '' AND status <> 'RJCT')`),
		ledger.FindFault(ctx, db, "rtgs_messages", "the original of %s does not have its SHA-256",
			`t.sha256 IS DISTINCT FROM (SELECT sha256(body) FROM rtgs_originals WHERE sha256 = t.sha256)`))
}
