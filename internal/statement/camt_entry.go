package statement

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// maxHeldDetails is how many of a batch's details wait for the end of their entry. A larger batch streams.
const maxHeldDetails = 1024

// entry is the Ntry element that is being read.
type entry struct {
	transaction
	status, bookedOn, valuedOn string
	reversal                   bool

	detail  transaction
	details []transaction
	count   int

	// itemized adds the details that became lines, and itemizedCharges their charges.
	itemized, itemizedCharges money.Minor
	// unpriced counts the details without an amount in the entry's currency, and lastUnpriced is one of them.
	unpriced     int
	lastUnpriced transaction
}

func (c *camt) closeInEntry(path []byte, value field) error {
	e := &c.entry
	switch string(path) {
	case "":
		return c.endEntry(e)
	case "/Sts", "/Sts/Cd", "/Sts/Prtry":
		e.status = cmp.Or(e.status, value.String())
	case "/RvslInd":
		e.reversal = value.isTrue()
	case "/BookgDt", "/BookgDt/Dt", "/BookgDt/DtTm":
		e.bookedOn = cmp.Or(e.bookedOn, value.String())
	case "/ValDt", "/ValDt/Dt", "/ValDt/DtTm":
		e.valuedOn = cmp.Or(e.valuedOn, value.String())
	case "/NtryDtls/TxDtls":
		e.count++
		if e.details = append(e.details, e.detail); len(e.details) == maxHeldDetails {
			whole, err := c.wholeLine(e)
			if err != nil {
				return err
			}
			return c.itemize(e, whole)
		}
	default:
		if inDetail, ok := bytes.CutPrefix(path, []byte("/NtryDtls/TxDtls")); ok {
			c.closeInTransaction(&e.detail, inDetail, value)
		} else {
			c.closeInTransaction(&e.transaction, path, value)
		}
	}
	return nil
}

// wholeLine is the entry as one line, without its details.
func (c *camt) wholeLine(e *entry) (line Line, err error) {
	line = Line{Statement: len(c.statements), Row: c.entries, Reference: e.reference(), Reversal: e.reversal, Class: e.class, Text: e.text()}
	if e.amounts[0].text == "" {
		return line, errors.New("it has no amount (Amt)")
	}
	if line.Amount, err = c.signed(e.amounts[0], e.indicator); err != nil {
		return line, err
	}
	line.IncludedCharge = e.chargesIn(line.Amount.Currency)
	line.Pending = e.status != "" && !strings.EqualFold(e.status, "BOOK") && statuses[fold(e.status)] != booked
	if written := cmp.Or(e.bookedOn, e.valuedOn); written != "" {
		if line.Day = isoDay(written); line.Day == "" {
			return line, fmt.Errorf("%s is not a date", quote(written))
		}
	} else if line.Day = cmp.Or(c.report.day(), isoDay(c.report.created)); line.Day == "" {
		return line, errors.New("neither it nor its statement has a date")
	}
	return line, nil
}

// describedBy prefers what a detail says to what its entry says.
func (l Line) describedBy(detail *transaction) Line {
	l.Reference, l.Class, l.Text = cmp.Or(detail.reference(), l.Reference), cmp.Or(detail.class, l.Class), cmp.Or(detail.text(), l.Text)
	l.IncludedCharge = cmp.Or(detail.chargesIn(l.Amount.Currency), l.IncludedCharge)
	l.Reversal = l.Reversal || detail.returned
	return l
}

// endEntry gives lines that add up to the entry's own amount, whatever its details say: that is what was booked.
func (c *camt) endEntry(e *entry) error {
	whole, err := c.wholeLine(e)
	if err != nil {
		return err
	}
	if e.count == 1 {
		whole = whole.describedBy(&e.details[0])
	}
	if e.count <= 1 {
		return c.emit(whole)
	}
	if err := c.itemize(e, whole); err != nil {
		return err
	}
	if e.unpriced == e.count {
		return c.emit(whole)
	}
	rest := whole
	rest.IncludedCharge = 0
	switch rest.Amount.Minor, err = whole.Amount.Minor.Add(-e.itemized); {
	case err != nil || rest.Amount.Minor == 0:
		return err
	case e.unpriced == 1:
		rest = rest.describedBy(&e.lastUnpriced)
	case rest.Amount.Minor == -whole.IncludedCharge || rest.Amount.Minor == -e.itemizedCharges:
		rest.Class = Charge
	}
	return c.emit(rest)
}

// itemize turns the details that are held into lines.
func (c *camt) itemize(e *entry, whole Line) error {
	whole.IncludedCharge = 0
	for i := range e.details {
		detail := &e.details[i]
		line := whole.describedBy(detail)
		var priced bool
		if line.Amount.Minor, priced = c.price(detail, whole.Amount.Currency, e.indicator); !priced {
			e.unpriced, e.lastUnpriced = e.unpriced+1, *detail
			continue
		}
		var tooMuch, tooManyCharges error
		e.itemized, tooMuch = e.itemized.Add(line.Amount.Minor)
		e.itemizedCharges, tooManyCharges = e.itemizedCharges.Add(line.IncludedCharge)
		line.IncludedCharge = 0 // Only the entry's end shows whether the details are gross or net.
		if err := cmp.Or(tooMuch, tooManyCharges, c.emit(line)); err != nil {
			return err
		}
	}
	e.details = e.details[:0]
	return nil
}

// price is a detail's own amount in the entry's currency.
func (c *camt) price(detail *transaction, currency money.Currency, indicator string) (money.Minor, bool) {
	for _, written := range detail.amounts {
		if written.text == "" {
			continue
		}
		if amount, err := c.signed(written, cmp.Or(detail.indicator, indicator)); err == nil && amount.Currency == currency {
			return amount.Minor, true
		}
	}
	return 0, false
}
