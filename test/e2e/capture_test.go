package e2e

import (
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func reservedAtBank(t *testing.T, account string) int64 {
	t.Helper()
	return get[bank.Statement](t, box.Banks(), "/control/accounts/"+account).ReservedMinor
}

// This test runs alone, because it reads what the bank has reserved.
func TestPartialCaptureCancelAndExpiryReleaseTheRest(t *testing.T) {
	m, before := newMerchant(t, object{"fee_basis_points": 100}), reservedAtBank(t, "ok")
	part := uniqueAmount()
	authorized := m.authorize(t, "ok", 500_000)
	check.Equal(t, "fulfillment", authorized.Fulfillment, "WAIT")
	check.Equal(t, "reserved", reservedAtBank(t, "ok")-before, 500_000)
	m.expectBalance(t, 0, 0)
	expectProblem(t, send(t, m.Client, posting(pathOf(authorized.ID)+"/capture", object{"amount_minor": 500_001})), 422, "AMOUNT_TOO_LARGE", "amount_minor")
	expectProblem(t, send(t, m.Client, posting("/v1/refunds", refundOf(authorized.ID, 1))), 409, "WRONG_STATUS", "payment_intent_id")

	capture := posting(pathOf(authorized.ID)+"/capture", object{"amount_minor": part})
	call[client.Movement](t, m.Client, capture)
	captured := await(t, m.Client, authorized.ID, "SUCCEEDED")
	check.Equal(t, "captured and fee", [2]int64{captured.CapturedMinor, captured.FeeMinor}, [2]int64{part, (part + 50) / 100})
	check.Equal(t, "repeat", send(t, m.Client, capture).Header.Get("Idempotent-Replayed"), "true")
	expectProblem(t, send(t, m.Client, posting(pathOf(authorized.ID)+"/capture", nil)), 409, "WRONG_STATUS", "id")
	expectProblem(t, send(t, m.Client, posting("/v1/refunds", refundOf(authorized.ID, part+1))), 422, "AMOUNT_TOO_LARGE", "amount_minor")
	m.expectBalance(t, part-captured.FeeMinor, 0)
	expectBooked(t, "ok", -part, 1)

	canceled := m.authorize(t, "ok", 0)
	for range 2 {
		check.Equal(t, "fulfillment", call[client.Movement](t, m.Client, posting(pathOf(canceled.ID)+"/cancel", nil)).Fulfillment, "DO_NOT_FULFILL")
	}
	check.Equal(t, "failure", await(t, m.Client, canceled.ID, "CANCELED").FailureCode, "CANCELED_ON_REQUEST")

	// A new workflow starts in the process that created its movement, so that one's lifetime applies.
	hasty := m
	hasty.BaseURL = startServe(t, "--authorization-lifetime", "2s").url
	check.Equal(t, "failure", await(t, m.Client, hasty.authorize(t, "ok", 0).ID, "CANCELED").FailureCode, "AUTHORIZATION_EXPIRED")
	check.Equal(t, "reserved in the end", reservedAtBank(t, "ok"), before)
}

func TestCaptureRacingCancelHasOneWinner(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{})
	for round := range 8 {
		authorized := m.authorize(t, "ok_no_dedup", 0)
		verbs := []string{"/capture", "/cancel"}
		responses := together(t, 2, func(i int) (client.Client, client.Request) {
			return m.Client, posting(pathOf(authorized.ID)+verbs[(i+round)%2], nil)
		})
		check.Equal(t, "winners", len(winners(t, responses, "WRONG_STATUS")), 1)
		status, debits := "CANCELED", 0
		if responses[round%2].Status == 200 {
			status, debits = "SUCCEEDED", 1
		}
		await(t, m.Client, authorized.ID, status)
		expectBooked(t, "ok_no_dedup", -authorized.AmountMinor, debits)
	}
}

func TestCancelClaimsNothingUnlessNothingWasSent(t *testing.T) {
	doubtful := awaitPayment(t, pay(t, newOrder("silent")).ID, "UNKNOWN")
	expectProblem(t, send(t, shop, posting(pathOf(doubtful.ID)+"/cancel", nil)), 409, "OUTCOME_UNKNOWN", "id")
	check.Equal(t, "status", payment(t, doubtful.ID).Status, "UNKNOWN")

	cure := afflict(t, "ok_other_bank", bank.Faults{Down: true})
	order := newOrder("ok_other_bank")
	unsent := pay(t, order)
	check.Eventually(t, patience, "a cancel between two tries", func() bool { return send(t, shop, posting(pathOf(unsent.ID)+"/cancel", nil)).Status == 200 })
	cure()
	resetEverywhere(t, unsent.ID)
	check.Equal(t, "status", payment(t, unsent.ID).Status, "CANCELED")
	expectDebits(t, "ok_other_bank", order, 0)
}
