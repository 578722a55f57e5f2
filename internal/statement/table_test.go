package statement_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

const (
	header     = "reference,date,amount,currency\n"
	cleanTable = header + "R1,2027-01-02,1234.00,EUR\nR2,2027-01-15,-12.50,EUR\n"
	cleanLines = "EUR - [R1+123400@2027-01-02 R2-1250@2027-01-15] -"
)

func encode(coding encoding.Encoding, text string) string {
	encoded, err := coding.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

type tableCase struct {
	file   string
	layout statement.Layout
}

func sameTables() map[string]tableCase {
	replaced := func(pairs ...string) tableCase {
		return tableCase{file: strings.NewReplacer(pairs...).Replace(cleanTable)}
	}
	return map[string]tableCase{
		"clean":              {file: cleanTable},
		"semicolons":         replaced(",", ";", ".", ","),
		"tabs and CR":        replaced(",", "\t", "\n", "\r"),
		"spaces and CRLF":    replaced(",", " ,\u00A0", "\n", "\r\n,,,\r\n\r\n"),
		"quotes":             replaced("R1", ` "R1" `, "R2", `="R2"`, "1234.00", `"1,234.00"`),
		"letter case":        replaced("reference", "REFERENCE", "date", "Booking Date", "EUR", "eur"),
		"proof further down": replaced("1234.00", `"1,234"`, "2027-01-02", "01/02/2027", "2027-01-15", "01/15/2027"),
		"proof of day first": replaced("1234.00", "1.234", "-12.50", `"-12,50"`, "2027-01-02", "02/01/2027", "2027-01-15", "15/01/2027"),
		"a mark wins":        {"\uFEFF" + cleanTable, statement.Layout{Encoding: "cp949"}},
		"UTF-16":             {file: encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanTable)},
		"titles and totals":  {file: "sep=,\n\"First\" Bank\nPeriod,2027-01-02,2027-01-15\n" + cleanTable + "Total (2 rows),,1246.50,\nExported on,2027-01-16\nPage 1 of 1"},
		"an unnamed total":   {file: cleanTable + ",,1221.50,"},
		"a dated total":      {file: cleanTable + "TOTAL,2027-01-15,1221.50,EUR"},
		"a header per page":  replaced("R2", header+"R2"),
		"debit and credit":   {file: "Date;Ref;Amount;Debit (EUR);Credit (EUR)\n2.1.2027;R1;1234;-;1 234,00\n15.1.2027;R2;12,5;12,50;0,00\n"},
		"negative debits":    {file: "date,reference,debit,credit\n20270102,R1,,€1234\n20270115,R2,-€12.50,\n"},
		"a direction":        {file: "reference,date,amount,D/C,ccy\nR1,2027-01-02,1234,C,EUR\nR2,2027-01-15,12.5,D,EUR\n"},
		"direction as type":  {file: "reference,date,amount,type,ccy\nR1,2027-01-02,1234,Credit,EUR\nR2,2027-01-15,12.5,Debit,EUR\n"},
		"text over two rows": {file: "reference,date,amount,currency,memo\nR1,2027-01-02,1234,EUR,\"a, \"\"b\"\"\nc\"\nR2,2027-01-15,-12.5,EUR,5\" Total\n"},
		"CP949 and a layout": {
			encode(korean.EUCKR, "똠방은행\n번호,날,돈\nR1,02/01/27,\"1,234\"\nR2,15/01/27,-12.50\n합계,,1221.5\n"),
			statement.Layout{Encoding: "CP949", Reference: "번호", Date: "날", Amount: "돈", Currency: "EUR", DateOrder: statement.DayFirst, DecimalMark: "point"},
		},
	}
}

func TestTablesAsPeopleSaveThemReadAsACleanOne(t *testing.T) {
	for name, c := range sameTables() {
		t.Run(name, func(t *testing.T) { check.Equal(t, "result", describe(t, c.file, c.layout), cleanLines) })
	}
}

func oneRow(date, amount, currency string) string {
	return fmt.Sprintf("reference;date;amount;currency\nR1;%s;%s;%s\n", date, amount, currency)
}

