package bank

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/bojanz/currency"
)

// AsOfHeader carries the time up to which a statement is complete, in RFC 3339.
const AsOfHeader = "Statement-As-Of"

var statementFormats = map[string]struct {
	contentType string
	write       func(*daily, io.Writer) error
}{
	"camt.053": {"application/xml", (*daily).writeCamt},
	"csv":      {"text/csv; charset=cp949", (*daily).writeKoreanCSV},
	"xlsx":     {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", (*daily).writeWorkbook},
}

// line is a line of the statement of the product's account.
type line struct {
	ExtraLine
	// day is a date, at midnight in UTC.
	day               time.Time
	pending, reversal bool
}

// daily is one date's statement of the product's account, in all its currencies.
type daily struct {
	bank     *Bank
	day      time.Time
	asOf     time.Time
	postings []posting
	faults   map[string]StatementFaults
}

func (b *Bank) zone() *time.Location {
	return cmp.Or(b.Zone, time.UTC)
}

func (b *Bank) dayOf(at time.Time) time.Time {
	year, month, day := at.In(b.zone()).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

func (b *Bank) statementDay(date string) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, date)
	switch {
	case b.StatementFormat == "":
		return day, fmt.Errorf("%w: this institution sends no statements", statusError(http.StatusNotFound))
	case err != nil:
		return day, fmt.Errorf("%w: write the date like 2027-01-31", statusError(http.StatusBadRequest))
	}
	return day, nil
}

func (b *Bank) serveStatement(r *http.Request) (any, error) {
	day, err := b.statementDay(r.PathValue("date"))
	if err != nil {
		return nil, err
	}
	d := &daily{bank: b, day: day, faults: b.planted.all()}
	d.postings, d.asOf = b.books.postings()
	if day.After(b.dayOf(d.asOf)) || d.faults[d.date()].Withheld {
		return nil, fmt.Errorf("%w: the statement is not ready", statusError(http.StatusConflict))
	}
	return d, nil
}

func (d *daily) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	format := statementFormats[d.bank.StatementFormat]
	w.Header().Set("Content-Type", format.contentType)
	w.Header().Set(AsOfHeader, d.asOf.Format(time.RFC3339Nano))
	buffered := bufio.NewWriterSize(w, 64<<10)
	if format.write(d, buffered) != nil || buffered.Flush() != nil {
		hangUp() // So that half a file does not pass for a whole one.
	}
}

func (d *daily) date() string {
	return d.day.Format(time.DateOnly)
}

// history is every line of every date, with the faults.
func (d *daily) history(yield func(line) bool) {
	list := func(l line) bool {
		faults, planted := d.faults[l.day.Format(time.DateOnly)]
		if !planted {
			return yield(l)
		}
		return !slices.ContainsFunc(faults.apply(l), func(l line) bool { return !yield(l) })
	}
	for _, p := range d.postings {
		if !list(line{Reference: p.reference, AmountMinor: p.amountMinor, Currency: p.currency, day: d.bank.dayOf(p.at)}) {
			return
		}
	}
	for _, date := range slices.Sorted(maps.Keys(d.faults)) {
		day, _ := time.Parse(time.DateOnly, date) // It was checked when the faults were set.
		for _, extra := range d.faults[date].Extra {
			if !list(line{ExtraLine: extra, day: day}) {
				return
			}
		}
	}
}

// section is the part of a statement that is in one currency.
type section struct {
	currency         string
	opening, closing int64
	lines            iter.Seq[line]
}

// sections has every currency that the bank deals in, also on a day without lines.
func (d *daily) sections() (all []section) {
	opening, closing := map[string]int64{}, map[string]int64{}
	for _, account := range Accounts {
		if account.Bank == d.bank.ID {
			closing[account.Currency] = 0
		}
	}
	for l := range d.history {
		if l.pending {
			l.AmountMinor = 0
		}
		if l.day.Before(d.day) {
			opening[l.Currency] += l.AmountMinor
		}
		if !l.day.After(d.day) {
			closing[l.Currency] += l.AmountMinor
		}
	}
	for _, code := range slices.Sorted(maps.Keys(closing)) {
		all = append(all, section{code, opening[code], closing[code], func(yield func(line) bool) {
			d.history(func(l line) bool { return l.Currency != code || !l.day.Equal(d.day) || yield(l) })
		}})
	}
	return all
}

// major writes an amount in major units.
func (s section) major(minor int64) string {
	amount, _ := currency.NewAmountFromInt64(minor, s.currency) // Only known currencies are booked.
	return amount.Number()
}
