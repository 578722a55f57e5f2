package e2e

import (
	"fmt"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func (m merchant) expectRefunded(t *testing.T, paymentID, status, fulfillment string, refunded int64) {
	t.Helper()
	p := await(t, m.Client, paymentID, status)
	check.Equal(t, "payment", fmt.Sprint(p.Fulfillment, " ", p.RefundedMinor), fmt.Sprint(fulfillment, " ", refunded))
}

func TestTwoRefundsOfSixtyAgainstAHundredGiveOne(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{})
	m.sell(t, "ok", 1000) // So that the balance is not what refuses.
	paid := m.sell(t, "ok_no_dedup", 100)
	won := winners(t, together(t, 2, func(int) (client.Client, client.Request) {
		return m.Client, posting("/v1/refunds", refundOf(paid.ID, 60))
	}), "AMOUNT_TOO_LARGE")
	check.Equal(t, "refunds", len(won), 1)
	m.expectRefunded(t, paid.ID, "PARTIALLY_REFUNDED", "FULFILL", 60)
	expectBooked(t, "ok_no_dedup", 60, 1)

	check.NoError(t, m.payer.Call(t.Context(), deleting("/v1/account-links/"+m.links["ok_no_dedup"]), nil))
	check.Equal(t, "the rest, after the link was revoked", move(t, m.Client, "refunds", object{"payment_intent_id": paid.ID}).AmountMinor, 40)
	m.expectRefunded(t, paid.ID, "REFUNDED", "DO_NOT_FULFILL", 100)
	expectProblem(t, send(t, m.Client, posting("/v1/refunds", object{"payment_intent_id": paid.ID})), 422, "AMOUNT_TOO_LARGE", "amount_minor")
	expectProblem(t, send(t, shop, posting("/v1/refunds", refundOf(paid.ID, 1))), 404, "NOT_FOUND", "payment_intent_id")
	m.expectBalance(t, 1000, 0)
	check.Equal(t, "listed", len(get[client.List[client.Movement]](t, m.Client, "/v1/refunds?payment_intent_id="+paid.ID).Data), 2)
	check.Equal(t, "reversals", pgtest.Value[int](t, db, `SELECT count(*) FROM postings WHERE reverses = $1 || '/settle'`, paid.ID), 2)
}

func TestUnknownRefundCountsAndKeepsItsHold(t *testing.T) {
	m := newMerchant(t, object{})
	paid := m.sell(t, "ok_no_dedup", 0)
	cure := afflict(t, "ok_no_dedup", bank.Faults{DropReplyRate: 1})
	doubtful := await(t, m.Client, move(t, m.Client, "refunds", refundOf(paid.ID, paid.AmountMinor)).ID, "UNKNOWN")
	m.expectRefunded(t, paid.ID, "REFUND_PENDING", "WAIT", 0)
	m.expectBalance(t, 0, paid.AmountMinor)
	expectProblem(t, send(t, m.Client, posting("/v1/refunds", refundOf(paid.ID, 1))), 422, "AMOUNT_TOO_LARGE", "amount_minor")
	cure()
	await(t, m.Client, doubtful.ID, "SUCCEEDED")
	expectBooked(t, "ok_no_dedup", paid.AmountMinor, 1)
}

func TestFailedRefundFreesItsAmount(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{})
	paid := m.sell(t, "no_deposits", 0)
	for range 2 {
		failed := await(t, m.Client, move(t, m.Client, "refunds", object{"payment_intent_id": paid.ID}).ID, "FAILED")
		check.Equal(t, "refund", fmt.Sprint(failed.FailureCode, " ", failed.AmountMinor), fmt.Sprint("ACCOUNT_CLOSED ", paid.AmountMinor))
		m.expectRefunded(t, paid.ID, "REFUND_FAILED", "FULFILL", 0)
		m.expectBalance(t, paid.AmountMinor, 0)
	}
}

func TestFeeIsKeptSoARefundNeedsTheBalanceToCoverIt(t *testing.T) {
	t.Parallel()
	m := newMerchant(t, object{"fee_basis_points": 250, "fee_fixed_minor": 100})
	paid := m.sell(t, "ok_other_bank", 12_900)
	m.expectBalance(t, 12_900-423, 0)
	refund := posting("/v1/refunds", object{"payment_intent_id": paid.ID})
	expectProblem(t, send(t, m.Client, refund), 409, "INSUFFICIENT_BALANCE", "amount_minor")
	m.sell(t, "ok_other_bank", 1000)
	await(t, m.Client, call[client.Movement](t, m.Client, refund).ID, "SUCCEEDED")
	m.expectBalance(t, 1000-125-423, 0)
}
