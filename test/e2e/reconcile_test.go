package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// plantFive makes a day with one fault of each kind, and returns the items that it must give.
func (b ownBank) plantFive(t *testing.T, account string) (want map[string]string, sales []booked) {
	t.Helper()
	for _, amount := range []int64{1000, 2000, 3000, 4000, 5000, 60_000} {
		sales = append(sales, b.sell(t, account, amount, "SUCCEEDED"))
	}
	b.withReference(t, move(t, b.shop.Client, "refunds", refundOf(sales[5].ID, 700)).ID, "SUCCEEDED")
	b.configure(t, object{"rules": []object{{"class": "CHARGE", "currency": "KRW", "max_amount_minor": 500}}})
	b.plant(t, bank.StatementFaults{
		Omit: []string{sales[0].reference}, AmountsMinor: map[string]int64{sales[1].reference: 1900}, Duplicate: []string{sales[2].reference},
		Reversed: []string{sales[3].reference}, Pending: []string{sales[4].reference},
		Extra: []bank.ExtraLine{{Reference: "STRAY", AmountMinor: 77, Currency: "KRW"}, {Reference: "FEE", AmountMinor: -300, Currency: "KRW", Kind: bank.Charge}},
	})
	return map[string]string{
		sales[0].reference: "INTERNAL_ONLY 1000 1000", sales[1].reference: "AMOUNT_DIFFERS 100 100", sales[2].reference: "DUPLICATE 3000 0",
		sales[3].reference: "STATUS_DIFFERS 4000 4000", sales[4].reference: "STATUS_DIFFERS 5000 5000", "STRAY": "EXTERNAL_ONLY 77 0",
	}, sales
}

// earned is what plantFive's merchant has: six payments, less their fees and a refund.
const earned = 75_000 - 6*10 - 700

func (b ownBank) ownAccount(t *testing.T, kind string) int64 {
	t.Helper()
	return pgtest.Value[int64](t, db, `SELECT coalesce((SELECT posted_minor FROM balances WHERE account = $1), 0)`, kind+":"+b.institution+":KRW")
}

