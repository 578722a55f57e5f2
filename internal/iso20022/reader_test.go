package iso20022_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/unicode"

	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
)

func newReader(t testing.TB) *iso20022.Reader {
	reader, err := iso20022.NewReader("")
	check.NoError(t, err)
	return reader
}

func message(count int) string {
	transfers := make([]client.Transfer, count)
	for i := range transfers {
		transfers[i] = client.Transfer{TxID: fmt.Sprint("tx", i), From: "A", To: "B", Amount: "12", Currency: "KRW", Remittance: "청구서"}
	}
	return string(client.Pacs008("m", transfers...))
}

func read(t *testing.T, text string) *iso20022.Message {
	t.Helper()
	m, fault := newReader(t).Read([]byte(text))
	check.Equal(t, "fault", fault, nil)
	return m
}

func expectRefusal(t *testing.T, text string, reason iso20022.Reason, cause string) {
	t.Helper()
	_, fault := newReader(t).Read([]byte(text))
	check.Equal(t, "refused for "+cause, fault != nil, true)
	check.Equal(t, fault.Detail+" names "+cause, fault.Reason == reason && strings.Contains(fault.Detail, cause), true)
}

func TestEverySpellingOfAMessageMeansTheSame(t *testing.T) {
	plain := message(1)
	prefixed := strings.Replace(regexp.MustCompile(`<(/?)`).ReplaceAllString(plain, "<${1}p:"), "xmlns=", "xmlns:p=", 1)
	declaration, body, _ := strings.Cut(strings.TrimPrefix(prefixed, "<p:Document"), ">")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(`<?xml version="1.0" encoding="UTF-16"?>` + plain)
	check.NoError(t, err)
	eucKR, err := korean.EUCKR.NewEncoder().String(`<?xml version="1.0" encoding="EUC-KR"?>` + plain)
	check.NoError(t, err)
	want := read(t, plain).Fingerprint
	for name, text := range map[string]string{
		"BOM": "\uFEFF" + plain, "UTF-16": utf16, "EUC-KR": eucKR, "prefixed": prefixed, "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"),
		"no Document, and the prefix declared outside": `<E xmlns="urn:net"` + declaration + `><T>` + strings.TrimSuffix(body, "</p:Document>") + `</T></E>`,
		"header last":             `<E>` + plain + `<h:AppHdr xmlns:h="urn:iso:std:iso:20022:tech:xsd:head.001.001.04"><h:MsgDefIdr>pacs.008.001.08</h:MsgDefIdr></h:AppHdr></E>`,
		"ISO's own envelope":      `<BizMsgEnvlp xmlns="urn:iso:std:iso:20022:tech:xsd:nvlp.001.001.01"><Doc>` + plain + `</Doc></BizMsgEnvlp>`,
		"a comment in the amount": strings.Replace(plain, ">12<", ">1<!-- -->2<", 1),
	} {
		m := read(t, text)
		check.Equal(t, name, m.Fingerprint, want)
		check.Equal(t, name, m.Transactions[0].Amount, money.Amount{Minor: 12, Currency: "KRW"})
		check.Equal(t, name+", forwarded", read(t, string(m.Forward(0))).Fingerprint, want)
		check.Equal(t, name+", details", iso20022.DetailsOf(m.Forward(0)).Remittance[0], "청구서")
	}
	for _, version := range []string{"02", "07", "08", "09", "10", "11", "12", "13"} {
		check.Equal(t, "type", read(t, strings.Replace(plain, "001.08", "001."+version, 1)).Type, iso20022.Type("pacs.008.001."+version))
	}
}

