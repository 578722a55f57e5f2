package statement

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tallyline/tallyline/internal/calendar"
)

// notation is what is known so far of how a table writes numbers and dates. One value that can be read in only
// one way settles it for all, and any value that disagrees is then refused.
type notation struct {
	mark   byte
	orders orderSet
	// markRow and orderRow are the rows that proved them, or 0 for the layout.
	markRow, orderRow int
	// The whole file is searched for each proof at most once.
	markSought, orderSought bool

	dates map[string]readings
}

func newNotation(layout Layout) notation {
	return notation{mark: decimalMarks[layout.DecimalMark], orders: layout.DateOrder.set(), dates: map[string]readings{}}
}

func provedBy(rowNumber int) string {
	if rowNumber == 0 {
		return "the layout"
	}
	return fmt.Sprint("row ", rowNumber)
}

// search reads the table again until proves is satisfied. A bad row ends it with its own refusal.
func (t *table) search(proves func(row) bool) error {
	err := t.scan(func(r row) error {
		if r.number > t.row && proves(r) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (t *table) markFor(n number, u unit, rowNumber int) (byte, error) {
	if t.mark != 0 {
		return t.mark, nil
	}
	comma := strings.IndexByte(n.digits, ',') >= 0
	if !comma && strings.IndexByte(n.digits, '.') < 0 {
		return '.', nil
	}
	t.mark, t.markRow = n.provenMark(), rowNumber
	if t.mark == 0 && !n.readable() {
		return '.', nil
	}
	if t.mark == 0 && !t.markSought {
		t.markSought = true
		if err := t.search(t.provesMark); err != nil {
			return 0, err
		}
	}
	switch {
	case t.mark != 0:
		return t.mark, nil
	case comma && u.decimals == 0: // Nobody writes won or yen with a comma and three decimals.
		return '.', nil
	}
	return 0, fmt.Errorf("the separator in the amount %s could mark decimals or thousands, and no other row tells; give point or comma as the decimal mark in the layout", quote(n.digits))
}

func (t *table) provesMark(r row) bool {
	for _, c := range [...]column{amountColumn, debitColumn, creditColumn, balanceColumn} {
		if n, ok := splitNumber(t.cell(r, c)); ok && !r.isNumeric(t.at[c]) {
			if t.mark, t.markRow = n.provenMark(), r.number; t.mark != 0 {
				return true
			}
		}
	}
	return false
}

// misfit explains a number that the table's decimal mark cannot read.
func (t *table) misfit(n number, cell string) error {
	if t.mark == 0 || n.provenMark() == 0 {
		return notAnAmount(cell)
	}
	return fmt.Errorf("the amount %s does not have the decimal mark %q, as %s does; write all amounts one way", quote(cell), t.mark, provedBy(t.markRow))
}

// readings are empty if the row's date cell holds no date.
func (t *table) readings(r row) readings {
	text := t.cell(r, dateColumn)
	if len(text) > maxDateBytes {
		return readings{}
	}
	if r.isNumeric(t.at[dateColumn]) && t.from1904 {
		if days, _, _ := strings.Cut(text, "."); len(days) == 5 {
			return certain(serialDay(days, true))
		}
	}
	if len(text) > 6 && text[5] == '.' && r.isNumeric(t.at[dateColumn]) {
		text = text[:5] // The fraction is the time of day.
	}
	text = withoutTime(text)
	dates, ok := t.dates[text]
	if !ok {
		dates = readDate(text)
		remember(t.dates, text, dates)
	}
	return dates
}

// narrow drops the orders under which a row has no date, and reports whether just one is left.
func (t *table) narrow(dates readings, rowNumber int) bool {
	if left := t.orders & dates.orders(); left != 0 && left != t.orders {
		t.orders, t.orderRow = left, rowNumber
	}
	return t.orders&(t.orders-1) == 0
}

// dotted dates have the day first wherever they are in use.
var dotted = regexp.MustCompile(`^\d\d?\. ?\d\d?\. ?\d{4}`)

func (t *table) day(r row, dates readings) (calendar.Day, error) {
	t.narrow(dates, r.number)
	day, other := dates.under(t.orders)
	if other != "" && !t.orderSought {
		t.orderSought = true
		if err := t.search(func(r row) bool { return t.narrow(t.readings(r), r.number) }); err != nil {
			return "", err
		}
		day, other = dates.under(t.orders)
	}
	switch cell := t.cell(r, dateColumn); {
	case day != "" && other == "":
		return day, nil
	case other != "" && dotted.MatchString(cell):
		remember(t.dates, withoutTime(cell), certain(day))
		return day, nil
	case other != "":
		return "", fmt.Errorf("the date %s could be %s or %s, and no other row tells; give DMY, MDY or YMD as the date order in the layout", quote(cell), day, other)
	case cell == "":
		return "", errors.New(`it has no date; add one, or write "Total" in its first cell if it is a sum`)
	case dates.orders() != 0:
		return "", fmt.Errorf("the date %s has day, month and year in another order than %s; write all dates one way", quote(cell), provedBy(t.orderRow))
	default:
		return "", fmt.Errorf("%s is not a date; write it like 2027-01-31", quote(cell))
	}
}
