package e2e

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func TestConsoleResolvesAReviewItemOnlyWithTwoOperators(t *testing.T) {
	t.Parallel()
	own, proposer := newOwnBank(t, "cedar", time.Time{}), newOperator(t, "operator")
	own.sell(t, "ok_no_dedup", 60_000, "SUCCEEDED")
	short := own.sell(t, "ok_no_dedup", 20_000, "SUCCEEDED")
	own.plant(t, bank.StatementFaults{AmountsMinor: map[string]int64{short.reference: 18_500}})
	own.reconcile(t)

	first := proposer.openConsole(t)
	first.search(short.OrderRef)
	first.await("In review: Amount differs")
	first.press("Review item")
	first.await("Our ledger has\n20,000\u00a0KRW\nThe bank has\n18,500\u00a0KRW")
	first.click(`//input[@value="DEBIT_MERCHANT"]`)
	first.retype("note", markup+"\r")
	first.await("Nothing has been changed yet.")
	first.await("merchant:" + own.shop.ID + ":KRW\t1,500\u00a0KRW")
	first.doubleClick("Propose")
	first.await("You proposed this, so another operator has to approve it.")
	check.Equal(t, "its proposer is offered the approval", strings.Contains(first.text(), "Approve…"), false)
	path := strings.TrimPrefix(evaluate[string](first, `location.pathname`), "/console")
	proposer.sit(t).expectRefusal(http.StatusForbidden, "another operator has to approve it", path+"/decision", "decision", "approve")
	newOperator(t, "viewer").sit(t).expectRefusal(http.StatusForbidden, "needs the role operator", path+"/decision", "decision", "approve")
	own.shop.expectAvailable(t, 80_000-20-1500, 1500)

	second := newOperator(t, "operator").openConsole(t)
	second.press("Review")
	second.click(`//a[@href="/console` + path + `"]`)
	second.expectMarkupAsText()
	second.press("Approve…")
	second.press("Approve and apply")
	second.await("It has been applied.")
	own.expectOpen(t, nil)
	own.shop.expectAvailable(t, 80_000-20-1500, 0)
	second.do(chromedp.Navigate(box.ConsoleURL + "/reconciliation/rec_" + own.institution + "_" + own.day))
	second.await("RESOLVED")
	second.await("KRW HOLDS")
}

// confirm sends the form of a preview as it stands, and returns the path of the resolution.
func (d desk) confirm(preview string) string {
	d.Helper()
	_, form, _ := strings.Cut(preview, `action="/console/resolutions"`)
	names, values := matchesOf(form, `type="hidden" name="([^"]*)"`), matchesOf(form, `type="hidden" name="[^"]*" value="([^"]*)"`)
	var fields []string
	for i, name := range names {
		fields = append(fields, name, values[i])
	}
	response := d.send(d.form("/resolutions", fields...))
	check.Equal(d, textOf(string(response.Body)), response.Status, http.StatusSeeOther)
	return strings.TrimPrefix(response.Header.Get("Location"), "/console")
}

