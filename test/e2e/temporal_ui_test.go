package e2e

import (
	"net/url"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/test/check"
)

func TestResetInTheTemporalUIMovesNoMoney(t *testing.T) {
	order := newOrder("ok_no_dedup")
	paid := awaitPayment(t, pay(t, order).ID, "SUCCEEDED")
	firstRun := awaitClosed(t, paid.ID)
	check.NoError(t, awaitListed(t.Context(), completed(paid.ID)))

	b := openBrowser(t, 1400, 1000)
	b.do(chromedp.Navigate(box.TemporalUIURL + "/namespaces/tallyline/workflows?query=" + url.QueryEscape(`WorkflowId="`+paid.ID+`"`)))
	b.click(`//td//a[contains(@href, "` + paid.ID + `")]`)
	b.await("SendOnce")
	b.press("Reset")
	b.click(`//dialog//button[.//*[@id = "reset-event-id"]]`)
	b.click(`//li[contains(., "WorkflowTaskCompleted")]`)
	b.photograph("temporal-reset")
	b.press("Confirm")
	check.Eventually(t, patience, "a second run", func() bool { return awaitClosed(t, paid.ID) != firstRun })

	expectDebits(t, "ok_no_dedup", order, 1)
	check.Equal(t, "version", payment(t, paid.ID).StatusVersion, paid.StatusVersion)
}