func TestAmountsConvertExactlyOrAreRefused(t *testing.T) {
	for written, want := range map[string]string{
		`EUR">.05`: "5", `EUR">18.150`: "1815", "EUR\">\n+7.\n": "700", `EUR">9999999999.99`: "999999999999", `BHD">1.005`: "1005", `JPY">0100.00000`: "100",
		`EUR">18.155`: "AM12", `KRW">0.00001`: "AM12", `EUR">0.00`: "AM01", `EUR">10000000000.00`: "AM02", `XAU">1`: "AM11",
	} {
		transaction := read(t, strings.Replace(message(1), `KRW">12`, written, 1)).Transactions[0]
		got := fmt.Sprint(transaction.Amount.Minor)
		if transaction.Fault != nil {
			got = string(transaction.Fault.Reason)
		}
		check.Equal(t, written, got, want)
	}
	for _, written := range []string{`KRW">1e3`, `KRW">1,000`, `KRW">`, `krw">1`, `KRW">0.000001`, `KRW">1/2`} {
		expectRefusal(t, strings.Replace(message(1), `KRW">12`, written, 1), iso20022.InvalidFormat, "IntrBkSttlmAmt")
	}
	withTotals := func(totals string) string { return strings.Replace(message(2), "</NbOfTxs>", "</NbOfTxs>"+totals, 1) }
	isotest.Valid(t, read(t, withTotals(`<CtrlSum>24.000</CtrlSum><TtlIntrBkSttlmAmt Ccy="KRW">24</TtlIntrBkSttlmAmt>`)).Forward(1), "pacs.008.001.08")
	check.Equal(t, "trailing zeros", read(t, withTotals(`<CtrlSum>24.00</CtrlSum>`)).Fingerprint, read(t, withTotals(`<CtrlSum>24</CtrlSum>`)).Fingerprint)
	expectRefusal(t, withTotals(`<TtlIntrBkSttlmAmt Ccy="KRW">25</TtlIntrBkSttlmAmt>`), iso20022.WrongControlSum, "TtlIntrBkSttlmAmt")
	expectRefusal(t, withTotals(`<TtlIntrBkSttlmAmt Ccy="JPY">24</TtlIntrBkSttlmAmt>`), iso20022.WrongControlSum, "JPY")
}

func TestAFaultAnywhereInALargeMessageIsFoundOnItsLine(t *testing.T) {
	const count = 1200
	large := message(count)
	check.Equal(t, "transactions", len(read(t, large).Transactions), count)
	ends := regexp.MustCompile(`</CdtTrfTxInf>`).FindAllStringIndex(large, -1)
	// The first slice that libxml2 gets ends within this range.
	first := len(large) / count
	for position := (256<<10)/first - 4; position < (256<<10)/first+4; position++ {
		at := ends[position][1]
		expectRefusal(t, large[:at]+"<SplmtryData/>"+large[at:], iso20022.InvalidFormat, fmt.Sprintf("line %d: ", strings.Count(large[:at], "\n")+2))
	}
	at := strings.LastIndex(large, "SLEV")
	expectRefusal(t, large[:at]+"X"+large[at:], iso20022.InvalidFormat, fmt.Sprintf("line %d: Element 'ChrgBr'", strings.Count(large[:at], "\n")+1))
}

