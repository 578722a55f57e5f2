package statement

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// camt reads camt.053 of any version. It goes by the paths of elements, not by their order, and so
// forgives most of the ways in which banks break the schema.
type camt struct {
	each  func(Line) error
	units units
	// classes reads the bank transaction codes.
	classes glossary[Class]

	// path leads from BkToCstmrStmt, and is nil outside it.
	path []byte
	// currency is the attribute of the element that was opened last.
	currency string
	// other is the first sign of another kind of message.
	other   string
	created string

	statements []Statement
	report     report
	entry      entry
	entries    int
}

func readCamt(file io.Reader, each func(Line) error) ([]Statement, error) {
	c := &camt{each: each, units: units{}, classes: classes.glossary()}
	err := walkXML(file, xmlVisitor{c.open, c.close})
	if malformed, ok := errors.AsType[malformedXML](err); ok {
		return nil, refuse("%v", malformed)
	}
	if err == nil && len(c.statements) == 0 {
		err = refuse("it is XML with no camt.053 statement (BkToCstmrStmt/Stmt), but %s", quote(c.other))
	}
	return c.statements, err
}

func (c *camt) open(element xml.StartElement) error {
	name := element.Name.Local
	if c.path == nil {
		if name == "BkToCstmrStmt" {
			c.path, c.created = make([]byte, 0, 256), ""
		}
		if c.other == "" || c.other == "Document" {
			c.other = name
		}
		return nil
	}
	c.path, c.currency = append(append(c.path, '/'), name...), attribute(element, "Ccy")
	switch string(c.path) {
	case "/Stmt":
		if len(c.statements) == maxStatements {
			return refuse("it has more than %d statements", maxStatements)
		}
		c.report = report{created: c.created}
	case "/Stmt/Bal":
		c.report.balance = balance{}
	case "/Stmt/Ntry":
		c.entries++
		c.entry = entry{details: c.entry.details[:0]}
	case "/Stmt/Ntry/NtryDtls/TxDtls":
		c.entry.detail = transaction{}
	default:
		if name == "Ntry" {
			return refuse("entry %d: it is not directly inside a statement (Stmt)", c.entries+1)
		}
	}
	return nil
}

func (c *camt) close(name string, text []byte) error {
	if len(c.path) == 0 {
		c.path = nil
		return nil
	}
	path := c.path
	c.path = c.path[:len(path)-len(name)-1]
	value := field{bytes.TrimSpace(text), c.currency}
	if inEntry, ok := bytes.CutPrefix(path, []byte("/Stmt/Ntry")); ok {
		if err := c.closeInEntry(inEntry, value); err != nil {
			return refuseAt("entry", c.entries, err)
		}
		return nil
	}
	if err := c.closeInReport(path, value); err != nil {
		return refuseAt("statement", len(c.statements)+1, err)
	}
	return nil
}

// field is an element's text, and its currency if it is an amount.
type field struct {
	text     []byte
	currency string
}

// String is cut beyond the length of any value that we keep.
func (f field) String() string {
	return trim(clip(string(f.text), 2*MaxTextBytes))
}

func (f field) amount() writtenAmount {
	return writtenAmount{f.String(), strings.TrimSpace(f.currency)}
}

func (f field) isTrue() bool {
	return bytes.EqualFold(f.text, []byte("true")) || string(f.text) == "1"
}

// currencyOf lets an amount without its attribute have the account's currency.
func (c *camt) currencyOf(a writtenAmount) string {
	return cmp.Or(a.currency, c.report.accountCurrency, c.report.firstCurrency)
}
