package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
)

// Stage is the next step of a run.
type Stage string

// A run fetches only when it has nothing else to do, so that a bank that is down delays no upload.
const (
	Fetch  Stage = "FETCH"
	Match  Stage = "MATCH"
	Review Stage = "REVIEW"
	Verify Stage = "VERIFY"
	Done   Stage = "DONE"
)

// Run is one institution's business day.
type Run struct {
	ID          id.Run         `json:"id" doc:"Also the id of its Temporal workflow."`
	Institution id.Institution `json:"institution"`
	Day         calendar.Day   `json:"day"`
	StartsAt    time.Time      `json:"starts_at"`
	EndsAt      time.Time      `json:"ends_at"`
	Problem     string         `json:"problem,omitempty" doc:"Why the latest statement could not be fetched or matched."`
	DueAt       time.Time      `json:"next_check_at,omitzero"`

	lateAt, fetchAt        time.Time
	received, matched      id.Statement
	stage                  Stage
	version, fetchFailures int
	verification           *int64
}

var runColumns = database.Columns[Run]{
	database.Col("id", "text", func(r *Run) any { return &r.ID }),
	database.Col("institution_id", "text", func(r *Run) any { return &r.Institution }),
	database.Col("day", "date", func(r *Run) any { return &r.Day }),
	database.Col("starts_at", "timestamptz", func(r *Run) any { return &r.StartsAt }),
	database.Col("ends_at", "timestamptz", func(r *Run) any { return &r.EndsAt }),
	database.Col("problem", "text", func(r *Run) any { return &r.Problem }),
	database.Col("due_at", "timestamptz", func(r *Run) any { return (*zeronull.Timestamptz)(&r.DueAt) }),
	database.Col("late_at", "timestamptz", func(r *Run) any { return &r.lateAt }),
	database.Col("fetch_at", "timestamptz", func(r *Run) any { return (*zeronull.Timestamptz)(&r.fetchAt) }),
	database.Col("received_id", "text", func(r *Run) any { return &r.received }),
	database.Col("matched_id", "text", func(r *Run) any { return &r.matched }),
	database.Col("stage", "text", func(r *Run) any { return &r.stage }),
	database.Col("version", "integer", func(r *Run) any { return &r.version }),
	database.Col("fetch_failures", "integer", func(r *Run) any { return &r.fetchFailures }),
	database.Col("verification", "bigint", func(r *Run) any { return &r.verification }),
}

var (
	selectRuns = `SELECT ` + runColumns.Names("") + ` FROM reconciliation_runs r `
	errNoRun   = refusal.New(refusal.NotFound, "id", "there is no such reconciliation run")
)

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

func oneRun(ctx context.Context, db querier, sql string, args ...any) (Run, error) {
	rows, _ := db.Query(ctx, sql, args...)
	run, err := pgx.CollectOneRow(rows, runColumns.Scan)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoRun
	}
	return run, err
}

func (s *Service) run(ctx context.Context, runID id.Run) (Run, error) {
	return oneRun(ctx, s.DB, selectRuns+`WHERE id = $1`, runID)
}

// RunID names the run of an institution's business day.
func RunID(institution id.Institution, day calendar.Day) id.Run {
	return id.Run("rec_" + string(institution) + "_" + string(day))
}

// draftRun returns a day's run as it is stored, or else as it would be. A new one meets its neighbours,
// and leaves every other run the hours that an earlier calendar gave it.
func draftRun(ctx context.Context, db querier, institution id.Institution, day calendar.Day, settings ReconciliationSettings) (Run, error) {
	c := settings.Calendar
	rows, _ := db.Query(ctx, `
		(`+selectRuns+`WHERE institution_id = $1 AND day <= $2 ORDER BY day DESC LIMIT 1) UNION ALL
		(`+selectRuns+`WHERE institution_id = $1 AND day > $2 ORDER BY day LIMIT 1)`, institution, day)
	near, err := pgx.CollectRows(rows, runColumns.Scan)
	run := Run{ID: RunID(institution, day), Institution: institution, Day: day, StartsAt: c.Start(day), EndsAt: c.End(day)}
	for _, other := range near {
		switch {
		case other.Day == day:
			return other, nil
		case other.Day < day && (other.Day >= c.Previous(day) || other.EndsAt.After(run.StartsAt)):
			run.StartsAt = other.EndsAt
		case other.Day > day && (other.Day <= c.Next(day) || other.StartsAt.Before(run.EndsAt)):
			run.EndsAt = other.StartsAt
		}
	}
	switch run.lateAt = run.EndsAt.Add(settings.LateAfter.duration()); {
	case err != nil:
	case !c.Open(day) || !run.StartsAt.Before(run.EndsAt):
		err = refusal.Invalid("day", "%s is not a business day at %s", day, institution)
	case run.StartsAt.After(time.Now()):
		err = refusal.Invalid("day", "%s has not begun at %s", day, institution)
	}
	return run, err
}

// withRun runs a change of a day's run in a transaction, and makes the run first if there is none.
func (s *Service) withRun(ctx context.Context, institution id.Institution, day calendar.Day, change func(pgx.Tx, Run, ReconciliationSettings) error) error {
	return pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		var settings ReconciliationSettings
		err := tx.QueryRow(ctx, `SELECT settings FROM reconciliation_settings WHERE institution_id = $1 FOR NO KEY UPDATE`, institution).Scan(&settings)
		if errors.Is(err, pgx.ErrNoRows) {
			return errNoInstitution
		}
		if err != nil {
			return err
		}
		run, err := draftRun(ctx, tx, institution, day, settings)
		if err == nil && run.version == 0 {
			run, err = oneRun(ctx, tx, `
				INSERT INTO reconciliation_runs (id, institution_id, day, starts_at, ends_at, late_at) VALUES ($1, $2, $3, $4, $5, $6)
				RETURNING `+runColumns.Names(""), run.ID, institution, day, run.StartsAt, run.EndsAt, run.lateAt)
		}
		if err != nil {
			return err
		}
		return change(tx, run, settings)
	})
}

// Overdue returns up to limit runs that are due, in order of due time and id, starting after the given one.
func (s *Service) Overdue(ctx context.Context, after Run, limit int) ([]Run, error) {
	rows, _ := s.DB.Query(ctx, selectRuns+`WHERE due_at < now() AND (due_at, id) > ($1, $2) ORDER BY due_at, id LIMIT $3`, after.DueAt, after.ID, limit)
	return pgx.CollectRows(rows, runColumns.Scan)
}
