package reconcile

import (
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

var weekdays = calendar.Calendar{Weekend: []string{"Saturday", "Sunday"}}

func (b books) openDays(c calendar.Calendar, until calendar.Day) {
	b.change(ReconciliationChange{Calendar: &c, FirstDay: monday})
	_, err := b.OpenDays(b.t.Context(), testBank, until.Midnight())
	check.NoError(b.t, err)
}

func TestDaysNeitherOverlapNorLeaveAGapWhenTheCalendarChanges(t *testing.T) {
	for name, calendars := range map[string][2]calendar.Calendar{
		"weekends open":       {weekdays, {}},
		"weekends close":      {{}, weekdays},
		"holidays are undone": {{Holidays: []calendar.Day{monday.Add(1), monday.Add(2), monday.Add(3)}}, {}},
		"the zone moves east": {{Zone: "America/Los_Angeles"}, {Zone: "Asia/Seoul", CutOff: "09:00"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBooks(t)
			b.openDays(calendars[0], monday.Add(9))
			b.openDays(calendars[1], monday.Add(14))
			check.Equal(t, "days that do not start where the one before ends", pgtest.Value[string](t, b.DB, `
				SELECT coalesce(string_agg(day::text, ' '), '') FROM (SELECT *, lag(ends_at) OVER (ORDER BY day) FROM reconciliation_runs) r WHERE lag <> starts_at`), "")
			check.Equal(t, "they go on", pgtest.Value[calendar.Day](t, b.DB, `SELECT max(day) FROM reconciliation_runs`) >= monday.Add(11), true)
		})
	}
}

func TestAnOutageIsReconciledOnceThoughOneOfItsDaysHasNoHours(t *testing.T) {
	b := newBooks(t)
	b.openDays(weekdays, monday.Add(9))
	b.change(ReconciliationChange{Calendar: &calendar.Calendar{}})
	sunday := monday.Add(6).Midnight().Add(time.Hour)
	pgtest.Exec(t, b.DB, `UPDATE institutions SET delayed_until = $1`, sunday)
	pgtest.Exec(t, b.DB, `UPDATE reconciliation_runs SET fetch_at = NULL`)
	check.NoError(t, b.StartAfterOutages(t.Context()))
	check.Equal(t, "it is noted", pgtest.Value[bool](t, b.DB, `SELECT outage_reconciled_to = $1 FROM reconciliation_settings`, sunday), true)
	check.Equal(t, "the days to fetch", pgtest.Value[string](t, b.DB, `SELECT string_agg(day::text, ' ') FROM reconciliation_runs WHERE fetch_at IS NOT NULL`), string(monday.Add(7)))
}
