// Package spreadsheet writes lists as CSV that is safe to open in one.
package spreadsheet

import (
	"encoding/csv"
	"io"
	"regexp"

	"github.com/tallyline/tallyline/internal/page"
)

const exportPage = 2000

// Write exports a list a page at a time, so that neither memory nor a snapshot grows with it. heading is
// the first line. record must pass whatever a user wrote through Text.
func Write[Item any](out io.Writer, heading string, read func(page.Request) (page.List[Item], error), record func(Item) []string) error {
	// Without the byte order mark, Excel reads UTF-8 as the system's old code page.
	if _, err := io.WriteString(out, "\uFEFF"+heading+"\n"); err != nil {
		return err
	}
	writer := csv.NewWriter(out)
	for request := (page.Request{Limit: exportPage}); ; {
		items, err := read(request)
		if err != nil {
			return err
		}
		records := make([][]string, len(items.Data))
		for i, item := range items.Data {
			records[i] = record(item)
		}
		if err := writer.WriteAll(records); err != nil || items.NextCursor == nil {
			return err
		}
		request.Cursor = *items.NextCursor
	}
}

// formulaStart finds what a spreadsheet would run: at the start of a cell, or after a character that
// some locales take for the separator.
var formulaStart = regexp.MustCompile(`(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])`)

// Text puts an apostrophe before anything that could become a formula.
func Text(text string) string {
	return formulaStart.ReplaceAllString(text, "$1'$2")
}
