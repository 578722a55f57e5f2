package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
)

func TestAPacs008SettlesOnceAndBothBanksHearOfIt(t *testing.T) {
	t.Parallel()
	a, b := newBank(t, 1000), newBank(t, 1000)
	senderHears, receiverHears := a.listen(t), b.listen(t)
	transfer := a.pays(b, 300)
	transfer.Remittance = "청구서 &lt;b&gt;7&lt;/b&gt; &amp; more"
	message := append([]byte("\uFEFF"), client.Pacs008(client.NewID(), transfer)...)
	first := send(t, a.Client, client.Sending(message))
	transactionID := reportOf(t, first, http.StatusOK).Transactions[0].ID
	check.Equal(t, "hash", first.Header.Get("X-Message-SHA256"), fmt.Sprintf("%x", sha256.Sum256(message)))

	final, credit := senderHears(transactionID, "interbank_transaction.settled"), receiverHears(transactionID, "interbank_transaction.credited")
	isotest.Valid(t, []byte(final.Document), "pacs.002.001.10")
	expectText(t, final.Document, "<TxSts>ACCC<", transfer.UETR)
	isotest.Valid(t, []byte(credit.Document), "camt.054.001.08")
	expectText(t, credit.Document, `"KRW">300<`, "CRDT", transfer.Remittance, "Paying Company", "100200300", a.member)
	isotest.Valid(t, []byte(credit.Payment), "pacs.008.001.08")
	_, untouched, _ := strings.Cut(string(message), "<CdtTrfTxInf>")
	expectText(t, credit.Payment, strings.TrimSuffix(untouched, "\n</FIToFICstmrCdtTrf></Document>"))

	// The same by polling.
	path := "/v1/rtgs/transactions/" + transactionID
	expectText(t, a.document(t, path+"/status", "pacs.002.001.10"), "<TxSts>ACCC<")
	expectText(t, a.document(t, first.Header.Get("Content-Location"), "pacs.002.001.10"), "<GrpSts>ACCC<")
	expectText(t, a.document(t, path+"/notification", "camt.054.001.08"), "DBIT")
	expectText(t, b.document(t, path+"/notification", "camt.054.001.08"), "CRDT")
	check.Equal(t, "the payment", b.document(t, path+"/payment", "pacs.008.001.08"), credit.Payment)
	seen := get[client.List[interbankTransaction]](t, b.Client, "/v1/rtgs/transactions").Data[0]
	var statuses []string
	for i, step := range seen.History {
		statuses = append(statuses, step.Status)
		check.Equal(t, step.Status+" is in order", step.At.Before(seen.History[max(i-1, 0)].At), false)
	}
	check.Equal(t, "history", strings.Join(statuses, " "), "RCVD ACTC PDNG ACSP ACCC")
	original := client.Request{Path: "/v1/rtgs/messages/" + seen.Message}
	check.Equal(t, "the original", string(send(t, a.Client, original).Body), string(message))
	check.Equal(t, "the original, for the receiver", send(t, b.Client, original).Status, http.StatusNotFound)

	resetEverywhere(t, transactionID)
	resetEverywhere(t, transactionID)
	a.expectWon(t, 700)
	b.expectWon(t, 1300)
	check.Equal(t, "the receiver's events", len(get[client.List[object]](t, b.Client, "/v1/events").Data), 2) // The funding, and the credit.
}