func TestSpellingsOfAmounts(t *testing.T) {
	for _, c := range []struct {
		written, currency string
		want              money.Minor
	}{
		{"12,900", "KRW", 12900},
		{"₩12,900", "KRW", 12900},
		{"-12,900원", "", -12900},
		{`\1,250,000`, "KRW", 1250000},
		{"12900.00", "KRW", 12900},
		{"1.250.000", "KRW", 1250000},
		{"($1,234.50)", "USD", -123450},
		{"1.234,50- €", "EUR", -123450},
		{"CHF 1'234.50", "", 123450},
		{"1\u202F234,5", "EUR", 123450},
		{"−.05", "USD", -5},
		{"+0,050", "USD", 5},
		{"12.50 DR", "USD", -1250},
		{"12,34,567.00", "INR", 123456700},
		{"1234.567", "KWD", 1234567},
		{"-1.2900E+04", "KRW", -12900},
		{"0", "USD", 0},
		{"9223372036854775807", "KRW", 1<<63 - 1},
	} {
		_, lines, err := read(oneRow("2027-01-02", c.written, c.currency), statement.Layout{})
		check.NoError(t, err)
		check.Equal(t, c.written, lines[0].Amount.Minor, c.want)
	}
}

func TestAmountsAsAnyLanguageFormatsThemAreExact(t *testing.T) {
	check.Property(t, 500, func(t *rapid.T) {
		want := money.Amount{
			Minor:    money.Minor(rapid.Int64Range(-1e17, 1e17).Draw(t, "minor")),
			Currency: rapid.SampledFrom([]money.Currency{"EUR", "USD", "GBP"}).Draw(t, "currency"),
		}
		written := want.Format(rapid.SampledFrom([]string{"en", "de", "ko", "en-IN", "de-CH", "nl", "sv"}).Draw(t, "language"))
		_, lines, err := read(oneRow("2027-01-02", written, string(want.Currency)), statement.Layout{})
		check.NoError(t, err)
		check.Equal(t, written, lines[0].Amount, want)
	})
}

func TestSpellingsOfDates(t *testing.T) {
	for _, written := range []string{
		"2027/1/2", "2027. 1. 2.", "2027년 1월 2일 (토)", "27년 01월 02일", "2027-01-02 오후 3:04:05", "2027年1月2日", "20270102", "20270102235959",
		"2027-01-02T23:30:00-08:00", "2027-01-02+09:00", "02.01.2027", "2 Jan 2027", "02-JAN-27", "Saturday, January 2nd, 2027 3:04 PM", "46389",
	} {
		check.Equal(t, written, describe(t, oneRow(written, "1", "KRW"), statement.Layout{}), "KRW - [R1+1@2027-01-02] -")
	}
}

func TestWhatRowsSayAboutThemselves(t *testing.T) {
	for file, want := range map[string]string{
		header + "A1,2027-01-02,5,KRW\nA2,2027-01-02,5,USD\nA3,2027-01-02,6,KRW\nClosing balance,,-1,USD":                 "KRW - [A1+5@2027-01-02 A3+6@2027-01-02] -; USD - [A2+500@2027-01-02] -100",
		"Opening balance:,2027-01-01,\"1,000\"\n" + header + "A1,2027-01-02,5,KRW\nClosing Balance,,1005,":                "KRW 1000 [A1+5@2027-01-02] 1005",
		header + "Closing,2027-01-03,9,KRW\nOpening,2027-01-03,8,KRW\nClosing,2027-01-02,8,KRW\nOpening,2027-01-02,7,KRW": "KRW 7 [] 9",
		header + "Closing fee,2027-01-02,-5,KRW\nTotal Oil,2027-01-02,-7,KRW\n,2027-01-02,1,KRW":                          "KRW - [Closing fee-5@2027-01-02 Total Oil-7@2027-01-02 +1@2027-01-02] -",
		"ref,date,amount (원),status,type\nA1,2027-01-02,5,Pending,\nA2,2027-01-02,-5,취소,Bank fee\nA3,2027-01-02,1,,이자":    "KRW - [A1+5@2027-01-02? A2-5@2027-01-02CHARGE! A3+1@2027-01-02INTEREST] -",
		header: "",
	} {
		check.Equal(t, file, describe(t, file, statement.Layout{}), want)
	}
}

