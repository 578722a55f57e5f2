// Package calendar gives each moment exactly one business day.
package calendar

import (
	"cmp"
	"slices"
	"sync"
	"time"
	_ "time/tzdata" // A slim host has no zone files.

	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	endOfDay    = "24:00"
	maxHolidays = 3660
)

// Calendar is a zone, a cut-off and the days that are closed. The zero value runs around the clock, in UTC.
// Time after a cut-off, and on a closed day, belongs to the next business day.
type Calendar struct {
	Zone     string   `json:"zone,omitempty" example:"Asia/Seoul" doc:"An IANA name. UTC by default."`
	CutOff   string   `json:"cut_off,omitempty" example:"17:30" doc:"When a business day ends, by the local clock. 24:00 by default."`
	Weekend  []string `json:"weekend,omitempty" enum:"Monday,Tuesday,Wednesday,Thursday,Friday,Saturday,Sunday" doc:"Days of the week that are closed."`
	Holidays []Day    `json:"holidays,omitempty" doc:"Dates that are closed."`

	// Days before from go by the earlier calendar, so that a change moves no posting to another day.
	from    Day
	earlier *Calendar
}

// on returns the calendar that holds for a date.
func (c Calendar) on(day Day) Calendar {
	for c.earlier != nil && day < c.from {
		c = *c.earlier
	}
	return c
}

// Normalize refuses a calendar that cannot be used, and returns it with its defaults spelled out and its lists in order.
func (c Calendar) Normalize() (Calendar, error) {
	c.Zone, c.CutOff = cmp.Or(c.Zone, "UTC"), cmp.Or(c.CutOff, endOfDay)
	c.Weekend, c.Holidays = slices.Compact(slices.Sorted(slices.Values(c.Weekend))), slices.Compact(slices.Sorted(slices.Values(c.Holidays)))
	if _, err := time.LoadLocation(c.Zone); err != nil || c.Zone == "Local" {
		return c, refusal.Invalid("zone", "must be an IANA name, such as Asia/Seoul")
	}
	if at, err := time.Parse("15:04", c.CutOff); c.CutOff != endOfDay && (err != nil || at.Format("15:04") != c.CutOff || c.CutOff == "00:00") {
		return c, refusal.Invalid("cut_off", "must be a time from 00:01 to 24:00")
	}
	closed := 0
	for weekday := range time.Weekday(7) {
		if slices.Contains(c.Weekend, weekday.String()) {
			closed++
		}
	}
	if closed != len(c.Weekend) || closed == 7 {
		return c, refusal.Invalid("weekend", "must name up to six days of the week, such as Saturday")
	}
	if len(c.Holidays) > maxHolidays || slices.ContainsFunc(c.Holidays, func(d Day) bool { return !d.Valid() }) {
		return c, refusal.Invalid("holidays", "must be up to %d dates, such as 2027-01-01", maxHolidays)
	}
	return c, nil
}

var zones sync.Map

// Location is the calendar's zone.
func (c Calendar) Location() *time.Location {
	cached, _ := zones.Load(c.Zone)
	zone, ok := cached.(*time.Location)
	if !ok {
		var err error
		if zone, err = time.LoadLocation(c.Zone); err != nil {
			panic(err) // Normalize has loaded it before, and the zones are compiled in.
		}
		zones.Store(c.Zone, zone)
	}
	return zone
}

// Open reports whether a date is a business day.
func (c Calendar) Open(day Day) bool {
	c = c.on(day)
	return !slices.Contains(c.Weekend, day.Midnight().Weekday().String()) && !slices.Contains(c.Holidays, day)
}

// Next returns the first business day after a date.
func (c Calendar) Next(day Day) Day { return c.step(day, 1) }

// Previous returns the last business day before a date.
func (c Calendar) Previous(day Day) Day { return c.step(day, -1) }

func (c Calendar) step(day Day, by int) Day {
	for day = day.Add(by); !c.Open(day); {
		day = day.Add(by)
	}
	return day
}

// CutOffClock is the cut-off as hour and minute. Midnight is hour 24.
func (c Calendar) CutOffClock() (hour, minute int) {
	if at, err := time.Parse("15:04", c.CutOff); err == nil {
		return at.Hour(), at.Minute()
	}
	return 24, 0
}

// End is the first moment after a business day.
func (c Calendar) End(day Day) time.Time {
	c = c.on(day)
	date := day.Midnight()
	hour, minute := c.CutOffClock()
	return time.Date(date.Year(), date.Month(), date.Day(), hour, minute, 0, 0, c.Location()).UTC()
}

// Start is the first moment of a business day.
func (c Calendar) Start(day Day) time.Time {
	return c.End(c.Previous(day))
}

// Date is what the local clock shows at t, whether that is a business day or not.
func (c Calendar) Date(t time.Time) Day {
	return DayOf(t.In(c.Location()))
}

// At returns the business day to which t belongs.
func (c Calendar) At(t time.Time) Day {
	// Going by End alone keeps the two in agreement where the clocks change.
	day := c.Next(c.Date(t).Add(-3))
	for !t.Before(c.End(day)) {
		day = c.Next(day)
	}
	return day
}
