package iso20022

import (
	"cmp"
	"io"
	"time"

	"github.com/tallyline/tallyline/internal/money"
)

// Transfer is one customer's payment, for a bank that has no system of its own to write it.
type Transfer struct {
	Message string
	IDs
	Amount                     money.Amount
	DebtorAgent, CreditorAgent *Agent
	Details
}

// Write writes a pacs.008. The same transfer gives the same content at any time, so a repeat is a resend.
func (t Transfer) Write(out io.Writer, at time.Time) error {
	return write(out, "pacs.008.001.08", "FIToFICstmrCdtTrf", func(w writer) {
		w.in("GrpHdr", func() {
			w.id("MsgId", t.Message)
			w.time("CreDtTm", at)
			w.id("NbOfTxs", "1")
			w.id("SttlmInf/SttlmMtd", "CLRG")
		})
		party := func(role string, p Party) {
			w.in(role, func() { w.text("Nm", p.Name, nameRunes) })
			w.text(role+"Acct/Id/Othr/Id", p.Account, accountRunes)
		}
		w.in("CdtTrfTxInf", func() {
			w.in("PmtId", func() {
				w.id("EndToEndId", cmp.Or(t.EndToEnd, NotProvided))
				w.text("UETR", t.UETR, len(t.UETR))
			})
			w.amount("IntrBkSttlmAmt", t.Amount)
			w.id("ChrgBr", "SLEV")
			party("Dbtr", t.Debtor)
			w.agent("DbtrAgt", t.DebtorAgent)
			w.agent("CdtrAgt", t.CreditorAgent)
			party("Cdtr", t.Creditor)
			w.remittance(t.Remittance)
		})
	})
}
