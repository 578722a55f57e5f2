package statement_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

func read(file string, layout statement.Layout) (statements []statement.Statement, lines []statement.Line, err error) {
	statements, err = statement.Read(strings.NewReader(file), int64(len(file)), layout, func(line statement.Line) error {
		lines = append(lines, line)
		return nil
	})
	return statements, lines, err
}

func shown(balance *money.Minor) string {
	if balance == nil {
		return "-"
	}
	return fmt.Sprint(*balance)
}

// describe gives each statement as "currency opening [lines] closing". ? marks a pending line, and ! a reversal.
func describe(t *testing.T, file string, layout statement.Layout) string {
	t.Helper()
	statements, lines, err := read(file, layout)
	check.NoError(t, err)
	checkConsistent(t, statements, lines)
	own := make([][]string, len(statements))
	for _, l := range lines {
		marks := map[bool]string{true: "?"}[l.Pending] + map[bool]string{true: "!"}[l.Reversal]
		own[l.Statement] = append(own[l.Statement], fmt.Sprintf("%s%+d@%s%s%s", l.Reference, l.Amount.Minor, l.Day, l.Class, marks))
	}
	var all []string
	for i, s := range statements {
		all = append(all, fmt.Sprintf("%s %s %v %s", s.Currency, shown(s.Opening), own[i], shown(s.Closing)))
	}
	return strings.Join(all, "; ")
}

func checkConsistent(t *testing.T, statements []statement.Statement, lines []statement.Line) {
	t.Helper()
	sums, counts := make([]money.Minor, len(statements)), make([]int, len(statements))
	for _, l := range lines {
		if counts[l.Statement]++; !l.Pending && l.Amount.Currency == statements[l.Statement].Currency {
			sums[l.Statement] += l.Amount.Minor
		}
		for _, text := range []string{l.Reference, l.Text} {
			check.Equal(t, "storable: "+text, utf8.ValidString(text) && !strings.Contains(text, "\x00") && len(text) <= statement.MaxTextBytes, true)
		}
		check.Equal(t, "has a day and a row", len(l.Day) == len("2027-01-02") && l.Row > 0, true)
	}
	for i, s := range statements {
		check.Equal(t, "sum", s.Sum, sums[i])
		check.Equal(t, "lines", s.Lines, counts[i])
	}
}

func checkRefused(t *testing.T, file string, layout statement.Layout, want string) {
	t.Helper()
	if _, _, err := read(file, layout); !refusal.Is(err, refusal.InvalidField) || !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want a refusal with %q", err, want)
	}
}

func TestOtherFilesAreRefusedByName(t *testing.T) {
	for file, want := range map[string]string{
		"": "empty", "\uFEFF": "empty", "%PDF-1.7": "PDF", "\xD0\xCF\x11\xE0": ".xls", "\x1F\x8B\x08": "gzip", "PK\x03\x04": "damaged",
		"<html></html>": "no camt.053", "<Document><BkToCstmrDbtCdtNtfctn/></Document>": "BkToCstmrDbtCdtNtfctn",
	} {
		checkRefused(t, file, statement.Layout{}, want)
	}
}

func TestLayoutsAreValidated(t *testing.T) {
	for layout, field := range map[statement.Layout]string{
		{Encoding: "klingon"}: "encoding", {Currency: "won"}: "currency", {DateOrder: "dmy"}: "date_order", {DecimalMark: "."}: "decimal_mark",
		{Date: "-"}: "date_column", {Amount: "-", Debit: "-"}: "amount_column", {Debit: "Sum", Credit: "sum"}: "credit_column", {Type: "?"}: "type_column",
	} {
		checkRefused(t, cleanTable, layout, field+": ")
	}
}

type failingFile struct{ error }

func (f failingFile) ReadAt([]byte, int64) (int, error) { return 0, f.error }

