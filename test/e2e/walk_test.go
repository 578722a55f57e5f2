package e2e

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestOneBanksDayFromAnExpiredConsentThroughLostMessagesToItsReconciliation(t *testing.T) {
	b := newOwnBank(t, "aspen", time.Time{})
	var lostWebhooks atomic.Int64
	nowhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { lostWebhooks.Add(1) }))
	t.Cleanup(nowhere.Close)
	b.WebhookURL = nowhere.URL
	receiver, err := b.shop.Receive(t.Context(), webhooks.add)
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, receiver.Close(t.Context())) })
	provedBy := func(sale booked) string {
		awaitWebhook(t, sale.ID, "payment_intent.succeeded")
		return pgtest.Value[string](t, db, `SELECT string_agg(DISTINCT source, ' ') FROM evidence WHERE movement_id = $1 AND outcome = 'EXECUTED'`, sale.ID)
	}
	consent := func(lifetimeS int) {
		check.NoError(t, b.SetFaults(bank.Faults{ConsentLifetimeS: lifetimeS}))
		linkID, err := b.shop.payer.Link(t.Context(), b.institution, "ok")
		check.NoError(t, err)
		check.Equal(t, "the link", linkID, b.shop.links["ok"])
	}

	// The consent expires, and nothing is sent until the payer renews it.
	check.Equal(t, "proof of a healthy payment", provedBy(b.sell(t, "ok", 1000, "SUCCEEDED")), "REPLY")
	consent(2)
	awaitPlatformEvent(t, b.shop.links["ok"], "account_link.reauth_required")
	order := b.shop.order(t, "ok", 2000)
	check.Equal(t, "failure", move(t, b.shop.Client, "payment-intents", order).FailureCode, "LINK_REAUTH_REQUIRED")
	consent(0)

	// The same order is paid again. The bank executes it, and its reply is lost.
	check.NoError(t, b.SetFaults(bank.Faults{DropReplyRate: 1}))
	go b.shop.Do(t.Context(), order.Create(order.OrderRef)) //nolint:errcheck // The repeat below brings the answer.
	check.Eventually(t, patience, "the reply to be lost", func() bool {
		return pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM movements WHERE institution_id = $1 AND status = 'UNKNOWN')`, b.institution)
	})
	check.NoError(t, b.SetFaults(bank.Faults{}))
	paid, err := b.shop.Pay(t.Context(), order)
	check.NoError(t, err)
	check.Equal(t, "proof after a lost reply", provedBy(b.withReference(t, paid.ID, "SUCCEEDED")), "QUERY")
	awaitWebhook(t, paid.ID, "payment_intent.unknown")

	// The bank promises a webhook, which never arrives.
	check.Equal(t, "proof after a lost webhook", provedBy(b.sell(t, "slow", 4000, "SUCCEEDED")), "QUERY")
	check.Eventually(t, patience, "the bank to have sent it", func() bool { return lostWebhooks.Load() == 1 })

	// Both sides agree to end the day at the next minute but for a margin, and the schedule does the rest.
	cutOff := time.Now().UTC().Add(65 * time.Second).Truncate(time.Minute)
	if cutOff.Hour()+cutOff.Minute() == 0 {
		cutOff = cutOff.Add(time.Minute) // Midnight would end the date before.
	}
	b.day, b.Zone = cutOff.Format(time.DateOnly), time.FixedZone("", 24*3600-cutOff.Hour()*3600-cutOff.Minute()*60)
	b.configure(t, object{"calendar": object{"cut_off": cutOff.Format("15:04")}, "first_day": b.day})
	t.Parallel()
	time.Sleep(time.Until(cutOff))

	won := b.awaitRun(t, b.day, "RECONCILED").won(t)
	check.Equal(t, "collected, closing and unexplained", [3]int64{won.Collected, won.Closing, *won.Unexplained}, [3]int64{7000, 7000, 0})
	check.Equal(t, "review items that there ever were", pgtest.Value[int](t, db, `SELECT count(*) FROM review_items WHERE institution_id = $1`, b.institution), 0)
	b.shop.expectAvailable(t, 7000-3*10, 0)
	check.Eventually(t, patience, "the ledger's verification", func() bool { return b.awaitRun(t, b.day, "RECONCILED").Verification != nil })
	check.Equal(t, "its fault", b.awaitRun(t, b.day, "RECONCILED").Verification.Fault, "")
}