func TestConsoleSettlesAnOutagesDoubtsWithOnePreviewAndOneApproval(t *testing.T) {
	t.Parallel()
	own, first, second := newOwnBank(t, "cedar", time.Time{}), newOperator(t, "operator").sit(t), newOperator(t, "operator").sit(t)
	// Each of these fails its send, and eight in a row would open the breaker.
	var doubtful []string
	for n := range int64(6) {
		doubtful = append(doubtful, own.sell(t, "silent", 1000+n, "UNKNOWN").ID)
	}
	expectSays(t, first.open("/review"), "6 UNKNOWN at "+own.institution+" , for 6,015 KRW", "Resolve together")
	items := matchesOf(first.submit("/institutions/"+own.institution+"/review-unknown"), `name="item" value="([^"]*)"`)
	check.Equal(t, "items offered", len(items), 6)

	// One is unticked, and one has changed since the page was shown.
	fields := []string{"action", "CONFIRM_EXECUTED", "note", "The bank's desk has sent its list.", "item", strings.Fields(items[1])[0] + " 99"}
	for _, item := range items[2:] {
		fields = append(fields, "item", item)
	}
	preview := first.submit("/bulk/preview", fields...)
	expectSays(t, preview, "1 of 5 cannot be resolved this way", "Of all items together", "bank:"+own.institution+":KRW", "The movement becomes SUCCEEDED")
	path := first.confirm(preview)
	check.Equal(t, "the same form again", first.confirm(preview), path)
	expectSays(t, second.submit(path+"/decision", "decision", "approve"), "Confirm executed (4 items) APPLIED")

	statuses := map[string]int{}
	for _, paymentID := range doubtful {
		status := get[client.Movement](t, own.shop.Client, pathOf(paymentID)).Status
		if statuses[status]++; status == "SUCCEEDED" {
			expectSays(t, first.open("/movements/"+paymentID), "Review opened: Still unknown", "Two operators decided EXECUTED", "Became SUCCEEDED")
		}
	}
	check.Equal(t, "statuses", fmt.Sprint(statuses), "map[SUCCEEDED:4 UNKNOWN:2]")

	first.submit("/reconciliation", "bank", own.institution)
	own.awaitRun(t, own.day, "PARTIAL")
	own.expectOpen(t, nil)

	entry := first.submit("/journal-entry/preview", "action", "JOURNAL_ENTRY", "bank", own.institution, "direction", "out", "amount", "700", "currency", "krw",
		"account", "charges", "note", "A fee by letter")
	second.submit(first.confirm(entry)+"/decision", "decision", "approve")
	check.Equal(t, "charges", own.ownAccount(t, "charges"), -700)
}

func (d desk) upload(file string, fields ...string) *client.Response {
	d.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for pair := range slices.Chunk(append(fields, "token", d.token), 2) {
		check.NoError(d, form.WriteField(pair[0], pair[1]))
	}
	part, err := form.CreateFormFile("file", "statement.csv")
	check.NoError(d, err)
	_, err = part.Write([]byte(file))
	check.NoError(d, err)
	check.NoError(d, form.Close())
	return d.send(client.Request{Method: http.MethodPost, Path: "/console/upload", Body: body.Bytes(), Header: http.Header{"Content-Type": {form.FormDataContentType()}}})
}

func TestConsoleTriesAStatementOutThenImportsItOnce(t *testing.T) {
	t.Parallel()
	stayWithinOneDay(patience)
	own, d := newOwnBank(t, "aspen", time.Time{}), newOperator(t, "operator").sit(t)
	paid := own.sell(t, "ok", 5000, "SUCCEEDED")
	// The empty rows make it larger than an ordinary form, and than what is kept in memory.
	file := fmt.Sprintf("reference,date,amount,currency\n%s,%s,5000,KRW\nSTRAY-%s,%[2]s,77,KRW\n", paid.reference, own.day, paid.ID[20:]) + strings.Repeat(",,,\n", 400_000)
	how := []string{"bank", own.institution, "day", own.day}

	faulty := d.upload(strings.Replace(file, ",77,", ",seven,", 1), append(how, "mode", "import")...)
	expectSays(t, string(faulty.Body), "ow 3")
	check.Equal(t, "HTTP status", faulty.Status, http.StatusUnprocessableEntity)
	expectSays(t, d.follow(d.upload(file, append(how, "mode", "dry")...)), "nothing was kept", "Matched lines: 1", "1 external only", "0 KRW 77 KRW", "Balance proof")
	expectSays(t, d.open("/reconciliation?institution="+own.institution), "There is no run yet")

	expectSays(t, d.follow(d.upload(file, append(how, "mode", "import")...)), "The statement is stored.")
	run := own.awaitRun(t, own.day, "PARTIAL")
	expectSays(t, d.open("/search?q="+run.Statements[0].ID), "External only", "0 KRW 77 KRW", "Collected 5,000 KRW", "An upload")
	expectSays(t, d.open("/search?q=STRAY-"+paid.ID[20:]), "External only MANUAL_REVIEW", "Resolve it")
	check.Equal(t, "the original comes back whole", d.open("/statements/"+run.Statements[0].ID+"/file") == file, true)
	expectSays(t, d.follow(d.upload(file, append(how, "mode", "import")...)), "this file was imported before")
	expectText(t, d.open("/report?merchant="+own.shop.ID), paid.ID)
	expectText(t, d.open("/report?name=trial-balance"), "bank:"+own.institution+":KRW")
}
