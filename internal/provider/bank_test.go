package provider_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/test/check"
)

var attempt = movement.Attempt{Step: movement.Debit, Institution: "bank", Reference: "REF", Amount: money.Amount{Minor: 100, Currency: "KRW"}, Sends: 1, ExpiresAt: time.Now().Add(time.Hour)}

func reporting(status string) string {
	return fmt.Sprintf(`{"reference":"REF","status":%q,"amount_minor":100,"currency":"KRW","observed_at":"2027-03-01T09:00:00Z"}`, status)
}

func answering(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/v1/debits")
		w.WriteHeader(code)
		_, _ = w.Write([]byte(body))
	}
}

func bankAt(t *testing.T, handler http.HandlerFunc) (*provider.Bank, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return genericBank(server.URL, provider.Settings{Concurrency: 4}), server
}

func genericBank(url string, settings provider.Settings) *provider.Bank {
	settings.TimeoutMS = 300
	return provider.NewBank(provider.Institution{ID: "bank", Protocol: provider.Generic, BaseURL: url, Settings: settings})
}

func send(t *testing.T, bank *provider.Bank) movement.Evidence {
	t.Helper()
	permit, ok := bank.Reserve(t.Context(), provider.SlowLane)
	check.Equal(t, "got a permit", ok, true)
	defer permit.Release()
	return permit.Send(t.Context(), attempt, provider.Party{AccountNumber: "110420075301"})
}

func TestOnlyAWellFormedReportIsAnAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		want    movement.Outcome
	}{
		"executed":                {answering(200, reporting("executed")), movement.Executed},
		"declined":                {answering(200, reporting("declined")), movement.Declined},
		"a proxy's 404":           {answering(404, reporting("not_found")), movement.NoAnswer},
		"a 400 that looks final":  {answering(400, reporting("declined")), movement.NoAnswer},
		"a redirect":              {answering(307, ""), movement.NoAnswer},
		"an unknown status":       {answering(200, reporting("110420075301")), movement.NoAnswer},
		"an error page":           {answering(200, "<html>110420075301"), movement.NoAnswer},
		"two statuses":            {answering(200, `{"status":"executed",`+reporting("declined")[1:]), movement.NoAnswer},
		"a script for the payer":  {answering(200, `{"confirmation_url":"javascript:1",`+reporting("awaiting_payer")[1:]), movement.NoAnswer},
		"a NUL in the reference":  {answering(200, strings.Replace(reporting("executed"), "REF", `\u0000`, 1)), movement.NoAnswer},
		"an answer after timeout": {func(http.ResponseWriter, *http.Request) { time.Sleep(500 * time.Millisecond) }, movement.NoAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int64
			bank, _ := bankAt(t, func(w http.ResponseWriter, r *http.Request) { calls.Add(1); c.handler(w, r) })
			evidence := send(t, bank)
			check.Equal(t, "outcome", evidence.Outcome, c.want)
			check.Equal(t, "calls", calls.Load(), 1)
			check.Equal(t, "quotes the bank", strings.Contains(fmt.Sprint(evidence), "110420075301"), false)
		})
	}
}

func TestRequestIsNotResentWhenAReusedConnectionDies(t *testing.T) {
	var calls atomic.Int64
	bank, _ := bankAt(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
		answering(200, reporting("executed"))(w, r)
	})
	check.Equal(t, "first", send(t, bank).Outcome, movement.Executed)
	check.Equal(t, "second", send(t, bank).Outcome, movement.NoAnswer)
	check.Equal(t, "calls", calls.Load(), 2)
}

func TestBankThatOffersHTTP2GetsHTTP1(t *testing.T) {
	var version atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { version.Store(int64(r.ProtoMajor)) }))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "authority.pem")
	check.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", authority)
	send(t, genericBank(server.URL, provider.Settings{Concurrency: 1}))
	check.Equal(t, "HTTP version", version.Load(), 1)
}

func TestRefusedConnectionProvesNothingWasSent(t *testing.T) {
	bank, server := bankAt(t, answering(200, ""))
	server.Close()
	check.Equal(t, "outcome", send(t, bank).Outcome, movement.NotSent)
}

func TestBreakerStopsSendsButNotQueriesAndIgnoresDeclines(t *testing.T) {
	var sick atomic.Bool
	bank, _ := bankAt(t, func(w http.ResponseWriter, r *http.Request) {
		if sick.Load() {
			answering(500, "")(w, r)
		} else {
			answering(200, reporting("declined"))(w, r)
		}
	})
	admits := func(lane provider.Lane) bool {
		permit, ok := bank.Reserve(t.Context(), lane)
		if ok {
			permit.Release()
		}
		return ok
	}
	for range 20 {
		send(t, bank)
	}
	check.Equal(t, "admits after declines", admits(provider.FastLane), true)

	sick.Store(true)
	for range 8 {
		send(t, bank)
	}
	check.Equal(t, "admits after failures", admits(provider.FastLane) || admits(provider.SlowLane), false)
	_, asked := bank.Ask(t.Context(), provider.SlowLane, attempt)
	check.Equal(t, "queries while open", asked, true)

	sick.Store(false)
	check.Eventually(t, 5*time.Second, "a probe to be let through", func() bool { return admits(provider.SlowLane) })
	check.Equal(t, "the fast lane probes", admits(provider.FastLane), false)
	send(t, bank)
	check.Equal(t, "permits after a good probe", permitsFree(t, bank, provider.FastLane), 1)
}

// permitsFree takes permits until one is refused, and keeps them.
func permitsFree(t *testing.T, bank *provider.Bank, lane provider.Lane) (taken int) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for ; ; taken++ {
		if _, ok := bank.Reserve(ctx, lane); !ok {
			return taken
		}
	}
}

func TestBacklogLeavesRoomForNewSendsAndSendsForQueries(t *testing.T) {
	bank, _ := bankAt(t, answering(200, ""))
	check.Equal(t, "the backlog's permits", permitsFree(t, bank, provider.SlowLane), 3)
	check.Equal(t, "left for new movements", permitsFree(t, bank, provider.FastLane), 1)
	_, asked := bank.Ask(t.Context(), provider.FastLane, attempt)
	check.Equal(t, "queries", asked, true)
}

func TestSettingsLimitSends(t *testing.T) {
	window := func(from, until time.Duration) []provider.Window {
		now := time.Now().In(seoul)
		return []provider.Window{{From: now.Add(from).Format("15:04"), Until: now.Add(until).Format("15:04"), Zone: "Asia/Seoul"}}
	}
	for name, c := range map[string]struct {
		settings provider.Settings
		permits  int
	}{
		"paused":             {provider.Settings{Paused: true}, 0},
		"in a window":        {provider.Settings{Maintenance: window(-time.Hour, time.Hour)}, 0},
		"in a long window":   {provider.Settings{Maintenance: window(-22*time.Hour, time.Hour)}, 0},
		"outside a window":   {provider.Settings{Maintenance: window(time.Hour, -time.Hour)}, 8},
		"two sends a second": {provider.Settings{SendsPerSecond: 2}, 2},
	} {
		c.settings.Concurrency = 8
		check.Equal(t, name, permitsFree(t, genericBank("http://127.0.0.1:1", c.settings), provider.FastLane), c.permits)
	}
}
