package iso20022

import (
	"bufio"
	"encoding/xml"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
)

// NotProvided is ISO's word for a mandatory reference that there is none of.
const NotProvided = "NOTPROVIDED"

// writer streams a Document. Its buffer keeps the first error until the end.
type writer struct {
	*bufio.Writer
}

// write writes a Document whose one child is root.
func write(out io.Writer, t Type, root string, content func(writer)) error {
	w := writer{bufio.NewWriterSize(out, 2048)}
	w.raw(xml.Header, `<Document xmlns="`, t.Namespace(), `">`)
	w.in(root, func() { content(w) })
	w.raw("</Document>\n")
	return w.Flush()
}

func (w writer) raw(parts ...string) {
	for _, part := range parts {
		_, _ = w.WriteString(part)
	}
}

// in writes the elements of a path such as "Rsn/Cd" around some content.
func (w writer) in(path string, content func()) {
	names := strings.Split(path, "/")
	for _, name := range names {
		w.raw("<", name, ">")
	}
	content()
	for _, name := range slices.Backward(names) {
		w.raw("</", name, ">")
	}
}

// text writes nothing for an empty text, and cuts a long one.
func (w writer) text(path, text string, maxRunes int) {
	if text != "" {
		w.in(path, func() { _ = xml.EscapeText(w, []byte(Shorten(text, maxRunes))) })
	}
}

func (w writer) id(path, text string) {
	w.text(path, text, maxIDRunes)
}

func (w writer) time(path string, at time.Time) {
	if !at.IsZero() {
		w.id(path, at.UTC().Format("2006-01-02T15:04:05.000000Z"))
	}
}

// amount writes the magnitude.
func (w writer) amount(name string, amount money.Amount) {
	amount.Minor = max(amount.Minor, -amount.Minor)
	w.raw("<", name, ` Ccy="`, string(amount.Currency), `">`, amount.Major(), "</", name, ">")
}

func (w writer) groupHeader(at time.Time) {
	w.in("GrpHdr", func() {
		w.id("MsgId", id.Unique())
		w.time("CreDtTm", at)
	})
}

func (w writer) agent(name string, a *Agent) {
	if a != nil {
		w.in(name+"/FinInstnId", func() {
			w.id("BICFI", a.BIC)
			w.id("ClrSysMmbId/MmbId", a.Member)
		})
	}
}
