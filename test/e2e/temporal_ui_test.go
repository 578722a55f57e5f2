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

	b := openBrowser(t, 1400, 1000)
	b.do(chromedp.Navigate(box.TemporalUIURL+"/namespaces/tallyline/workflows?query="+url.QueryEscape(`WorkflowId="`+paid.ID+`"`)),
		chromedp.Click(`//td//a[contains(@href, "`+paid.ID+`")]`),
		chromedp.WaitVisible(`//button[normalize-space() = "Reset"]`))
	b.await("SendOnce")
	b.photograph("temporal-workflow")
	b.do(chromedp.Click(`//button[normalize-space() = "Reset"]`),
		chromedp.Click(`//dialog[@open]//*[@id = "reset-event-id"]`),
		chromedp.Click(`//dialog[@open]//li[contains(., "WorkflowTaskCompleted")]`),
		chromedp.Click(`//dialog[@open]//button[normalize-space() = "Confirm"]`))
	check.Eventually(t, patience, "a second run", func() bool { return awaitClosed(t, paid.ID) != firstRun })

	expectDebits(t, "ok_no_dedup", order, 1)
	check.Equal(t, "version", payment(t, paid.ID).StatusVersion, paid.StatusVersion)
}