func TestDoubtfulTablesAreRefusedWithRowAndCause(t *testing.T) {
	for file, want := range map[string]string{ //nolint:gosec // These are rows of statements, not credentials.
		oneRow("01/02/2027", "1", "KRW"):                                 `row 2: the date "01/02/2027" could be 2027-02-01 or 2027-01-02`,
		oneRow("27.01.02", "1", "KRW"):                                   "date order",
		oneRow("2027-02-30", "1", "KRW"):                                 `row 2: "2027-02-30" is not a date`,
		oneRow("2027-01-02", "1.234", "EUR"):                             `row 2: the separator in the amount "1.234"`,
		oneRow("2027-01-02", "1,234", "KWD"):                             "decimal mark",
		oneRow("2027-01-02", "12.5", "KRW"):                              "more decimals than KRW",
		oneRow("2027-01-02", "1,23,4", "KRW"):                            "not an amount",
		oneRow("2027-01-02", "(-5)", "KRW"):                              "not an amount",
		oneRow("2027-01-02", "1.23457E+11", "KRW"):                       "not an amount",
		oneRow("2027-01-02", "n/a", "KRW"):                               "not an amount",
		oneRow("2027-01-02", "", "KRW"):                                  "no amount",
		oneRow("2027-01-02", "$5", "KRW"):                                "not in the row's currency",
		oneRow("2027-01-02", "5", "ABC"):                                 "not an ISO 4217 code",
		oneRow("2027-01-02", "$5", ""):                                   "names no currency",
		oneRow("2027-01-02", "92233720368547758.08", "USD"):              "too large",
		oneRow("2027-01-02", "92233720368547759", "USD"):                 "too large",
		cleanTable + "R3,2027-01-02,92233720368547758,EUR":               "row 4: amount overflows",
		cleanTable + "R3,2027-01-02,\"1,50\",EUR":                        "row 4: the amount \"1,50\" does not have the decimal mark '.', as row 2 does",
		cleanTable + "R3,13/01/2027,1,EUR\nR4,1/13/2027,1,EUR":           "row 5: the date \"1/13/2027\" has day, month and year in another order than row 4",
		cleanTable + "TOTAL-1,,5,EUR":                                    "row 4: it has no date",
		cleanTable + "Total Oil,,5,EUR":                                  "row 4: it has no date",
		cleanTable + "Total,2027-01-15,5,EUR":                            "row 4: it is called a total",
		"ref,date,Amount (cents)\n":                                      `lacks "amount"`,
		cleanTable + ",,5,EUR":                                           "row 4: it has no date",
		cleanTable + "R3,2027-0":                                         "row 4",
		cleanTable + "R 3;2027-01-02;5;EUR":                              "row 4",
		cleanTable + "1.23457E+17,2027-01-02,5,EUR":                      "row 4: a spreadsheet has rounded",
		cleanTable + "\xB0\xA1,2027-01-02,5,EUR":                         "row 4: it has bytes that are not valid UTF-8",
		cleanTable + "R\x003,2027-01-02,5,EUR":                           "row 4: it has a NUL",
		cleanTable + "\"R3,2027-01-02,5,EUR\nR4":                         "row 4: a quote",
		cleanTable + "\"R3,2027-01-02,5,EUR\nR4\",2027-01-02,5,EUR":      "row 4: a quote",
		cleanTable + strings.Repeat("x", 1<<17):                          "row 4: it is longer than",
		cleanTable + strings.Repeat("7", 300) + ",2027-01-02,5,EUR":      "row 4: the reference",
		"R0,2027-01-02,5,EUR\n" + cleanTable:                             "row 1: it looks like a movement",
		"reference,date,currency,amount\nR1,2027-01-02,KRW,12,900":       "row 2: it has more cells",
		"reference,date,currency,amount,memo\nR1,2027-01-02,KRW,12,900,": "row 2: it has more cells",
		"ref,date,amount,Amount\n":                                       `row 1: two columns have the header "amount"`,
		"Bank\nreference,day,amount\n":                                   `row 2 ("reference | day | amount") comes closest, and lacks "date"`,
		"ref,date,debit,credit\nR1,2027-01-02,€1,€2":                     "row 2: it has both",
		"ref,date,debit,credit\nR1,2027-01-02,€1,\nR2,2027-01-02,-€1,":   "row 3: the debit",
		"ref,date,amount,dr/cr\nR1,2027-01-02,-€1,CR":                    "row 2: \"CR\" contradicts",
		"ref,date,amount,status\nR1,2027-01-02,€1,maybe":                 `row 2: the status "maybe"`,
	} {
		t.Run(want, func(t *testing.T) { checkRefused(t, file, statement.Layout{}, want) })
	}
	checkRefused(t, cleanTable+"\xFF\xFF,2027-01-02,5,EUR", statement.Layout{Encoding: "cp949"}, "row 4: it has bytes that are not valid cp949")
}
