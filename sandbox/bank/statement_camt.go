package bank

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	camtStart = xml.Header + `<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt>
<GrpHdr><MsgId>%s</MsgId><CreDtTm>%s</CreDtTm></GrpHdr>
`
	camtAccount = "<Stmt><Id>%[1]s-%[2]s</Id><Acct><Id><Othr><Id>TALLYLINE-%[2]s</Id></Othr></Id><Ccy>%[2]s</Ccy></Acct>\n"
	camtBalance = "<Bal><Tp><CdOrPrtry><Cd>%s</Cd></CdOrPrtry></Tp>%s<Dt><Dt>%s</Dt></Dt></Bal>\n"
	camtEntry   = "<Ntry>%s<RvslInd>%t</RvslInd><Sts><Cd>%s</Cd></Sts><BookgDt><Dt>%s</Dt></BookgDt>" +
		"<BkTxCd><Domn><Cd>%s</Cd><Fmly><Cd>%s</Cd><SubFmlyCd>%s</SubFmlyCd></Fmly></Domn></BkTxCd>" +
		"<NtryDtls><TxDtls><Refs><EndToEndId>%s</EndToEndId></Refs></TxDtls></NtryDtls></Ntry>\n"
)

// transactionCodes are ISO 20022's domain, family and sub-family, for money in and for money out.
var transactionCodes = map[LineKind]map[bool][3]string{
	Ordinary: {true: {"PMNT", "IDDT", "PMDD"}, false: {"PMNT", "ICDT", "DMCT"}},
	Charge:   {true: {"ACMT", "MCOP", "CHRG"}, false: {"ACMT", "MDOP", "CHRG"}},
	Interest: {true: {"ACMT", "MCOP", "INTR"}, false: {"ACMT", "MDOP", "INTR"}},
	Funding:  {true: {"CAMT", "ACCB", "TOPG"}, false: {"CAMT", "ACCB", "SWEP"}},
}

func (d *daily) writeCamt(w io.Writer) (err error) {
	write := func(format string, args ...any) {
		if err == nil {
			_, err = fmt.Fprintf(w, format, args...)
		}
	}
	// A past day's file is dated at the day's end, so that it is the same on every download.
	created := time.Date(d.day.Year(), d.day.Month(), d.day.Day()+1, 0, 0, 0, 0, d.bank.zone())
	if d.asOf.Before(created) {
		created = d.asOf
	}
	date := d.date()
	id := d.bank.ID + "-" + date
	write(camtStart, id, created.Format(time.RFC3339Nano))
	for _, s := range d.sections() {
		write(camtAccount, id, s.currency)
		write(camtBalance, "OPBD", s.camtAmount(s.opening), date)
		write(camtBalance, "CLBD", s.camtAmount(s.closing), date)
		for l := range s.lines {
			status, code := map[bool]string{true: "PDNG", false: "BOOK"}[l.pending], transactionCodes[l.Kind][l.AmountMinor > 0]
			write(camtEntry, s.camtAmount(l.AmountMinor), l.reversal, status, date, code[0], code[1], code[2], endToEndID(l.Reference))
		}
		write("</Stmt>\n")
	}
	write("</BkToCstmrStmt></Document>\n")
	return err
}

func (s section) camtAmount(minor int64) string {
	indicator := "CRDT"
	if minor < 0 {
		minor, indicator = -minor, "DBIT"
	}
	return fmt.Sprintf(`<Amt Ccy="%s">%s</Amt><CdtDbtInd>%s</CdtDbtInd>`, s.currency, s.major(minor), indicator)
}

func endToEndID(reference string) string {
	if reference == "" {
		return "NOTPROVIDED"
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(reference)) // A Builder never fails.
	return escaped.String()
}
