package e2e

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func TestMoneyMovesOnlyAsPreviewedAndWithASecondOperator(t *testing.T) {
	t.Parallel()
	b, second := newOwnBank(t, "cedar", time.Time{}), secondAdmin(t)
	_, sales := b.plantFive(t, "ok_no_dedup")
	b.reconcile(t)
	items := b.open(t)
	missing, short, twice, reversed, pending := items[sales[0].reference], items[sales[1].reference], items[sales[2].reference], items[sales[3].reference], items[sales[4].reference]

	debit := resolution(object{"action": "DEBIT_MERCHANT"}, missing, reversed)
	preview := call[resolved](t, b.operator, posting("/v1/resolution-previews", debit.Body))
	check.Equal(t, "preview", fmt.Sprint(preview.Effects[0].Entries), fmt.Sprintf("[{bank:%s:KRW 1000} {merchant:%s:KRW -1000}]", b.institution, b.shop.ID))
	expectProblem(t, send(t, b.operator, resolution(object{"action": "DISMISS", "note": " "}, short)), http.StatusUnprocessableEntity, "INVALID_FIELD", "note")
	expectProblem(t, send(t, b.operator, resolution(object{"action": "REPAY_PAYER"}, short)), http.StatusUnprocessableEntity, "INVALID_FIELD", "action")
	proposed := call[resolved](t, b.operator, debit)
	check.Equal(t, "a repeat", call[resolved](t, b.operator, debit).ID, proposed.ID)
	expectProblem(t, send(t, second, resolution(object{"action": "DISMISS"}, missing)), http.StatusConflict, "VERSION_CHANGED", "items")
	approve := posting("/v1/resolutions/"+proposed.ID+"/approve", nil)
	expectProblem(t, send(t, b.operator, approve), http.StatusForbidden, "NEEDS_SECOND_OPERATOR", "Authorization")
	b.shop.expectAvailable(t, earned-10_100, 10_100)
	for _, response := range together(t, 8, func(int) (client.Client, client.Request) { return second, approve }) {
		check.Equal(t, response.Error(), fmt.Sprint(decode[resolved](t, response).Effects), fmt.Sprint(preview.Effects))
	}
	b.shop.expectAvailable(t, earned-10_100, 5100)

	// The payer was debited twice, and gets one back, once.
	repayment := resolve(t, object{"action": "REPAY_PAYER"}, twice).Effects[0].Repayment
	await(t, b.operator, repayment, "SUCCEEDED")
	resolve(t, object{"action": "CREDIT_MERCHANT", "merchant_id": b.shop.ID}, items["STRAY"])
	rejected := call[resolved](t, b.operator, resolution(object{"action": "DEBIT_MERCHANT"}, short))
	call[resolved](t, second, posting("/v1/resolutions/"+rejected.ID+"/reject", nil))
	expectProblem(t, send(t, second, posting("/v1/resolutions/"+rejected.ID+"/approve", nil)), http.StatusConflict, "WRONG_STATUS", "id")
	resolve(t, object{"action": "BOOK", "account": "writeoffs"}, b.open(t)[short.Reference])
	b.shop.expectAvailable(t, earned-10_000+77, 5000)
	check.Equal(t, "written off", b.ownAccount(t, "writeoffs"), -100)

	// A proposal does not outlive its facts, and a resolution is not undone by the same statement.
	overtaken := call[resolved](t, b.operator, resolution(object{"action": "DEBIT_MERCHANT"}, pending))
	faults := b.StatementFaults(b.day)
	faults.Pending = nil
	b.plant(t, faults)
	check.Equal(t, "explained", b.reconcile(t).won(t).Explained, 0)
	expectText(t, call[resolved](t, second, posting("/v1/resolutions/"+overtaken.ID+"/approve", nil)).Effects[0].Problem, "changed")
	b.expectOpen(t, nil)
	b.shop.expectAvailable(t, earned-5000+77, 0)
	expectText(t, string(send(t, b.shop.Client, client.Request{Path: "/v1/balance/statement.csv"}).Body), ",adjustment,-4000,", ",adjustment,77,")

	// A line that was credited and then vanishes comes back as a difference, with its hold.
	faults.Extra = faults.Extra[1:]
	b.plant(t, faults)
	b.reconcile(t).won(t)
	b.expectOpen(t, map[string]string{"STRAY": "INTERNAL_ONLY 77 77"})
	check.Equal(t, "dismissed by one operator", call[resolved](t, b.operator, resolution(object{"action": "DISMISS"}, b.open(t)["STRAY"])).Status, "APPLIED")
	b.reconcile(t)
	b.expectOpen(t, nil)

	resolve(t, object{"action": "JOURNAL_ENTRY", "account": "capital", "institution": b.institution, "amount_minor": 5_000_000, "currency": "KRW"})
	check.Equal(t, "capital", b.ownAccount(t, "capital"), 5_000_000)
	won := b.reconcile(t).Proofs[0]
	check.Equal(t, "money that the bank does not have fails the proof", fmt.Sprint(won.Holds, *won.Unexplained), "false -5000000")
}

