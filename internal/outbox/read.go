package outbox

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

const verifyPage = 50_000

// List returns a recipient's events, oldest first. The cursor is a sequence number. Events commit in
// that order, so a reader that follows it never skips one.
func List(ctx context.Context, db *pgxpool.Pool, recipient id.Principal, request page.Request) (page.List[Event], error) {
	after, err := request.Position(0)
	if err != nil {
		return page.List[Event]{}, err
	}
	// Written as a range, so that the planner cannot choose to filter everyone's events in order of seq.
	rows, _ := db.Query(ctx, `
		SELECT body::json FROM events WHERE (recipient_id, seq) > ($1, $2) AND recipient_id <= $1 ORDER BY recipient_id, seq LIMIT $3`,
		recipient, after, request.Limit+1)
	events, err := pgx.CollectRows(rows, pgx.RowTo[Event])
	cursor := func(e Event) string { return strconv.FormatInt(int64(e.Sequence), 10) }
	return page.Cut(events, request.Limit, cursor), err
}

// Verify checks that no event is missing, and returns how many there are. Only a restore skips numbers.
func Verify(ctx context.Context, db *pgxpool.Pool) (count sequencer.EventSeq, err error) {
	rows, _ := db.Query(ctx, `
		SELECT lag(skipped_through, 1, 0::bigint) OVER (ORDER BY skipped_after, skipped_through), skipped_after
		FROM (SELECT skipped_after, skipped_through FROM restores UNION ALL SELECT event_seq, event_seq FROM journal_head) ends`)
	runs, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ After, Last sequencer.EventSeq }])
	for _, run := range runs {
		for after := run.After; after < run.Last; after += verifyPage {
			through := min(after+verifyPage, run.Last)
			var found sequencer.EventSeq
			if err := db.QueryRow(ctx, `SELECT count(*) FROM events WHERE seq > $1 AND seq <= $2`, after, through).Scan(&found); err != nil {
				return 0, err
			}
			if found != through-after {
				return 0, ledger.Faultf("%d of the events from %d to %d are missing", through-after-found, after+1, through)
			}
			count += found
		}
	}
	return count, err
}
