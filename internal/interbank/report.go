package interbank

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// reportPage is how many outcomes a report holds at a time.
const reportPage = 2000

// selectPlaced selects a message's transactions, new and repeated, at the positions from $2 to before $3.
var selectPlaced = selectTransactions + `JOIN (
		SELECT position, id AS transaction_id FROM rtgs_transactions WHERE message_id = $1 AND position >= $2 AND position < $3
		UNION ALL SELECT position, transaction_id FROM rtgs_repeats WHERE message_id = $1 AND position >= $2 AND position < $3
	) place ON t.id = place.transaction_id `

// Report is a pacs.002, of which all but the first outcomes are read while it is written.
type Report struct {
	iso20022.Report
	db     *pgxpool.Pool
	unread []stretch
}

// stretch is some of a message's transactions, by their positions.
type stretch struct {
	message      id.Message
	from, before int
}

// Report returns the pacs.002 of a message as it stands now.
func (s *Service) Report(ctx context.Context, m Message) (r Report, err error) {
	r = Report{db: s.DB, Message: m.MsgID, Type: m.Type, Partial: m.Taken < m.Transactions}
	if m.Rejection.Reason != "" {
		r.Rejection = &m.Rejection
	}
	if r.Outcomes, err = r.read(ctx, stretch{m.ID, 0, m.Taken}); err != nil || m.Taken <= reportPage {
		return r, err
	}
	r.unread = []stretch{{m.ID, reportPage, m.Taken}}
	// A final status stands, so the outcomes that are read later cannot contradict a final group status.
	rows, _ := s.DB.Query(ctx, `SELECT DISTINCT status FROM (`+selectPlaced+`) rest`, m.ID, reportPage, m.Taken)
	r.RestStatuses, err = pgx.CollectRows(rows, pgx.RowTo[iso20022.Status])
	return r, err
}

// read returns the first page of a stretch.
func (r Report) read(ctx context.Context, of stretch) ([]iso20022.Outcome, error) {
	rows, _ := r.db.Query(ctx, selectPlaced+`ORDER BY place.position`, of.message, of.from, min(of.from+reportPage, of.before))
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (iso20022.Outcome, error) {
		t, err := allColumns.Scan(row)
		return t.outcome(), err
	})
}

// Write writes the report. After an error the output is no Document.
func (r Report) Write(ctx context.Context, out io.Writer) error {
	r.Rest = func(yield func(iso20022.Outcome, error) bool) {
		for _, left := range r.unread {
			for ; left.from < left.before; left.from += reportPage {
				outcomes, err := r.read(ctx, left)
				if err != nil {
					yield(iso20022.Outcome{}, err)
					return
				}
				for _, o := range outcomes {
					if !yield(o, nil) {
						return
					}
				}
			}
		}
	}
	return r.Report.Write(out, time.Now())
}
