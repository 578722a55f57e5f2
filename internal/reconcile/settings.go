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
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/ledger"
)

// maxCatchUpDays bounds how far back a change of the first day can reach.
const maxCatchUpDays = 366

// Seconds is a duration in the API.
type Seconds int

func (s Seconds) duration() time.Duration {
	return time.Duration(s) * time.Second
}

// BookingRule books the lines of one class without a person, up to an amount each.
type BookingRule struct {
	Class    statement.Class `json:"class" enum:"CHARGE,INTEREST,FUNDING"`
	Currency money.Currency  `json:"currency"`
	Max      money.Minor     `json:"max_amount_minor"`
}

var accountByClass = map[statement.Class]ledger.Kind{statement.Charge: ledger.Charges, statement.Interest: ledger.Interest, statement.Funding: ledger.Capital}

// ReconciliationSettings say when an institution's day ends, and how its statements are read.
type ReconciliationSettings struct {
	Calendar    calendar.Calendar `json:"calendar"`
	Layout      statement.Layout  `json:"layout"`
	Rules       []BookingRule     `json:"rules"`
	FirstDay    calendar.Day      `json:"first_day" doc:"Each business day from this one on needs a statement."`
	CarryOver   Seconds           `json:"carry_over_seconds" doc:"A movement this close to a statement's end may be on the next one."`
	FetchDelay  Seconds           `json:"fetch_delay_seconds" doc:"After the cut-off."`
	LateAfter   Seconds           `json:"late_after_seconds" doc:"After the cut-off."`
	AfterOutage Seconds           `json:"after_outage_seconds" doc:"How long after its recovery an outage's days are reconciled."`
}

// ReconciliationChange has the settings to replace.
type ReconciliationChange struct {
	Calendar    *calendar.Calendar `json:"calendar,omitempty"`
	Layout      *statement.Layout  `json:"layout,omitempty"`
	Rules       *[]BookingRule     `json:"rules,omitempty"`
	FirstDay    calendar.Day       `json:"first_day,omitempty"`
	CarryOver   *Seconds           `json:"carry_over_seconds,omitempty"`
	FetchDelay  *Seconds           `json:"fetch_delay_seconds,omitempty"`
	LateAfter   *Seconds           `json:"late_after_seconds,omitempty"`
	AfterOutage *Seconds           `json:"after_outage_seconds,omitempty"`
}

func (c *ReconciliationChange) normalize() (err error) {
	if c.Calendar != nil {
		if *c.Calendar, err = c.Calendar.Normalize(); err != nil {
			return err
		}
	}
	for field, value := range map[string]*Seconds{
		"carry_over_seconds": c.CarryOver, "fetch_delay_seconds": c.FetchDelay, "late_after_seconds": c.LateAfter, "after_outage_seconds": c.AfterOutage,
	} {
		if value != nil && (*value < 0 || *value > 7*24*3600) {
			return refusal.Invalid(field, "must be from zero to a week")
		}
	}
	badRule := func(r BookingRule) bool {
		return accountByClass[r.Class] == "" || movement.ValidateAmount(money.Amount{Minor: r.Max, Currency: r.Currency}) != nil
	}
	switch {
	case c.FirstDay != "" && (!c.FirstDay.Valid() || c.FirstDay < calendar.DayOf(time.Now()).Add(-maxCatchUpDays)):
		return refusal.Invalid("first_day", "must be a date, at most %d days ago", maxCatchUpDays)
	case c.Rules != nil && (len(*c.Rules) > 100 || slices.ContainsFunc(*c.Rules, badRule)):
		return refusal.Invalid("rules", "may be 100, each with a class, a currency and a max_amount_minor from 1 to %d", money.MaxMovement)
	case c.Layout != nil:
		return c.Layout.Validate()
	}
	return nil
}

// books reports whether a rule covers a line.
func (s ReconciliationSettings) books(class statement.Class, amount money.Amount) bool {
	return slices.ContainsFunc(s.Rules, func(r BookingRule) bool {
		return r.Class == class && r.Currency == amount.Currency && max(amount.Minor, -amount.Minor) <= r.Max
	})
}

var errNoInstitution = refusal.New(refusal.NotFound, "institution", "there is no such institution")

// Settings returns an institution's.
func (s *Service) Settings(ctx context.Context, institution id.Institution) (settings ReconciliationSettings, err error) {
	err = s.DB.QueryRow(ctx, `SELECT settings FROM reconciliation_settings WHERE institution_id = $1`, institution).Scan(&settings)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoInstitution
	}
	return settings, err
}

// AllSettings returns every institution's.
func (s *Service) AllSettings(ctx context.Context) (all map[id.Institution]ReconciliationSettings, err error) {
	err = s.DB.QueryRow(ctx, `SELECT jsonb_object_agg(institution_id, settings) FROM reconciliation_settings`).Scan(&all)
	return all, err
}

// Change replaces some settings. Days that have a run keep their hours.
func (s *Service) Change(ctx context.Context, operator audit.Actor, institution id.Institution, change ReconciliationChange) (settings ReconciliationSettings, err error) {
	if err := change.normalize(); err != nil {
		return settings, err
	}
	err = pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		err := tx.QueryRow(ctx, `UPDATE reconciliation_settings SET settings = settings || $2 WHERE institution_id = $1 RETURNING settings`,
			institution, change).Scan(&settings)
		if errors.Is(err, pgx.ErrNoRows) {
			return errNoInstitution
		}
		return cmp.Or(err, audit.Record(ctx, tx, operator, "institution.change_reconciliation", institution, nil))
	})
	return settings, err
}
