package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func configure(t *testing.T, institution string, settings object) {
	t.Helper()
	call[object](t, admin(t), posting("/v1/institutions/"+institution+"/settings", settings))
}

func awaitAvailability(t *testing.T, institution, status string) {
	t.Helper()
	type listing struct{ ID, Status string }
	check.Eventually(t, patience, institution+" to be "+status, func() bool {
		return slices.Contains(get[client.List[listing]](t, shop, "/v1/institutions").Data, listing{institution, status})
	})
}

func awaitReview(t *testing.T, movementID string) string {
	t.Helper()
	const reasons = `SELECT coalesce(string_agg(reason, ' '), '') FROM review_items WHERE movement_id = $1`
	check.Eventually(t, patience, "a review item", func() bool { return pgtest.Value[string](t, db, reasons, movementID) != "" })
	return pgtest.Value[string](t, db, reasons, movementID)
}

func TestPauseStopsSendsButNotQueries(t *testing.T) {
	inDoubt, held := newOrder("ok_no_dedup"), newOrder("ok_no_dedup")
	cure := afflict(t, "ok_no_dedup", bank.Faults{DropReplyRate: 1})
	doubtful := awaitPayment(t, pay(t, inDoubt).ID, "UNKNOWN")
	configure(t, "cedar", object{"paused": true})
	cure()
	awaitAvailability(t, "cedar", "MAINTENANCE")
	waiting := pay(t, held)
	awaitPayment(t, doubtful.ID, "SUCCEEDED")
	check.Equal(t, "while paused", payment(t, waiting.ID).Status, "PROCESSING")
	expectDebits(t, "ok_no_dedup", held, 0)

	configure(t, "cedar", object{"paused": false})
	awaitPayment(t, waiting.ID, "SUCCEEDED")
	expectDebits(t, "ok_no_dedup", held, 1)
	awaitAvailability(t, "cedar", "AVAILABLE")
	expectProblem(t, send(t, admin(t), posting("/v1/institutions/cedar/settings", object{
		"maintenance": []object{{"from": "23:00", "until": "01:00", "zone": "Seoul"}},
	})), 422, "INVALID_FIELD", "maintenance")
}

func TestMoneyMovesThroughKFTC(t *testing.T) {
	t.Parallel()
	configure(t, "KFTC_OPEN_BANKING", object{"maintenance": []object{}})
	for _, account := range []string{"kftc_ok", "kftc_slow", "kftc_lost_reply"} {
		order := newOrder(account)
		paid := awaitPayment(t, pay(t, order).ID, "SUCCEEDED")
		await(t, shop, move(t, shop, "refunds", refundOf(paid.ID, order.AmountMinor)).ID, "SUCCEEDED")
		expectDebits(t, account, order, 1)
		expectBooked(t, account, order.AmountMinor, 1)
	}
	check.Equal(t, "failure", awaitPayment(t, pay(t, newOrder("kftc_insufficient_funds")).ID, "FAILED").FailureCode, "INSUFFICIENT_FUNDS")
	manual := newOrder("kftc_ok")
	manual.CaptureMethod = "MANUAL"
	expectProblem(t, send(t, shop, manual.Create(manual.OrderRef)), 422, "UNSUPPORTED_BY_BANK", "capture_method")
}

// report sends a webhook as Aspen Bank would, and waits until it has been applied.
func report(t *testing.T, eventID string, about client.Movement, status string) {
	t.Helper()
	request, err := client.BankWebhook("aspen", box.BankWebhookSecrets["aspen"], eventID, object{
		"reference": pgtest.Value[string](t, db, `SELECT reference FROM attempts WHERE movement_id = $1`, about.ID),
		"status":    status, "amount_minor": about.AmountMinor, "currency": "KRW", "observed_at": time.Now(),
	})
	check.NoError(t, err)
	check.Equal(t, "acknowledgement", send(t, as(""), request).Status, http.StatusNoContent)
	check.Eventually(t, patience, "the webhook to be applied", func() bool {
		return pgtest.Value[bool](t, db, `SELECT due_at IS NULL FROM bank_webhooks WHERE event_id = $1`, eventID)
	})
}

func TestLateWebhooksChangeNoFinalStatus(t *testing.T) {
	t.Parallel()
	for account, c := range map[string]struct{ status, contradiction string }{"ok": {"SUCCEEDED", "declined"}, "insufficient_funds": {"FAILED", "executed"}} {
		ended, eventID := awaitPayment(t, pay(t, newOrder(account)).ID, c.status), rand.Text()
		awaitClosed(t, ended.ID)
		report(t, eventID, ended, c.contradiction)
		report(t, eventID, ended, c.contradiction)
		check.Equal(t, "status", payment(t, ended.ID).Status, c.status)
		type observation struct{ Source, Verdict string }
		check.Equal(t, "evidence", fmt.Sprint(get[client.List[observation]](t, admin(t), "/v1/movements/"+ended.ID+"/evidence").Data),
			fmt.Sprint([]observation{{"REPLY", "ACCEPTED"}, {"WEBHOOK", awaitReview(t, ended.ID)}}))
	}
}

func TestLongDoubtIsListedInTemporalAndGoesToReview(t *testing.T) {
	t.Parallel()
	doubtful := awaitPayment(t, pay(t, newOrder("silent")).ID, "UNKNOWN")
	check.NoError(t, awaitListed(t.Context(), "MovementStatus = 'UNKNOWN' AND Institution = 'cedar' AND WorkflowId = '"+doubtful.ID+"'"))
	_, err := db.Exec(t.Context(), `UPDATE attempts SET opened_at = opened_at - interval '2 hours' WHERE movement_id = $1`, doubtful.ID)
	check.NoError(t, err)
	check.Equal(t, "reason", awaitReview(t, doubtful.ID), "MANUAL_REVIEW")
	check.Equal(t, "status", payment(t, doubtful.ID).Status, "UNKNOWN")
}
