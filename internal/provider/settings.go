package provider

import (
	"errors"
	"slices"
	"time"
	_ "time/tzdata" // A container may have no zone files.

	"github.com/tallyline/tallyline/internal/refusal"
)

const (
	// MaxTimeout bounds an institution's timeout, so that activities can outlast every call.
	MaxTimeout = 15 * time.Second
	// MaxConcurrency bounds its permits, so that it cannot take the slots that all banks share.
	MaxConcurrency = 256

	clockLayout = "15:04"
)

// Settings are what an operator can change while the product runs. Numbers are per process.
type Settings struct {
	Paused           bool     `json:"paused"`
	TimeoutMS        int      `json:"timeout_ms"`
	Concurrency      int      `json:"concurrency"`
	Connections      int      `json:"connections"`
	SendsPerSecond   int      `json:"sends_per_second"`
	ResendsPerMinute int      `json:"resends_per_minute"`
	Maintenance      []Window `json:"maintenance" nullable:"false"`
}

// SettingsChange changes the settings that it names.
type SettingsChange struct {
	Paused           *bool     `json:"paused,omitempty" doc:"Stops sends. Status queries go on."`
	TimeoutMS        *int      `json:"timeout_ms,omitempty" minimum:"100" maximum:"15000"`
	Concurrency      *int      `json:"concurrency,omitempty" minimum:"1" maximum:"256" doc:"Sends in flight. Status queries, and reads of accounts, each have as many again."`
	Connections      *int      `json:"connections,omitempty" minimum:"3" maximum:"768" doc:"At least three times the concurrency."`
	SendsPerSecond   *int      `json:"sends_per_second,omitempty" minimum:"0" maximum:"100000" doc:"0 is no limit."`
	ResendsPerMinute *int      `json:"resends_per_minute,omitempty" minimum:"0" maximum:"100000" doc:"The retry budget. 0 forbids resends."`
	Maintenance      *[]Window `json:"maintenance,omitempty" maxItems:"16"`
}

// Window is a time of each day in which nothing is sent.
type Window struct {
	From  string `json:"from" example:"23:55"`
	Until string `json:"until" example:"00:05"`
	Zone  string `json:"zone" example:"Asia/Seoul"`
}

// DefaultSettings are those of a new institution.
func DefaultSettings(protocol Protocol) Settings {
	settings := Settings{TimeoutMS: 5000, Concurrency: 64, Connections: 192, ResendsPerMinute: 1200, Maintenance: []Window{}}
	if protocol == KFTC {
		// The centre closes from about 23:55 to 00:05, and banks add margins of their own.
		settings.Maintenance = []Window{{From: "23:50", Until: "00:10", Zone: "Asia/Seoul"}}
	}
	return settings
}

func (s Settings) timeout() time.Duration {
	return time.Duration(s.TimeoutMS) * time.Millisecond
}

func (s Settings) validate() error {
	if s.Connections < 3*s.Concurrency {
		return refusal.Invalid("connections", "must be at least three times the concurrency, so that sends can never take the queries' share")
	}
	for _, w := range s.Maintenance {
		if _, err := w.parse(); err != nil || w.From == w.Until || w.Zone == "" {
			return refusal.Invalid("maintenance", "needs two different times as HH:MM, and a zone such as Asia/Seoul")
		}
	}
	return nil
}

// window is a Window in minutes of the day.
type window struct {
	from, until int
	zone        *time.Location
}

func (w Window) parse() (window, error) {
	from, badFrom := time.Parse(clockLayout, w.From)
	until, badUntil := time.Parse(clockLayout, w.Until)
	zone, badZone := time.LoadLocation(w.Zone)
	return window{minuteOf(from), minuteOf(until), zone}, errors.Join(badFrom, badUntil, badZone)
}

func minuteOf(at time.Time) int {
	return at.Hour()*60 + at.Minute()
}

// closedAt returns a test of whether sends are stopped at a time.
func (s Settings) closedAt() func(time.Time) bool {
	var windows []window
	for _, w := range s.Maintenance {
		if parsed, err := w.parse(); err == nil { // They were validated when they were stored.
			windows = append(windows, parsed)
		}
	}
	return func(at time.Time) bool {
		return s.Paused || slices.ContainsFunc(windows, func(w window) bool {
			const day = 24 * 60
			return (minuteOf(at.In(w.zone))-w.from+day)%day < (w.until-w.from+day)%day
		})
	}
}