func TestOperatorsDecideManyDoubtsWithOneApproval(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	sales := []booked{b.sell(t, "silent", 1000, "UNKNOWN"), b.sell(t, "silent", 2000, "UNKNOWN"), b.sell(t, "silent", 4000, "UNKNOWN")}
	check.Equal(t, "in review", call[struct{ Count int }](t, b.operator, posting("/v1/institutions/"+b.institution+"/review-unknown", nil)).Count, 3)
	items := b.open(t)
	expectProblem(t, send(t, b.operator, resolution(object{"action": "DISMISS"}, items[sales[0].reference])), http.StatusUnprocessableEntity, "INVALID_FIELD", "action")
	resolve(t, object{"action": "CONFIRM_EXECUTED"}, items[sales[0].reference], items[sales[1].reference])
	b.shop.expectAvailable(t, 2980, 0)
	awaitClosed(t, sales[1].ID)

	// The operators are wrong about the third. Its status stands, and the statement shows the money.
	check.Eventually(t, patience, "the request to expire", func() bool {
		return call[resolved](t, b.operator, posting("/v1/resolution-previews", resolution(object{"action": "CONFIRM_NOT_EXECUTED"}, items[sales[2].reference]).Body)).Effects[0].Problem == ""
	})
	resolve(t, object{"action": "CONFIRM_NOT_EXECUTED"}, items[sales[2].reference])
	b.reconcile(t).won(t)
	check.Equal(t, "failure", await(t, b.shop.Client, sales[2].ID, "FAILED").FailureCode, "NOT_EXECUTED")
	b.expectOpen(t, map[string]string{sales[2].reference: "STATUS_DIFFERS 4000 0"})
	await(t, b.operator, resolve(t, object{"action": "REPAY_PAYER"}, b.open(t)[sales[2].reference]).Effects[0].Repayment, "UNKNOWN")
	b.reconcile(t)
	check.Equal(t, "explained", b.reconcile(t).won(t).Explained, 0)
	b.expectOpen(t, nil)
}

func TestWhatTheBankLacksIsHeldOnceItsDoubtIsSettled(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	short := b.sell(t, "silent", 2000, "UNKNOWN")
	b.plant(t, bank.StatementFaults{AmountsMinor: map[string]int64{short.reference: 1900}})
	b.reconcile(t)
	resolve(t, object{"action": "CONFIRM_EXECUTED"}, itemsOf(t, "reason=MANUAL_REVIEW&institution="+b.institution)...)
	check.Eventually(t, patience, "the difference to be judged again", func() bool { return b.open(t)[short.reference].Held != 0 })
	b.expectOpen(t, map[string]string{short.reference: "AMOUNT_DIFFERS 100 100"})
	b.shop.expectAvailable(t, 1890, 100)
}

func TestReportsAddUpAndKeepUsersTextAsText(t *testing.T) {
	t.Parallel()
	stayWithinOneDay(patience)
	root := admin(t)
	m := merchant{createCaller(t, root, "merchant", object{"name": "=HYPERLINK(1)"}), newPayer(t), map[string]string{}}
	m.amend(t, object{"fee_fixed_minor": 30})
	order := m.order(t, "ok", 5000)
	order.OrderRef = "@SUM(A1)"
	paid := await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "SUCCEEDED")
	m.sell(t, "ok", 1000)
	export := func(path, period string) (rows []string) {
		response := send(t, root, client.Request{Path: path + ".csv?period=" + period})
		check.Equal(t, response.Error(), response.Status, http.StatusOK)
		records, err := csv.NewReader(strings.NewReader(string(response.Body))).ReadAll()
		check.NoError(t, err)
		for _, record := range records[1:] {
			rows = append(rows, strings.Join(record, "|"))
		}
		return rows
	}
	month, day := paid.CreatedAt.Format("2006-01"), paid.CreatedAt.Format(time.DateOnly)
	for _, period := range []string{day, month} {
		expectText(t, strings.Join(export("/v1/reports/fee-revenue", period), "\n"), m.ID+"|'=HYPERLINK(1)|KRW|2|60|60")
		expectText(t, strings.Join(export("/v1/reports/journal", period), "\n"), paid.ID+"/settle||merchant:"+m.ID+":KRW|KRW|0|5000|'@SUM(A1)")
		check.Equal(t, "statement lines", len(export("/v1/merchants/"+m.ID+"/statement", period)), 4)
		trial := export("/v1/reports/trial-balance", period)
		check.Equal(t, "the merchant's row", slices.Contains(trial, "merchant:"+m.ID+":KRW|'=HYPERLINK(1)|KRW|0|0|60|6000|0|5940"), true)
		total := strings.Split(trial[slices.IndexFunc(trial, func(row string) bool { return strings.HasPrefix(row, "total||KRW") })], "|")
		check.Equal(t, fmt.Sprint(total, " balances"), total[3] == total[4] && total[5] == total[6] && total[7] == total[8] && total[5] != "0", true)
	}
	check.Equal(t, "a day before the first posting", len(export("/v1/reports/trial-balance", "2026-01-05")), 0)
	expectProblem(t, send(t, root, client.Request{Path: "/v1/reports/journal.csv?period=2026-13"}), http.StatusUnprocessableEntity, "INVALID_FIELD", "period")
}
