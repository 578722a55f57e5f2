package e2e

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// claim sends a webhook that the bank's own books do not bear out.
func (b ownBank) claim(t *testing.T, status, reference string, amount int64) {
	t.Helper()
	now, messageID := time.Now(), client.NewID()
	body, err := json.Marshal(object{"reference": reference, "status": status, "amount_minor": amount, "currency": "KRW", "observed_at": now})
	check.NoError(t, err)
	signer, err := standardwebhooks.NewWebhook(b.WebhookSecret)
	check.NoError(t, err)
	signature, err := signer.Sign(messageID, now, body)
	check.NoError(t, err)
	header := http.Header{"Webhook-Id": {messageID}, "Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)}, "Webhook-Signature": {signature}}
	check.NoError(t, client.Client{}.Call(t.Context(), client.Request{Method: http.MethodPost, Path: b.WebhookURL, Header: header, Body: json.RawMessage(body)}, nil))
}

func (b ownBank) awaitItem(t *testing.T, reason string, held int64) (item reviewItem) {
	t.Helper()
	check.Eventually(t, patience, reason+" to hold "+strconv.FormatInt(held, 10), func() bool {
		for _, item = range itemsOf(t, "reason="+reason+"&institution="+b.institution) {
			return item.Held == held
		}
		return false
	})
	return item
}

func (b ownBank) transfer(t *testing.T, to ownBank, account string, amount int64) client.Movement {
	t.Helper()
	linkID, err := b.shop.payer.Link(t.Context(), b.institution, "ok_no_dedup")
	check.NoError(t, err)
	request := transferOf(linkID, account, amount)
	request["payee"].(object)["institution"] = to.institution
	return move(t, b.shop.payer.Client, "transfers", request)
}

func awaitReference(t *testing.T, movementID, step, state string) (reference string) {
	t.Helper()
	check.Eventually(t, patience, "the "+step+" to be "+state, func() bool {
		reference = pgtest.Value[string](t, db, `SELECT coalesce(max(reference), '') FROM attempts WHERE (movement_id, step, state) = ($1, $2, $3)`, movementID, step, state)
		return reference != ""
	})
	return reference
}

func problemOf(t *testing.T, action string, item reviewItem) string {
	t.Helper()
	return call[resolved](t, admin(t), posting("/v1/resolution-previews", resolution(object{"action": action}, item).Body)).Effects[0].Problem
}

func TestWhatABankTakesBackIsHeldOnceUntilItIsResolved(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	b.sell(t, "ok_no_dedup", 10_000, "SUCCEEDED")
	recalled := b.sell(t, "ok_no_dedup", 4000, "SUCCEEDED")
	b.claim(t, "declined", recalled.reference, 4000)
	var contradiction reviewItem
	for _, statement := range []struct {
		faults    bank.StatementFaults
		uncovered int64
	}{
		{bank.StatementFaults{AmountsMinor: map[string]int64{recalled.reference: 3990}}, 3990},
		{bank.StatementFaults{}, 4000},
		{bank.StatementFaults{Reversed: []string{recalled.reference}}, 0},
	} {
		b.plant(t, statement.faults)
		b.reconcile(t)
		contradiction = b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", statement.uncovered)
		b.shop.expectAvailable(t, 9980, 4000)
	}
	resolve(t, object{"action": "DEBIT_MERCHANT"}, b.awaitItem(t, "STATUS_DIFFERS", 4000))
	call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, contradiction))
	b.shop.expectAvailable(t, 9980, 0)
}

func TestADismissedContradictionReturnsWhenALapsedPayoutIsExecuted(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{}, "--enforces-expiry")
	b.sell(t, "ok_no_dedup", 10_000, "SUCCEEDED")
	b.shop.amend(t, object{"payout_account": object{"institution": b.institution, "account_number": box.Accounts["ok_no_dedup"].AccountNumber}})
	check.NoError(t, b.SetFaults(bank.Faults{DropRequestRate: 1}))
	payout := move(t, b.shop.Client, "payouts", object{"currency": "KRW", "amount_minor": 3000})
	reference := awaitReference(t, payout.ID, "credit", "IN_DOUBT")
	check.NoError(t, b.SetFaults(bank.Faults{}))
	awaitReference(t, payout.ID, "credit", "LAPSED")
	await(t, b.shop.Client, payout.ID, "SUCCEEDED")

	b.claim(t, "processing", reference, 3000)
	call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 0)))
	b.claim(t, "executed", reference, 3000)
	b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 3000)
	b.shop.expectAvailable(t, 3990, 3000)
	call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 3000)))
	b.claim(t, "executed", reference, 3000)
	b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 3000)
}