func TestADayWithFaultsOfAllFiveKindsReportsExactlyThoseInEveryFormat(t *testing.T) {
	t.Parallel()
	for like, account := range map[string]string{"aspen": "ok", "birch": "ok_other_bank", "cedar": "ok_no_dedup"} {
		t.Run(like, func(t *testing.T) {
			t.Parallel()
			b := newOwnBank(t, like, time.Time{})
			want, _ := b.plantFive(t, account)
			for range 2 {
				won := b.reconcile(t).won(t)
				check.Equal(t, "collected and returned", [2]int64{won.Collected, won.Returned}, [2]int64{75_000, 700})
				b.expectOpen(t, want)
				b.shop.expectAvailable(t, earned-10_100, 10_100)
				check.Equal(t, "charges", b.ownAccount(t, "charges"), -300)
			}
			expectProblem(t, send(t, b.shop.Client, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": earned - 10_099})),
				http.StatusConflict, "INSUFFICIENT_BALANCE", "amount_minor")

			// The bank corrects its statement, which takes back all that the first one caused.
			b.plant(t, bank.StatementFaults{})
			check.Equal(t, "explained, before the charge is taken back", b.reconcile(t).won(t).Explained, 300)
			b.expectOpen(t, nil)
			b.shop.expectAvailable(t, earned, 0)
			check.Equal(t, "charges", b.ownAccount(t, "charges"), 0)
			check.Equal(t, "explained", b.reconcile(t).won(t).Explained, 0)
		})
	}
}

func TestASilentPaymentSucceedsByItsStatementWithOnePosting(t *testing.T) {
	t.Parallel()
	b, heard := newOwnBank(t, "cedar", time.Time{}), &inbox{}
	_, err := b.shop.Receive(t.Context(), heard.add)
	check.NoError(t, err)
	silent, misstated := b.sell(t, "silent", 1000, "UNKNOWN"), b.sell(t, "silent", 2000, "UNKNOWN")
	b.plant(t, bank.StatementFaults{AmountsMinor: map[string]int64{misstated.reference: 2001}})
	runID := b.reconcile(t).ID
	check.Equal(t, "status", await(t, b.shop.Client, silent.ID, "SUCCEEDED", "UNKNOWN").Status, "SUCCEEDED")
	awaitClosed(t, silent.ID)
	check.Eventually(t, patience, "the merchant to hear", func() bool { return heard.distinct(silent.ID, "payment_intent.succeeded") == 1 })

	resetEverywhere(t, runID)
	resetEverywhere(t, silent.ID)
	check.Equal(t, "collected", b.reconcile(t).won(t).Collected, 1000)
	check.Equal(t, "postings that move money", pgtest.Value[int](t, db, `
		SELECT count(DISTINCT seq) FROM postings JOIN entries USING (seq) WHERE key LIKE $1 || '/%' AND amount_minor <> 0`, silent.ID), 1)
	b.shop.expectAvailable(t, 990, 0)
	await(t, b.shop.Client, misstated.ID, "UNKNOWN")
	items := itemsOf(t, "institution="+b.institution)
	check.Equal(t, "the other's items", items[0].Reason+" "+items[1].Reason, "AMOUNT_DIFFERS MANUAL_REVIEW")
	expectProblem(t, send(t, b.operator, resolution(object{"action": "CREDIT_MERCHANT"}, items[0])), http.StatusConflict, "OUTCOME_UNKNOWN", "items")
	check.Eventually(t, patience, "the ledger's verification", func() bool { return b.awaitRun(t, b.day, "PARTIAL").Verification != nil })
	check.Equal(t, "its fault", b.awaitRun(t, b.day, "PARTIAL").Verification.Fault, "")
}

func TestTheScheduleClosesADayAndWhatCrossedTheCutOffIsNoAlarm(t *testing.T) {
	cutOff := time.Now().Add(75 * time.Second).Truncate(time.Minute)
	b := newOwnBank(t, "birch", cutOff)
	dayAt := func(days int) string {
		date, _ := time.Parse(time.DateOnly, b.day)
		return date.AddDate(0, 0, days).Format(time.DateOnly)
	}
	check.NoError(t, b.SetStatementFaults(dayAt(-2), bank.StatementFaults{Withheld: true}))
	b.configure(t, object{"first_day": dayAt(-3), "carry_over_seconds": 90})
	b.sell(t, "ok_other_bank", 1000, "SUCCEEDED")
	crossed := b.sell(t, "ok_other_bank", 2000, "SUCCEEDED")
	b.plant(t, bank.StatementFaults{NextDay: []string{crossed.reference}})
	check.Equal(t, "it is still before the cut-off", time.Now().Before(cutOff), true)

	// Missed days catch up, around one that is stuck. Its refetches slow down, so it is freed before the wait for a turn.
	b.awaitRun(t, dayAt(-3), "RECONCILED")
	b.awaitRun(t, dayAt(-1), "RECONCILED")
	expectText(t, b.awaitRun(t, dayAt(-2), "LATE").Problem, "does not have that statement")
	check.Equal(t, "late runs", len(get[client.List[object]](t, b.operator, "/v1/reconciliations?late=true&institution="+b.institution).Data), 1)
	check.NoError(t, b.SetStatementFaults(dayAt(-2), bank.StatementFaults{}))
	t.Parallel()
	b.awaitRun(t, dayAt(-2), "RECONCILED")

	closed := b.awaitRun(t, b.day, "RECONCILED")
	check.Equal(t, "carried over and explained", [2]int64{int64(closed.CarriedOver), closed.won(t).Explained}, [2]int64{1, -2000})
	check.Eventually(t, patience, "the schedule to show its firing at the cut-off", func() bool {
		described, err := temporal.ScheduleClient().GetHandle(t.Context(), "close-day-"+b.institution).Describe(t.Context())
		check.NoError(t, err)
		return len(described.Info.RecentActions) > 0 && described.Info.RecentActions[0].ScheduleTime.Equal(cutOff)
	})
	b.start(t, dayAt(1))
	check.Equal(t, "explained on the next day", b.awaitRun(t, dayAt(1), "PARTIAL").won(t).Explained, 0)
	check.Equal(t, "still carried over", b.awaitRun(t, b.day, "RECONCILED").CarriedOver, 0)
	check.Equal(t, "items that there ever were", pgtest.Value[int](t, db, `SELECT count(*) FROM review_items WHERE institution_id = $1`, b.institution), 0)
}

func TestAnOutagesDayIsReconciledAfterTheRecovery(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "cedar", time.Time{})
	b.configure(t, object{"after_outage_seconds": 1})
	b.sell(t, "ok_no_dedup", 1000, "SUCCEEDED")
	first := b.sell(t, "silent", 1000, "UNKNOWN")
	together(t, 9, func(int) (client.Client, client.Request) {
		return b.shop.Client, posting("/v1/payment-intents", b.shop.order(t, "silent", 1000))
	})
	awaitAvailability(t, b.institution, "DELAYED")
	b.sell(t, "ok_no_dedup", 1000, "SUCCEEDED") // It closes the breaker again.
	await(t, b.shop.Client, first.ID, "SUCCEEDED")
}

