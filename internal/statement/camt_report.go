package statement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
)

// report is the Stmt element that is being read.
type report struct {
	id, account     string
	created, until  string
	accountCurrency string
	// firstCurrency is that of the first balance of any type.
	firstCurrency string
	balance       balance
	lines         int
	// books has one item unless the bank mixes currencies.
	books []book
}

type balance struct {
	code, indicator, date string
	amount                writtenAmount
}

// book is what a statement says in one currency.
type book struct {
	currency                   money.Currency
	opening, previous, closing *money.Minor
	closedOn                   calendar.Day
	lines                      int
	sum                        money.Minor
}

func (r *report) bookIn(currency money.Currency) *book {
	for i := range r.books {
		if r.books[i].currency == currency {
			return &r.books[i]
		}
	}
	r.books = append(r.books, book{currency: currency})
	return &r.books[len(r.books)-1]
}

// day is the date that the statement reports, if it says so.
func (r *report) day() calendar.Day {
	for _, b := range r.books {
		if b.closedOn != "" {
			return b.closedOn
		}
	}
	return isoDay(r.until)
}

func (c *camt) closeInReport(path []byte, value field) error {
	r := &c.report
	switch string(path) {
	case "/GrpHdr/CreDtTm":
		c.created = value.String()
	case "/Stmt/Id":
		r.id = clip(value.String(), MaxReferenceBytes)
	case "/Stmt/CreDtTm":
		r.created = value.String()
	case "/Stmt/FrToDt/ToDtTm":
		r.until = value.String()
	case "/Stmt/Acct/Id/IBAN", "/Stmt/Acct/Id/Othr/Id":
		r.account = clip(value.String(), MaxReferenceBytes)
	case "/Stmt/Acct/Ccy":
		r.accountCurrency = value.String()
	case "/Stmt/Bal/Tp/CdOrPrtry/Cd", "/Stmt/Bal/Tp/CdOrPrtry/Prtry", "/Stmt/Bal/Tp/Cd":
		r.balance.code = strings.ToUpper(value.String())
	case "/Stmt/Bal/Amt":
		r.balance.amount = value.amount()
		r.firstCurrency = cmp.Or(r.firstCurrency, r.balance.amount.currency)
	case "/Stmt/Bal/CdtDbtInd":
		r.balance.indicator = value.String()
	case "/Stmt/Bal/Dt/Dt", "/Stmt/Bal/Dt/DtTm":
		r.balance.date = value.String()
	case "/Stmt/Bal":
		return c.endBalance(r.balance)
	case "/Stmt":
		return c.endReport(r)
	}
	return nil
}

func (c *camt) endBalance(b balance) error {
	if b.code != "OPBD" && b.code != "PRCD" && b.code != "CLBD" {
		return nil
	}
	amount, err := c.signed(b.amount, b.indicator)
	if err != nil {
		return fmt.Errorf("balance %s: %w", b.code, err)
	}
	switch book := c.report.bookIn(amount.Currency); b.code {
	case "OPBD":
		book.opening = cmp.Or(book.opening, &amount.Minor)
	case "PRCD":
		book.previous = cmp.Or(book.previous, &amount.Minor)
	default:
		book.closing, book.closedOn = &amount.Minor, isoDay(b.date)
	}
	return nil
}

func (c *camt) endReport(r *report) error {
	names := []string{r.accountCurrency, r.firstCurrency}
	if len(r.books) > 0 {
		names = append(names, string(r.books[0].currency))
	}
	at := slices.IndexFunc(names, func(name string) bool { _, known := c.units.named(name); return known })
	if at < 0 {
		return errors.New("it names no ISO 4217 currency in its account, a balance or an entry")
	}
	own, _ := c.units.named(names[at])
	main := *r.bookIn(own.currency)
	s := Statement{
		ID: r.id, Account: r.account, Currency: main.currency, Opening: cmp.Or(main.opening, main.previous), Closing: main.closing,
		AsOf: isoTime(r.created), Day: r.day(), Lines: r.lines, Sum: main.sum,
	}
	for _, b := range r.books {
		if b.currency == main.currency {
			continue
		}
		s.ForeignLines += b.lines
		if opening := cmp.Or(b.opening, b.previous); s.Opening == nil && opening != nil {
			s.Opening, s.OpeningCurrency = opening, b.currency
		}
		if s.Closing == nil && b.closing != nil {
			s.Closing, s.ClosingCurrency = b.closing, b.currency
		}
	}
	c.statements = append(c.statements, s)
	return nil
}

func (c *camt) emit(line Line) (err error) {
	c.report.lines++
	if b := c.report.bookIn(line.Amount.Currency); !line.Pending {
		b.lines++
		b.sum, err = b.sum.Add(line.Amount.Minor)
	}
	if err := cmp.Or(err, checkReference(line.Reference)); err != nil {
		return err
	}
	return c.each(line)
}
