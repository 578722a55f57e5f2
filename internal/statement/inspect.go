package statement

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
)

const maxUnspooledBytes = 4 << 20

type inspectedStatement struct {
	ID              string         `json:"id,omitempty"`
	Account         string         `json:"account,omitempty"`
	Day             calendar.Day   `json:"date,omitempty"`
	AsOf            time.Time      `json:"as_of,omitzero"`
	Currency        money.Currency `json:"currency"`
	Opening         *money.Minor   `json:"opening_minor"`
	Closing         *money.Minor   `json:"closing_minor"`
	Sum             money.Minor    `json:"sum_minor"`
	Difference      *money.Minor   `json:"difference_minor"`
	OpeningCurrency money.Currency `json:"opening_currency,omitempty"`
	ClosingCurrency money.Currency `json:"closing_currency,omitempty"`
	ForeignLines    int            `json:"foreign_lines,omitempty"`
}

type inspectedLine struct {
	Reference string `json:"reference"`
	money.Amount
	Day            calendar.Day `json:"date"`
	Reversal       bool         `json:"reversal,omitempty"`
	Class          Class        `json:"class,omitempty"`
	IncludedCharge money.Minor  `json:"included_charge_minor,omitempty"`
	Text           string       `json:"text,omitempty"`
}

// Inspect writes what Read finds as JSON, or nothing if the file is refused. Lines that are not booked are
// listed apart, so that "lines" leads from the opening balance to the closing one.
func Inspect(file io.ReaderAt, size int64, layout Layout, to io.Writer) error {
	lists := spool{held: map[list][]byte{}, spooled: map[list][]*io.SectionReader{}}
	defer lists.file.close()
	statements, err := Read(file, size, layout, func(l Line) error {
		encoded, err := json.Marshal(inspectedLine{l.Reference, l.Amount, l.Day, l.Reversal, l.Class, l.IncludedCharge, l.Text})
		if err != nil {
			return err
		}
		return lists.add(list{l.Statement, l.Pending}, encoded)
	})
	if err != nil {
		return err
	}
	text := strings.NewReader
	parts, separator := []io.Reader{text(`{"statements":[`)}, "\n"
	for i, s := range statements {
		head, err := json.Marshal(inspectedStatement{
			s.ID, s.Account, s.Day, s.AsOf, s.Currency, s.Opening, s.Closing, s.Sum, s.Difference(), s.OpeningCurrency, s.ClosingCurrency, s.ForeignLines,
		})
		if err != nil {
			return err
		}
		parts = append(parts, text(fmt.Sprintf(`%s  %s,"lines":[`, separator, head[:len(head)-1])), lists.items(list{i, false}),
			text("\n  ],\"pending_lines\":["), lists.items(list{i, true}), text("]}"))
		separator = ",\n"
	}
	out := bufio.NewWriter(to)
	if _, err := out.ReadFrom(io.MultiReader(append(parts, text("\n]}\n"))...)); err != nil {
		return err
	}
	return out.Flush()
}

type list struct {
	statement int
	pending   bool
}

// spool sorts lines into their lists in bounded memory: a table may mix its currencies in any order.
type spool struct {
	held      map[list][]byte
	heldBytes int
	spooled   map[list][]*io.SectionReader
	file      scratchFile
}

func (s *spool) add(to list, item []byte) error {
	separator := ",\n    "
	if s.held[to] == nil && s.spooled[to] == nil {
		separator = separator[1:]
	}
	s.held[to] = append(append(s.held[to], separator...), item...)
	if s.heldBytes += len(item); s.heldBytes < maxUnspooledBytes {
		return nil
	}
	for l, items := range s.held {
		start := s.file.size
		if err := s.file.append(items); err != nil {
			return err
		}
		s.spooled[l] = append(s.spooled[l], io.NewSectionReader(s.file, start, int64(len(items))))
	}
	clear(s.held)
	s.heldBytes = 0
	return nil
}

func (s *spool) items(of list) io.Reader {
	var parts []io.Reader
	for _, part := range s.spooled[of] {
		parts = append(parts, part)
	}
	return io.MultiReader(append(parts, bytes.NewReader(s.held[of]))...)
}
