package statement_test

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

var headerRow = inlineRow("reference", "date", "amount", "currency")

func inlineRow(cells ...string) string {
	return `<row><c t="inlineStr"><is><t>` + strings.Join(cells, `</t></is></c><c t="inlineStr"><is><t>`) + `</t></is></c></row>`
}

// rawWorkbook packs XML that no library would write.
func rawWorkbook(t check.T, rows, sharedStrings string) string {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	for name, content := range map[string]string{
		"xl/workbook.xml": `<workbook><sheets><sheet r:id="a"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": `<Relationships><Relationship Id="a" Type="x/worksheet" Target="/xl/a.xml"/>` +
			`<Relationship Id="b" Type="x/sharedStrings" Target="b.xml"/></Relationships>`,
		"xl/a.xml": "<worksheet><sheetData>" + rows + "</sheetData></worksheet>",
		"xl/b.xml": "<sst>" + sharedStrings + "</sst>",
	} {
		part, err := archive.Create(name)
		check.NoError(t, err)
		_, err = io.WriteString(part, content)
		check.NoError(t, err)
	}
	check.NoError(t, archive.Close())
	return file.String()
}

// longWorkbook has its references in the shared strings, as Excel does.
func longWorkbook(t check.T, lines int) string {
	var rows, texts strings.Builder
	texts.WriteString("<si><t>KRW</t></si>")
	for i := range lines {
		fmt.Fprintf(&texts, "<si><t>%026d</t></si>", i)
		fmt.Fprintf(&rows, `<row r="%[1]d"><c r="A%[1]d" t="s"><v>%[2]d</v></c><c r="B%[1]d" s="1"><v>46389</v></c><c r="C%[1]d"><v>%[3]d</v></c><c r="D%[1]d" t="s"><v>0</v></c></row>`, i+2, i+1, i)
	}
	return rawWorkbook(t, headerRow+rows.String(), texts.String())
}

func TestWorkbooksWithRealDatesAndNumbers(t *testing.T) {
	for _, from1904 := range []bool{false, true} {
		book := excelize.NewFile()
		check.NoError(t, book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &from1904}))
		check.NoError(t, book.SetCellStr("Sheet1", "A1", "A cover sheet"))
		_, err := book.NewSheet("Lines")
		check.NoError(t, err)
		for at, row := range map[string][]any{
			"B1": {"First Bank"},
			"B3": {"Reference", "Date", "Amount", "Currency"},
			"B4": {"R1", time.Date(2027, 1, 2, 23, 59, 0, 0, time.UTC), 1.234, "KWD"},
			"B6": {1234567, "15 Jan 2027", 129.04999999999998, "USD"},
			"B7": {"R3", 20270102, "-1.000,50", "USD"},
			"B8": {"Total"},
		} {
			check.NoError(t, book.SetSheetRow("Lines", at, &row))
		}
		check.NoError(t, book.SetCellFormula("Lines", "D8", "SUM(D4:D7)"))
		file, err := book.WriteToBuffer()
		check.NoError(t, err)
		check.Equal(t, "result", describe(t, file.String(), statement.Layout{}),
			"KWD - [R1+1234@2027-01-02] -; USD - [1234567+12905@2027-01-15 R3-100050@2027-01-02] -")
	}
}

func TestFloatingPointNoiseIsNoPartOfAnAmount(t *testing.T) {
	holding := func(stored string) string {
		return rawWorkbook(t, headerRow+`<row><c><v>1</v></c><c><v>46389</v></c><c><v>`+stored+`</v></c><c t="str"><v>USD</v></c></row>`, "")
	}
	for stored, minor := range map[string]string{
		"129.04999999999998": "+12905", "129.049999999999": "+12905", "-129.049999999999": "-12905", "1.29049999999999E2": "+12905",
		"0.30000000000000004": "+30", "0.0699999999999999": "+7", "1234567890.04999": "+123456789005", "9999999999999.99": "+999999999999999",
	} {
		check.Equal(t, stored, describe(t, holding(stored), statement.Layout{}), "USD - [1"+minor+"@2027-01-02] -")
	}
	for _, stored := range []string{"129.04999", "129.049999999989", "999999999999.999"} {
		checkRefused(t, holding(stored), statement.Layout{}, "more decimals")
	}
}

func TestSharedStringsBeyondMemory(t *testing.T) {
	const count = 200_001
	_, lines, err := read(longWorkbook(t, count), statement.Layout{})
	check.NoError(t, err)
	check.Equal(t, "lines", len(lines), count)
	for i, line := range lines {
		check.Equal(t, "reference", line.Reference, fmt.Sprintf("%026d", i))
	}
}

func TestBadWorkbooksAreRefused(t *testing.T) {
	row := func(reference, amount string) string {
		return headerRow + `<row r="7">` + reference + `<c><v>46389</v></c>` + amount + `<c t="str"><v>KRW</v></c></row>`
	}
	const rich, one = `<c t="s"><v>0</v></c>`, `<c><v>1</v></c>`
	good := rawWorkbook(t, row(rich, one), `<si><r><t>R</t></r><r><t>1</t></r><rPh><t>x</t></rPh></si>`)
	check.Equal(t, "rich text", describe(t, good, statement.Layout{}), "KRW - [R1+1@2027-01-02] -")
	for file, want := range map[string]string{
		good[:len(good)-30]: "damaged",
		strings.ReplaceAll(good, "xl/workbook", "xl/notebook"):           "no xlsx workbook",
		rawWorkbook(t, strings.Repeat("<a/>", 8<<20), ""):                "unpacks to more than",
		rawWorkbook(t, row(rich, one), ""):                               "which it lacks",
		rawWorkbook(t, row(one, `<c><f>A1</f></c>`), ""):                 `row 7: "=formula without a saved result"`,
		rawWorkbook(t, row(one, `<c t="e"><v>#REF!</v></c>`), ""):        `row 7: "#REF!" is not an amount`,
		rawWorkbook(t, row(`<c><v>123456789012345000</v></c>`, one), ""): "row 7: a spreadsheet has rounded",
	} {
		t.Run(want, func(t *testing.T) { checkRefused(t, file, statement.Layout{}, want) })
	}
}