func TestARepaidDuplicateThatTheBankDropsIsNotTheMerchantsLoss(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	twice := b.sell(t, "ok_no_dedup", 4000, "SUCCEEDED")
	b.plant(t, bank.StatementFaults{Duplicate: []string{twice.reference}})
	b.reconcile(t)
	await(t, b.operator, resolve(t, object{"action": "REPAY_PAYER"}, b.open(t)[twice.reference]).Effects[0].Repayment, "SUCCEEDED")

	b.plant(t, bank.StatementFaults{})
	b.reconcile(t)
	b.expectOpen(t, map[string]string{twice.reference: "INTERNAL_ONLY 4000 0"})
	expectText(t, problemOf(t, "DEBIT_MERCHANT", b.open(t)[twice.reference]), "[BOOK DISMISS]")

	// Only the payment itself is the merchant's to lose.
	b.plant(t, bank.StatementFaults{AmountsMinor: map[string]int64{twice.reference: 3000}})
	b.reconcile(t)
	b.expectOpen(t, map[string]string{twice.reference: "AMOUNT_DIFFERS 5000 1000"})
	resolve(t, object{"action": "DEBIT_MERCHANT"}, b.open(t)[twice.reference])
	b.expectOpen(t, map[string]string{twice.reference: "AMOUNT_DIFFERS 4000 0"})
	b.shop.expectAvailable(t, 2990, 0)
}

func TestACreditThatTheStatementHasIsNotSentAnew(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	reference := awaitReference(t, b.transfer(t, b, "silent", 2000).ID, "credit", "IN_DOUBT")
	b.plant(t, bank.StatementFaults{AmountsMinor: map[string]int64{reference: 1900}})
	b.reconcile(t)
	doubt := b.awaitItem(t, "MANUAL_REVIEW", 0)
	call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, b.awaitItem(t, "AMOUNT_DIFFERS", 0)))
	expectText(t, problemOf(t, "CONFIRM_NOT_EXECUTED", doubt), "as booked")
	check.Equal(t, "the problem with confirming it", problemOf(t, "CONFIRM_EXECUTED", doubt), "")
}

func TestADebitThatWasTakenBackIsNotRepaid(t *testing.T) {
	t.Parallel()
	b, payees := newOwnBank(t, "cedar", time.Time{}), newOwnBank(t, "cedar", time.Time{})
	check.NoError(t, payees.SetFaults(bank.Faults{Down: true}))
	transfer := b.transfer(t, payees, "ok_no_dedup", 2000)
	reference := awaitReference(t, transfer.ID, "debit", "EXECUTED")
	b.claim(t, "declined", reference, 2000)
	check.Equal(t, "failure", await(t, b.shop.payer.Client, transfer.ID, "FAILED").FailureCode, "UNDER_REVIEW")

	b.plant(t, bank.StatementFaults{Reversed: []string{reference}})
	b.reconcile(t)
	owed := itemsOf(t, "reason=DELIVERY_IN_DOUBT&movement_id="+transfer.ID)
	check.Equal(t, "items about what is owed", len(owed), 1)
	expectText(t, problemOf(t, "REPAY_PAYER", owed[0]), "no longer with us")
	resolve(t, object{"action": "BOOK", "account": "writeoffs"}, b.awaitItem(t, "STATUS_DIFFERS", 0))
	expectText(t, problemOf(t, "REPAY_PAYER", owed[0]), "no longer with us")
}