func TestResendsMoveNothingAndReusedIDsAreDuplicates(t *testing.T) {
	t.Parallel()
	a, b := newBank(t, 1000), newBank(t, 1000)
	transfer := a.pays(b, 10)
	message := client.Pacs008("m1", transfer)
	ids := map[string]bool{}
	for _, response := range together(t, 20, func(int) (client.Client, client.Request) { return a.Client, client.Sending(message) }) {
		ids[reportOf(t, response, http.StatusOK).Transactions[0].ID] = true
	}
	check.Equal(t, "transactions", len(ids), 1)
	enveloped := func(businessID string, message []byte) []byte {
		return fmt.Appendf(nil, "<Env><AppHdr><BizMsgIdr>%s</BizMsgIdr></AppHdr>%s</Env>", businessID, message)
	}
	changed, byTxID, noID := transfer, a.pays(b, 20), a.pays(b, 40)
	changed.Amount, byTxID.UETR, noID.UETR, noID.TxID = "11", "", "", ""
	changedByTxID, twice := byTxID, a.pays(b, 80)
	changedByTxID.Amount = "21"
	for _, c := range []struct {
		name    string
		message []byte
		fates   string
		moves   int64
	}{
		{"identical", message, "ACCC", 10},
		{"respelled", edit(message, "\n", "\r\n\t", ">10<", ">10.00<", "<Dbtr>", "<!-- again --><Dbtr>"), "ACCC", 0},
		{"the MsgId for another transfer", client.Pacs008("m1", a.pays(b, 10)), "message AM05", 0},
		{"the transfer in another message", client.Pacs008("m2", transfer), "ACCC", 0},
		{"its UETR for another amount", client.Pacs008("m3", changed), "AM05", 0},
		{"no UETR", client.Pacs008("m4", byTxID), "ACCC", 20},
		{"its TxId for another amount, and the first transfer", client.Pacs008("m5", changedByTxID, transfer), "AM05 ACCC", 0},
		{"a used MsgId under a new BizMsgIdr", enveloped("b1", client.Pacs008("m1", noID)), "ACCC", 40},
		{"that again", enveloped("b1", client.Pacs008("m1", noID)), "ACCC", 0},
		{"its BizMsgIdr for another message", enveloped("b1", client.Pacs008("m6", noID)), "message AM05", 0},
		{"one transfer twice in a message", client.Pacs008("m7", twice, twice), "ACCC AM05", 80},
	} {
		before, _ := b.account(t)
		check.Equal(t, c.name, a.finish(t, c.message).Fates(), c.fates)
		if c.name != "identical" { // That one may settle while we look.
			b.expectWon(t, before+c.moves)
		}
	}
	a.expectWon(t, 850)
	transfer.From, transfer.To = transfer.To, transfer.From
	check.Equal(t, "another sender's use of the same ids", b.finish(t, client.Pacs008("m1", transfer)).Fates(), "ACCC")
	a.expectWon(t, 860)
}

func TestEachTransactionHasItsOwnFate(t *testing.T) {
	t.Parallel()
	a, b := newBank(t, 100, object{"currencies": []string{"USD"}}), newBank(t, 1)
	suspended, onlySends := newBank(t, 1), newBank(t, 1, object{"role": "SENDER"})
	call[object](t, admin(t), posting("/v1/rtgs/participants/"+suspended.ID+"/suspend", nil))
	senderHears := a.listen(t)
	var transfers []client.Transfer
	var fates []string
	for _, c := range []struct {
		fate   string
		change func(*client.Transfer)
	}{
		{"ACCC", func(t *client.Transfer) { t.Amount = "60" }},
		{"AM04", func(t *client.Transfer) { t.Amount = "41" }},
		{"ACCC", func(t *client.Transfer) { t.Amount, t.Remittance = "40.000", "for b alone" }},
		{"AM01", func(t *client.Transfer) { t.Amount = "0" }},
		{"AM12", func(t *client.Transfer) { t.Amount = "0.5" }},
		{"AM02", func(t *client.Transfer) { t.Amount = "999999999999999999" }},
		{"AM03", func(t *client.Transfer) { t.Currency = "EUR" }},
		{"AM03", func(t *client.Transfer) { t.Currency = "USD" }},
		{"AM11", func(t *client.Transfer) { t.Currency = "ZZZ" }},
		{"DNOR", func(t *client.Transfer) { t.From = "nobody" }},
		{"CNOR", func(t *client.Transfer) { t.To = "nobody" }},
		{"AG01", func(t *client.Transfer) { t.From, t.To = t.To, t.From }},
		{"AG01", func(t *client.Transfer) { t.To = t.From }},
		{"AG01", func(t *client.Transfer) { t.To = onlySends.member }},
		{"AC06", func(t *client.Transfer) { t.To = suspended.member }},
		{"DT01", func(t *client.Transfer) { t.Date = "2020-01-01" }},
		{"DT01", func(t *client.Transfer) { t.Date = "12345-01-01" }},
	} {
		transfer := a.pays(b, 1)
		c.change(&transfer)
		transfers, fates = append(transfers, transfer), append(fates, c.fate)
	}
	report := a.settle(t, transfers...)
	check.Equal(t, "fates", report.Status+" "+report.Fates(), "PART "+strings.Join(fates, " "))
	a.expectWon(t, 0)
	b.expectWon(t, 101)

	rejected := senderHears(report.Transactions[1].ID, "interbank_transaction.rejected").Document
	isotest.Valid(t, []byte(rejected), "pacs.002.001.10")
	expectText(t, rejected, "AM04", "IntrBkSttlmAmt")
	check.Equal(t, "what the receiver sees", len(get[client.List[object]](t, b.Client, "/v1/rtgs/transactions").Data), 2)
	check.Equal(t, "what the sender sees rejected", len(get[client.List[object]](t, a.Client, "/v1/rtgs/transactions?status=RJCT").Data), 15)
	forwarded := b.document(t, "/v1/rtgs/transactions/"+report.Transactions[2].ID+"/payment", "pacs.008.001.08")
	check.Equal(t, "transactions in "+forwarded, strings.Count(forwarded, "<CdtTrfTxInf>"), 1)
	expectText(t, forwarded, "for b alone", "<NbOfTxs>1<")
	check.Equal(t, "a suspended sender", suspended.settle(t, suspended.pays(b, 1)).Fates(), "AC06")
	call[object](t, admin(t), posting("/v1/rtgs/participants/"+suspended.ID+"/resume", nil))
	check.Equal(t, "a resumed sender", suspended.settle(t, suspended.pays(b, 1)).Fates(), "ACCC")
}

