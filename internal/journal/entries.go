package journal

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

// Entry is one line of a posting. It moves money or changes a hold, never both.
type Entry struct {
	Seq                    ledger.Seq
	Line                   int16
	Account                ledger.Account
	Amount, Hold           money.Minor
	PostedAfter, HeldAfter money.Minor

	Key, Releases, Reverses ledger.Key
	PostedAt                time.Time
	Hash                    []byte
}

// Cause is the first part of the posting's key: the id of what it was made for.
func (e Entry) Cause() string {
	cause, _, _ := strings.Cut(string(e.Key), "/")
	return cause
}

// Purpose is the rest of the key.
func (e Entry) Purpose() string {
	_, purpose, _ := strings.Cut(string(e.Key), "/")
	return purpose
}

func queryEntries(ctx context.Context, db *pgxpool.Pool, where string, args ...any) ([]Entry, error) {
	rows, _ := db.Query(ctx, `
		SELECT e.seq, line, account, amount_minor, hold_minor, posted_after_minor, held_after_minor, p.*
		FROM entries e, LATERAL (
			SELECT key, coalesce(releases, ''), coalesce(reverses, ''), posted_at, hash FROM postings WHERE seq = e.seq LIMIT 1) p
		WHERE `+where, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Entry])
}

// Entries returns a page of one account's statement, or without an account of the whole journal, newest first.
func Entries(ctx context.Context, db *pgxpool.Pool, accountID string, span balance.Span, request page.Request) (page.List[Entry], error) {
	seq, line := cmp.Or(span.Before, math.MaxInt64), int16(0)
	if request.Cursor != "" {
		if _, err := fmt.Sscanf(request.Cursor, "%d.%d", &seq, &line); err != nil {
			return page.List[Entry]{}, refusal.Invalid("cursor", "must come from an earlier page of this list")
		}
	}
	where, args := `(e.seq, line) < ($1, $2) AND e.seq >= $3 ORDER BY e.seq DESC, line DESC`, []any{seq, line, span.From, request.Limit + 1}
	if accountID != "" {
		// As a range, which only entries_by_account can serve in this order.
		where = `(account, e.seq, line) < ($5, $1, $2) AND (account, e.seq) >= ($5, $3) AND account BETWEEN $5 AND $5
			ORDER BY account DESC, e.seq DESC, line DESC`
		args = append(args, accountID)
	}
	found, err := queryEntries(ctx, db, where+` LIMIT $4`, args...)
	return page.Cut(found, request.Limit, func(e Entry) string { return fmt.Sprintf("%d.%d", e.Seq, e.Line) }), err
}

// Posting is the entries of one posting, in order. Each has the posting's own fields.
type Posting []Entry

// GetPosting returns the posting at a position in the journal.
func GetPosting(ctx context.Context, db *pgxpool.Pool, seq ledger.Seq) (Posting, error) {
	found, err := queryEntries(ctx, db, `e.seq = $1 ORDER BY line`, seq)
	if err == nil && len(found) == 0 {
		err = refusal.New(refusal.NotFound, "id", "there is no such posting")
	}
	return found, err
}

// PostingsFor returns the postings whose cause has this id, oldest first.
func PostingsFor(ctx context.Context, db *pgxpool.Pool, cause string) (postings []Posting, err error) {
	// "0" is the character after "/".
	found, err := queryEntries(ctx, db, `e.seq = ANY(ARRAY(SELECT seq FROM postings WHERE key > $1 || '/' AND key < $1 || '0')) ORDER BY e.seq, line`, cause)
	for i, e := range found {
		if i == 0 || e.Seq != found[i-1].Seq {
			postings = append(postings, nil)
		}
		postings[len(postings)-1] = append(postings[len(postings)-1], e)
	}
	return postings, err
}
