package statement

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// table turns the rows under a header into lines.
type table struct {
	grid
	header
	notation
	layout Layout
	// headerCells tell a header that is repeated on each page.
	headerCells []string

	units      units
	statuses   glossary[status]
	directions glossary[direction]
	classes    glossary[Class]

	statements []Statement
	balances   []balanceRow
	// firstDebit shows whether this table writes its debit column with a minus.
	firstDebit money.Minor
}

func readTable(grids []grid, layout Layout, each func(Line) error) ([]Statement, error) {
	g, h, titles, err := findHeader(grids, layout)
	if err != nil {
		return nil, err
	}
	t := &table{
		grid: g, header: h, notation: newNotation(layout), layout: layout,
		units: units{}, statuses: statuses.glossary(), directions: directions.glossary(), classes: classes.glossary(),
	}
	for _, title := range titles {
		if err := t.title(title); err != nil {
			return nil, refuseAt("row", title.number, err)
		}
	}
	err = g.scan(func(r row) error {
		if r.number <= h.row {
			t.headerCells = slices.Clone(r.cells)
			return nil
		}
		line, isLine, err := t.read(r)
		if err != nil {
			return refuseAt("row", r.number, err)
		}
		if isLine {
			return each(line)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if u, ok := t.units.named(t.defaultCurrency()); ok && len(t.statements) == 0 {
		t.statementIn(u.currency)
	}
	if err := t.applyBalances(); err != nil {
		return nil, err
	}
	return t.statements, nil
}

// read returns false for a row that is provably no movement.
func (t *table) read(r row) (Line, bool, error) {
	dates, reference := t.readings(r), t.cell(r, referenceColumn)
	dated := dates.orders() != 0
	var label label
	if !dated || !looksLikeReference(reference) {
		label = t.labelOf(r, dated)
	}
	switch {
	case label == opening || label == closing:
		return Line{}, false, t.keepBalance(r, label)
	case label == total && !dated, t.isRemark(r, dated):
		return Line{}, false, nil
	}
	if err := t.checkWidth(r); err != nil {
		return Line{}, false, err
	}
	// After one line, the same amount again without a label is as likely a second movement.
	if (label == total && t.repeatsSum(r, 1)) || (reference == "" && t.cell(r, dateColumn) == "" && t.repeatsSum(r, 2)) {
		return Line{}, false, nil
	}
	if label == total {
		return Line{}, false, errors.New("it is called a total, but has a date and is not the sum of the rows above; remove its date, or give it a reference")
	}
	line := Line{
		Row: r.number, Reference: reference, Class: t.classes.meaning(t.cell(r, typeColumn)),
		Text: clip(t.cell(r, descriptionColumn), MaxTextBytes),
	}
	var err error
	if line.Day, err = t.day(r, dates); err != nil {
		return line, false, err
	}
	if line.Amount, err = t.amount(r); err != nil {
		return line, false, err
	}
	if err := cmp.Or(t.readStatus(r, &line), checkReference(reference), checkUnrounded(reference)); err != nil {
		return line, false, err
	}
	line.Statement = t.statementIn(line.Amount.Currency)
	s := &t.statements[line.Statement]
	if s.Lines++; !line.Pending {
		s.Sum, err = s.Sum.Add(line.Amount.Minor)
	}
	return line, true, err
}

func (t *table) statementIn(currency money.Currency) int {
	for i := range t.statements {
		if t.statements[i].Currency == currency {
			return i
		}
	}
	t.statements = append(t.statements, Statement{Currency: currency})
	return len(t.statements) - 1
}

func (t *table) readStatus(r row, line *Line) error {
	word := t.cell(r, statusColumn)
	meaning := t.statuses.meaning(word)
	if word != "" && meaning == 0 {
		return fmt.Errorf("the status %s is unknown; write booked, pending or reversal, or give - as the status column in the layout", quote(word))
	}
	line.Pending, line.Reversal = meaning == notBooked, meaning == reversal
	return nil
}

var (
	errTooWide = errors.New("it has more cells than the header; put quotes around a value that contains the delimiter")
	spilled    = regexp.MustCompile(`^\d{1,3}(?:\.\d+)?$`)
)

// checkWidth catches 12,900 without quotes, which would be read as 12.
func (t *table) checkWidth(r row) error {
	if r.numeric != nil {
		return nil
	}
	if len(r.cells) > t.width && (row{cells: r.cells[t.width:]}).filled() > 0 {
		return errTooWide
	}
	// The thousands may also have spilled into a column that is usually empty.
	for _, c := range moneyColumns {
		next := t.at[c] + 1
		if !t.has(c) || next >= min(len(r.cells), t.width) {
			continue
		}
		pushedOn := len(r.cells) > t.width && next != t.at[debitColumn] && next != t.at[creditColumn] && next != t.at[dateColumn] && next != t.at[referenceColumn]
		if (pushedOn || t.headerCells[next] == "") && spilled.MatchString(r.cells[next]) {
			return errTooWide
		}
	}
	return nil
}

var exponent = regexp.MustCompile(`^\d(?:[.,]\d+)?[Ee]\+\d+$`)

func checkUnrounded(reference string) error {
	if strings.IndexByte(reference, '+') >= 0 && exponent.MatchString(reference) {
		return fmt.Errorf("a spreadsheet has rounded the reference to %s; export it again with that column as text", quote(reference))
	}
	return nil
}
