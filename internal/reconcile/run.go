package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/audit"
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

// Start has a business day's statement fetched now, and its differences judged again. An empty day is the open one.
func (s *Service) Start(ctx context.Context, operator audit.Actor, institution id.Institution, day calendar.Day) (Reconciliation, error) {
	settings, err := s.Settings(ctx, institution)
	if err != nil {
		return Reconciliation{}, err
	}
	if day = cmp.Or(day, settings.Calendar.At(time.Now())); !day.Valid() {
		return Reconciliation{}, errBadDay
	}
	err = s.withRun(ctx, institution, day, func(tx pgx.Tx, run Run, _ ReconciliationSettings) error {
		_, err := tx.Exec(ctx, `UPDATE reconciliation_runs SET fetch_at = clock_timestamp(), fetch_failures = 0, problem = '' WHERE id = $1`, run.ID)
		return cmp.Or(err, audit.Record(ctx, tx, operator, "reconciliation.start", run.ID, nil))
	})
	if err != nil {
		return Reconciliation{}, err
	}
	s.wake(ctx, RunID(institution, day))
	return s.Get(ctx, RunID(institution, day))
}

var errBadDay = refusal.Invalid("day", "must be a date, such as 2027-01-31")

// OpenDays gives every business day that had ended at a time, and has no whole statement yet, its fetch.
// So any one firing of the schedule makes up for all that were missed.
func (s *Service) OpenDays(ctx context.Context, institution id.Institution, at time.Time) (opened int, err error) {
	settings, err := s.Settings(ctx, institution)
	if err != nil {
		return 0, err
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT r.day FROM reconciliation_runs r LEFT JOIN statements s ON s.id = r.received_id
		WHERE r.institution_id = $1 AND (r.fetch_at IS NOT NULL OR s.as_of >= r.ends_at) ORDER BY r.day`, institution)
	inHand, err := pgx.CollectRows(rows, pgx.RowTo[calendar.Day])
	c := settings.Calendar
	for day := businessDay(c, settings.FirstDay); err == nil && !c.End(day).After(at); day = c.Next(day) {
		if _, found := slices.BinarySearch(inHand, day); found {
			continue
		}
		err = s.withRun(ctx, institution, day, func(tx pgx.Tx, run Run, _ ReconciliationSettings) error {
			opened++
			_, err := tx.Exec(ctx, `UPDATE reconciliation_runs SET fetch_at = $2 WHERE id = $1`, run.ID, run.EndsAt.Add(settings.FetchDelay.duration()))
			return err
		})
		if refusal.Is(err, refusal.InvalidField) {
			err = nil // A change of the calendar has left the day no hours.
		}
	}
	return opened, err
}

// StartAfterOutages runs the days of an institution's outage once it has been well for a while: those on which
// it has a request in doubt, and the one on which it recovered.
func (s *Service) StartAfterOutages(ctx context.Context) error {
	rows, _ := s.DB.Query(ctx, `
		SELECT i.id, i.delayed_until, s.settings, least(i.delayed_until, (
			SELECT min(a.opened_at) FROM movements m JOIN attempts a ON (a.movement_id, a.try, a.step, a.round) = (m.id, m.try, m.step, m.round)
			WHERE m.due_at IS NOT NULL AND m.status || '' = 'UNKNOWN' AND m.institution_id = i.id AND a.opened_at > s.outage_reconciled_to))
		FROM institutions i JOIN reconciliation_settings s ON s.institution_id = i.id
		WHERE i.delayed_until > s.outage_reconciled_to AND i.delayed_until < now() - (s.settings ->> 'after_outage_seconds')::integer * interval '1 second'`)
	outages, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		Institution id.Institution
		Ended       time.Time
		Settings    ReconciliationSettings
		Began       time.Time
	}])
	for _, o := range outages {
		failure := s.startBetween(ctx, audit.Actor{ID: "outage"}, o.Institution, o.Settings.Calendar, o.Began, o.Ended)
		if failure == nil {
			_, failure = s.DB.Exec(ctx, `UPDATE reconciliation_settings SET outage_reconciled_to = $2 WHERE institution_id = $1`, o.Institution, o.Ended)
		}
		err = errors.Join(err, failure)
	}
	return err
}

// startBetween starts the days that have some hours, by the calendar or by the one under which their runs were made.
func (s *Service) startBetween(ctx context.Context, actor audit.Actor, institution id.Institution, c calendar.Calendar, began, ended time.Time) error {
	rows, _ := s.DB.Query(ctx, `SELECT day FROM reconciliation_runs WHERE institution_id = $1 AND ends_at > $2 AND starts_at <= $3`, institution, began, ended)
	days, err := pgx.CollectRows(rows, pgx.RowTo[calendar.Day])
	if err != nil {
		return err
	}
	for day := c.At(began); day <= c.At(ended); day = c.Next(day) {
		days = append(days, day)
	}
	slices.Sort(days)
	for _, day := range slices.Compact(days) {
		// A change of the calendar may have left a day no hours.
		if _, err := s.Start(ctx, actor, institution, day); err != nil && !refusal.Is(err, refusal.InvalidField) {
			return err
		}
	}
	return nil
}

// Overdue returns up to limit runs that are due, in order of due time and id, starting after the given one.
func (s *Service) Overdue(ctx context.Context, after Run, limit int) ([]Run, error) {
	rows, _ := s.DB.Query(ctx, selectRuns+`WHERE due_at < now() AND (due_at, id) > ($1, $2) ORDER BY due_at, id LIMIT $3`, after.DueAt, after.ID, limit)
	return pgx.CollectRows(rows, runColumns.Scan)
}
