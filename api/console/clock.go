package console

import (
	"fmt"
	"time"

	"github.com/tallyline/tallyline/internal/refusal"
)

const zoneCookie = "tallyline_zone"

// zoneNamed returns nil for a name that is no zone. "Local" would be the server's, which nobody can see.
func zoneNamed(name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		return nil
	}
	return zone
}

// Time writes a moment in the visitor's zone, and names the zone.
func (v *visit) Time(at time.Time) string {
	return at.In(v.Zone).Format("2006-01-02 15:04:05 MST")
}

// Instant is Time for what happens within a second.
func (v *visit) Instant(at time.Time) string {
	return at.In(v.Zone).Format("2006-01-02 15:04:05.000 MST")
}

// period reads the days "from" and "to", both included, in the visitor's zone. An open end is the zero time.
func (v *visit) period() (from, before time.Time, err error) {
	day := func(name string, later int) time.Time {
		if v.Query(name) == "" {
			return time.Time{}
		}
		start, failure := time.ParseInLocation(time.DateOnly, v.Query(name), v.Zone)
		if failure != nil {
			err = refusal.Invalid(name, "must be a date such as 2027-01-31")
		}
		return start.AddDate(0, 0, later)
	}
	from, before = day("from", 0), day("to", 1)
	return from, before, err
}

// roughly writes a duration in its largest unit.
func roughly(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
	return fmt.Sprintf("%d days", (d+12*time.Hour)/(24*time.Hour))
}

func age(since time.Time) string {
	return roughly(max(time.Since(since), 0))
}

// when says how soon something is due.
func when(due time.Time) string {
	if wait := time.Until(due); wait >= time.Second {
		return "in " + roughly(wait)
	}
	return "now"
}
