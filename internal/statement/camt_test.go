package statement_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/test/check"
)

const (
	camtStart = `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt><GrpHdr><CreDtTm>2027-01-03T06:00:00+09:00</CreDtTm></GrpHdr>`
	stmtStart = `<Stmt><Id>S1</Id><Acct><Id><IBAN>DE02</IBAN></Id><Ccy>EUR</Ccy></Acct>`
	camtEnd   = `</BkToCstmrStmt></Document>`
)

func camt(statements ...string) string {
	return camtStart + stmtStart + strings.Join(statements, "</Stmt>"+stmtStart) + "</Stmt>" + camtEnd
}

func balance(code, amount, indicator string) string {
	return fmt.Sprintf(`<Bal><Tp><CdOrPrtry><Cd>%s</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">%s</Amt><CdtDbtInd>%s</CdtDbtInd><Dt><Dt>2027-01-02</Dt></Dt></Bal>`, code, amount, indicator)
}

func entry(amount, indicator, more string) string {
	return fmt.Sprintf(`<Ntry><Amt Ccy="EUR">%s</Amt><CdtDbtInd>%s</CdtDbtInd><BookgDt><Dt>2027-01-02</Dt></BookgDt><AcctSvcrRef>E</AcctSvcrRef>%s</Ntry>`, amount, indicator, more)
}

func detail(reference, amount string) string {
	if amount != "" {
		amount = `<Amt Ccy="EUR">` + amount + `</Amt>`
	}
	return "<Refs><EndToEndId>" + reference + "</EndToEndId></Refs>" + amount
}

func details(each ...string) string {
	return "<NtryDtls><TxDtls>" + strings.Join(each, "</TxDtls><TxDtls>") + "</TxDtls></NtryDtls>"
}

func TestEntriesBecomeLinesThatAddUpToThem(t *testing.T) {
	const charge = `<Chrgs><Rcrd><Amt Ccy="EUR">.5</Amt><CdtDbtInd>DBIT</CdtDbtInd><ChrgInclInd>true</ChrgInclInd></Rcrd></Chrgs>`
	for name, c := range map[string]struct{ entry, want string }{
		"no details":           {entry(".05", "DBIT", "<Sts>BOOK</Sts>"), "E-5"},
		"the entry's amount":   {entry("3.000", "CRDT", details(detail("A", "9"))), "A+300"},
		"no reference":         {entry("3", "CRDT", details(detail("NOTPROVIDED", ""))), "E+300"},
		"a batch":              {entry("3", "DBIT", details(detail("A", "1"), detail("B", "2"))), "A-100 B-200"},
		"a batch of both ways": {entry("3", "CRDT", details(detail("A", "4"), detail("B", "1")+"<CdtDbtInd>DBIT</CdtDbtInd>")), "A+400 B-100"},
		"a batch with a gap":   {entry("4", "CRDT", details(detail("A", "1"), detail("B", "2"))), "A+100 B+200 E+100"},
		"one without amount":   {entry("3", "CRDT", details(detail("A", ""), detail("B", "2"))), "B+200 A+100"},
		"all without amounts":  {entry("3", "CRDT", details(detail("A", ""), detail("B", ""))), "E+300"},
		"net of a charge":      {entry("2.5", "CRDT", charge+details(detail("A", "1"), detail("B", "2"))), "A+100 B+200 E-50CHARGE"},
		"converted":            {entry("3", "CRDT", details(detail("A", "1"), detail("B", "")+`<Amt Ccy="USD">9</Amt><AmtDtls><TxAmt><Amt Ccy="EUR">2</Amt></TxAmt></AmtDtls>`)), "A+100 B+200"},
		"pending":              {entry("3", "CRDT", "<Sts><Cd>PDNG</Cd></Sts>"), "E+300?"},
		"a reversal":           {entry("3", "DBIT", "<RvslInd>true</RvslInd>"), "E-300!"},
		"interest":             {entry("3", "CRDT", "<BkTxCd><Domn><Fmly><SubFmlyCd>INTR</SubFmlyCd></Fmly></Domn></BkTxCd>"), "E+300INTEREST"},
	} {
		check.Equal(t, name, strings.ReplaceAll(describe(t, camt(c.entry), statement.Layout{}), "@2027-01-02", ""), "EUR - ["+c.want+"] -")
	}
	_, lines, err := read(camt(entry("2.5", "CRDT", charge+details(detail("A", "3")))), statement.Layout{})
	check.NoError(t, err)
	check.Equal(t, "included charge", fmt.Sprint(len(lines), lines[0].Amount.Minor, lines[0].IncludedCharge), "1 250 50")
}

func TestALargeBatchStreams(t *testing.T) {
	statements, lines, err := read(camt(entry("2500.01", "CRDT", details(slices.Repeat([]string{detail("A", "1")}, 2500)...))), statement.Layout{})
	check.NoError(t, err)
	check.Equal(t, "lines, sum and rest", fmt.Sprint(len(lines), statements[0].Sum, lines[2500].Amount.Minor), "2501 250001 1")
}

