package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// This test runs alone, so that nothing can push the transfer out of the fast lane.
func TestTransferChecksThePayeeAndTakesOneWorkflowTask(t *testing.T) {
	payer := newPayer(t)
	check.Equal(t, "holder", call[object](t, payer.Client, posting("/v1/payee-checks", accountOf("closed")))["holder_name"], "Holder of closed")
	expectProblem(t, send(t, payer.Client, posting("/v1/payee-checks", object{"institution": "aspen", "account_number": "999999"})), 404, "NOT_FOUND", "account_number")

	amount := uniqueAmount()
	body := transferOf(payer.link(t, "ok"), "ok_other_bank", amount)
	body["metadata"] = object{"for": "lunch"}
	request := posting("/v1/transfers", body)
	sent := call[client.Movement](t, payer.Client, request)
	check.Equal(t, "answer", sent.Status+" "+sent.Metadata["for"], "SUCCEEDED lunch")
	expectBooked(t, "ok", -amount, 1)
	expectBooked(t, "ok_other_bank", amount, 1)
	awaitPlatformEvent(t, sent.ID, "transfer.succeeded")
	check.Equal(t, "steps", strings.Join(stepsOf(t, historyOf(t, sent.ID, awaitClosed(t, sent.ID))), " "),
		"CheckAccountLink Authorize SendOnce Settle SendOnce Settle")

	body["payee"] = object{"institution": "birch", "account_number": "2205-3008 6401"}
	check.Equal(t, "the same number, spelled with a hyphen", call[client.Movement](t, payer.Client, request).ID, sent.ID)
	body["payee"] = accountOf("merchant")
	expectProblem(t, send(t, payer.Client, request), 409, "IDEMPOTENCY_CONFLICT", "Idempotency-Key")
	expectProblem(t, send(t, payer.Client, posting("/v1/transfers", transferOf(box.Accounts["ok"].LinkID, "merchant", 1))), 404, "NOT_FOUND", "account_link_id")
	expectProblem(t, send(t, payer.Client, posting(pathOf(sent.ID)+"/cancel", nil)), 409, "WRONG_STATUS", "id")
}

func TestRefusedCreditGoesBackToThePayer(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	for _, source := range []string{"ok_other_bank", "lost_reply", "lost_request"} {
		amount := uniqueAmount()
		failed := await(t, payer.Client, move(t, payer.Client, "transfers", transferOf(payer.link(t, source), "closed", amount)).ID, "FAILED")
		check.Equal(t, "outcome", fmt.Sprint(failed.FailureCode, " ", failed.OwedMinor), "ACCOUNT_CLOSED 0")
		resetEverywhere(t, failed.ID)
		expectBooked(t, source, -amount, 1)
		expectBooked(t, source, amount, 1)
		expectBooked(t, "closed", amount, 0)
	}
}

func TestCreditThatLapsesIsMadeAnew(t *testing.T) {
	payer, amount := newPayer(t), uniqueAmount()
	linkID := payer.link(t, "ok")
	cure := afflict(t, "ok_no_dedup", bank.Faults{DropRequestRate: 1})
	lost := await(t, payer.Client, move(t, payer.Client, "transfers", transferOf(linkID, "ok_no_dedup", amount)).ID, "UNKNOWN")
	cure()
	t.Parallel()
	await(t, payer.Client, lost.ID, "SUCCEEDED")
	check.Equal(t, "attempts", pgtest.Value[string](t, db,
		`SELECT string_agg(state, ' ' ORDER BY round) FROM attempts WHERE movement_id = $1 AND step = 'credit'`, lost.ID), "LAPSED EXECUTED")
	resetEverywhere(t, lost.ID)
	expectBooked(t, "ok_no_dedup", amount, 1)
}

func TestMoneyThatCannotGoBackStaysOwedWithAReviewItem(t *testing.T) {
	t.Parallel()
	payer, amount := newPayer(t), uniqueAmount()
	stuck := await(t, payer.Client, move(t, payer.Client, "transfers", transferOf(payer.link(t, "no_deposits"), "closed", amount)).ID, "FAILED")
	check.Equal(t, "outcome", fmt.Sprint(stuck.FailureCode, " ", stuck.OwedMinor), fmt.Sprint("RETURN_FAILED ", amount))
	check.Equal(t, "owed in the ledger", pgtest.Value[int64](t, db, `SELECT posted_minor FROM balances WHERE account = 'transit:' || $1 || ':KRW'`, payer.ID), amount)

	// The first repayment is refused too, which brings the matter back. The second goes to another account.
	refused := resolve(t, object{"action": "REPAY_PAYER"}, itemsOf(t, "movement_id="+stuck.ID)...).Effects[0].Repayment
	await(t, admin(t), refused, "FAILED")
	check.Equal(t, "still owed on the transfer", await(t, payer.Client, stuck.ID, "FAILED").OwedMinor, 0)
	items := itemsOf(t, "movement_id="+refused)
	someoneElses := resolution(object{"action": "REPAY_PAYER", "account_link_id": box.Accounts["ok"].LinkID}, items...)
	expectProblem(t, send(t, admin(t), someoneElses), http.StatusUnprocessableEntity, "INVALID_FIELD", "account_link_id")
	repaid := resolve(t, object{"action": "REPAY_PAYER", "account_link_id": payer.link(t, "lost_reply")}, items...).Effects[0].Repayment
	await(t, admin(t), repaid, "SUCCEEDED")
	resetEverywhere(t, repaid)
	expectBooked(t, "lost_reply", amount, 1)
	check.Equal(t, "owed in the end", pgtest.Value[int64](t, db, `SELECT posted_minor FROM balances WHERE account = 'transit:' || $1 || ':KRW'`, payer.ID), 0)
}

func TestEitherLegOfATransferCanStayUnknown(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	debit, credit := uniqueAmount(), uniqueAmount()
	unsure := await(t, payer.Client, move(t, payer.Client, "transfers", transferOf(payer.link(t, "silent"), "ok", debit)).ID, "UNKNOWN")
	expectProblem(t, send(t, payer.Client, posting(pathOf(unsure.ID)+"/cancel", nil)), 409, "OUTCOME_UNKNOWN", "id")
	expectBooked(t, "ok", debit, 0)

	unsure = await(t, payer.Client, move(t, payer.Client, "transfers", transferOf(payer.link(t, "ok"), "silent", credit)).ID, "UNKNOWN")
	check.Equal(t, "owed", unsure.OwedMinor, credit)
	expectBooked(t, "ok", credit, 0) // It is not returned while it may have arrived.
}

func TestLargeTransferWaitsForAStepUp(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID := payer.link(t, "ok")
	key, _ := payer.enrol(t)
	amount := 1_000_000 + uniqueAmount()
	withdrawn, waiting := move(t, payer.Client, "transfers", transferOf(linkID, "merchant", amount)), move(t, payer.Client, "transfers", transferOf(linkID, "merchant", amount))
	check.Equal(t, "answer", waiting.Status+" "+waiting.NextAction.Reason, "REQUIRES_AUTH LARGE_AMOUNT")
	check.Equal(t, "cancel", call[client.Movement](t, payer.Client, posting(pathOf(withdrawn.ID)+"/cancel", nil)).Status, "CANCELED")
	check.Equal(t, "HTTP status", payer.visit(t).approve(waiting.ID, linkID, "code", codeAt(t, key, 1)), http.StatusSeeOther)
	await(t, payer.Client, waiting.ID, "SUCCEEDED")
	expectBooked(t, "merchant", amount, 1)
}
