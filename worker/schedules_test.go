package worker

import (
	"slices"
	"testing"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/test/check"
)

// firesAt reads a spec as Temporal does, where a part of the date that is left out matches any.
func firesAt(spec client.ScheduleSpec, local time.Time) bool {
	has := func(ranges []client.ScheduleRange, value int) bool {
		return len(ranges) == 0 || slices.Contains(ranges, client.ScheduleRange{Start: value})
	}
	matches := func(c client.ScheduleCalendarSpec) bool {
		return has(c.Minute, local.Minute()) && has(c.Hour, local.Hour()) && has(c.DayOfWeek, int(local.Weekday())) &&
			has(c.DayOfMonth, local.Day()) && has(c.Month, int(local.Month())) && has(c.Year, local.Year())
	}
	return slices.ContainsFunc(spec.Calendars, matches) && !slices.ContainsFunc(spec.Skip, matches)
}

func TestAScheduleFiresAtTheEndOfEachBusinessDayAndNeverElse(t *testing.T) {
	weekend, holidays := []string{"Saturday", "Sunday"}, []calendar.Day{"2020-01-01", "2026-12-25", "2026-12-31", "2027-01-01", "2027-02-28"}
	for name, c := range map[string]calendar.Calendar{
		"every day":               {},
		"a zone":                  {Zone: "Asia/Seoul", CutOff: "17:30"},
		"a weekend":               {Zone: "Asia/Seoul", CutOff: "17:30", Weekend: weekend},
		"a weekend, at midnight":  {Zone: "Asia/Dubai", Weekend: []string{"Friday", "Sunday"}},
		"holidays":                {Zone: "Asia/Kolkata", CutOff: "00:30", Weekend: weekend, Holidays: holidays},
		"holidays, at midnight":   {Zone: "Pacific/Auckland", Holidays: holidays},
		"a change of summer time": {Zone: "America/New_York", CutOff: "17:00", Weekend: weekend},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := c.Normalize()
			check.NoError(t, err)
			now := time.Date(2026, 12, 20, 0, 0, 0, 0, time.UTC)
			spec := atEachCutOff(c, now)
			check.Equal(t, "zone", spec.TimeZoneName, c.Zone)
			for at := now; at.Before(now.AddDate(0, 3, 0)); at = at.Add(30 * time.Minute) {
				check.Equal(t, at.String(), firesAt(spec, at.In(c.Location())), c.End(c.At(at.Add(-time.Second))).Equal(at))
			}
		})
	}
}
