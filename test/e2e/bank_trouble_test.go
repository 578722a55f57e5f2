package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestTroubledPaymentsDebitOnceThroughTheirBanksQueues(t *testing.T) {
	t.Parallel()
	for account, step := range map[string]string{
		"ok_no_dedup":  "Settle",
		"lost_reply":   "AskBank@tallyline-queries-cedar",
		"lost_request": "SendOnce@tallyline-sends-birch",
		"slow":         "AskBank@tallyline-queries-aspen",
	} {
		t.Run(account, func(t *testing.T) {
			t.Parallel()
			order := newOrder(account)
			paid := awaitPayment(t, pay(t, order).ID, "SUCCEEDED")
			steps := stepsOf(t, historyOf(t, paid.ID, awaitClosed(t, paid.ID)))
			check.Equal(t, "ran "+step, slices.Contains(steps, step), true)
			expectDebits(t, account, order, 1)
			awaitWebhook(t, paid.ID, "payment_intent.succeeded")
		})
	}
}

func TestDeclineStandsAfterATopUpAndAReset(t *testing.T) {
	order := newOrder("insufficient_funds")
	declined := awaitPayment(t, pay(t, order).ID, "FAILED")
	check.Equal(t, "answer", [2]string{declined.FailureCode, declined.Fulfillment}, [2]string{"INSUFFICIENT_FUNDS", "DO_NOT_FULFILL"})
	awaitWebhook(t, declined.ID, "payment_intent.failed")

	second := newOrder("insufficient_funds")
	call[bank.Statement](t, box.Banks(), client.Request{
		Method: http.MethodPost, Path: "/control/accounts/insufficient_funds/top-up", Body: map[string]int64{"amount_minor": second.AmountMinor},
	})
	resetEverywhere(t, declined.ID)
	check.Equal(t, "status", payment(t, declined.ID).Status, "FAILED")
	check.Equal(t, "status on a repeat", pay(t, order).Status, "FAILED")
	expectDebits(t, "insufficient_funds", order, 0)
	awaitPayment(t, pay(t, second).ID, "SUCCEEDED") // So the money was there.
}

func TestSilentBankLeavesThePaymentUnknownWithItsHold(t *testing.T) {
	order := newOrder("silent")
	began := time.Now()
	doubtful := pay(t, order)
	check.Equal(t, "answered within three seconds", time.Since(began) < 3*time.Second, true)
	t.Parallel()
	awaitPayment(t, doubtful.ID, "UNKNOWN")
	resetToFirstTask(t, doubtful.ID)
	check.Eventually(t, patience, "a failed query after the request's expiry", func() bool {
		return pgtest.Value[bool](t, db, `
			SELECT EXISTS (SELECT FROM evidence e JOIN attempts a USING (movement_id)
			WHERE movement_id = $1 AND e.recorded_at > a.expires_at + interval '5 seconds')`, doubtful.ID)
	})
	doubtful = payment(t, doubtful.ID)
	check.Equal(t, "answer", [2]string{doubtful.Status, doubtful.Fulfillment}, [2]string{"UNKNOWN", "WAIT"})
	check.Equal(t, "has a next check", doubtful.NextCheckAt.IsZero(), false)
	check.Equal(t, "held", pgtest.Value[int64](t, db,
		`SELECT sum(hold_minor) FROM postings JOIN entries USING (seq) WHERE key LIKE $1 || '/%'`, doubtful.ID), order.AmountMinor)
	expectProblem(t, send(t, shop, order.Create(order.OrderRef+" again")), 409, "ORDER_HAS_PAYMENT", "order_ref")
	expectDebits(t, "silent", order, 1)
}

