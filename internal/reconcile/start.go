package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
)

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