func TestAFileIsImportedOnceAndACorrectedOneSupersedesIt(t *testing.T) {
	t.Parallel()
	b := newOwnBank(t, "aspen", time.Time{})
	first, second := b.sell(t, "ok", 1200, "SUCCEEDED"), b.sell(t, "ok", 3400, "SUCCEEDED")
	wrong := fmt.Sprintf("Reference;Date;Amount;Currency\r\n%s;%s;1200;KRW\r\n", first.reference, b.day)
	right := wrong + fmt.Sprintf("%s;%s;3400;KRW\r\n", second.reference, b.day)
	type imported struct {
		Statement      string `json:"statement_id"`
		Unchanged      bool
		Forecast       struct{ Differences map[string]int }
		Reconciliation reconciliation
	}
	viaCommand := func(content string, flags ...string) imported {
		path := filepath.Join(t.TempDir(), "statement.csv")
		check.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		var days client.List[imported]
		check.NoError(t, json.Unmarshal(b.tallyline(t, append([]string{"statement", "import", path, "--institution", b.institution}, flags...)...), &days))
		return days.Data[0]
	}
	viaAPI := func(content, query string) *client.Response {
		return send(t, b.operator, posting("/v1/institutions/"+b.institution+"/statements"+query, []byte(content)))
	}

	check.Equal(t, "forecast", fmt.Sprint(viaCommand(wrong, "--dry-run").Forecast.Differences), "map[INTERNAL_ONLY:1]")
	for cause, content := range map[string]string{"row 4": right + "x;" + b.day + ";many;KRW\r\n", "give the one business day": right + "x;2026-01-05;1;KRW\r\n"} {
		refused := viaAPI(content, "")
		check.Equal(t, "status", refused.Status, http.StatusUnprocessableEntity)
		expectText(t, string(refused.Body), cause)
	}
	check.Equal(t, "runs so far", len(get[client.List[object]](t, b.operator, "/v1/reconciliations?institution="+b.institution).Data), 0)

	original := viaCommand(wrong)
	check.Equal(t, "differences", fmt.Sprint(original.Reconciliation.Differences), "map[INTERNAL_ONLY:1]")
	check.Equal(t, "hash", original.Reconciliation.Statements[0].SHA256, fmt.Sprintf("%x", sha256.Sum256([]byte(wrong))))
	check.Equal(t, "the original", string(send(t, b.operator, client.Request{Path: "/v1/statements/" + original.Statement + "/file"}).Body), wrong)
	b.shop.expectAvailable(t, 1180, 3400)
	for i, content := range []string{wrong, right, right, wrong} {
		check.Equal(t, "only the correction is new", decode[client.List[imported]](t, viaAPI(content, "")).Data[0].Unchanged, i != 1)
	}
	statements := b.awaitRun(t, b.day, "PARTIAL").Statements
	check.Equal(t, "statements", fmt.Sprint(len(statements), statements[0].Standing, statements[1].Standing), "2 true false")
	b.expectOpen(t, nil)
	b.shop.expectAvailable(t, 4580, 0)
	expectProblem(t, viaAPI(wrong+"\r\n", "?as_of="+time.Now().Add(-time.Minute).UTC().Format(time.RFC3339)), http.StatusConflict, "WRONG_STATUS", "as_of")
}

// It runs alone, because it kills the server.
func TestKillsAndResetsInTheMiddleOfARunChangeNoResult(t *testing.T) {
	const strays = 3000
	b := newOwnBank(t, "cedar", time.Time{})
	want, _ := b.plantFive(t, "ok_no_dedup")
	silent := b.sell(t, "silent", 500, "UNKNOWN")
	// Enough differences that judging them takes many commits.
	faults := b.StatementFaults(b.day)
	for i := range strays {
		faults.Extra = append(faults.Extra, bank.ExtraLine{Reference: fmt.Sprint("USD", i), AmountMinor: 1, Currency: "USD"})
	}
	b.plant(t, faults)
	runID, items := b.start(t, b.day), func() int {
		return pgtest.Value[int](t, db, `SELECT count(*) FROM review_items WHERE institution_id = $1 AND currency = 'USD'`, b.institution)
	}
	for items() == 0 {
		check.NoError(t, t.Context().Err())
	}
	crash(t, "serve", syscall.SIGKILL)
	check.Equal(t, fmt.Sprint("it was killed midway, at ", items()), items() < strays, true)
	awaitReady(t, box.APIURL, true)
	for range 3 {
		resetToFirstTask(t, runID)
		time.Sleep(50 * time.Millisecond) // Each run gets its step going before the next reset.
	}
	run := b.awaitRun(t, b.day, "PARTIAL")
	resetEverywhere(t, runID)

	check.Equal(t, "statements", len(run.Statements), 1)
	check.Equal(t, "strays", items(), strays)
	found := map[string]string{}
	for _, item := range pgtest.Value[[]string](t, db, `
		SELECT array_agg(concat_ws(' ', reference, reason, amount_minor, held_minor)) FROM review_items WHERE institution_id = $1 AND currency = 'KRW' AND status = 'MANUAL_REVIEW'`, b.institution) {
		reference, rest, _ := strings.Cut(item, " ")
		found[reference] = rest
	}
	check.Equal(t, "open items", fmt.Sprint(found), fmt.Sprint(want))
	await(t, b.shop.Client, silent.ID, "SUCCEEDED")
	b.shop.expectAvailable(t, earned+490-10_100, 10_100)
	check.Equal(t, "charges", b.ownAccount(t, "charges"), -300)
	run.won(t)
}