func TestStatementsInAnyWrapping(t *testing.T) {
	plain := camt(balance("PRCD", "1", "DBIT")+balance("CLAV", "7.777", "CRDT")+balance("CLBD", "2.5", "CRDT")+entry("3", "CRDT", ""), "")
	for name, file := range map[string]string{
		"plain":    plain,
		"envelope": "\n<Envelope><AppHdr><CreDt>x</CreDt></AppHdr>" + plain + "</Envelope>",
		"prefixes": regexp.MustCompile(`<(/?)`).ReplaceAllString(plain, "<${1}c:"),
		"UTF-16":   encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), `<?xml version="1.0" encoding="UTF-16"?>`+plain),
	} {
		check.Equal(t, name, describe(t, file, statement.Layout{}), "EUR -100 [E+300@2027-01-02] 250; EUR - [] -")
	}
	statements, _, err := read(plain, statement.Layout{})
	check.NoError(t, err)
	s := statements[0]
	check.Equal(t, "facts", fmt.Sprintln(s.ID, s.Account, s.Day, s.AsOf.UTC().Format(time.RFC3339), shown(s.Difference())), "S1 DE02 2027-01-02 2027-01-02T21:00:00Z 50\n")
}

func TestBadCamtIsRefusedWithPlaceAndCause(t *testing.T) {
	good := entry("1", "CRDT", "")
	for file, want := range map[string]string{
		`<!DOCTYPE a [<!ENTITY b "c">]>` + camt(good):     "line 1: a DOCTYPE",
		camt(strings.Repeat("<a>", 100)):                  "nested deeper",
		camt("<a>" + strings.Repeat("x", 2<<20) + "</a>"): "longer than",
		strings.TrimSuffix(camt(good), camtEnd):           "incomplete",
		camt("<a></b>"):                                   "closes no open element",
		camt("<a>\xFF</a>"):                               "invalid UTF-8",
		camt("<a>" + good + "</a>"):                       "entry 1: it is not directly inside",
		camt(good + entry("1.001", "CRDT", "")):           `entry 2: the amount "1.001" has more decimals`,
		camt(entry("1,000", "CRDT", "")):                  "not an amount",
		camt(entry("1", "", "")):                          "CdtDbtInd",
		camt(entry("-1", "CRDT", "")):                     "contradicts",
		camt(strings.Replace(good, "01-02", "13-02", 1)):  "not a date",
		camt(strings.Replace(good, "EUR", "EUO", 1)):      "not an ISO 4217 code",
		camt("", balance("CLBD", "x", "CRDT")):            "statement 2: balance CLBD",
	} {
		t.Run(want, func(t *testing.T) { checkRefused(t, file, statement.Layout{}, want) })
	}
}

func TestOtherProjectsSamplesGiveTheManifestsValues(t *testing.T) {
	const shared = "../../../shared/iso20022"
	manifest, err := os.Open(filepath.Join(shared, "manifest.tsv"))
	if err != nil {
		t.Skip("needs the samples in ../shared/iso20022 beside the repository")
	}
	defer manifest.Close()
	table := csv.NewReader(manifest)
	table.Comma, table.LazyQuotes, table.FieldsPerRecord = '\t', true, -1
	rows, err := table.ReadAll()
	check.NoError(t, err)
	samples := slices.DeleteFunc(slices.Clone(rows), func(row []string) bool { return !strings.HasPrefix(row[0], "samples/camt.053/") })
	check.Equal(t, "has samples", len(samples) > 0, true)
	for _, row := range samples {
		t.Run(filepath.Base(row[0]), func(t *testing.T) {
			want := func(column string) []string { return strings.Split(row[slices.Index(rows[0], column)], ";") }
			file, err := os.ReadFile(filepath.Join(shared, row[0]))
			check.NoError(t, err)
			statements, lines, err := read(string(file), statement.Layout{})
			check.NoError(t, err)
			checkConsistent(t, statements, lines)
			check.Equal(t, "statements", fmt.Sprint(len(statements)), want("statements")[0])
			// The manifest adds amounts whatever their currency.
			entries, sums := map[int]bool{}, make([]money.Minor, len(statements))
			for _, l := range lines {
				if entries[l.Row] = true; !l.Pending {
					sums[l.Statement] += l.Amount.Minor
				}
			}
			check.Equal(t, "entries", fmt.Sprint(len(entries)), want("entries")[0])
			for i, s := range statements {
				minor := func(major string) string {
					if value, err := s.Currency.Parse(major); err == nil {
						return fmt.Sprint(value)
					}
					return major
				}
				check.Equal(t, "currency", string(s.Currency), want("currency")[i])
				check.Equal(t, "opening", shown(s.Opening), minor(want("opening_booked")[i]))
				check.Equal(t, "closing", shown(s.Closing), minor(want("closing_booked")[i]))
				if difference := strings.NewReplacer("yes", "0", "no(diff=", "", ")", "").Replace(want("balances_add_up")[i]); difference != "n/a" {
					check.Equal(t, "difference", fmt.Sprint(*s.Closing-*s.Opening-sums[i]), minor(difference))
				}
			}
		})
	}
}
