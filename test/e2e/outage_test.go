package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

func TestOutages(t *testing.T) {
	s := newOwnSandbox(t)
	serve := startServeOn(t, s.Sandbox, "--role", "api", "--max-backlog", strconv.Itoa(maxBacklog))
	t.Parallel()
	t.Run("InterbankTransaction", func(t *testing.T) { s.testDisturbedTransactions(t, serve) })
	t.Run("SIGTERM", s.testSIGTERMDrains)
	t.Run("Temporal", func(t *testing.T) { s.testBacklog(t, serve) })
	t.Run("Saturation", func(t *testing.T) { s.testSaturation(t, serve) })
	t.Run("PostgreSQL", s.testDatabaseDown)
	verdict, err := s.Tallyline(t.Context(), "verify").CombinedOutput()
	check.Equal(t, string(verdict), err, nil)
}

// One bank answers within its request's three seconds, and the other only after the API has closed.
func (s ownSandbox) testSIGTERMDrains(t *testing.T) {
	serve, direct := startServeOn(t, s.Sandbox), connect(t, s.DatabaseURL)
	accounts, amounts, ids := []string{"ok_no_dedup", "ok_other_bank"}, make([]int64, 2), make([]string, 2)
	var all concurrently
	for i, latency := range []int{2000, 4000} {
		institution := s.Accounts[accounts[i]].Institution
		s.setFaults(t, institution, bank.Faults{LatencyMS: latency})
		defer s.setFaults(t, institution, bank.Faults{})
		var request client.Request
		request, amounts[i] = s.payment(accounts[i])
		all.run(t, accounts[i], func(t *testing.T) { ids[i] = call[client.Movement](t, through(serve, s.Merchant(0)), request).ID })
	}
	defer all.Wait()
	check.Eventually(t, patience, "both calls to be in flight", func() bool {
		return direct.holds(t, `count(*) = 2 FROM attempts WHERE amount_minor = ANY($1)`, amounts)
	})
	check.NoError(t, serve.stop())
	all.Wait()
	for i, paymentID := range ids {
		check.Equal(t, accounts[i]+": the bank's reply was settled before the exit",
			direct.holds(t, `EXISTS (SELECT FROM evidence WHERE movement_id = $1 AND source = 'REPLY' AND outcome = 'EXECUTED')`, paymentID), true)
		await(t, s.Merchant(0), paymentID, "SUCCEEDED")
		s.expectBooked(t, accounts[i], -amounts[i], 1)
	}
}

func (s ownSandbox) testDatabaseDown(t *testing.T) {
	shop, sender := s.Merchant(0), s.senders[0]
	earlier, _ := s.payment("ok")
	paid := await(t, shop, call[client.Movement](t, shop, earlier).ID, "SUCCEEDED")
	before, _ := sender.account(t)
	serve, err := s.PID("serve")
	check.NoError(t, err)

	// After SIGTERM, PostgreSQL takes no new session, and ends with its last one. That is ours.
	last := connect(t, s.DatabaseURL)
	s.signal(t, "postgres", syscall.SIGTERM)
	check.Eventually(t, patience, "serve to lose the database", func() bool {
		last.do(t, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()`)
		return send(t, shop, client.Request{Path: "/readyz"}).Status == http.StatusServiceUnavailable &&
			last.holds(t, `count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'client backend'`)
	})
	request, amount := s.payment("ok_no_dedup")
	message := client.Pacs008(client.NewID(), sender.pays(s.senders[1], 700))
	for _, response := range []*client.Response{
		send(t, shop, request), send(t, shop, earlier), send(t, shop, client.Request{Path: pathOf(paid.ID)}), send(t, sender.Client, client.Sending(message)),
	} {
		expectProblem(t, response, http.StatusServiceUnavailable, "UNAVAILABLE", "")
		check.Equal(t, "Retry-After", response.Header.Get("Retry-After"), "1")
	}
	check.Equal(t, "liveness", send(t, shop, client.Request{Path: "/healthz"}).Status, http.StatusOK)
	s.expectBooked(t, "ok_no_dedup", -amount, 0)

	check.NoError(t, last.Close(t.Context()))
	began := time.Now()
	await(t, shop, decode[client.Movement](t, untilTaken(t, shop, func() client.Request { return request })).ID, "SUCCEEDED")
	t.Log("a payment succeeded", time.Since(began).Round(100*time.Millisecond), "after PostgreSQL was let go")
	s.expectBooked(t, "ok_no_dedup", -amount, 1)
	reportOf(t, untilTaken(t, sender.Client, func() client.Request { return client.Sending(message) }), http.StatusOK)
	check.Equal(t, "the message", sender.finish(t, message).Status, "ACCC")
	sender.expectWon(t, before-700)
	same, err := s.PID("serve")
	check.Equal(t, fmt.Sprint("serve was not started again: ", err), same, serve)
}

// untilTaken repeats a request after each 503, as the docs say.
func untilTaken(t *testing.T, caller client.Client, request func() client.Request) (response *client.Response) {
	t.Helper()
	check.Eventually(t, patience, "the request to be taken", func() bool {
		response = send(t, caller, request())
		return response.Status != http.StatusServiceUnavailable
	})
	check.Equal(t, response.Error(), response.Status < http.StatusBadRequest, true)
	return response
}
