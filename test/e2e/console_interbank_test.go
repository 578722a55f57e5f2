package e2e

import (
	"html"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/isotest"
)

func TestConsoleSendsAParticipantsTransferOnceAndShowsItsRemittanceAsText(t *testing.T) {
	t.Parallel()
	from, to := newBank(t, 1_000_000), newBank(t, 1)
	b := from.openConsole(t)
	b.await("1,000,000\u00a0KRW")
	b.press("New transfer…")
	b.awaitFocus("receiver")
	evaluate[string](b, `document.activeElement.value = "`+to.ID+`"`)
	b.do(chromedp.KeyEvent("\t250,000\t\tPaying Company\t\tPaid Company\t100200300\t\t" + markup + "\r"))
	b.await("Send 250,000\u00a0KRW to Bank <&>?")
	b.expectMarkupAsText()
	b.doubleClick("Confirm transfer")
	b.await("Timeline")
	b.expectMarkupAsText()

	var sent []interbankTransaction
	check.Eventually(t, patience, "it to settle", func() bool {
		sent = get[client.List[interbankTransaction]](t, from.Client, "/v1/rtgs/transactions").Data
		return sent[0].Status == "ACCC"
	})
	check.Equal(t, "transactions", len(sent), 1)
	from.expectWon(t, 750_000)
	isotest.Valid(t, []byte(from.sit(t).open("/messages/"+sent[0].Message+"?format=xml")), "pacs.008.001.08")
}

func TestConsoleShowsEachParticipantOnlyItsOwn(t *testing.T) {
	t.Parallel()
	from, to, other := newBank(t, 9000), newBank(t, 1), newBank(t, 7_654_321)
	transfer, messageID := from.pays(to, 1234), client.NewID()
	transfer.Remittance = html.EscapeString(markup)
	report := from.finish(t, client.Pacs008(messageID, transfer, from.pays(other, 500), from.pays(to, 99_000)))
	check.Equal(t, "fates", report.Fates(), "ACCC ACCC AM04")
	paid, others, rejected := report.Transactions[0].ID, report.Transactions[1].ID, report.Transactions[2].ID
	message := "/messages/" + get[interbankTransaction](t, from.Client, "/v1/rtgs/transactions/"+paid).Message

	operator, receiver := newOperator(t, "viewer").sit(t), to.sit(t)
	for _, d := range []desk{operator, from.sit(t), receiver} {
		for _, name := range []string{strings.ToUpper(transfer.UETR), transfer.TxID, paid} {
			expectSays(t, d.open("/search?q="+name), "1,234 KRW ACCC", "RCVD", "ACTC", "PDNG", "ACSP", "ACCC", "Remittance "+markup, "<UETR>"+transfer.UETR)
		}
	}
	expectSays(t, operator.open("/search?q="+messageID), paid, "Message pacs.008.001.08 "+messageID)
	expectSays(t, operator.open(message), paid, others, "RJCT AM04", "<MsgId>"+messageID)

	for _, path := range []string{"/interbank/" + others, "/interbank/" + rejected, message, message + "?format=xml"} {
		check.Equal(t, path+" for the receiver", receiver.send(client.Request{Path: "/console" + path}).Status, http.StatusNotFound)
	}
	for _, path := range []string{
		"", "/interbank?participant=" + other.ID, "/interbank?format=csv&participant=" + other.ID, "/camt053?participant=" + other.ID, "/search?q=" + messageID,
	} {
		page := receiver.open(path)
		check.Equal(t, path+" has the receiver's own", strings.Contains(page, paid), true)
		for _, foreign := range []string{others, rejected, "7,654,821", "7654821"} {
			check.Equal(t, path+" has "+foreign, strings.Contains(page, foreign), false)
		}
	}
	expectSays(t, receiver.open("/search?q="+box.Merchants[0].ID), "Nothing matches")
}

func TestConsoleOpensFundsAndSuspendsAParticipant(t *testing.T) {
	t.Parallel()
	d, to := newOperator(t, "admin").sit(t), newBank(t, 1)
	from := participant{createCaller(t, admin(t), "participant", object{}), client.NewID()}
	path, own := "/callers/"+from.ID, from.sit(t)
	expectSays(t, own.open("/send"), "You have no settlement account yet")
	d.submit(path+"/entry", "member_id", from.member, "currencies", "krw", "direction", "BOTH")
	for range 2 {
		d.submit(path+"/funding", "direction", "fund", "amount", "5,000", "currency", "KRW", "key", "first")
	}
	d.expectRefusal(http.StatusConflict, "available balance is 5000", path+"/funding", "direction", "defund", "amount", "5001", "currency", "KRW", "key", "second")
	d.submit(path+"/funding", "direction", "defund", "amount", "1000", "currency", "KRW", "key", "second")
	from.expectWon(t, 4000)

	order := []string{"receiver", to.ID, "amount", "1", "currency", "KRW", "payer_name", "A", "payee_name", "B", "key", "one"}
	d.submit(path+"/suspension", "suspended", "true")
	expectSays(t, own.submit("/send", order...), "RJCT", "One of the two banks is suspended.")
	d.submit(path+"/suspension", "suspended", "false")
	d.submit(path+"/entry", "member_id", from.member, "direction", "RECEIVER")
	own.expectRefusal(http.StatusForbidden, "your role is RECEIVER", "/send", order...)
	from.expectWon(t, 4000)
}
