package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// This test runs alone, so that nothing can push the payment out of the fast lane.
func TestHealthyPaymentTakesOneWorkflowTask(t *testing.T) {
	order := newOrder("ok_usd")
	order.OrderRef, order.Metadata = "주문 \"7\" <b>%_\\'", map[string]string{"note": "</script>\n😀"}
	response := send(t, shop, order.Create("healthy"))
	paid := decode[client.Movement](t, response)
	check.Equal(t, "HTTP status", response.Status, http.StatusCreated)
	check.Equal(t, "answer", [4]string{paid.Status, paid.Fulfillment, paid.OrderRef, paid.Metadata["note"]},
		[4]string{"SUCCEEDED", "FULFILL", order.OrderRef, order.Metadata["note"]})
	check.Equal(t, "stored metadata", payment(t, paid.ID).Metadata["note"], order.Metadata["note"])
	expectDebits(t, "ok_usd", order, 1)
	awaitWebhook(t, paid.ID, "payment_intent.succeeded")
	check.Equal(t, "entries", pgtest.Value[string](t, db, `
		SELECT string_agg(account || ' ' || amount_minor, ', ' ORDER BY line) FROM postings JOIN entries USING (seq)
		WHERE key LIKE $1 || '/%' AND amount_minor <> 0`, paid.ID),
		fmt.Sprintf("bank:aspen:USD -%d, merchant:%s:USD %[1]d", order.AmountMinor, order.MerchantID))

	events := historyOf(t, paid.ID, awaitClosed(t, paid.ID))
	check.Equal(t, "steps", strings.Join(stepsOf(t, events), " "), "CheckAccountLink Authorize SendOnce Settle")
	check.Equal(t, "workflow tasks", len(resetPoints(events)), 1)
}

func TestWorkflowIsSearchable(t *testing.T) {
	t.Parallel()
	order := newOrder("ok_other_bank")
	paid := pay(t, order)
	check.Eventually(t, patience, "the workflow to be found", func() bool {
		found, err := temporal.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{
			Query: fmt.Sprintf("Merchant = '%s' AND OrderRef = '%s' AND Institution = 'birch'", order.MerchantID, order.OrderRef),
		})
		check.NoError(t, err)
		return len(found.GetExecutions()) > 0 && found.GetExecutions()[0].GetExecution().GetWorkflowId() == paid.ID
	})
}

func TestFiftyIdenticalRequestsMakeOnePayment(t *testing.T) {
	t.Parallel()
	order := newOrder("ok_no_dedup")
	ids, originals := map[string]bool{}, 0
	for _, response := range together(t, 50, func(int) (client.Client, client.Request) { return shop, order.Create("same-" + order.OrderRef) }) {
		check.Equal(t, "HTTP status", response.Status, http.StatusCreated)
		ids[decode[client.Movement](t, response).ID] = true
		if response.Header.Get("Idempotent-Replayed") != "true" {
			originals++
		}
	}
	check.Equal(t, "payments", len(ids), 1)
	check.Equal(t, "answers that were not replays", originals, 1)
	for paymentID := range ids {
		awaitPayment(t, paymentID, "SUCCEEDED")
		awaitClosed(t, paymentID)
	}
	expectDebits(t, "ok_no_dedup", order, 1)
}

func TestIdempotencyComparesMeaningPerCaller(t *testing.T) {
	t.Parallel()
	order := newOrder("ok")
	first := pay(t, order)

	respelled := order.Create(order.OrderRef)
	respelled.Body = fmt.Appendf(nil, "\uFEFF{ \"currency\":\"\\u004bRW\",\r\n\"capture_method\":\"AUTOMATIC\", \"return_url\":null, \"metadata\":{},"+
		`"amount_minor":%d,"account_link_id":%q,"order_ref":%q,"merchant_id":%q}`, order.AmountMinor, order.AccountLinkID, order.OrderRef, order.MerchantID)
	check.Equal(t, "id", call[client.Movement](t, shop, respelled).ID, first.ID)

	changed := order
	changed.AmountMinor++
	expectProblem(t, send(t, shop, changed.Create(order.OrderRef)), 409, "IDEMPOTENCY_CONFLICT", "Idempotency-Key")

	theirs := order
	theirs.MerchantID = box.Merchants[1].ID
	check.Equal(t, "another merchant's key is its own", call[client.Movement](t, box.Merchant(1), theirs.Create(order.OrderRef)).ID != first.ID, true)
}

