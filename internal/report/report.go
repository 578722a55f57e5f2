// Package report exports the books for a business day or a month, as CSV.
package report

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/ledger"
)

// Books are the ledger within one period. Once that is closed, each of its reports stays the same.
type Books struct {
	db       *pgxpool.Pool
	calendar calendar.Calendar
	calendar.Period
}

// Open finds a period, written 2027-01-31 or 2027-01. An empty one is the open day.
func Open(ctx context.Context, business calendar.Business, period string) (books Books, err error) {
	first, last := calendar.Day(period), calendar.Day(period)
	if month, err := time.Parse("2006-01", period); err == nil {
		first, last = calendar.DayOf(month), calendar.DayOf(month.AddDate(0, 1, -1))
	}
	books.db = business.DB
	if books.Period, err = business.Locate(ctx, first, last); refusal.Is(err, refusal.InvalidField) {
		return books, refusal.Invalid("period", "must be a business day such as 2027-01-31, or a month such as 2027-01, that has begun")
	} else if err != nil {
		return books, err
	}
	books.calendar, err = business.Get(ctx)
	return books, err
}

// Reports has each report on the whole ledger, by name.
var Reports = map[string]func(Books, context.Context, io.Writer) error{
	"trial-balance": Books.TrialBalance, "fee-revenue": Books.FeeRevenue, "journal": Books.Journal,
}

func major(amount money.Minor, currency money.Currency) string {
	return money.Amount{Minor: amount, Currency: currency}.Major()
}

// sides writes a signed amount as a debit and a credit.
func sides(amount money.Minor, currency money.Currency) (debit, credit string) {
	return major(max(-amount, 0), currency), major(max(amount, 0), currency)
}

type journalLine struct {
	Seq      ledger.Seq
	PostedAt time.Time
	Key      ledger.Key
	Reverses ledger.Key
	Account  ledger.Account
	Amount   money.Minor
	OrderRef string
}

// Journal lists every entry that moves money. Holds are left out.
func (b Books) Journal(ctx context.Context, out io.Writer) error {
	from := b.First
	read := func(request page.Request) (lines page.List[journalLine], err error) {
		before := min(from+ledger.Seq(request.Limit), b.Before)
		rows, _ := b.db.Query(ctx, `
			SELECT p.seq, p.posted_at, p.key, coalesce(p.reverses, ''), e.account, e.amount_minor,
			       coalesce((SELECT order_ref FROM movements WHERE id = split_part(p.key, '/', 1)), '')
			FROM postings p JOIN entries e USING (seq) WHERE p.seq >= $1 AND p.seq < $2 AND e.amount_minor <> 0 ORDER BY p.seq, e.line`, from, before)
		lines.Data, err = pgx.CollectRows(rows, pgx.RowToStructByPos[journalLine])
		if from = before; from < b.Before {
			lines.NextCursor = new("")
		}
		return lines, err
	}
	var day calendar.Day
	var dayEnds time.Time
	return spreadsheet.Write(out, "seq,business_day,posted_at,posting,reverses,account,currency,debit,credit,order_ref", read, func(l journalLine) []string {
		if !l.PostedAt.Before(dayEnds) {
			day = b.calendar.At(l.PostedAt)
			dayEnds = b.calendar.End(day)
		}
		debit, credit := sides(l.Amount, l.Account.Currency)
		return []string{
			strconv.FormatInt(int64(l.Seq), 10), string(day), l.PostedAt.Format(time.RFC3339Nano), string(l.Key), string(l.Reverses),
			l.Account.String(), string(l.Account.Currency), debit, credit, spreadsheet.Text(l.OrderRef),
		}
	})
}

// MerchantStatement lists what changed a merchant's balance.
func (b Books) MerchantStatement(ctx context.Context, out io.Writer, merchant id.Principal) error {
	return balance.Export(out, func(request page.Request) (page.List[balance.Line], error) {
		return balance.Lines(ctx, b.db, merchant, balance.Span{From: b.First, Before: b.Before}, request)
	})
}
