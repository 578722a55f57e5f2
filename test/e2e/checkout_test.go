package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func largeOrder(linkID string) client.PaymentRequest {
	order := orderOn(linkID)
	order.AmountMinor += 1_000_000
	return order
}

func TestNothingIsSentBeforeApprovalAndADoubleClickPaysOnce(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID, browser := payer.link(t, "ok_no_dedup"), payer.visit(t)
	order := orderOn("")
	order.OrderRef += "<script>alert(1)</script>"
	waiting := pay(t, order)
	check.Equal(t, "next action", waiting.Status+" "+waiting.NextAction.URL, "REQUIRES_PAYMENT_METHOD "+box.APIURL+"/pay/checkout/"+waiting.ID)
	check.Eventually(t, patience, "the workflow to wait", func() bool {
		described, err := temporal.DescribeWorkflowExecution(t.Context(), waiting.ID, "")
		return err == nil && described.GetWorkflowExecutionInfo().GetHistoryLength() > 4
	})
	reset(t, waiting.ID, "", resetPoints(historyOf(t, waiting.ID, ""))[0])
	page := string(browser.send(client.Request{Path: "/pay/checkout/" + waiting.ID}).Body)
	check.Equal(t, "markup stays text", strings.Contains(page, "&lt;script&gt;") && !strings.Contains(page, "<script>"), true)

	form := browser.with(browser.approval(waiting.ID, linkID))
	crossSite := browser.with(form)
	crossSite.Header.Set("Sec-Fetch-Site", "cross-site")
	check.Equal(t, "a form from another site", send(t, as(""), crossSite).Status, http.StatusForbidden)
	check.Equal(t, "someone else's account", browser.approve(waiting.ID, box.Accounts["ok"].LinkID), http.StatusNotFound)
	check.Equal(t, "attempts", pgtest.Value[int](t, db, `SELECT count(*) FROM attempts WHERE movement_id = $1`, waiting.ID), 0)

	for _, response := range together(t, 5, func(int) (client.Client, client.Request) { return as(""), form }) {
		check.Equal(t, "HTTP status", response.Status, http.StatusSeeOther)
	}
	check.Equal(t, "link shown without a mandate", awaitPayment(t, waiting.ID, "SUCCEEDED").AccountLinkID, "")
	resetEverywhere(t, waiting.ID)
	expectDebits(t, "ok_no_dedup", order, 1)
}

func TestPayerDeclines(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID, browser := payer.link(t, "ok"), payer.visit(t)
	order := orderOn(linkID)
	waiting := pay(t, order)
	approval := browser.approval(waiting.ID, linkID)
	browser.submit(client.Form("/pay/checkout/"+waiting.ID+"/decline", url.Values{"version": {fmt.Sprint(waiting.StatusVersion)}}))
	browser.submit(approval)
	resetEverywhere(t, waiting.ID)
	declined := payment(t, waiting.ID)
	check.Equal(t, "outcome", declined.Status+" "+declined.FailureCode, "CANCELED PAYER_DECLINED")
	expectDebits(t, "ok", order, 0)
}

func TestAfterADeclineTheSamePaymentTakesAnotherAccount(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	closed, good, browser := payer.link(t, "closed"), payer.link(t, "lost_reply"), payer.visit(t)
	order := orderOn("")
	waiting := pay(t, order)
	firstTry := browser.approval(waiting.ID, closed)
	browser.submit(firstTry)
	check.Eventually(t, patience, "the decline", func() bool { return payment(t, waiting.ID).NextAction.Reason == "TRY_ANOTHER_ACCOUNT" })
	again := payment(t, waiting.ID)
	check.Equal(t, "after the decline", [3]string{again.Status, again.FailureCode, again.Fulfillment}, [3]string{"REQUIRES_PAYMENT_METHOD", "ACCOUNT_CLOSED", "WAIT"})
	browser.submit(firstTry)
	check.Equal(t, "version after the old form", payment(t, waiting.ID).StatusVersion, again.StatusVersion)

	browser.approve(waiting.ID, good)
	check.Equal(t, "failure", awaitPayment(t, waiting.ID, "SUCCEEDED").FailureCode, "")
	resetEverywhere(t, waiting.ID)
	expectDebits(t, "lost_reply", order, 1)
}

func TestMandateLimitsHoldUnderConcurrency(t *testing.T) {
	t.Parallel()
	stayWithinOneDay(patience)
	payer := newPayer(t)
	linkID := payer.link(t, "ok")
	payer.grant(t, linkID, object{"max_amount_minor": 1000, "daily_limit_minor": 5000})
	costing := func(amount int64) client.PaymentRequest {
		order := orderOn(linkID)
		order.AmountMinor = amount
		return order
	}
	check.Equal(t, "above the limit per payment", pay(t, costing(1001)).NextAction.Reason, "ABOVE_MANDATE_LIMIT")
	held := 0
	for _, response := range together(t, 9, func(int) (client.Client, client.Request) {
		order := costing(1000)
		return shop, order.Create(order.OrderRef)
	}) {
		if decode[client.Movement](t, response).NextAction.Reason == "ABOVE_MANDATE_LIMIT" {
			held++
		}
	}
	check.Equal(t, "above the limit per day", held, 4)

	mandateID := payer.grant(t, linkID, object{"max_amount_minor": 1000, "daily_limit_minor": 4000})
	check.Equal(t, "under a new mandate, the day's total still counts", pay(t, costing(1)).NextAction.Reason, "ABOVE_MANDATE_LIMIT")

	check.Equal(t, "listed", get[client.List[struct{ ID string }]](t, payer.Client, "/v1/mandates").Data[1].ID, mandateID)
	check.NoError(t, payer.Call(t.Context(), deleting("/v1/mandates/"+mandateID), nil))
	awaitWebhook(t, mandateID, "mandate.revoked")
	awaitPlatformEvent(t, mandateID, "mandate.revoked")
	check.Equal(t, "after revocation", pay(t, costing(1)).NextAction.Reason, "NO_MANDATE")
}

