package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
	"github.com/tallyline/tallyline/test/scrape"
)

func awaitMetrics(t *testing.T, what string, holds func(scrape.Page) bool) (page scrape.Page) {
	t.Helper()
	check.Eventually(t, patience, what, func() bool {
		page = scrape.Get(t, box.MetricsURL)
		return holds(page)
	})
	return page
}

// logOf returns the sandbox's log lines about a movement. All that a running serve writes must be JSON.
func logOf(t *testing.T, movementID string) (about []object) {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(box.Dir, "serve.log"))
	check.NoError(t, err)
	for text := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		if bytes.HasPrefix(text, []byte("serve ended")) || bytes.HasPrefix(text, []byte("tallyline: error:")) {
			continue // Another test has killed it, or its database.
		}
		var line object
		check.Equal(t, "error in "+string(text), json.Unmarshal(text, &line), nil)
		check.Equal(t, "the service of "+string(text), line["service.name"], "tallyline")
		if line["movement_id"] == movementID {
			about = append(about, line)
		}
	}
	return about
}

// watched is a bank of the test's own, so that its series begin at nothing.
type watched struct {
	ownBank
	label string
}

// It runs alone, because a second worker would take its share of the counts.
func TestMetricsAndLogsFollowWhatHappens(t *testing.T) {
	b := watched{ownBank: newOwnBank(t, "cedar", time.Time{})}
	b.label = `institution="` + b.institution + `"`
	b.testPayment(t)
	b.testLostReplyAndItsWebhook(t)
	b.testDifference(t)
	waiting := b.testOutage(t)
	expectRulesAndDashboardToFit(t, scrape.Get(t, box.MetricsURL))
	for _, paymentID := range waiting {
		hurry(t, paymentID)
	}
	for _, paymentID := range waiting {
		await(t, b.shop.Client, paymentID, "SUCCEEDED", "FAILED")
	}
	awaitMetrics(t, "the breaker to close", func(p scrape.Page) bool { return p.Sum("bank_breaker_open", b.label) == 0 })
}

func (b watched) testPayment(t *testing.T) {
	var tries atomic.Int64
	receiver, err := b.shop.Receive(t.Context(), func(client.Event) int {
		if tries.Add(1) == 1 {
			return http.StatusInternalServerError
		}
		return http.StatusNoContent
	})
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, receiver.Close(t.Context())) })
	await(t, shop, move(t, shop, "refunds", refundOf(awaitPayment(t, pay(t, newOrder("ok")).ID, "SUCCEEDED").ID, 1)).ID, "SUCCEEDED")
	before := scrape.Get(t, box.MetricsURL)

	paid := b.sell(t, "ok_no_dedup", 0, "SUCCEEDED")
	check.Equal(t, "a made-up request", send(t, shop, client.Request{Method: "BREW", Path: "/" + paid.ID}).Status, http.StatusNotFound)
	check.Equal(t, "metrics on the public port", send(t, shop, client.Request{Path: "/metrics"}).Status, http.StatusNotFound)
	grew := func(page scrape.Page, name string, labels ...string) float64 {
		return page.Sum(name, labels...) - before.Sum(name, labels...)
	}
	page := awaitMetrics(t, "the webhook's second try", func(p scrape.Page) bool { return tries.Load() > 1 && grew(p, "webhook_duplicates_total") > 0 })
	check.Equal(t, "answers", grew(page, "http_answer_seconds_count", `route="POST /v1/payment-intents"`, `code="201"`), 1)
	for _, counted := range [][]string{
		{"status_seconds_sum", `kind="payment_intent"`, `status="PROCESSING"`},
		{"batch_commands_sum"},
		{"webhook_tries_total", `result="failed"`},
		{"webhook_lag_seconds_sum"},
	} {
		check.Equal(t, fmt.Sprint(counted, " grew"), grew(page, counted[0], counted[1:]...) > 0, true)
	}
	page.Expect(t, 1, "bank_call_seconds_count", b.label, `call="send"`)
	page.Expect(t, 0, "bank_errors_total", b.label)
	check.Equal(t, "a client's text is in a label", strings.Contains(page.Text, paid.ID) || strings.Contains(page.Text, "BREW"), false)
}

