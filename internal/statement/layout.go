package statement

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
)

// NoColumn is the header that tells a Layout not to look for a column.
const NoColumn = "-"

const maxHeaderBytes = 200

// DateOrder says how to read a date such as 01/02/2027.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "DMY"
	MonthFirst DateOrder = "MDY"
	YearFirst  DateOrder = "YMD"
)

// Layout is how one institution writes its tables. The zero value reads the usual headers in UTF-8.
// camt.053 needs none of it.
type Layout struct {
	Encoding string `json:"encoding,omitempty" example:"cp949" doc:"Of a text file. UTF-8 by default; a byte order mark wins."`

	Reference      string `json:"reference_column,omitempty" doc:"The header of the column with our reference. For each column, the usual headers are tried after this one, and - says that there is none."`
	Date           string `json:"date_column,omitempty" doc:"The booking date."`
	Amount         string `json:"amount_column,omitempty" doc:"Major units, negative for money out."`
	Debit          string `json:"debit_column,omitempty" doc:"Money out, in a table without a signed amount."`
	Credit         string `json:"credit_column,omitempty" doc:"Money in, in a table without a signed amount."`
	Direction      string `json:"direction_column,omitempty" doc:"Says debit or credit, beside an amount without a sign."`
	CurrencyColumn string `json:"currency_column,omitempty" doc:"The ISO 4217 code."`
	Status         string `json:"status_column,omitempty" doc:"Says booked, pending or reversal."`
	Type           string `json:"type_column,omitempty" doc:"Marks charges, interest and funding."`
	Description    string `json:"description_column,omitempty" doc:"Free text."`
	Balance        string `json:"balance_column,omitempty" doc:"Where the rows of the opening and closing balance have their amount."`

	Currency    money.Currency `json:"currency,omitempty" example:"KRW" doc:"For rows that name none."`
	DateOrder   DateOrder      `json:"date_order,omitempty" enum:"DMY,MDY,YMD" doc:"Settles dates such as 01/02/2027."`
	DecimalMark string         `json:"decimal_mark,omitempty" enum:"point,comma" doc:"Settles amounts such as 1.234."`
}

var decimalMarks = map[string]byte{"": 0, "point": '.', "comma": ','}

// Validate refuses a layout that could read no file.
func (l Layout) Validate() error {
	_, knownMark := decimalMarks[l.DecimalMark]
	switch {
	case l.encoding() == nil:
		return refusal.Invalid("encoding", "%s is unknown; try utf-8, cp949, utf-16le or windows-1252", quote(l.Encoding))
	case l.Currency != "" && !l.Currency.Known():
		return refusal.Invalid("currency", "must be an ISO 4217 code, such as KRW")
	case l.DateOrder.set() == 0:
		return refusal.Invalid("date_order", "must be DMY, MDY or YMD")
	case !knownMark:
		return refusal.Invalid("decimal_mark", "must be point or comma")
	case l.Date == NoColumn:
		return refusal.Invalid("date_column", "every table needs one")
	case l.Amount == NoColumn && (l.Debit == NoColumn || l.Credit == NoColumn):
		return refusal.Invalid("amount_column", "every table needs one, or columns for debit and credit")
	}
	taken := map[string]string{}
	for c, header := range l.headers() {
		if header == "" || header == NoColumn {
			continue
		}
		field, key := columnNames[c]+"_column", fold(header)
		if key == "" || len(header) > maxHeaderBytes || strings.ContainsRune(header, 0) {
			return refusal.Invalid(field, "must have a letter or digit, and at most %d bytes of text", maxHeaderBytes)
		}
		if other := taken[key]; other != "" {
			return refusal.Invalid(field, "names the same header as %s", other)
		}
		taken[key] = field
	}
	return nil
}

func (l Layout) headers() [columnCount]string {
	return [columnCount]string{
		referenceColumn: l.Reference, dateColumn: l.Date, amountColumn: l.Amount, debitColumn: l.Debit, creditColumn: l.Credit,
		directionColumn: l.Direction, currencyColumn: l.CurrencyColumn, statusColumn: l.Status, typeColumn: l.Type,
		descriptionColumn: l.Description, balanceColumn: l.Balance,
	}
}

// encodingAliases are the names in common use that the WHATWG index lacks.
var encodingAliases = map[string]string{"": "utf-8", "cp949": "euc-kr", "ms949": "euc-kr", "cp932": "shift_jis", "cp936": "gbk", "latin-1": "latin1"}

// encoding is nil if the name is unknown, and Nop for UTF-8, whose decoder would hide invalid bytes.
func (l Layout) encoding() encoding.Encoding {
	name := strings.ToLower(l.Encoding)
	if alias, ok := encodingAliases[name]; ok {
		name = alias
	}
	found, err := htmlindex.Get(name)
	switch {
	case err != nil || found == encoding.Replacement:
		return nil
	case found == unicode.UTF8:
		return encoding.Nop
	}
	return found
}
