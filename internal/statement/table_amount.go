package statement

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tallyline/tallyline/internal/money"
)

var errNoCurrency = errors.New("it names no currency; add a currency column, or give the currency in the layout")

func (t *table) defaultCurrency() string {
	return cmp.Or(t.currency, string(t.layout.Currency))
}

// isBlank also takes the dash that accountants write for nothing.
func isBlank(cell string) bool {
	return cell == "" || cell == "-" || cell == "–" || cell == "—"
}

// amount is signed from our side.
func (t *table) amount(r row) (money.Amount, error) {
	if !t.has(amountColumn) {
		return t.creditLessDebit(r)
	}
	if isBlank(t.cell(r, amountColumn)) {
		return money.Amount{}, errors.New("it has no amount")
	}
	amount, err := t.amountAt(r, t.at[amountColumn])
	if err != nil {
		return amount, err
	}
	// Many banks say the direction in the column for the type.
	word := cmp.Or(t.cell(r, directionColumn), t.cell(r, typeColumn))
	switch way := t.directions.meaning(word); {
	case way == moneyOut:
		amount.Minor = min(amount.Minor, -amount.Minor)
	case way == moneyIn && amount.Minor < 0:
		return amount, fmt.Errorf("%s contradicts the negative amount; correct one, or give - as that column in the layout", quote(word))
	case way == 0 && t.has(directionColumn) && amount.Minor > 0:
		return amount, fmt.Errorf("the direction %s is unknown; write debit or credit", quote(word))
	}
	return amount, nil
}

func (t *table) creditLessDebit(r row) (money.Amount, error) {
	var sides [2]money.Amount
	for i, c := range [...]column{debitColumn, creditColumn} {
		if !isBlank(t.cell(r, c)) {
			var err error
			if sides[i], err = t.amountAt(r, t.at[c]); err != nil {
				return money.Amount{}, err
			}
		}
	}
	debit, credit := sides[0], sides[1]
	switch {
	case debit.Currency == "" && credit.Currency == "":
		return credit, errors.New("it has neither a debit nor a credit")
	case debit.Minor == 0:
		return cmp.Or(credit, debit), nil
	case credit.Minor != 0:
		return credit, errors.New("it has both a debit and a credit; give each its own row")
	}
	if t.firstDebit = cmp.Or(t.firstDebit, debit.Minor); (t.firstDebit < 0) != (debit.Minor < 0) {
		return debit, fmt.Errorf("the debit %s has another sign than those above it, so it could be money in or out; move money in to the credit column",
			quote(t.cell(r, debitColumn)))
	}
	debit.Minor = min(debit.Minor, -debit.Minor)
	return debit, nil
}

func (t *table) amountAt(r row, at int) (money.Amount, error) {
	return t.convert(r.cells[at], r.isNumeric(at), r.number, t.cell(r, currencyColumn))
}

// convert reads a cell in the currency that its row names, or else the cell itself, or else the table.
func (t *table) convert(cell string, numeric bool, rowNumber int, currency string) (money.Amount, error) {
	n, ok := splitNumber(cell)
	if !ok {
		return money.Amount{}, notAnAmount(cell)
	}
	u, ok := t.units.named(cmp.Or(currency, n.symbol))
	if !ok {
		u, ok = t.units.named(t.defaultCurrency())
		if currency != "" && (!ok || !slices.Contains(currenciesNamed(currency), u.currency)) {
			return money.Amount{}, fmt.Errorf("the currency %s is not an ISO 4217 code, such as KRW", quote(currency))
		}
		if !ok {
			return money.Amount{}, errNoCurrency
		}
	}
	if n.symbol != "" && !slices.Contains(currenciesNamed(n.symbol), u.currency) {
		return money.Amount{}, fmt.Errorf("the amount %s is not in the row's currency, %s", quote(cell), u.currency)
	}
	if value, ok := n.scientific(u); ok {
		minor, err := value.in(u, cell)
		return money.Amount{Minor: minor, Currency: u.currency}, err
	}
	mark := byte('.')
	if !numeric {
		var err error
		if mark, err = t.markFor(n, u, rowNumber); err != nil {
			return money.Amount{}, err
		}
	}
	value, ok := n.under(mark)
	if !ok {
		return money.Amount{}, t.misfit(n, cell)
	}
	minor, err := value.in(u, cell)
	return money.Amount{Minor: minor, Currency: u.currency}, err
}