func (b watched) testLostReplyAndItsWebhook(t *testing.T) {
	lost := b.sell(t, "silent", 7000, "UNKNOWN")
	page := awaitMetrics(t, "the UNKNOWN amount", func(p scrape.Page) bool { return p.Sum("unknown_minor", b.label, `currency="KRW"`) == 7000 })
	page.Expect(t, 1, "unknown_movements", b.label)
	page.Expect(t, 1, "bank_errors_total", b.label, `call="send"`)
	page.Expect(t, 0, "past_deadline_minor", b.label)
	check.Equal(t, "failed queries", page.Sum("bank_errors_total", b.label, `call="query"`) > 0, true)
	check.Equal(t, "a share", page.Sum("unknown_ratio") > 0 && page.Sum("unknown_ratio") < 1, true)
	check.Equal(t, "an age", page.Sum("status_oldest_seconds", b.label, `status="UNKNOWN"`) > 0, true)

	report := object{"reference": lost.reference, "status": "executed", "amount_minor": 7000, "currency": "KRW", "observed_at": time.Now().Add(-time.Second)}
	for _, secret := range []string{b.WebhookSecret, b.WebhookSecret, b.WebhookSecret, box.BankWebhookSecrets["aspen"]} {
		request, err := client.BankWebhook(b.institution, secret, "one-event", report)
		check.NoError(t, err)
		check.Equal(t, "the webhook is taken", send(t, shop, request).Status < http.StatusBadRequest, secret == b.WebhookSecret)
	}
	page = awaitMetrics(t, "the doubt to end", func(p scrape.Page) bool {
		return p.Sum("unknown_minor", b.label) == 0 && p.Sum("bank_webhook_lag_seconds_count", b.label) == 1
	})
	for result, want := range map[string]float64{"stored": 1, "duplicate": 2, "refused": 1} {
		page.Expect(t, want, "bank_webhooks_total", b.label, `result="`+result+`"`)
	}
	page.Expect(t, 0, "bank_webhook_lag_seconds_bucket", b.label, `le="1"`)
	page.Expect(t, 0, "status_oldest_seconds", b.label, `status="UNKNOWN"`)

	var story []string
	for _, line := range logOf(t, lost.ID) {
		if line["message"] == "movement changed" {
			story = append(story, fmt.Sprint(line["previous_status"], " to ", line["status"]))
		}
	}
	check.Equal(t, "the log", strings.Join(story, ", "), "PROCESSING to UNKNOWN, UNKNOWN to SUCCEEDED")
}

func (b watched) testDifference(t *testing.T) {
	b.plant(t, bank.StatementFaults{Extra: []bank.ExtraLine{{Reference: "STRAY", AmountMinor: 4400, Currency: "KRW"}}})
	b.reconcile(t)
	page := awaitMetrics(t, "the ledger's replay", func(p scrape.Page) bool { return p.Sum("ledger_verification_failed") == 0 })
	page.Expect(t, 4400, "unresolved_minor", b.label)
	page.Expect(t, 0, "reconciliation_unexplained_minor", b.label)
	page.Expect(t, 0, "ledger_imbalance_minor")
}

// testOutage returns the payments that wait for the bank, which is up again.
func (b watched) testOutage(t *testing.T) (waiting []string) {
	check.NoError(t, b.SetFaults(bank.Faults{Down: true}))
	// One payment needs a new token, and its activity logs that it gets none. An open breaker would stop it sooner.
	pgtest.Exec(t, db, `UPDATE consents SET refresh_at = now() WHERE id = (SELECT consent_id FROM account_links WHERE id = $1)`, b.shop.links["silent"])
	var first concurrently
	defer first.Wait()
	order := b.shop.order(t, "silent", 0)
	first.run(t, "no token", func(t *testing.T) {
		paymentID := move(t, b.shop.Client, "payment-intents", order).ID
		call[object](t, b.shop.Client, posting(pathOf(paymentID)+"/cancel", nil))
		check.Equal(t, "a line of Temporal's logger names the movement", slices.ContainsFunc(logOf(t, paymentID), func(line object) bool {
			return line["activity_type"] == "SendOnce" && line["log.level"] == "warn" && line["error.message"] != nil
		}), true)
	})
	check.Eventually(t, patience, "its first try", func() bool {
		return pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM movements WHERE order_ref = $1 AND waits > 0)`, order.OrderRef)
	})

	for _, response := range together(t, 8, func(int) (client.Client, client.Request) {
		return b.shop.Client, posting("/v1/payment-intents", b.shop.order(t, "ok_no_dedup", 0))
	}) {
		waiting = append(waiting, decode[client.Movement](t, response).ID)
	}
	awaitMetrics(t, "the breaker to open", func(p scrape.Page) bool { return p.Sum("bank_breaker_open", b.label) == 1 })
	first.Wait()
	check.NoError(t, b.SetFaults(bank.Faults{}))
	return waiting
}

func TestAConsentWarningCountsUntilItsPlatformHasIt(t *testing.T) {
	t.Parallel()
	platform := createCaller(t, admin(t), "platform", object{})
	var listening atomic.Bool
	_, err := platform.Receive(t.Context(), func(event client.Event) int {
		if event.Type == "account_link.expiring" && !listening.Load() {
			return http.StatusBadGateway
		}
		return http.StatusNoContent
	})
	check.NoError(t, err)
	linkID := createCaller(t, platform.Client, "payer", object{}).link(t, "ok")
	pgtest.Exec(t, db, `UPDATE account_links SET due_at = now() WHERE id = $1`, linkID)
	isKept := func() bool {
		check.NoError(t, digest.Digest{DB: db}.ForgetHeardWarnings(t.Context()))
		return pgtest.Value[bool](t, db, `SELECT EXISTS (SELECT FROM digest_warnings WHERE link_id = $1)`, linkID)
	}
	check.Eventually(t, patience, "the warning", isKept)
	// A scrape may share the reading of one that began earlier.
	page := awaitMetrics(t, "it to be counted", func(p scrape.Page) bool { return p.Sum("consent_warnings_undelivered") > 0 })
	for _, name := range []string{"consent_warnings_undelivered_oldest_seconds", "webhook_pending", "webhook_pending_oldest_seconds"} {
		check.Equal(t, name+" is above zero", page.Sum(name) > 0, true)
	}
	listening.Store(true)
	awaitMetrics(t, "its delivery", func(p scrape.Page) bool { return p.Sum("consent_warnings_undelivered") == 0 })
	check.Equal(t, "it is kept after that", isKept(), false)
}
