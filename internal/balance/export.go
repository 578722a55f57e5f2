package balance

import (
	"encoding/csv"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
)

const exportPage = 2000

// Export writes a statement as CSV, a page at a time, so that neither memory nor a snapshot grows with it.
func Export(out io.Writer, read func(page.Request) (page.List[Line], error)) error {
	// Without the byte order mark, Excel reads UTF-8 as the system's old code page.
	if _, err := io.WriteString(out, "\uFEFFid,posted_at,type,amount,amount_minor,currency,balance_after_minor,movement_id,order_ref\n"); err != nil {
		return err
	}
	writer := csv.NewWriter(out)
	for request := (page.Request{Limit: exportPage}); ; {
		lines, err := read(request)
		if err != nil {
			return err
		}
		records := make([][]string, len(lines.Data))
		for i, l := range lines.Data {
			records[i] = []string{
				l.ID, l.PostedAt.Format(time.RFC3339), l.Type, money.Amount{Minor: l.Amount, Currency: l.Currency}.Major(),
				strconv.FormatInt(int64(l.Amount), 10), string(l.Currency), strconv.FormatInt(int64(l.BalanceAfter), 10),
				string(l.MovementID), asText(l.OrderRef),
			}
		}
		if err := writer.WriteAll(records); err != nil || lines.NextCursor == nil {
			return err
		}
		request.Cursor = *lines.NextCursor
	}
}

// formulaStart finds what a spreadsheet would run: at the start of a cell, or after a character that
// some locales take for the separator.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

// asText puts an apostrophe before anything that could become a formula.
func asText(text string) string {
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
