package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// patience is how long a test waits for what should take a moment, on a machine that is busy.
const patience = 60 * time.Second

var lastAmount atomic.Int64

// uniqueAmount lets a test find its own movements in the banks' books.
func uniqueAmount() int64 {
	return 20_000 + lastAmount.Add(1)
}

func newOrder(account string) client.PaymentRequest {
	return client.PaymentRequest{
		MerchantID: box.Merchants[0].ID, OrderRef: "order-" + rand.Text(), AccountLinkID: box.Accounts[account].LinkID,
		AmountMinor: uniqueAmount(), Currency: box.Accounts[account].Currency,
	}
}

func call[Result any](t *testing.T, caller client.Client, request client.Request) Result {
	t.Helper()
	var result Result
	check.NoError(t, caller.Call(t.Context(), request, &result))
	return result
}

func get[Result any](t *testing.T, caller client.Client, path string) Result {
	t.Helper()
	return call[Result](t, caller, client.Request{Path: path})
}

func send(t *testing.T, caller client.Client, request client.Request) *client.Response {
	t.Helper()
	response, err := caller.Do(t.Context(), request)
	check.NoError(t, err)
	return response
}

func decode[Result any](t *testing.T, response *client.Response) Result {
	t.Helper()
	var result Result
	check.NoError(t, json.Unmarshal(response.Body, &result))
	return result
}

func pay(t *testing.T, order client.PaymentRequest) client.Movement {
	t.Helper()
	return call[client.Movement](t, shop, order.Create(order.OrderRef))
}

func payment(t *testing.T, paymentID string) client.Movement {
	t.Helper()
	return get[client.Movement](t, shop, "/v1/payment-intents/"+paymentID)
}

func awaitPayment(t *testing.T, paymentID string, statuses ...string) client.Movement {
	t.Helper()
	return await(t, shop, paymentID, statuses...)
}

var pathByPrefix = map[string]string{"pi": "payment-intents", "re": "refunds", "tr": "transfers", "po": "payouts", "rp": "repayments"}

func pathOf(movementID string) string {
	return "/v1/" + pathByPrefix[movementID[:2]] + "/" + movementID
}

func await(t *testing.T, owner client.Client, movementID string, statuses ...string) (found client.Movement) {
	t.Helper()
	check.Eventually(t, patience, fmt.Sprint(movementID, " to be ", statuses), func() bool {
		found = get[client.Movement](t, owner, pathOf(movementID))
		return slices.Contains(statuses, found.Status)
	})
	return found
}

func awaitWebhook(t *testing.T, objectID, eventType string) {
	t.Helper()
	check.Eventually(t, patience, "webhook "+eventType, func() bool { return webhooks.distinct(objectID, eventType) > 0 })
	check.Equal(t, "distinct "+eventType+" events", webhooks.distinct(objectID, eventType), 1)
}

// expectProblem checks an answer's status, code and field.
func expectProblem(t *testing.T, response *client.Response, status int, code, field string) {
	t.Helper()
	type problem struct {
		Status      int
		Code, Field string
	}
	check.Equal(t, response.Error(), decode[problem](t, response), problem{status, code, field})
	check.Equal(t, "status", response.Status, status)
	check.Equal(t, "content type", response.Header.Get("Content-Type"), "application/problem+json")
}

// bookings counts, by signed amount, what the bank's own books show on an account.
func bookings(t *testing.T, account string) map[int64]int {
	t.Helper()
	return bookingsAt(t, box.Banks(), account)
}

func bookingsAt(t *testing.T, control client.Client, account string) map[int64]int {
	t.Helper()
	counts := map[int64]int{}
	for _, movement := range get[bank.Statement](t, control, "/control/accounts/"+account).Movements {
		counts[movement.AmountMinor]++
	}
	return counts
}

func expectDebits(t *testing.T, account string, order client.PaymentRequest, want int) {
	t.Helper()
	check.Equal(t, "debits in the bank's books", bookings(t, account)[-order.AmountMinor], want)
}

// afflict gives an account's bank faults, until the test ends or calls cure.
func afflict(t *testing.T, account string, faults bank.Faults) (cure func()) {
	t.Helper()
	set := func(faults bank.Faults) {
		check.NoError(t, box.Banks().Call(context.WithoutCancel(t.Context()), client.Request{
			Method: http.MethodPut, Path: "/control/institutions/" + box.Accounts[account].Institution, Body: faults,
		}, nil))
	}
	set(faults)
	cure = func() { set(bank.Faults{}) }
	t.Cleanup(cure)
	return cure
}

// together runs count requests at the same moment.
func together(t *testing.T, count int, request func(i int) (client.Client, client.Request)) []*client.Response {
	t.Helper()
	responses, failures := make([]*client.Response, count), make([]error, count)
	gate := make(chan struct{})
	var callers sync.WaitGroup
	for i := range count {
		caller, request := request(i)
		callers.Go(func() {
			<-gate
			responses[i], failures[i] = caller.Do(t.Context(), request)
		})
	}
	close(gate)
	callers.Wait()
	for _, err := range failures {
		check.NoError(t, err)
	}
	return responses
}

func verify(t *testing.T) (output string, passed bool) {
	t.Helper()
	verdict, err := box.Tallyline(t.Context(), "verify").CombinedOutput()
	return string(verdict), err == nil
}

// stayWithinOneDay sleeps past midnight UTC, where daily totals and the sandbox's business days end, if that is near.
func stayWithinOneDay(needed time.Duration) {
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < needed {
		time.Sleep(left + time.Second)
	}
}
