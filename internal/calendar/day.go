package calendar

import (
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// Day is a date without a zone, written 2006-01-02. Days compare as their texts do. "" is no day.
type Day string

// DayOf returns the date that t shows in its own zone.
func DayOf(t time.Time) Day {
	return Day(t.Format(time.DateOnly))
}

// Valid reports whether d is a real date in this millennium.
func (d Day) Valid() bool {
	_, err := time.Parse(time.DateOnly, string(d))
	return err == nil && d >= "2000" && d < "3000"
}

// Midnight is the start of the date in UTC.
func (d Day) Midnight() time.Time {
	midnight, _ := time.Parse(time.DateOnly, string(d)) // No day is the zero time.
	return midnight
}

// Add returns the date that many days later.
func (d Day) Add(days int) Day {
	return DayOf(d.Midnight().AddDate(0, 0, days))
}

// ScanDate implements pgtype.DateScanner.
func (d *Day) ScanDate(date pgtype.Date) error {
	if *d = ""; date.Valid {
		*d = DayOf(date.Time)
	}
	return nil
}

// DateValue implements pgtype.DateValuer.
func (d Day) DateValue() (pgtype.Date, error) {
	if d == "" {
		return pgtype.Date{}, nil
	}
	midnight, err := time.Parse(time.DateOnly, string(d))
	if err != nil {
		return pgtype.Date{}, errors.New("not a date")
	}
	return pgtype.Date{Time: midnight, Valid: true}, nil
}
