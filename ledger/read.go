package ledger

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/money"
)

// selectRecords is completed by a WHERE clause, and must be ordered by seq and line.
const selectRecords = `
	SELECT p.seq, p.key, coalesce(p.releases, ''), coalesce(p.reverses, ''), p.posted_at, p.hash,
	       e.account, e.amount_minor, e.hold_minor, e.posted_after_minor, e.held_after_minor
	FROM postings p JOIN entries e USING (seq) `

// Reader is a pool or a transaction.
type Reader interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// PostingsBetween returns the postings whose keys are from first up to, but without, end.
func PostingsBetween(ctx context.Context, db Reader, first, end Key) ([]Posting, error) {
	records, err := queryRecords(ctx, db, `WHERE p.seq = ANY(ARRAY(SELECT seq FROM postings WHERE key >= $1 AND key < $2))`, first, end)
	postings := make([]Posting, len(records))
	for i, r := range records {
		postings[i] = r.posting()
	}
	return postings, err
}

func queryRecords(ctx context.Context, db Reader, where string, args ...any) ([]*record, error) {
	rows, err := db.Query(ctx, selectRecords+where+` ORDER BY p.seq, e.line`, args...)
	if err != nil {
		return nil, err
	}
	return scanRecords(rows)
}

func scanRecords(rows pgx.Rows) ([]*record, error) {
	defer rows.Close()
	var records []*record
	for rows.Next() {
		var r record
		var e entry
		err := rows.Scan(&r.seq, &r.key, &r.releases, &r.reverses, &r.at, &r.hash,
			&e.account, &e.change.Posted, &e.change.Held, &e.after.Posted, &e.after.Held)
		if err != nil {
			return nil, err
		}
		if len(records) == 0 || records[len(records)-1].seq != r.seq {
			records = append(records, &r)
		}
		last := records[len(records)-1]
		last.entries = append(last.entries, e)
	}
	return records, rows.Err()
}

// FirstAt returns the first position in the journal that is dated at or after a time, or the one after
// its end. Dates never fall, so it bisects.
func FirstAt(ctx context.Context, db *pgxpool.Pool, at time.Time) (first Seq, err error) {
	err = db.QueryRow(ctx, `
		WITH RECURSIVE span (low, high) AS (
			SELECT 1::bigint, seq + 1 FROM journal_head
			UNION ALL
			SELECT CASE WHEN p.posted_at < $1 THEN p.seq + 1 ELSE low END, CASE WHEN p.posted_at < $1 THEN high ELSE p.seq END
			FROM span JOIN postings p ON p.seq = (low + high) / 2 WHERE low < high)
		SELECT max(low) FROM span`, at).Scan(&first)
	return first, err
}

// PostedBefore returns an account's posted balance just before a position in the journal.
func PostedBefore(ctx context.Context, db *pgxpool.Pool, account Account, before Seq) (posted money.Minor, err error) {
	err = db.QueryRow(ctx, `
		SELECT coalesce((SELECT posted_after_minor FROM entries WHERE (account, seq) < ($1, $2) AND account >= $1
		                 ORDER BY account DESC, seq DESC, line DESC LIMIT 1), 0)`, account.String(), before).Scan(&posted)
	return posted, err
}

// Currencies lists those in which an owner has an account of a kind.
func Currencies(ctx context.Context, db Reader, kind Kind, owner string) ([]money.Currency, error) {
	// ";" is the character after ":".
	rows, _ := db.Query(ctx, `SELECT right(account, 3) FROM balances WHERE account > $1 || ':' AND account < $1 || ';'`, string(kind)+":"+owner)
	return pgx.CollectRows(rows, pgx.RowTo[money.Currency])
}