func TestBankAsksThePayerToConfirm(t *testing.T) {
	t.Parallel()
	for decision, want := range map[string]struct {
		status string
		debits int
	}{"approve": {"SUCCEEDED", 1}, "decline": {"FAILED", 0}} {
		order := newOrder("requires_auth")
		waiting := awaitPayment(t, pay(t, order).ID, "REQUIRES_AUTH")
		check.Equal(t, "reason", waiting.NextAction.Reason, "BANK_CONFIRMATION")
		expectDebits(t, "requires_auth", order, 0)
		check.NoError(t, client.Client{}.Call(t.Context(), client.Request{Method: http.MethodPost, Path: waiting.NextAction.URL + "?decision=" + decision}, nil))
		awaitPayment(t, waiting.ID, want.status)
		awaitClosed(t, waiting.ID)
		check.Eventually(t, patience, "the bank's webhook to be accepted", func() bool {
			return pgtest.Value[bool](t, db,
				`SELECT EXISTS (SELECT FROM evidence WHERE movement_id = $1 AND source = 'WEBHOOK' AND verdict = 'ACCEPTED')`, waiting.ID)
		})
		expectDebits(t, "requires_auth", order, want.debits)
	}
}

func TestUnsignedBankWebhookIsRefused(t *testing.T) {
	t.Parallel()
	waiting := awaitPayment(t, pay(t, newOrder("requires_auth")).ID, "REQUIRES_AUTH")
	expectProblem(t, send(t, shop, client.Request{Method: http.MethodPost, Path: "/v1/bank-webhooks/aspen", Body: map[string]any{
		"reference": pgtest.Value[string](t, db, `SELECT reference FROM attempts WHERE movement_id = $1`, waiting.ID),
		"status":    "executed", "amount_minor": waiting.AmountMinor, "currency": "KRW", "observed_at": time.Now(),
	}}), 401, "UNAUTHENTICATED", "webhook-signature")
	check.Equal(t, "status", payment(t, waiting.ID).Status, "REQUIRES_AUTH")
}

func TestOutageDelaysOnlyItsOwnBankAndThenDrains(t *testing.T) {
	cure := afflict(t, "ok_no_dedup", bank.Faults{Down: true})
	orders := make([]client.PaymentRequest, 12)
	responses := together(t, len(orders), func(i int) (client.Client, client.Request) {
		orders[i] = newOrder("ok_no_dedup")
		return shop, orders[i].Create(orders[i].OrderRef)
	})
	check.Equal(t, "another bank", pay(t, newOrder("ok")).Status, "SUCCEEDED")
	for _, response := range responses {
		check.Equal(t, "status during the outage", decode[client.Movement](t, response).Status, "PROCESSING")
	}
	// Terminate and Cancel end a run, never a movement.
	check.NoError(t, temporal.TerminateWorkflow(t.Context(), decode[client.Movement](t, responses[0]).ID, "", "test"))
	check.NoError(t, temporal.CancelWorkflow(t.Context(), decode[client.Movement](t, responses[1]).ID, ""))
	cure()
	for i, response := range responses {
		awaitPayment(t, decode[client.Movement](t, response).ID, "SUCCEEDED")
		expectDebits(t, "ok_no_dedup", orders[i], 1)
	}
}

func TestRequestLostAtABankThatDoesNotDeduplicateFailsOnlyAfterItsExpiry(t *testing.T) {
	cure := afflict(t, "ok_no_dedup", bank.Faults{DropRequestRate: 1})
	order := newOrder("ok_no_dedup")
	lost := awaitPayment(t, pay(t, order).ID, "UNKNOWN")
	cure()
	t.Parallel()
	check.Equal(t, "failure", awaitPayment(t, lost.ID, "FAILED").FailureCode, "NOT_EXECUTED")
	check.Equal(t, "one send, given up after its expiry", pgtest.Value[bool](t, db, `
		SELECT a.sends = 1 AND m.updated_at > a.expires_at FROM attempts a JOIN movements m ON m.id = a.movement_id WHERE m.id = $1`, lost.ID), true)
	expectDebits(t, "ok_no_dedup", order, 0)
}
