package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

const maxBacklog = 5

func expectOverloaded(t *testing.T, response *client.Response) {
	t.Helper()
	expectProblem(t, response, http.StatusServiceUnavailable, "OVERLOADED", "")
	check.Equal(t, "Retry-After", response.Header.Get("Retry-After"), "5")
}

// fill sends new requests until one is refused, and returns the answers before that.
func fill(t *testing.T, caller client.Client, next func() client.Request) (taken []*client.Response) {
	t.Helper()
	check.Eventually(t, patience, "the backlog to be full", func() bool {
		response := send(t, caller, next())
		if response.Status >= http.StatusBadRequest {
			expectOverloaded(t, response)
			return true
		}
		if taken = append(taken, response); len(taken) >= maxBacklog {
			time.Sleep(500 * time.Millisecond) // The count is at most a second old.
		}
		return false
	})
	check.Equal(t, "as many were taken as promised", len(taken) >= maxBacklog, true)
	return taken
}

// Birch's backlog fills, because the merchant's payouts go there too.
func (s ownSandbox) testBacklog(t *testing.T, serve extraServe) {
	const account = "ok_other_bank"
	shop, payer := through(serve, s.Merchant(0)), client.Client{BaseURL: serve.url, Token: s.Payer.AccessToken}
	sender, other := s.senders[0], s.senders[1]
	sender.Client, other.Client = through(serve, sender.Client), through(serve, other.Client)
	earlier, _ := s.payment(account)
	paid := await(t, shop, call[client.Movement](t, shop, earlier).ID, "SUCCEEDED")
	won, _ := sender.account(t)

	s.signal(t, "temporal", syscall.SIGSTOP)
	defer s.signal(t, "temporal", syscall.SIGCONT)
	awaitReady(t, serve.url, false)
	var messages [][]byte
	var all concurrently
	all.run(t, "gateway", func(t *testing.T) {
		for _, response := range fill(t, sender.Client, func() client.Request {
			messages = append(messages, client.Pacs008(client.NewID(), sender.pays(other, 100)))
			return client.Sending(messages[len(messages)-1])
		}) {
			check.Equal(t, "status", reportOf(t, response, http.StatusOK).Status, "PDNG")
		}
		check.Equal(t, "a resend", reportOf(t, send(t, sender.Client, client.Sending(messages[0])), http.StatusOK).Status, "PDNG")
		check.Equal(t, "another sender", reportOf(t, send(t, other.Client, client.Sending(client.Pacs008(client.NewID(), other.pays(sender, 1)))), http.StatusOK).Status, "PDNG")
		_, held := sender.account(t)
		check.Equal(t, "held, without the refused one", held, 100*int64(len(messages)-1))
	})
	defer all.Wait()

	var payments []client.Request
	taken := fill(t, shop, func() client.Request {
		request, _ := s.payment(account)
		payments = append(payments, request)
		return request
	})
	for _, response := range taken {
		check.Equal(t, "status", decode[client.Movement](t, response).Status, "PROCESSING")
	}
	refused := []struct {
		caller  client.Client
		request client.Request
	}{
		{shop, payments[len(taken)]},
		{shop, posting("/v1/refunds", refundOf(paid.ID, 11))},
		{shop, posting("/v1/payouts", object{"currency": "KRW", "amount_minor": 12})},
		{payer, posting("/v1/transfers", transferOf(s.Accounts[account].LinkID, "ok", 13))},
	}
	for _, r := range refused {
		expectOverloaded(t, send(t, r.caller, r.request))
	}
	repeat := send(t, shop, payments[0])
	check.Equal(t, "a repeat", decode[client.Movement](t, repeat).ID+repeat.Header.Get("Idempotent-Replayed"), decode[client.Movement](t, taken[0]).ID+"true")
	elsewhere, _ := s.payment("ok_no_dedup")
	taken = append(taken, send(t, shop, elsewhere))
	all.Wait()

	// A process that starts during the outage takes requests too.
	late := runServe(t, s.Sandbox, "--role", "api")
	awaitReady(t, late.url, false)
	check.Equal(t, "at a new process", call[client.Movement](t, through(late, shop), elsewhere).Status, "PROCESSING")
	fresh, _ := s.payment("ok")
	taken = append(taken, send(t, through(late, shop), fresh))

	s.signal(t, "temporal", syscall.SIGCONT)
	for _, response := range taken {
		done := await(t, shop, decode[client.Movement](t, response).ID, "SUCCEEDED")
		check.Equal(t, "debits", bookingsAt(t, s.Banks(), account)[-done.AmountMinor]+bookingsAt(t, s.Banks(), "ok")[-done.AmountMinor]+
			bookingsAt(t, s.Banks(), "ok_no_dedup")[-done.AmountMinor], 1)
	}
	for _, r := range refused {
		response := untilTaken(t, r.caller, func() client.Request { return r.request })
		check.Equal(t, "the refusal had used the key", response.Header.Get("Idempotent-Replayed"), "")
		await(t, r.caller, decode[client.Movement](t, response).ID, "SUCCEEDED")
	}
	for _, message := range messages {
		reportOf(t, untilTaken(t, sender.Client, func() client.Request { return client.Sending(message) }), http.StatusOK)
		check.Equal(t, "status in the end", sender.finish(t, message).Status, "ACCC")
	}
	check.Eventually(t, patience, "the other sender's transaction", func() bool { _, held := other.account(t); return held == 0 })
	sender.expectWon(t, won-100*int64(len(messages))+1)
}
