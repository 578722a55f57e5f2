package statement

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

type column int

const (
	referenceColumn column = iota
	dateColumn
	amountColumn
	debitColumn
	creditColumn
	directionColumn
	currencyColumn
	statusColumn
	typeColumn
	descriptionColumn
	balanceColumn
	columnCount
)

const absent = -1

var (
	columnNames = [columnCount]string{"reference", "date", "amount", "debit", "credit", "direction", "currency", "status", "type", "description", "balance"}
	// usualHeaders are tried after a column's own name, the likeliest first.
	usualHeaders = [columnCount]string{
		referenceColumn:   "ref referencenumber referenceno refno endtoendid transactionreference transactionid 참조번호 거래고유번호 거래번호",
		dateColumn:        "bookingdate postingdate transactiondate bookedat 거래일자 거래일 거래일시 일자 날짜",
		amountColumn:      "transactionamount 거래금액 금액",
		debitColumn:       "debitamount debits withdrawal withdrawals moneyout paidout 출금액 출금금액 출금 찾으신금액",
		creditColumn:      "creditamount credits deposit deposits moneyin paidin 입금액 입금금액 입금 맡기신금액",
		directionColumn:   "debitcredit creditdebit drcr crdr dc cd cdtdbtind 입출금구분 입출구분",
		currencyColumn:    "ccy currencycode 통화 통화코드",
		statusColumn:      "상태 거래상태",
		typeColumn:        "transactiontype 거래구분 구분",
		descriptionColumn: "memo narrative details text 적요 거래내용 내용",
		balanceColumn:     "runningbalance 잔액 거래후잔액",
	}
	moneyColumns = [...]column{amountColumn, debitColumn, creditColumn}
)

// header says where a table has its columns.
type header struct {
	at    [columnCount]int
	row   int
	width int
	// currency is set by a header such as "Amount (KRW)".
	currency string
	// repeated is a header that two columns share.
	repeated string
}

// headerNames are the folded headers of each column, best first.
type headerNames [columnCount][]string

func namesFor(layout Layout) (names headerNames) {
	own := layout.headers()
	for c, header := range own {
		if header != "" && header != NoColumn {
			names[c] = []string{fold(header)}
		}
	}
	for c, header := range own {
		for name := range strings.FieldsSeq(columnNames[c] + " " + usualHeaders[c]) {
			if header != NoColumn && !slices.ContainsFunc(own[:], func(given string) bool { return fold(given) == name }) {
				names[c] = append(names[c], name)
			}
		}
	}
	return names
}

// match reads a row as the header.
func (names headerNames) match(r row, layout Layout) header {
	h := header{row: r.number, width: len(r.cells)}
	whole, bare, notes := make([]string, h.width), make([]string, h.width), make([]string, h.width)
	for i, cell := range r.cells {
		name, note, _ := strings.Cut(clip(cell, maxHeaderBytes), "(")
		whole[i], bare[i], notes[i] = fold(clip(cell, maxHeaderBytes)), fold(name), trim(strings.TrimSuffix(note, ")"))
		if changesUnit.MatchString(note) {
			bare[i] = ""
		}
	}
	for c := range columnCount {
		var twice bool
		if h.at[c], twice = firstOf(names[c], whole, bare); twice && c != descriptionColumn {
			h.repeated = r.cells[h.at[c]]
		}
	}
	// Beside debit and credit, an amount may lack its sign.
	if h.has(debitColumn) && h.has(creditColumn) && (!h.has(amountColumn) || whole[h.at[amountColumn]] != fold(layout.Amount)) {
		h.at[amountColumn] = absent
	} else {
		h.at[debitColumn], h.at[creditColumn] = absent, absent
	}
	for _, c := range moneyColumns {
		if h.has(c) && len(currenciesNamed(notes[h.at[c]])) == 1 {
			h.currency = notes[h.at[c]]
		}
	}
	return h
}

// changesUnit keeps "Amount (cents)" from passing for "Amount".
var changesUnit = regexp.MustCompile(`(?i)cent|minor|pence|thousand|million|000|[천만억]`)

// firstOf finds the best of the names in any spelling of a row, and says whether it is there twice.
func firstOf(names []string, spellings ...[]string) (at int, twice bool) {
	for _, name := range names {
		for _, cells := range spellings {
			if at := slices.Index(cells, name); at != absent {
				return at, slices.Contains(cells[at+1:], name)
			}
		}
	}
	return absent, false
}

func (h *header) has(c column) bool {
	return h.at[c] != absent
}

// missing names the columns that a table needs, and this row lacks.
func (h *header) missing(layout Layout) (lacking []string) {
	for c, own := range layout.headers() {
		needed := c == int(dateColumn) || (c == int(referenceColumn) && own != NoColumn) || (c == int(amountColumn) && !h.has(debitColumn))
		if !needed || h.has(column(c)) {
			continue
		}
		if own == "" || own == NoColumn {
			own = columnNames[c]
		}
		lacking = append(lacking, fmt.Sprintf("%q", own))
	}
	return lacking
}

// cell is "" where the table or the row lacks the column.
func (h *header) cell(r row, c column) string {
	if at := h.at[c]; at != absent && at < len(r.cells) {
		return r.cells[at]
	}
	return ""
}
