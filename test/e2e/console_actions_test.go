package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestConsoleRefundsInTheCurrencysDecimalsAndOnceForEachConfirmation(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "operator").sit(t)
	paid := m.sell(t, "ok_usd", 93_450)
	path := "/movements/" + paid.ID + "/refund"
	for _, amount := range []string{"", "0", "-1", "12,50", "1.005", "1e2", "934.51", "99999999999999999999"} {
		d.expectRefusal(http.StatusUnprocessableEntity, "Amount:", path+"/preview", "amount", amount, "reason", "Late")
	}
	d.expectRefusal(http.StatusUnprocessableEntity, "Amount:", path, "amount", "0", "reason", "Late", "key", "k")
	d.expectRefusal(http.StatusUnprocessableEntity, "Reason:", path, "amount", "1", "reason", " ", "key", "k")

	confirmation := d.submit(path+"/preview", "amount", "12.5", "reason", "Late")
	expectSays(t, confirmation, "Refund 12.50 USD?", "934.50 USD")
	form := d.with(d.form(path, "amount", fieldOf(t, confirmation, "amount"), "reason", "Late", "key", fieldOf(t, confirmation, "key")))
	for _, response := range together(t, 8, func(int) (client.Client, client.Request) { return d.server, form }) {
		expectSays(t, d.follow(response), "The refund is recorded.")
	}
	m.expectRefunded(t, paid.ID, "PARTIALLY_REFUNDED", "FULFILL", 1250)
	check.Equal(t, "refunds", len(m.refunds(t, paid.ID)), 1)
}

func TestConsoleCapturesAndCancelsAndTellsTheWholeStory(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "operator").sit(t)
	captured, canceled := m.authorize(t, "ok", 9000), m.authorize(t, "ok", 0)
	path := "/movements/" + captured.ID
	expectSays(t, d.open(path), "Capture…", "The bank has reserved the amount", "It is canceled in 6 days")
	d.expectRefusal(http.StatusUnprocessableEntity, "only 9,000 KRW was authorized", path+"/capture", "amount", "9001", "key", "one")
	for range 2 {
		d.submit(path+"/capture", "amount", "7000", "key", captured.ID)
	}
	check.Equal(t, "captured", await(t, m.Client, captured.ID, "SUCCEEDED").CapturedMinor, 7000)
	d.expectRefusal(http.StatusConflict, "It is too late to cancel", path+"/cancel")
	story := d.open(path)
	expectSays(t, story, "Payer linked", "Payer gave a mandate", "Created for 9,000 KRW", "Posted hold", "Authorize request", "Reply from aspen EXECUTED",
		"Became AUTHORIZED", "Became CAPTURED", "Capture request to aspen for 7,000 KRW", "Became SUCCEEDED", "Posted settle", "Credit 7,000 KRW on merchant",
		"payment.cancel refused: WRONG_STATUS")
	check.Equal(t, "links to its workflow", strings.Contains(story, box.TemporalUIURL+"/namespaces/"+box.TemporalNamespace+"/workflows/"+captured.ID), true)

	d.submit("/movements/" + canceled.ID + "/cancel")
	await(t, m.Client, canceled.ID, "CANCELED")
}

func TestConsoleHasTheBankAskedNow(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "operator").sit(t)
	doubtful := await(t, m.Client, move(t, m.Client, "payment-intents", m.order(t, "silent", 0)).ID, "UNKNOWN")
	queries := func() int {
		return pgtest.Value[int](t, db, `SELECT count(*) FROM evidence WHERE movement_id = $1 AND source = 'QUERY'`, doubtful.ID)
	}
	// After the next query, its own timer is minutes away, and the request's expiry is behind it.
	pgtest.Exec(t, db, `UPDATE attempts SET expires_at = now() - interval '1 minute' WHERE movement_id = $1`, doubtful.ID)
	check.Eventually(t, patience, "a long wait", func() bool {
		pgtest.Exec(t, db, `UPDATE movements SET waits = 30 WHERE id = $1`, doubtful.ID)
		return pgtest.Value[bool](t, db, `SELECT due_at > now() + interval '2 minutes' FROM movements WHERE id = $1`, doubtful.ID)
	})
	before := queries()
	expectSays(t, d.open("/movements/"+doubtful.ID), "Check with the bank now", "Nobody should pay again. We ask cedar again in", "UTC")
	d.submit("/movements/" + doubtful.ID + "/check")
	check.Eventually(t, patience, "one more query", func() bool { return queries() > before })
	expectSays(t, d.open("/movements/"+doubtful.ID), "Query from cedar NO_ANSWER", "times, until", "payment.check_with_bank")
	d.expectRefusal(http.StatusConflict, "nothing to ask", "/movements/"+m.sell(t, "ok", 0).ID+"/check")
}