func TestStepUpByCodeIsSingleUse(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID, _ := payer.chargeable(t, "ok_no_dedup")
	key, recovery := payer.enrol(t)
	browser := payer.visit(t)
	first, second, third := pay(t, largeOrder(linkID)), pay(t, largeOrder(linkID)), pay(t, largeOrder(linkID))
	check.Equal(t, "despite the mandate", first.Status+" "+first.NextAction.Reason, "REQUIRES_AUTH LARGE_AMOUNT")

	code := codeAt(t, key, 1)
	for _, step := range []struct {
		what, payment, field, value string
		want                        int
	}{
		{"no code", first.ID, "code", "", 403},
		{"a bank that cannot confirm", first.ID, "step_up", "bank", 403},
		{"a code from long ago", first.ID, "code", codeAt(t, key, -5), 403},
		{"the right code", first.ID, "code", code[:3] + " " + code[3:], 303},
		{"the same code for another payment", second.ID, "code", code, 403},
		{"a recovery code", second.ID, "code", strings.ToLower(recovery[0]), 303},
		{"the same recovery code", third.ID, "code", recovery[0], 403},
	} {
		check.Equal(t, step.what, browser.approve(step.payment, linkID, step.field, step.value), step.want)
	}
	awaitPayment(t, first.ID, "SUCCEEDED")
	awaitPayment(t, second.ID, "SUCCEEDED")

	// A password alone does not replace the authenticator, and guessing is throttled.
	for range 4 {
		expectProblem(t, send(t, payer.Client, posting("/v1/authenticator", object{"code": "guess"})), 403, "WRONG_CODE", "code")
	}
	check.Equal(t, "a good code while locked", browser.approve(third.ID, linkID, "code", recovery[1]), http.StatusTooManyRequests)
	check.Equal(t, "status", payment(t, third.ID).Status, "REQUIRES_AUTH")
}

func TestStepUpByTheBanksOwnConfirmation(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID := payer.link(t, "ok")
	order := largeOrder(linkID)
	waiting := pay(t, order)
	check.Equal(t, "HTTP status", payer.visit(t).approve(waiting.ID, linkID, "step_up", "bank"), http.StatusSeeOther)
	check.Eventually(t, patience, "the bank to ask", func() bool { return payment(t, waiting.ID).NextAction.Reason == "BANK_CONFIRMATION" })
	expectDebits(t, "ok", order, 0)
	check.NoError(t, client.Client{}.Call(t.Context(), client.Form(payment(t, waiting.ID).NextAction.URL, url.Values{"decision": {"approve"}}), nil))
	awaitPayment(t, waiting.ID, "SUCCEEDED")
	expectDebits(t, "ok", order, 1)
}

func TestRiskPolicyFlagsDailyTotalAndNewPayee(t *testing.T) {
	t.Parallel()
	stayWithinOneDay(patience)
	strict := startServe(t, "--role", "api", "--step-up-daily-total", "KRW=1000", "--step-up-new-payee", "KRW=300").url
	payer := newPayer(t)
	mandated, _ := payer.chargeable(t, "ok")
	unmandated, browser := payer.link(t, "ok_other_bank"), payer.visit(t)
	create := func(linkID string, amount int64) client.Movement {
		order := orderOn(linkID)
		order.AmountMinor = amount
		return call[client.Movement](t, client.Client{BaseURL: strict, Token: shop.Token}, order.Create(order.OrderRef))
	}
	approve := func(amount int64) int {
		waiting := create(unmandated, amount).ID
		status := send(t, client.Client{BaseURL: strict}, browser.with(browser.approval(waiting, unmandated))).Status
		if status == http.StatusSeeOther {
			awaitPayment(t, waiting, "SUCCEEDED")
		}
		return status
	}
	check.Equal(t, "a new payee, despite a mandate", create(mandated, 300).NextAction.Reason, "NEW_PAYEE")
	check.Equal(t, "a new payee, below the threshold", approve(299), http.StatusSeeOther)
	check.Equal(t, "still new after that", approve(300), http.StatusForbidden)
	check.Equal(t, "one more", approve(1), http.StatusSeeOther)
	check.Equal(t, "a known payee", approve(300), http.StatusSeeOther)
	check.Equal(t, "below the daily total", create(mandated, 399).NextAction.Reason, "")
	check.Equal(t, "at the daily total", create(mandated, 1).NextAction.Reason, "DAILY_TOTAL")
}