func TestFailuresOfTheCallerAreNotBlamedOnTheFile(t *testing.T) {
	failure := errors.New("disk on fire")
	_, err := statement.Read(failingFile{failure}, 10, statement.Layout{}, nil)
	check.Equal(t, "storage", errors.Is(err, failure), true)
	for _, file := range []string{cleanTable, camt(entry("1", "CRDT", "")), rawWorkbook(t, headerRow+inlineRow("R1", "2027-01-02", "1", "KRW"), "")} {
		_, err = statement.Read(strings.NewReader(file), int64(len(file)), statement.Layout{}, func(statement.Line) error { return failure })
		check.Equal(t, "callback", err, failure)
	}
	_, err = statement.Read(strings.NewReader(cleanTable), int64(len(cleanTable)+1), statement.Layout{}, func(statement.Line) error { return nil })
	check.Equal(t, "shorter than its size", errors.Is(err, io.ErrUnexpectedEOF), true)
}

func TestInspectSortsLinesIntoTheirStatements(t *testing.T) {
	const rows = 90_000 // Enough to reach the temporary file.
	var file, out bytes.Buffer
	file.WriteString("reference,date,amount,currency,status\nOpening balance,,1,KRW\nClosing balance,,30003,KRW\n")
	for i := range rows {
		fmt.Fprintf(&file, "R%d,2027-01-02,1,%s\n", i, []string{"KRW,", "USD,", "KRW,pending"}[i%3])
	}
	check.NoError(t, statement.Inspect(bytes.NewReader(file.Bytes()), int64(file.Len()), statement.Layout{}, &out))
	var got struct {
		Statements []struct {
			Difference *money.Minor                 `json:"difference_minor"`
			Lines      []struct{ Reference string } `json:"lines"`
			Pending    []struct{ Reference string } `json:"pending_lines"`
		}
	}
	check.NoError(t, json.Unmarshal(out.Bytes(), &got))
	won, dollars := got.Statements[0], got.Statements[1]
	check.Equal(t, "differences", shown(won.Difference)+" "+shown(dollars.Difference), "2 -")
	for offset, list := range [][]struct{ Reference string }{won.Lines, dollars.Lines, won.Pending} {
		check.Equal(t, "lines", len(list), rows/3)
		for i, line := range list {
			check.Equal(t, "reference", line.Reference, fmt.Sprint("R", 3*i+offset))
		}
	}

	out.Reset()
	file.WriteString("R,2027-01-02,x1,KRW\n")
	check.Equal(t, "refused", statement.Inspect(bytes.NewReader(file.Bytes()), int64(file.Len()), statement.Layout{}, &out) != nil, true)
	check.Equal(t, "output after a refusal", out.Len(), 0)
}

func FuzzRead(f *testing.F) {
	for _, c := range sameTables() {
		f.Add(c.file, false)
	}
	f.Add(camt(balance("OPBD", "1", "DBIT")+entry("3", "CRDT", details(detail("A", "1"), detail("B", "")))), false)
	f.Add(headerRow+inlineRow("R1", "2027-01-02", "1", "KRW")+`<row r="9"><c r="A9" t="s"><v>0</v></c><c><v>46389.5</v></c><c><v>1E3</v></c><c t="s"><v>1</v></c></row>`, true)
	f.Add("<a>&\xFF </a>", false)
	f.Fuzz(func(t *testing.T, file string, isSheet bool) {
		if isSheet { // A checksum would stop every change to a whole workbook.
			file = rawWorkbook(t, file, "<si><t>R2</t></si><si><t>USD</t></si>")
		}
		statements, lines, err := read(file, statement.Layout{})
		if err != nil {
			check.Equal(t, "a storable refusal: "+err.Error(), refusal.Is(err, refusal.InvalidField) && utf8.ValidString(err.Error()) && !strings.Contains(err.Error(), "\x00"), true)
			return
		}
		checkConsistent(t, statements, lines)
	})
}