func TestReturnsNeverExceedTheirOriginalAndStatusRequestsFindIt(t *testing.T) {
	t.Parallel()
	a, b, stranger := newBank(t, 1000), newBank(t, 1000), newBank(t, 1000)
	transfer := a.pays(b, 100)
	paid := a.finish(t, client.Pacs008("paid", transfer)).Transactions[0].ID
	byUETR, byTxID := "<OrgnlUETR>"+transfer.UETR+"</OrgnlUETR>", "<OrgnlTxId>"+transfer.TxID+"</OrgnlTxId>"
	byMessage := "<OrgnlGrpInf><OrgnlMsgId>paid</OrgnlMsgId><OrgnlMsgNmId>pacs.008.001.08</OrgnlMsgNmId></OrgnlGrpInf>"
	check.Equal(t, "by a stranger", stranger.finish(t, pacs004(byUETR, 1)).Fates(), "NOOR")
	check.Equal(t, "by the sender", a.finish(t, pacs004(byUETR, 1)).Fates(), "NOOR")
	check.Equal(t, "too much", b.finish(t, pacs004(byUETR, 101)).Fates(), "AM09")
	for _, original := range []string{byTxID, byMessage + "<OrgnlEndToEndId>NOTPROVIDED</OrgnlEndToEndId>", byMessage, "<OrgnlClrSysRef>" + paid + "</OrgnlClrSysRef>"} {
		check.Equal(t, original, b.finish(t, pacs004(original, 10)).Fates(), "ACCC")
	}
	returns := make([][]byte, 10)
	together(t, len(returns), func(i int) (client.Client, client.Request) {
		returns[i] = pacs004(byUETR, 25)
		return b.Client, client.Sending(returns[i])
	})
	var fates []string
	for _, message := range returns {
		fates = append(fates, b.finish(t, message).Fates())
	}
	slices.Sort(fates)
	check.Equal(t, "racing returns", strings.Join(fates, " "), "ACCC ACCC"+strings.Repeat(" AM09", 8))
	check.Equal(t, "returned", get[interbankTransaction](t, a.Client, "/v1/rtgs/transactions/"+paid).Returned, 90)
	a.expectWon(t, 990)
	returned := get[client.List[interbankTransaction]](t, a.Client, "/v1/rtgs/transactions?limit=1").Data[0].ID
	expectText(t, a.document(t, "/v1/rtgs/transactions/"+returned+"/notification", "camt.054.001.08"), "pacs.004", "AC04")

	unknown := "<TxInf><OrgnlTxId>unknown</OrgnlTxId></TxInf>"
	check.Equal(t, "status", a.finish(t, pacs028("<TxInf>"+byUETR+"</TxInf>"+unknown+"<TxInf>"+byTxID+"</TxInf>")).Fates(), "ACCC NOOR ACCC")
	check.Equal(t, "status of a message", a.finish(t, pacs028(byMessage)).Fates(), "ACCC")
	check.Equal(t, "status for a stranger", stranger.finish(t, pacs028("<TxInf>"+byUETR+"</TxInf><TxInf>"+byMessage+"</TxInf>")).Fates(), "NOOR NOOR")
}

