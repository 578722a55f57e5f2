package iso20022

import (
	"cmp"
	"io"
	"iter"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
)

const (
	nameRunes    = 140
	accountRunes = 34
)

// Entry is one change of a participant's balance.
type Entry struct {
	Original
	// Amount is negative for money out.
	Amount                     money.Amount
	BookedAt                   time.Time
	Day                        calendar.Day
	DebtorAgent, CreditorAgent *Agent
	Details
}

// Account is a participant's settlement account.
type Account struct {
	ID       string
	Owner    string
	Currency money.Currency
}

// Statement is one account's business day.
type Statement struct {
	Account
	Day      calendar.Day
	From, To time.Time
	// Closed is false while the day goes on. Closing is then an interim balance.
	Closed           bool
	Opening, Closing money.Minor
	Entries          iter.Seq2[Entry, error]
}

// WriteNotification writes a camt.054.001.08 about one entry.
func WriteNotification(out io.Writer, account Account, entry Entry, at time.Time) error {
	return write(out, "camt.054.001.08", "BkToCstmrDbtCdtNtfctn", func(w writer) {
		w.groupHeader(at)
		w.in("Ntfctn", func() {
			w.id("Id", entry.ClearingRef)
			w.account(account)
			w.entry(entry)
		})
	})
}

// WriteStatements writes a camt.053.001.08. It needs one statement at least. After an error the output is no Document.
func WriteStatements(out io.Writer, statements []Statement, at time.Time) (failure error) {
	return cmp.Or(write(stopAtFailure{out, &failure}, "camt.053.001.08", "BkToCstmrStmt", func(w writer) {
		w.groupHeader(at)
		for _, s := range statements {
			w.in("Stmt", func() {
				w.statementHead(s, at)
				for entry, err := range s.Entries {
					if failure = cmp.Or(failure, err); failure != nil {
						return
					}
					w.entry(entry)
				}
			})
		}
	}), failure)
}

// stopAtFailure keeps the closing tags from a statement that lacks entries, and notes a reader that has gone.
type stopAtFailure struct {
	out     io.Writer
	failure *error
}

func (s stopAtFailure) Write(text []byte) (written int, err error) {
	if *s.failure == nil {
		written, *s.failure = s.out.Write(text)
	}
	return written, *s.failure
}

func (w writer) statementHead(s Statement, at time.Time) {
	w.id("Id", string(s.Day)+"-"+string(s.Currency))
	w.time("CreDtTm", at)
	w.in("FrToDt", func() {
		w.time("FrDtTm", s.From)
		w.time("ToDtTm", s.To)
	})
	w.account(s.Account)
	balance := func(code string, amount money.Minor) {
		w.in("Bal", func() {
			w.id("Tp/CdOrPrtry/Cd", code)
			w.signed(money.Amount{Minor: amount, Currency: s.Currency})
			w.id("Dt/Dt", string(s.Day))
		})
	}
	balance("OPBD", s.Opening)
	balance(map[bool]string{true: "CLBD", false: "ITBD"}[s.Closed], s.Closing)
}

func (w writer) account(a Account) {
	w.in("Acct", func() {
		w.text("Id/Othr/Id", a.ID, accountRunes)
		w.id("Ccy", string(a.Currency))
		w.text("Ownr/Nm", a.Owner, nameRunes)
	})
}

func (w writer) signed(amount money.Amount) {
	w.amount("Amt", amount)
	w.id("CdtDbtInd", map[bool]string{true: "DBIT", false: "CRDT"}[amount.Minor < 0])
}

func (w writer) entry(e Entry) {
	w.in("Ntry", func() {
		w.id("NtryRef", e.ClearingRef)
		w.signed(e.Amount)
		w.id("Sts/Cd", "BOOK")
		w.time("BookgDt/DtTm", e.BookedAt)
		w.id("ValDt/Dt", string(e.Day))
		w.id("AcctSvcrRef", e.ClearingRef)
		// An entry that no message caused is an operator's funding.
		w.id("BkTxCd/Prtry/Cd", cmp.Or(string(e.Type.Family()), "FUNDING"))
		w.in("NtryDtls/TxDtls", func() { w.entryDetails(e) })
	})
}

func (w writer) entryDetails(e Entry) {
	w.in("Refs", func() {
		w.id("MsgId", e.Message)
		w.id("InstrId", e.Instruction)
		w.id("EndToEndId", e.EndToEnd)
		w.text("UETR", e.UETR, uetrRunes)
		w.id("TxId", e.Transaction)
		w.id("ClrSysRef", e.ClearingRef)
	})
	w.signed(e.Amount)
	if e.Debtor != (Party{}) || e.Creditor != (Party{}) {
		w.in("RltdPties", func() {
			w.party("Dbtr", e.Debtor)
			w.party("Cdtr", e.Creditor)
		})
	}
	if e.DebtorAgent != nil {
		w.in("RltdAgts", func() {
			w.agent("InstgAgt", e.DebtorAgent)
			w.agent("InstdAgt", e.CreditorAgent)
		})
	}
	w.remittance(e.Remittance)
	w.text("RtrInf/Rsn/Cd", e.ReturnReason, 4)
}

func (w writer) remittance(lines []string) {
	if len(lines) > 0 {
		w.in("RmtInf", func() {
			for _, line := range lines {
				w.text("Ustrd", line, nameRunes)
			}
		})
	}
}

func (w writer) party(role string, p Party) {
	w.text(role+"/Pty/Nm", p.Name, nameRunes)
	if ibanPattern.MatchString(p.Account) {
		w.text(role+"Acct/Id/IBAN", p.Account, accountRunes)
	} else if Shorten(p.Account, accountRunes) == p.Account { // Part of a number would be another account's.
		w.text(role+"Acct/Id/Othr/Id", p.Account, accountRunes)
	}
}