func TestADebitThatTheStatementDoesNotBearOutStopsTheCredit(t *testing.T) {
	t.Parallel()
	b, payees := newOwnBank(t, "cedar", time.Time{}), newOwnBank(t, "cedar", time.Time{})
	check.NoError(t, payees.SetFaults(bank.Faults{Down: true}))
	reversed, short, sound := b.transfer(t, payees, "ok_no_dedup", 2000), b.transfer(t, payees, "ok_no_dedup", 2001), b.transfer(t, payees, "ok_no_dedup", 2002)
	debitOf := func(m client.Movement) string { return awaitReference(t, m.ID, "debit", "EXECUTED") }
	b.plant(t, bank.StatementFaults{
		Reversed: []string{debitOf(reversed)}, AmountsMinor: map[string]int64{debitOf(short): 1900}, Pending: []string{debitOf(sound)},
	})
	b.reconcile(t)
	for _, m := range []client.Movement{reversed, short} {
		check.Equal(t, "failure", await(t, b.shop.payer.Client, m.ID, "FAILED").FailureCode, "UNDER_REVIEW")
	}
	check.NoError(t, payees.SetFaults(bank.Faults{}))
	await(t, b.shop.payer.Client, sound.ID, "SUCCEEDED")

	// A corrected statement lets the payer be repaid, even if its difference was dismissed.
	call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, b.open(t)[debitOf(short)]))
	owed := itemsOf(t, "reason=DELIVERY_IN_DOUBT&movement_id="+short.ID)[0]
	expectText(t, problemOf(t, "REPAY_PAYER", owed), "no longer with us")
	b.plant(t, bank.StatementFaults{})
	b.reconcile(t)
	await(t, b.operator, resolve(t, object{"action": "REPAY_PAYER"}, owed).Effects[0].Repayment, "SUCCEEDED")
	check.Equal(t, "the payer's transfer", get[object](t, b.shop.payer.Client, pathOf(short.ID))["amount_owed_minor"], any(0.0))
	sitAt(t, box.APIURL, box.Operators[0].Username, box.Operators[0].Password).open("/movements/" + reversed.ID)
}

func TestADebitTakenBackWhileTheCreditIsUnderWayStopsTheNextCredit(t *testing.T) {
	t.Parallel()
	b, payees := newOwnBank(t, "cedar", time.Time{}), newOwnBank(t, "cedar", time.Time{}, "--enforces-expiry")
	check.NoError(t, payees.SetFaults(bank.Faults{DropRequestRate: 1}))
	transfer := b.transfer(t, payees, "ok_no_dedup", 2000)
	awaitReference(t, transfer.ID, "credit", "IN_DOUBT")
	debit := awaitReference(t, transfer.ID, "debit", "EXECUTED")
	b.claim(t, "declined", debit, 2000)
	check.Equal(t, "the request that operators are shown", b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 0).Reference, debit)
	check.NoError(t, payees.SetFaults(bank.Faults{}))

	check.Equal(t, "failure", await(t, b.shop.payer.Client, transfer.ID, "FAILED").FailureCode, "UNDER_REVIEW")
	check.Equal(t, "the credits", pgtest.Value[string](t, db, `SELECT string_agg(DISTINCT state, ' ') FROM attempts WHERE (movement_id, step) = ($1, 'credit')`, transfer.ID), "LAPSED")
}

func TestWhatABankTakesBackCannotBeWithdrawnBeforeItsHoldIsPosted(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	b.shop.amend(t, object{"payout_account": object{"institution": b.institution, "account_number": box.Accounts["ok_no_dedup"].AccountNumber}})
	b.sell(t, "ok_no_dedup", 10_000, "SUCCEEDED")
	recalled := b.sell(t, "ok_no_dedup", 4000, "SUCCEEDED")
	b.claim(t, "declined", recalled.reference, 4000)
	check.Eventually(t, patience, "the claim to be applied", func() bool {
		return pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM review_items WHERE movement_id = $1)`, recalled.ID)
	})
	expectProblem(t, send(t, b.shop.Client, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": 9981})), http.StatusConflict, "INSUFFICIENT_BALANCE", "amount_minor")
	b.awaitItem(t, "CONTRADICTS_FINAL_STATUS", 4000)
	check.Equal(t, "the rest, with the doubt counted once", move(t, b.shop.Client, "payouts", object{"currency": "KRW"}).AmountMinor, 9980)
}