func TestFundingsAndAPacs009AppearOnTheStatement(t *testing.T) {
	t.Parallel()
	stayWithinOneDay(patience)
	a, b, root := newBank(t, 1000, object{"bic": "TESTKRS1", "currencies": []string{"USD"}}), newBank(t, 1, object{"bic": "TESTKRS2BUS"}), admin(t)
	check.Equal(t, "directory", get[struct{ ID string }](t, b.Client, "/v1/rtgs/participants/TESTKRS1XXX").ID, a.ID)
	agent := func(role, bic string) string {
		return "<" + role + "><FinInstnId><BICFI>" + bic + "</BICFI></FinInstnId></" + role + ">"
	}
	check.Equal(t, "pacs.009", a.finish(t, isoMessage("pacs.009.001.08", "FICdtTrf", oneTransaction,
		`<CdtTrfTxInf><PmtId><EndToEndId>e</EndToEndId></PmtId><IntrBkSttlmAmt Ccy="KRW">300</IntrBkSttlmAmt>`+
			agent("Dbtr", "TESTKRS1")+agent("Cdtr", "TESTKRS2BUS")+`</CdtTrfTxInf>`)).Fates(), "ACCC")

	hears, path := a.listen(t), "/v1/rtgs/participants/"+a.ID+"/defund"
	defund := posting(path, object{"amount_minor": 650, "currency": "KRW", "note": "<end of day>"})
	funding := call[struct{ ID string }](t, root, defund).ID
	check.Equal(t, "a repeat", call[struct{ ID string }](t, root, defund).ID, funding)
	isotest.Valid(t, []byte(hears(funding, "funding.posted").Document), "camt.054.001.08")
	defund.Body = object{"amount_minor": 1, "currency": "KRW"}
	expectProblem(t, send(t, root, defund), http.StatusConflict, "IDEMPOTENCY_CONFLICT", "Idempotency-Key")
	expectProblem(t, send(t, root, posting(path, object{"amount_minor": 51, "currency": "KRW"})), http.StatusConflict, "INSUFFICIENT_BALANCE", "amount_minor")
	a.expectWon(t, 50)

	statement := a.document(t, "/v1/rtgs/statement", "camt.053.001.08")
	expectText(t, statement, `<Cd>ITBD</Cd></CdOrPrtry></Tp><Amt Ccy="KRW">50<`, `<Cd>ITBD</Cd></CdOrPrtry></Tp><Amt Ccy="USD">0.00<`,
		`650</Amt><CdtDbtInd>DBIT`, `300</Amt><CdtDbtInd>DBIT`, "pacs.009", "&lt;end of day&gt;")
	lastWeek := a.document(t, "/v1/rtgs/statement?day="+time.Now().AddDate(0, 0, -7).Format(time.DateOnly), "camt.053.001.08")
	check.Equal(t, lastWeek, strings.Contains(lastWeek, "CLBD") && !strings.Contains(lastWeek, "<Ntry>"), true)
	expectProblem(t, send(t, a.Client, client.Request{Path: "/v1/rtgs/statement?day=2999-01-01"}), http.StatusUnprocessableEntity, "INVALID_FIELD", "day")
}

// It runs alone, because its backlog would slow every other test.
func TestALargeMessageDoesNotHoldUpAnotherBanks(t *testing.T) {
	const large, small = 500, 33
	a, b, payee := newBank(t, large), newBank(t, small), newBank(t, 1)
	payAll := func(from participant, count int) {
		transfers := make([]client.Transfer, count)
		for i := range transfers {
			transfers[i] = from.pays(payee, 1)
		}
		reportOf(t, send(t, from.Client, client.Sending(client.Pacs008(client.NewID(), transfers...))), http.StatusOK)
	}
	awaitEnd := func(p participant) {
		check.Eventually(t, patience, "all settled", func() bool { balance, _ := p.account(t); return balance == 0 })
	}
	payAll(a, large)
	check.Eventually(t, patience, "the first settled", func() bool { balance, _ := a.account(t); return balance < large })
	payAll(b, small)
	awaitEnd(b)
	left, _ := a.account(t)
	check.Equal(t, "much of the large message is left", left > large/4, true)
	awaitEnd(a)
	payee.expectWon(t, 1+large+small)
}
