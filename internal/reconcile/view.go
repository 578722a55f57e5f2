package reconcile

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/verify"
)

// Status is where a run stands.
type Status string

// A day is Partial while its statement does not reach its end, and Late if that lasts too long.
const (
	Waiting    Status = "WAITING"
	Running    Status = "RUNNING"
	Partial    Status = "PARTIAL"
	Late       Status = "LATE"
	Reconciled Status = "RECONCILED"
)

// Reconciliation is a run with its results.
type Reconciliation struct {
	Run
	Status       Status                        `json:"status" enum:"WAITING,RUNNING,PARTIAL,LATE,RECONCILED" doc:"RECONCILED says that the whole day was compared, not that it agreed."`
	Differences  map[movement.ReviewReason]int `json:"open_differences"`
	CarriedOver  int                           `json:"carried_over" doc:"Its lines and requests that wait for another day's statement."`
	Proofs       []Proof                       `json:"proofs" nullable:"false"`
	Verification *verify.Verification          `json:"ledger_verification,omitempty" doc:"It follows once the day is compared."`
	Statements   []Statement                   `json:"statements" nullable:"false" doc:"Newest first."`
}

// stuckAfter is many times what a step takes on the largest file.
const stuckAfter = 30 * time.Minute

// NeedsSomeone reports whether anything about the day is wrong or overdue.
func (r Reconciliation) NeedsSomeone() bool {
	stuck := r.Status == Running && time.Since(r.DueAt) > stuckAfter
	return stuck || r.Status == Late || len(r.Differences) > 0 || (r.Verification != nil && r.Verification.Fault != "") ||
		slices.ContainsFunc(r.Proofs, func(p Proof) bool { return !p.Holds })
}

// Refused reports whether one of the run's statements could not be matched.
func (r Reconciliation) Refused(statementID id.Statement) bool {
	return r.Problem != "" && slices.ContainsFunc(r.Statements, func(st Statement) bool { return st.ID == statementID && st.MatchedUntil.IsZero() })
}

// Get returns a run with its results.
func (s *Service) Get(ctx context.Context, runID id.Run) (Reconciliation, error) {
	run, err := s.run(ctx, runID)
	if err != nil {
		return Reconciliation{}, err
	}
	return s.results(ctx, run)
}

func (s *Service) results(ctx context.Context, run Run) (r Reconciliation, err error) {
	r = Reconciliation{Run: run, Proofs: []Proof{}}
	if r.Statements, err = statementsOf(ctx, s.DB, run.ID); err != nil {
		return r, err
	}
	var until time.Time
	for i := range r.Statements {
		if st := &r.Statements[i]; st.ID == run.matched {
			st.Standing, until, r.Proofs = true, st.MatchedUntil, st.proofs
		}
	}
	switch now := time.Now(); {
	case run.stage == Match || run.stage == Review || (run.fetchFailures == 0 && !run.fetchAt.IsZero() && !run.fetchAt.After(now)):
		r.Status = Running
	case !until.Before(run.EndsAt):
		r.Status = Reconciled
	case now.After(run.lateAt):
		r.Status = Late
	case until.IsZero():
		r.Status = Waiting
	default:
		r.Status = Partial
	}
	err = s.DB.QueryRow(ctx, `
		SELECT (SELECT coalesce(jsonb_object_agg(reason, count), '{}') FROM (
				SELECT reason, count(*) FROM review_items WHERE institution_id = $1 AND day = $2 AND status || '' IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') GROUP BY 1) kinds),
		       (SELECT count(*) FROM carried_over c WHERE institution_id = $1 AND EXISTS (SELECT FROM loose_ends WHERE key = c.key AND statement_id || '' = $3))`,
		run.Institution, run.Day, run.matched).Scan(&r.Differences, &r.CarriedOver)
	if err == nil && run.verification != nil {
		r.Verification, err = verify.Get(ctx, s.DB, *run.verification)
	}
	return r, cmp.Or(err, s.concludeProofs(ctx, run, r.Proofs))
}

// RunFilter narrows the list of runs.
type RunFilter struct {
	Institution id.Institution `query:"institution"`
	Late        bool           `query:"late" doc:"Only days whose whole statement is overdue."`
}

// List returns a page of runs, the latest day first.
func (s *Service) List(ctx context.Context, filter RunFilter, request page.Request) (page.List[Reconciliation], error) {
	day, institution, _ := strings.Cut(cmp.Or(request.Cursor, "2999-12-31"), ".")
	if !calendar.Day(day).Valid() {
		return page.List[Reconciliation]{}, page.ErrCursor
	}
	rows, _ := s.DB.Query(ctx, selectRuns+`
		WHERE (day, institution_id) < ($1, $2) AND $3 IN ('', institution_id)
		  AND (NOT $4 OR (`+isLate+`))
		ORDER BY day DESC, institution_id DESC LIMIT $5`, calendar.Day(day), institution, filter.Institution, filter.Late, request.Limit+1)
	runs, err := pgx.CollectRows(rows, runColumns.Scan)
	list := page.Of(runs, request.Limit, func(run Run) (r Reconciliation) {
		if err == nil {
			r, err = s.results(ctx, run)
		}
		return r
	}, func(run Run) string { return string(run.Day) + "." + string(run.Institution) })
	return list, err
}
