package reconcile

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
)

const (
	// maxDaysInFile bounds a split, because each day reads the file again.
	maxDaysInFile = 93
	// maxLineMinor keeps any sum of loose ends within 64 bits.
	maxLineMinor money.Minor = 40_000_000_000_000
)

// BankBalance is one currency of one day, by the bank's books.
type BankBalance struct {
	Currency money.Currency `json:"currency"`
	Opening  *money.Minor   `json:"opening_minor" doc:"Null where the file has none."`
	Sum      money.Minor    `json:"sum_minor" doc:"Of the booked lines."`
	Closing  *money.Minor   `json:"closing_minor"`
	Lines    int            `json:"lines"`
}

// survey is what a file holds, by business day.
type survey struct {
	days map[calendar.Day][]BankBalance
	// asOf is zero unless the file says when it was made.
	asOf time.Time
}

// placement says which business day a file's lines belong to.
type placement struct {
	// day, if any, takes them all. Unless the bank itself handed the file out as that day's, their dates must fit.
	day     calendar.Day
	trusted bool
	// split lets each line go to the day of its date, however many days that makes.
	split    bool
	calendar calendar.Calendar
}

// readLines stops when ctx ends, which the reader knows nothing of.
func readLines(ctx context.Context, file io.ReaderAt, size int64, layout statement.Layout, each func(statement.Line) error) ([]statement.Statement, error) {
	count := 0
	return statement.Read(file, size, layout, func(line statement.Line) error {
		if count++; count%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		return each(line)
	})
}

// surveyFile reads all of a file, so that one with a fault is refused before anything is imported.
func surveyFile(ctx context.Context, file io.ReaderAt, size int64, layout statement.Layout, p placement) (survey, error) {
	type dated struct {
		date     calendar.Day
		currency money.Currency
	}
	totals, earliest := map[dated]*BankBalance{}, calendar.Day("")
	if p.day != "" {
		earliest = p.calendar.Date(p.calendar.Start(p.day))
	}
	statements, err := readLines(ctx, file, size, layout, func(line statement.Line) (err error) {
		at := dated{line.Day, line.Amount.Currency}
		if p.day != "" {
			if !p.trusted && !line.Pending && (line.Day < earliest || line.Day > p.day) {
				return refusal.Invalid("file", "row %d is dated %s, which cannot be in the business day %s; leave day out, and split the file", line.Row, line.Day, p.day)
			}
			at.date = p.day
		}
		if max(line.Amount.Minor, -line.Amount.Minor, line.IncludedCharge, -line.IncludedCharge) > maxLineMinor {
			return refusal.Invalid("file", "row %d: an amount may have %d minor units at most", line.Row, maxLineMinor)
		}
		if line.Pending {
			return nil
		}
		total := totals[at]
		if total == nil {
			total = &BankBalance{Currency: at.currency}
			totals[at] = total
		}
		total.Lines++
		if total.Sum, err = total.Sum.Add(line.Amount.Minor); err != nil {
			return refusal.Invalid("file", "row %d: %v", line.Row, err)
		}
		return nil
	})
	if err != nil {
		return survey{}, err
	}

	byDay := map[calendar.Day]map[money.Currency]BankBalance{}
	for at, total := range totals {
		day := businessDay(p.calendar, at.date)
		if byDay[day] == nil {
			byDay[day] = map[money.Currency]BankBalance{}
		}
		earlier := byDay[day][at.currency]
		byDay[day][at.currency] = BankBalance{Currency: at.currency, Sum: earlier.Sum + total.Sum, Lines: earlier.Lines + total.Lines}
	}
	days, err := p.span(slices.Sorted(maps.Keys(byDay)), statements)
	return spread(days, byDay, statements), err
}

// businessDay returns a date, or the next one that is open.
func businessDay(c calendar.Calendar, date calendar.Day) calendar.Day {
	return c.Next(date.Add(-1))
}

// span lists every business day that a file reports on, those without lines between others too.
func (p placement) span(withLines []calendar.Day, statements []statement.Statement) (days []calendar.Day, err error) {
	if p.day != "" {
		return []calendar.Day{p.day}, nil
	}
	for _, st := range statements {
		if st.Day != "" {
			withLines = append(withLines, businessDay(p.calendar, st.Day))
		}
	}
	if len(withLines) == 0 {
		return nil, refusal.Invalid("day", "is needed, because the file has neither a booked line nor a date")
	}
	first, last := slices.Min(withLines), slices.Max(withLines)
	if !first.Valid() || !last.Valid() {
		return nil, refusal.Invalid("file", "it has dates from %s to %s, but they must be in this millennium", first, last)
	}
	if first != last && !p.split {
		return nil, refusal.Invalid("day", "the file has dates from %s to %s; give the one business day that it is for, or split it", first, last)
	}
	for day := first; day <= last; day = p.calendar.Next(day) {
		if days = append(days, day); len(days) > maxDaysInFile {
			return nil, refusal.Invalid("file", "it reaches from %s to %s, but may cover %d business days at most", first, last, maxDaysInFile)
		}
	}
	return days, nil
}

// spread gives each day its balances. Those between the file's first and last follow from the lines.
func spread(days []calendar.Day, byDay map[calendar.Day]map[money.Currency]BankBalance, statements []statement.Statement) survey {
	s, whole := survey{days: map[calendar.Day][]BankBalance{}}, wholeFile(statements)
	for _, st := range statements {
		if st.AsOf.After(s.asOf) {
			s.asOf = st.AsOf
		}
	}
	for _, balances := range byDay {
		for currency := range balances {
			whole[currency] = cmp.Or(whole[currency], &BankBalance{})
		}
	}
	for _, day := range days {
		s.days[day] = []BankBalance{}
	}
	for _, currency := range slices.Sorted(maps.Keys(whole)) {
		running := whole[currency].Opening
		for i, day := range days {
			balance := byDay[day][currency]
			balance.Currency, balance.Opening = currency, running
			if running = plus(running, &balance.Sum); i == len(days)-1 {
				running = whole[currency].Closing
			}
			balance.Closing = running
			s.days[day] = append(s.days[day], balance)
		}
	}
	return s
}

// wholeFile adds up, for each currency, each account's earliest opening and latest closing balance.
func wholeFile(statements []statement.Statement) map[money.Currency]*BankBalance {
	type account struct {
		number   string
		currency money.Currency
	}
	accounts := map[account]BankBalance{}
	for _, st := range slices.SortedStableFunc(slices.Values(statements), func(a, b statement.Statement) int { return cmp.Compare(a.Day, b.Day) }) {
		if st.OpeningCurrency != "" || st.ClosingCurrency != "" {
			st.Opening, st.Closing = nil, nil
		}
		balance, seen := accounts[account{st.Account, st.Currency}]
		if balance.Closing = st.Closing; !seen {
			balance.Opening = st.Opening
		}
		accounts[account{st.Account, st.Currency}] = balance
	}
	whole := map[money.Currency]*BankBalance{}
	for a, balance := range accounts {
		if others := whole[a.currency]; others != nil {
			balance.Opening, balance.Closing = plus(balance.Opening, others.Opening), plus(balance.Closing, others.Closing)
		}
		if a.currency != "" {
			whole[a.currency] = &balance
		}
	}
	return whole
}

// plus is nil where either is, and where the sum overflows.
func plus(a, b *money.Minor) *money.Minor {
	if a == nil || b == nil {
		return nil
	}
	sum, err := a.Add(*b)
	if err != nil {
		return nil
	}
	return &sum
}