func TestDeclinedOrderCanBePaidAgainButNeverTwice(t *testing.T) {
	t.Parallel()
	order := newOrder("closed")
	check.Equal(t, "failure", awaitPayment(t, pay(t, order).ID, "FAILED").FailureCode, "ACCOUNT_CLOSED")

	order.AccountLinkID = box.Accounts["ok_no_dedup"].LinkID
	var winners []string
	for _, response := range together(t, 20, func(i int) (client.Client, client.Request) { return shop, order.Create(fmt.Sprint(order.OrderRef, i)) }) {
		if response.Status == http.StatusCreated {
			winners = append(winners, decode[client.Movement](t, response).ID)
		} else {
			expectProblem(t, response, 409, "ORDER_HAS_PAYMENT", "order_ref")
		}
	}
	check.Equal(t, "winners", len(winners), 1)
	awaitPayment(t, winners[0], "SUCCEEDED")
	expectProblem(t, send(t, shop, order.Create(order.OrderRef+" again")), 409, "ORDER_HAS_PAYMENT", "order_ref")
	expectDebits(t, "ok_no_dedup", order, 1)
}

func TestOrderIsTheSameHoweverItsLettersAreComposed(t *testing.T) {
	t.Parallel()
	decomposed := newOrder("ok")
	composed, key := decomposed, decomposed.OrderRef
	decomposed.OrderRef, composed.OrderRef = key+"\u1112\u1161\u11AB", key+"\uD55C"
	paid := call[client.Movement](t, shop, decomposed.Create(key))
	check.Equal(t, "stored as given", paid.OrderRef, decomposed.OrderRef)
	check.Equal(t, "repeat", call[client.Movement](t, shop, composed.Create(key)).ID, paid.ID)
	expectProblem(t, send(t, shop, composed.Create(key+" again")), 409, "ORDER_HAS_PAYMENT", "order_ref")
	check.Equal(t, "listed", len(get[client.List[client.Movement]](t, shop, "/v1/payment-intents?order_ref="+url.QueryEscape(composed.OrderRef)).Data), 1)
}

func TestPaymentBelongsToItsMerchant(t *testing.T) {
	t.Parallel()
	order := newOrder("ok")
	mine, other := pay(t, order), box.Merchant(1)
	expectProblem(t, send(t, other, client.Request{Path: "/v1/payment-intents/" + mine.ID}), 404, "NOT_FOUND", "id")
	expectProblem(t, send(t, other, client.Request{Path: "/v1/payment-intents?cursor=" + mine.ID}), 422, "INVALID_FIELD", "cursor")
	check.Equal(t, "listed", len(get[client.List[client.Movement]](t, other, "/v1/payment-intents?order_ref="+order.OrderRef).Data), 0)
	expectProblem(t, send(t, other, newOrder("ok").Create("as someone else")), 404, "NOT_FOUND", "merchant_id")

	// Knowing a link's id is not enough to charge it.
	uninvited := newOrder("ok")
	uninvited.MerchantID = box.Merchants[1].ID
	waiting := call[client.Movement](t, other, uninvited.Create(uninvited.OrderRef))
	check.Equal(t, "without a mandate", [3]string{waiting.Status, waiting.NextAction.Reason, waiting.Fulfillment}, [3]string{"REQUIRES_AUTH", "NO_MANDATE", "WAIT"})
	expectDebits(t, "ok", uninvited, 0)
}

func TestListPagesAndFilters(t *testing.T) {
	t.Parallel()
	order := newOrder("closed")
	var newestFirst []client.Movement
	for i := range 5 {
		if i == 4 {
			order.AccountLinkID = box.Accounts["ok"].LinkID
		}
		made := call[client.Movement](t, shop, order.Create(fmt.Sprint(order.OrderRef, i)))
		newestFirst = slices.Insert(newestFirst, 0, awaitPayment(t, made.ID, "FAILED", "SUCCEEDED"))
	}
	stamp := func(i int) string { return url.QueryEscape(newestFirst[i].CreatedAt.Format(time.RFC3339Nano)) }
	for filter, want := range map[string][]client.Movement{
		"":                  newestFirst,
		"&status=FAILED":    newestFirst[1:],
		"&status=SUCCEEDED": newestFirst[:1],
		"&status=UNKNOWN":   nil,
		"&created_from=" + stamp(3) + "&created_before=" + stamp(1): newestFirst[2:4],
	} {
		var got []client.Movement
		for cursor, more := "", true; more; more = cursor != "" {
			page := get[client.List[client.Movement]](t, shop, "/v1/payment-intents?limit=2&order_ref="+order.OrderRef+filter+"&cursor="+cursor)
			got, cursor = append(got, page.Data...), page.NextCursor
		}
		check.Equal(t, "list"+filter, slices.EqualFunc(got, want, func(a, b client.Movement) bool { return a.ID == b.ID }), true)
	}
}

func TestOpenAPIDescribesTheRoutes(t *testing.T) {
	t.Parallel()
	document := get[struct {
		OpenAPI string
		Paths   map[string]map[string]struct{ Summary string }
	}](t, client.Client{BaseURL: box.APIURL}, "/openapi.json")
	check.Equal(t, "version", document.OpenAPI, "3.1.0")
	check.Equal(t, "creation", document.Paths["/v1/payment-intents"]["post"].Summary, "Create a payment intent")
}
