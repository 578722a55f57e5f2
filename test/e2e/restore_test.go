package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func TestNothingIsPaidTwiceAfterARestore(t *testing.T) {
	s := newRestoring(t)
	t.Parallel()
	stayWithinOneDay(2 * patience)
	merchantID, linkID := s.Merchants[0].ID, s.Accounts["ok_no_dedup"].LinkID

	// The backup has a paid order, an authorization, an open checkout, and four movements that are unsent.
	made := s.all(t, s.order(nil), s.order(func(o *client.PaymentRequest) { o.CaptureMethod = "MANUAL" }), s.order(func(o *client.PaymentRequest) { o.AccountLinkID = "" }))
	paid, authorized, checkout := s.await(t, made[0], "SUCCEEDED"), s.await(t, made[1], "AUTHORIZED"), made[2]
	s.setPaused(t, true)
	made = s.all(t, s.order(nil), s.order(nil), posting("/v1/transfers", transferOf(linkID, "ok_other_bank", uniqueAmount())), s.order(nil))
	unsent, canceled, transfer, retried := made[0], made[1], made[2], made[3]
	call[object](t, s.operators[0], posting("/v1/merchants/"+merchantID+"/terms", object{"currency": "KRW", "payout_schedule": "DAILY", "first_payout_at": time.Now().Add(time.Hour)}))
	dump := filepath.Join(t.TempDir(), "dump")
	postgresTool(t, "pg_dump", "--format=custom", "--file", dump, s.DatabaseURL)

	// All of this will be forgotten.
	call[object](t, s.shop, posting(pathOf(canceled.ID)+"/cancel", nil))
	s.setPaused(t, false)
	for _, m := range []client.Movement{unsent, transfer, retried} {
		check.NoError(t, s.temporal.SignalWorkflow(t.Context(), m.ID, "", "Wake", nil))
	}
	s.payAtCheckout(t, checkout)
	const captured, refunded = 700, 300
	payAgain, refundAgain := s.order(nil), posting("/v1/refunds", refundOf(paid.ID, refunded))
	made = s.all(t, payAgain, refundAgain, s.order(nil), posting(pathOf(authorized.ID)+"/capture", object{"amount_minor": captured}))
	unclaimed := made[2]
	for _, m := range append(made, unsent, transfer, checkout, retried) {
		s.await(t, m, "SUCCEEDED")
	}
	earned := retried.AmountMinor + paid.AmountMinor + unsent.AmountMinor + checkout.AmountMinor + made[0].AmountMinor + unclaimed.AmountMinor + captured - refunded
	const payoutIsDue = `UPDATE merchant_terms SET next_payout_at = now() WHERE next_payout_at IS NOT NULL`
	connect(t, s.DatabaseURL).do(t, payoutIsDue)
	check.Eventually(t, patience, "the scheduled payout", func() bool { return bookingsAt(t, s.Banks(), "merchant")[earned] == 1 })
	message := client.Pacs008(client.NewID(), s.senders[0].pays(s.senders[1], 900))
	check.Equal(t, "the interbank payment", s.senders[0].finish(t, message).Status, "ACCC")
	type event struct{ Sequence int64 }
	events := get[client.List[event]](t, s.shop, "/v1/events?limit=500").Data
	books := func() string {
		return fmt.Sprint(bookingsAt(t, s.Banks(), "ok_no_dedup"), bookingsAt(t, s.Banks(), "ok_other_bank"), bookingsAt(t, s.Banks(), "merchant"))
	}
	before := books()

	// By the time of the restore, every deadline has passed and the payout is due again. One order had found
	// its bank unreachable before the backup, and so has its reference there.
	var reference string
	check.NoError(t, connect(t, s.DatabaseURL).QueryRow(t.Context(), `SELECT reference FROM attempts WHERE movement_id = $1`, retried.ID).Scan(&reference))
	s.replaceDatabase(t, dump, payoutIsDue+fmt.Sprintf(`;
		UPDATE movements SET expires_at = now(), due_at = now() WHERE due_at IS NOT NULL;
		UPDATE institutions SET request_ttl = '10s';
		INSERT INTO attempts SELECT id, try, step, round, institution_id, '%s', amount_minor, currency, 'UNSENT', 1, '', false, false, created_at, now(), true
		FROM movements WHERE id = '%s'`, reference, retried.ID))
	began := time.Now()
	s.setPaused(t, false)
	made = s.all(t, payAgain, refundAgain, s.order(nil), posting("/v1/payouts", object{"currency": "KRW", "amount_minor": 5000}),
		s.order(func(o *client.PaymentRequest) { o.AccountLinkID = "" }))
	repeated, refund, fresh, payout, newCheckout := made[0], made[1], made[2], made[3], made[4]
	for _, m := range []client.Movement{unsent, canceled, authorized, checkout, repeated, newCheckout} {
		expectProblem(t, send(t, s.shop, posting(pathOf(m.ID)+"/cancel", nil)), http.StatusConflict, "OUTCOME_UNKNOWN", "id")
	}
	expectProblem(t, send(t, s.senders[0].Client, client.Sending(message)), http.StatusServiceUnavailable, "RESTORING", "")
	s.await(t, retried, "SUCCEEDED")
	s.awaitPause(t, "cedar", "7 of its differences are open")
	s.awaitPause(t, "birch", "2 of its differences are open")
	s.expectStillPaused(t, "cedar", "7 of its differences are open")
	s.expectStillPaused(t, "KFTC_OPEN_BANKING", "its statements must cover")
	console := sitAt(t, s.APIURL, s.Operators[0].Username, s.Operators[0].Password)
	overview := textOf(console.open(""))
	expectText(t, overview, "The database was restored")
	check.Equal(t, "the console blames a bank", strings.Contains(overview, "is not answering"), false)
	check.Equal(t, "the banks' books during the pause", books(), before)

	possible := map[string][]reviewItem{}
	for _, m := range s.command(t, "status").Movements {
		possible[m.ID] = m.Lines
	}
	check.Equal(t, "movements that wait", len(possible), 10)
	check.Equal(t, "lines that could be the new order's, or the canceled one's", len(possible[fresh.ID])+len(possible[canceled.ID]), 0)
	stray := s.line(t, "cedar", unclaimed.AmountMinor)
	expectProblem(t, send(t, s.operators[0], matching(stray, fresh, object{})), http.StatusUnprocessableEntity, "INVALID_FIELD", "items")
	expectProblem(t, send(t, s.operators[0], resolution(object{"action": "DISMISS"}, stray)), http.StatusUnprocessableEntity, "INVALID_FIELD", "action")
	for _, m := range []client.Movement{transfer, unsent, repeated} {
		s.resolve(t, matching(possible[m.ID][0], m, object{}))
	}
	s.resolve(t, matching(possible[checkout.ID][0], checkout, object{"account_link_id": linkID}))
	s.resolve(t, matching(s.line(t, "cedar", captured), authorized, object{}))
	line := s.line(t, "cedar", refunded)
	expectSays(t, console.open("/review/"+line.ID), "Match movement")
	proposal := console.confirm(console.submit("/review/"+line.ID+"/preview",
		"action", "MATCH_MOVEMENT", "item", fmt.Sprint(line.ID, " ", line.Version), "movement", refund.ID, "note", "The shop has repeated it."))
	call[resolved](t, s.operators[1], posting("/v1"+proposal+"/approve", nil))
	check.Equal(t, "the matched line's movement", get[object](t, s.operators[0], "/v1/review-items/"+line.ID)["movement_id"], any(refund.ID))
	s.resolve(t, resolution(object{"action": "CREDIT_MERCHANT", "merchant_id": merchantID}, stray))
	for _, m := range []client.Movement{unsent, repeated, checkout, authorized, refund} {
		s.await(t, m, "SUCCEEDED")
	}
	s.awaitPause(t, "cedar", "")
	s.command(t, "resume", "cedar")
	s.await(t, fresh, "SUCCEEDED")
	t.Log("a new payment succeeded", time.Since(began).Round(100*time.Millisecond), "after reads were back")
	check.Equal(t, "the canceled order", s.await(t, canceled, "FAILED").FailureCode, "NOT_EXECUTED")

	// The new payout holds money that the forgotten one has paid out.
	s.command(t, "give-up", payout.ID)
	check.Equal(t, "the payout", s.await(t, payout, "FAILED").FailureCode, "OUTCOME_FORGOTTEN")
	s.resolve(t, resolution(object{"action": "DEBIT_MERCHANT", "merchant_id": merchantID}, s.line(t, "birch", earned)))
	s.resolve(t, matching(s.line(t, "birch", transfer.AmountMinor), transfer, object{}))
	s.await(t, transfer, "SUCCEEDED")
	empty := filepath.Join(t.TempDir(), "empty.csv")
	check.NoError(t, os.WriteFile(empty, []byte("date,reference,amount,currency\n"), 0o600))
	output, err := s.Tallyline(t.Context(), "statement", "import", empty, "--institution", "KFTC_OPEN_BANKING", "--day", time.Now().UTC().Format(time.DateOnly)).CombinedOutput()
	check.Equal(t, string(output), err, nil)
	for _, profile := range bank.Profiles {
		if profile.ID != "cedar" {
			s.awaitPause(t, profile.ID, "")
			s.command(t, "resume", profile.ID)
		}
	}
	check.Equal(t, "pauses that are left", len(s.command(t, "resume-gateway").Paused), 0)

	check.Eventually(t, patience, "the new checkout to be released", func() bool { return len(s.command(t, "status").Movements) == 0 })
	// The schedule now pays what was earned since, and no more.
	check.Eventually(t, patience, "the next payout", func() bool { return bookingsAt(t, s.Banks(), "merchant")[fresh.AmountMinor] == 1 })
	check.Equal(t, "a repeat finds the matched payment", call[client.Movement](t, s.shop, payAgain).ID, repeated.ID)
	debits := map[int64]int{-captured: 1, refunded: 1}
	for _, m := range []client.Movement{paid, unsent, retried, checkout, transfer, repeated, unclaimed, fresh} {
		debits[-m.AmountMinor] = 1
	}
	check.Equal(t, "the banks' books", books(), fmt.Sprint(debits, map[int64]int{transfer.AmountMinor: 1}, map[int64]int{earned: 1, fresh.AmountMinor: 1}))
	check.Equal(t, "the interbank payment, sent again", s.senders[0].finish(t, message).Status, "ACCC")
	s.senders[0].expectWon(t, 1_000_000_000-900)

	later := send(t, s.shop, client.Request{Path: fmt.Sprint("/v1/events?limit=1&cursor=", events[len(events)-1].Sequence)})
	direct := connect(t, s.DatabaseURL)
	check.Equal(t, "a reader's old cursor misses no new event", direct.holds(t, `min(seq) = $2 FROM events, restores WHERE recipient_id = $1 AND seq > skipped_after`,
		merchantID, decode[client.List[event]](t, later).Data[0].Sequence), true)
	check.Eventually(t, patience, "the digest to follow the leap", func() bool { return direct.holds(t, `event_seq > skipped_through FROM digest_position, restores`) })
	check.Equal(t, "the audit log", direct.holds(t, `count(*) FILTER (WHERE refusal = '') = 7 AND count(*) = 9 FROM audit_log WHERE action LIKE 'restore.%'`), true)

	run := "/v1/reconciliations/" + call[reconciliation](t, s.operators[0], posting("/v1/reconciliations", object{"institution": "cedar"})).ID
	var last reconciliation
	check.Eventually(t, patience, "a last reconciliation", func() bool {
		last = get[reconciliation](t, s.operators[0], run)
		return last.Status == "PARTIAL"
	})
	last.won(t)
	check.Equal(t, "open review items", fmt.Sprint(get[client.List[reviewItem]](t, s.operators[0], "/v1/review-items").Data), "[]")
	output, err = s.Tallyline(t.Context(), "verify").CombinedOutput()
	check.Equal(t, string(output), err, nil)

	s.testNewKeyAlone(t)
}

// testNewKeyAlone comes last, because the sandbox's own server has only the old key.
func (s restoring) testNewKeyAlone(t *testing.T) {
	newKey := strings.Repeat("N", 43) + "="
	reseal := func(keys string) string {
		output, err := s.Tallyline(t.Context(), "admin", "reseal", "--encryption-keys", keys).CombinedOutput()
		check.Equal(t, string(output), err, nil)
		return string(output)
	}
	check.Equal(t, "nothing was resealed", strings.Contains(reseal(newKey+","+s.ServeEnv["TALLYLINE_ENCRYPTION_KEYS"]), `"resealed": 0`), false)
	expectText(t, reseal(newKey), `"resealed": 0`)
}
