package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// markup would run, load or change something wherever it was not escaped.
const markup = `"><img src=x onerror=document.title=1><b id=planted>`

func (b browser) expectMarkupAsText() {
	b.Helper()
	b.await(markup)
	check.Equal(b, "elements made of the text", evaluate[string](b, `String(document.querySelectorAll("img, #planted").length)`), "0")
}

// doubleClick keeps the form from the page's script, so that it is the server that has to act once.
func (b browser) doubleClick(label string) {
	b.Helper()
	at := evaluate[[]float64](b, `(box => [box.x + 9, box.y + 9])(`+string(visible(`//button[normalize-space() = "`+label+`"]`))+`.getBoundingClientRect())`)
	check.Equal(b, "coordinates of "+label, len(at), 2)
	evaluate[bool](b, `document.addEventListener("submit", event => { event.stopPropagation(); sessionStorage.sent = +(sessionStorage.sent ?? 0) + 1 }), true`)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	time.Sleep(120 * time.Millisecond) // A finger's pace, at which the first request has arrived.
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func TestConsoleFindsAnOrderAndRefundsPartOfItOnceOnADoubleClick(t *testing.T) {
	// The slow bank keeps the first click's answer away until the second has come.
	m, operator := newMerchant(t, object{}), newOperator(t, "operator")
	paid := m.sell(t, "slow", 48_000)
	b := operator.openConsole(t)
	b.search(strings.ToLower(paid.OrderRef))
	b.await("48,000\u00a0KRW")
	b.await(paid.ID)

	b.press("Refund…")
	b.await("Left to refund")
	b.retype("amount", "48,001")
	b.retype("reason", "One item was missing\r")
	b.await("only 48,000\u00a0KRW is left to refund")
	b.retype("amount", "12,517\r")
	b.await("Refund 12,517\u00a0KRW?")
	check.Equal(t, "refunds before the confirmation", len(m.refunds(t, paid.ID)), 0)
	b.doubleClick("Confirm refund")
	b.await("The refund is recorded.")
	check.Equal(t, "times that the form was sent", evaluate[string](b, `sessionStorage.sent`), "2")
	t.Parallel()

	m.expectRefunded(t, paid.ID, "PARTIALLY_REFUNDED", "FULFILL", 12_517)
	refunds := m.refunds(t, paid.ID)
	check.Equal(t, "refunds", len(refunds), 1)
	check.Equal(t, "metadata", fmt.Sprint(refunds[0].Metadata), fmt.Sprint(map[string]string{"operator": operator.ID, "reason": "One item was missing"}))
	expectBooked(t, "slow", 12_517, 1)
	check.Equal(t, "audited", pgtest.Value[int](t, db, `SELECT count(*) FROM audit_log WHERE subject = $1 AND actor_id = $2`, paid.ID, operator.ID), 1)
}

func (m merchant) refunds(t *testing.T, paymentID string) []client.Movement {
	t.Helper()
	return get[client.List[client.Movement]](t, m.Client, "/v1/refunds?payment_intent_id="+paymentID).Data
}

func TestConsoleShowsAViewerMarkupAsTextAndRefusesItsActions(t *testing.T) {
	t.Parallel()
	m, viewer := newMerchant(t, object{}), newOperator(t, "viewer")
	order := m.order(t, "ok", 0)
	order.OrderRef, order.Metadata = rand.Text()[:8]+markup, map[string]string{"note": markup}
	paid := await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "SUCCEEDED")

	b := viewer.openConsole(t)
	b.search(order.OrderRef[:8])
	b.await("These start with it")
	b.expectMarkupAsText()
	b.shortcut("j\r")
	b.await("Timeline")
	b.expectMarkupAsText()
	check.Equal(t, "the page offers a refund", strings.Contains(b.text(), "Refund…"), false)
	b.search(markup)
	b.await("Nothing matches")
	b.expectMarkupAsText()

	b.do(chromedp.Navigate(box.ConsoleURL + "/movements/" + paid.ID + "/refund"))
	b.await("You are not allowed to do this: it needs the role operator.")
	viewer.sit(t).expectRefusal(http.StatusForbidden, "needs the role operator", "/movements/"+paid.ID+"/refund", "amount", "1", "reason", "x", "key", "k")
	check.Equal(t, "refunds", len(m.refunds(t, paid.ID)), 0)
	check.Equal(t, "audited refusals", pgtest.Value[int](t, db, `SELECT count(*) FROM audit_log WHERE actor_id = $1 AND refusal = 'FORBIDDEN'`, viewer.ID), 2)
}
