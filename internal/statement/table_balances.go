package statement

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/calendar"
)

// balanceRow waits for the end of the table, because it may leave its currency to the lines.
type balanceRow struct {
	label          label
	row            int
	cell, currency string
	numeric        bool
	debit          bool
	day            calendar.Day
}

const maxBalanceRows = 10_000

// balanceCell is where a balance's row has its amount.
func (t *table) balanceCell(r row) int {
	at := absent
	for _, c := range [...]column{balanceColumn, amountColumn, creditColumn, debitColumn} {
		if cell := t.cell(r, c); strings.ContainsAny(cell, "123456789") || (c == balanceColumn && hasDigit(cell)) {
			return t.at[c]
		} else if !isBlank(cell) {
			at = t.at[c]
		}
	}
	return at
}

func (t *table) keepBalance(r row, l label) (err error) {
	at := t.balanceCell(r)
	if at == absent {
		return errors.New("the balance has no amount in the column for the balance or the amount")
	}
	if len(t.balances) == maxBalanceRows {
		return errors.New("the table has too many rows with a balance")
	}
	b := balanceRow{
		label: l, row: r.number, numeric: r.isNumeric(at),
		cell: strings.Clone(clip(r.cells[at], maxHeaderBytes)), currency: strings.Clone(clip(t.cell(r, currencyColumn), maxHeaderBytes)),
		debit: at == t.at[debitColumn] || t.directions.meaning(t.cell(r, directionColumn)) == moneyOut,
	}
	if dates := t.readings(r); dates.orders() != 0 {
		b.day, err = t.day(r, dates)
	}
	t.balances = append(t.balances, b)
	return cmp.Or(err, t.checkWidth(r))
}

// applyBalances takes each currency's earliest opening and latest closing balance.
func (t *table) applyBalances() error {
	slices.SortStableFunc(t.balances, func(a, b balanceRow) int { return cmp.Compare(a.day, b.day) })
	for _, b := range t.balances {
		amount, err := t.convert(b.cell, b.numeric, b.row, b.currency)
		if errors.Is(err, errNoCurrency) && len(t.statements) == 1 {
			amount, err = t.convert(b.cell, b.numeric, b.row, string(t.statements[0].Currency))
		}
		if err != nil {
			return refuseAt("row", b.row, err)
		}
		if b.debit {
			amount.Minor = min(amount.Minor, -amount.Minor)
		}
		index := t.statementIn(amount.Currency)
		if s := &t.statements[index]; b.label == closing {
			s.Closing, s.Day = &amount.Minor, b.day
		} else if s.Opening == nil {
			s.Opening = &amount.Minor
		}
	}
	return nil
}