func TestWhatIsPastALimitOrAmbiguousIsRefused(t *testing.T) {
	plain := message(1)
	var attributes strings.Builder
	for i := range 65 {
		fmt.Fprintf(&attributes, ` a%d=""`, i)
	}
	for cause, text := range map[string]string{
		"DOCTYPE":                    `<!DOCTYPE Document SYSTEM "x.dtd">` + plain,
		"nested":                     strings.Replace(plain, "청구서", strings.Repeat("<a>", 64)+strings.Repeat("</a>", 64), 1),
		"attributes":                 strings.Replace(plain, "<Ustrd", "<Ustrd"+attributes.String(), 1),
		"1048576 bytes":              strings.Replace(plain, "청구서", strings.Repeat("<a/>", 300_000), 1),
		"67108864 bytes":             plain + strings.Repeat(" ", iso20022.MaxBytes),
		"100000 transactions":        strings.Replace(plain, "<NbOfTxs>1", "<NbOfTxs>100001", 1),
		"GrpHdr: its size":           strings.Replace(message(200), "</GrpHdr>", strings.Repeat(" ", 900_000)+"</GrpHdr>", 1),
		"one header and one message": "<E>" + plain + plain + "</E>",
		"one root":                   plain + "<E/>",
		"invalid UTF-8":              strings.Replace(plain, "청구서", "\xff", 1),
		"encoding":                   `<?xml version="1.0" encoding="klingon"?>` + plain,
		"Malformed":                  strings.Replace(plain, `Ccy="KRW"`, `Ccy="KRW" Ccy="USD"`, 1),
		"'IntrBkSttlmAmt'":           strings.Replace(plain, "<ChrgBr>", `<IntrBkSttlmAmt Ccy="KRW">99</IntrBkSttlmAmt><ChrgBr>`, 1),
		"'MsgId'":                    strings.Replace(plain, "<MsgId>m", "<MsgId> ", 1),
		"FIToFICstmrCdtTrf":          strings.ReplaceAll(plain, "FIToFICstmrCdtTrf", "Other"),
	} {
		expectRefusal(t, text, iso20022.InvalidFormat, cause)
	}
}

// FuzzRead checks that any bytes get a valid answer, and that what is forwarded of a message says what it said.
func FuzzRead(f *testing.F) {
	f.Add([]byte(message(2)))
	f.Add([]byte(`<E><AppHdr><BizMsgIdr>b</BizMsgIdr></AppHdr>` + message(1) + `</E>`))
	f.Add([]byte(`<p:Document xmlns:p="urn:iso:std:iso:20022:tech:xsd:pacs.028.001.03"><p:FIToFIPmtStsReq/></p:Document>`))
	f.Add([]byte(`<Document xmlns="urn:iso:std:iso:20022:tech:xsd:pacs.004.001.09"><PmtRtr><GrpHdr><MsgId>m</MsgId><CreDtTm>2027-01-02T09:00:00</CreDtTm>
		<NbOfTxs>1</NbOfTxs><SttlmInf><SttlmMtd>CLRG</SttlmMtd></SttlmInf></GrpHdr><TxInf><RtrdIntrBkSttlmAmt Ccy="EUR">1.5</RtrdIntrBkSttlmAmt></TxInf></PmtRtr></Document>`))
	reader := newReader(f)
	f.Fuzz(func(t *testing.T, file []byte) {
		m, fault := reader.Read(file)
		var answer bytes.Buffer
		if fault != nil && fault.Unreadable {
			check.NoError(t, iso20022.WriteUnreadable(&answer, nil, fault, time.Now()))
			isotest.Valid(t, answer.Bytes(), "admi.002.001.01")
			return
		}
		report := iso20022.Report{Message: m.ID, Type: m.Type, Rejection: fault}
		for i, transaction := range m.Transactions {
			report.Outcomes = append(report.Outcomes, iso20022.Outcome{IDs: transaction.IDs, Status: iso20022.Rejected, Rejection: transaction.Fault})
			check.Equal(t, "an amount or a fault", transaction.Amount.Minor > 0 || transaction.Fault != nil, true)
			check.NoError(t, xml.Unmarshal(m.Forward(i), new(struct{})))
			check.Equal(t, "forwarded", read(t, string(m.Forward(i))).Transactions[0].Fingerprint, transaction.Fingerprint)

			var notification bytes.Buffer
			entry := iso20022.Entry{IDs: transaction.IDs, ClearingRef: "x", Amount: money.Amount{Minor: 1, Currency: "KRW"}, Details: iso20022.DetailsOf(m.Forward(i))}
			check.NoError(t, iso20022.WriteNotification(&notification, iso20022.Account{ID: "x", Currency: "KRW"}, entry, time.Now()))
			isotest.Valid(t, notification.Bytes(), "camt.054.001.08")
		}
		check.NoError(t, report.Write(&answer, time.Now()))
		isotest.Valid(t, answer.Bytes(), "pacs.002.001.10")
	})
}
