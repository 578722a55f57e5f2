package statement

import (
	"errors"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// label is what a row that is no movement calls itself.
type label int

const (
	opening label = iota + 1
	closing
	total
)

const maxLabelWords = 3

var labels = newVocabulary(map[label]string{
	opening: "opening openingbalance beginningbalance startingbalance previousbalance balancebroughtforward broughtforward balancebf opbd 기초잔액 전일잔액 이월잔액 시작잔액 전기이월",
	closing: "closing closingbalance endingbalance finalbalance balancecarriedforward carriedforward balancecf clbd 기말잔액 마감잔액 최종잔액 당일잔액 차기이월",
	total:   "total totals subtotal grandtotal sum summe gesamt 합계 총계 소계 누계 총합계 총액 입금합계 출금합계",
})

// qualifiers may follow a label, as may a number, a date or a currency.
var qualifiers = strings.Fields("as of at on for the all net day period page in out amount amounts sum debit debits credit credits " +
	"deposits withdrawals row rows lines items entries records transactions 금액 건")

// labelIn finds a label that fills a cell: "Closing fee" and "Total Energies" are movements.
func labelIn(cell string) label {
	if cell == "" || isDigit(cell[0]) || len(cell) > maxHeaderBytes {
		return 0
	}
	cell, _, _ = strings.Cut(cell, " (")
	words := strings.FieldsFunc(cell, func(r rune) bool { return r == ' ' || r == '(' || r == ':' })
	var start string
	for i, word := range words[:min(len(words), maxLabelWords)] {
		start += fold(word)
		if found := labels[start]; found != 0 && !slices.ContainsFunc(words[i+1:], changesMeaning) {
			return found
		}
	}
	return 0
}

func changesMeaning(word string) bool {
	return fold(word) != "" && !hasDigit(word) && currenciesNamed(strings.TrimSuffix(word, ")")) == nil && !slices.Contains(qualifiers, fold(word))
}

func looksLikeReference(cell string) bool {
	return hasDigit(cell) && strings.IndexByte(cell, ' ') < 0
}

// labelOf believes a label in a free column only where the row has no reference.
func (t *table) labelOf(r row, dated bool) label {
	reference, date := t.cell(r, referenceColumn), t.cell(r, dateColumn)
	if found := labelIn(date); found != 0 {
		return found
	}
	switch {
	case !dated && hasDigit(date) && len(date) >= len("1/2/27"): // A movement with a mistyped date.
		return 0
	case reference != "":
		return labelIn(reference)
	}
	for _, cell := range r.cells {
		if found := labelIn(cell); found != 0 {
			return found
		}
	}
	return 0
}

// isRemark reports a row without money that is no damaged movement either: a footer, or the header again.
func (t *table) isRemark(r row, dated bool) bool {
	for _, c := range moneyColumns {
		if cell := t.cell(r, c); hasDigit(cell) {
			return cell == t.headerCells[t.at[c]]
		}
	}
	if looksLikeReference(t.cell(r, referenceColumn)) || (dated && r.filled() > 2) {
		return false
	}
	return !hidesRow(strings.Join(r.cells, ";")) && !slices.ContainsFunc(r.cells, hidesRow)
}

// repeatsSum reports whether a row's amount is the sum of the lines above it, of which there are at least minLines.
func (t *table) repeatsSum(r row, minLines int) bool {
	currency := t.cell(r, currencyColumn)
	if currency == "" && len(t.statements) == 1 {
		currency = string(t.statements[0].Currency)
	}
	var net money.Amount
	for _, c := range moneyColumns {
		if isBlank(t.cell(r, c)) {
			continue
		}
		amount, err := t.convert(t.cell(r, c), r.isNumeric(t.at[c]), r.number, currency)
		if c == debitColumn {
			amount.Minor = min(amount.Minor, -amount.Minor)
		}
		sum, overflow := net.Minor.Add(amount.Minor)
		if err != nil || overflow != nil {
			return false
		}
		net = money.Amount{Minor: sum, Currency: amount.Currency}
	}
	return slices.ContainsFunc(t.statements, func(s Statement) bool { return s.Currency == net.Currency && s.Sum == net.Minor && s.Lines >= minLines })
}

// title takes the balances from a row above the header, and refuses a movement there.
func (t *table) title(r row) error {
	var pending label
	for at, cell := range r.cells {
		if found := labelIn(cell); found != 0 {
			pending = found
		} else if n, ok := splitNumber(cell); ok && (pending == opening || pending == closing) && n.readable() {
			t.balances = append(t.balances, balanceRow{label: pending, row: r.number, cell: cell, currency: currencyIn(r), numeric: r.isNumeric(at)})
			pending = 0
		}
	}
	if t.readings(r).orders() != 0 && looksLikeReference(t.cell(r, referenceColumn)) {
		if _, err := t.amount(r); err == nil {
			return errors.New("it looks like a movement, but stands above the header; move it below")
		}
	}
	return nil
}

func currencyIn(r row) string {
	for _, cell := range r.cells {
		if money.Currency(cell).Known() {
			return cell
		}
	}
	return ""
}