func TestConsoleResendsAWebhookAndReplaysDeadLetters(t *testing.T) {
	t.Parallel()
	m, d := newMerchant(t, object{}), newOperator(t, "operator").sit(t)
	m.order(t, "ok", 0) // Its mandate's event comes before the endpoint.
	var received atomic.Int64
	receiver, err := m.Receive(t.Context(), func(client.Event) int { received.Add(1); return http.StatusNoContent })
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, receiver.Close(t.Context())) })
	paid, endpoint := m.sell(t, "ok", 0), "/endpoints/"+receiver.EndpointID
	awaitDeliveries := func(count int64) {
		check.Eventually(t, patience, fmt.Sprint(count, " deliveries"), func() bool {
			return received.Load() == count && strings.Contains(d.open(endpoint), "DELIVERED")
		})
	}
	awaitDeliveries(1)
	event := pgtest.Value[string](t, db, `SELECT id FROM events WHERE recipient_id = $1 ORDER BY seq DESC LIMIT 1`, m.ID)
	d.submit(endpoint+"/resend", "event", event)
	awaitDeliveries(2)
	expectSays(t, d.open("/movements/"+paid.ID), "webhook.resend")

	pgtest.Exec(t, db, `UPDATE deliveries SET state = 'DEAD' WHERE endpoint_id = $1`, receiver.EndpointID)
	expectSays(t, d.open(""), "Dead letters wait")
	expectSays(t, d.open("/webhooks"), "1 dead letter for", "Replay all")
	check.Equal(t, "exported", strings.Contains(d.open("/webhooks?format=csv"), event), true)
	d.submit(endpoint + "/resend")
	awaitDeliveries(3)
}

func TestConsoleManagesAMerchantWithinTheBoundsOfTheAPI(t *testing.T) {
	t.Parallel()
	d := newOperator(t, "admin").sit(t)
	created := d.submit("/merchants", "name", "Corner Shop")
	first := fieldOf(t, created, "secret")
	path := "/callers/" + get[struct{ ID string }](t, as(first), "/v1/auth/me").ID
	second := fieldOf(t, d.submit(path+"/replace-secret"), "secret")
	remember(first, second)
	check.Equal(t, "the old key", send(t, as(first), client.Request{Path: "/v1/terms"}).Status, http.StatusUnauthorized)

	terms := func(points string, more ...string) []string {
		return append([]string{"currency", "usd", "fee_basis_points", points, "fee_fixed", "0.30", "reserve", "1,000", "payout_schedule", "DAILY"}, more...)
	}
	d.expectRefusal(http.StatusUnprocessableEntity, "Fee basis points: expected number <= 10000", path+"/terms", terms("10001")...)
	d.expectRefusal(http.StatusUnprocessableEntity, "a schedule needs one", path+"/terms", terms("250")...)
	saved := d.submit(path+"/terms", terms("250", "institution", "aspen", "account_number", box.Accounts["ok_usd"].AccountNumber)...)
	expectSays(t, saved, "2.50% + 0.30 USD", "1,000.00 USD", "••••5302", "Daily, next")
	check.Equal(t, "reserve", get[client.List[struct {
		Reserve int64 `json:"reserve_minor"`
	}]](t, as(second), "/v1/terms").Data[0].Reserve, 100_000)

	d.expectRefusal(http.StatusUnprocessableEntity, "Timeout ms:", "/institutions/aspen/settings", "timeout_ms", "99")
	d.expectRefusal(http.StatusUnprocessableEntity, "Maintenance:", "/institutions/aspen/settings", "maintenance", "25:00 26:00 Nowhere")
}
