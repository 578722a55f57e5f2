package e2e

import (
	"context"
	"net/http"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/harness"
)

// ownSandbox can lose its Temporal and its PostgreSQL while the other tests run.
type ownSandbox struct {
	*harness.Sandbox
	temporal temporalclient.Client
	// senders are its two participants.
	senders [2]participant
}

func newOwnSandbox(t *testing.T) (s ownSandbox) {
	var err error
	s.Sandbox, err = harness.Start(t.Context(), t.TempDir())
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, s.Stop()) })
	s.temporal, err = s.Temporal()
	check.NoError(t, err)
	t.Cleanup(s.temporal.Close)
	api := client.Client{BaseURL: s.APIURL}
	root := api
	root.Token, err = api.Login(t.Context(), s.Operators[0].Username, s.Operators[0].Password)
	check.NoError(t, err)
	for _, institution := range []string{"birch", "cedar"} { // So that a call made slow on purpose is answered on a busy machine too.
		call[object](t, root, posting("/v1/institutions/"+institution+"/settings", object{"timeout_ms": 15_000}))
	}
	for i, p := range s.Participants {
		s.senders[i] = participant{caller{Client: api}, p.ID}
		s.senders[i].Token, err = api.Login(t.Context(), p.Username, p.Password)
		check.NoError(t, err)
		call[object](t, root, posting("/v1/rtgs/participants/"+p.ID, object{"rate_limit": 1_000_000}))
	}
	return s
}

// through returns the caller, going through another server.
func through(serve extraServe, caller client.Client) client.Client {
	caller.BaseURL = serve.url
	return caller
}

func (s ownSandbox) payment(account string) (request client.Request, amount int64) {
	order := newOrder(account)
	order.MerchantID, order.AccountLinkID = s.Merchants[0].ID, s.Accounts[account].LinkID
	return order.Create(order.OrderRef), order.AmountMinor
}

func (s ownSandbox) expectBooked(t *testing.T, account string, amount int64, want int) {
	t.Helper()
	check.Equal(t, "lines in the bank's books", bookingsAt(t, s.Banks(), account)[amount], want)
}

func (s ownSandbox) setFaults(t *testing.T, institution string, faults bank.Faults) {
	t.Helper()
	call[object](t, s.Banks(), client.Request{Method: http.MethodPut, Path: "/control/institutions/" + institution, Body: faults})
}

func (s ownSandbox) signal(t *testing.T, child string, signal syscall.Signal) {
	t.Helper()
	pid, err := s.PID(child)
	check.NoError(t, err)
	check.NoError(t, syscall.Kill(pid, signal))
}

// session is a connection of the test's own, with its own locks.
type session struct {
	*pgx.Conn
}

func connect(t *testing.T, databaseURL string) session {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	check.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.WithoutCancel(t.Context())) })
	return session{conn}
}

func (s session) do(t *testing.T, sql string, args ...any) {
	t.Helper()
	_, err := s.Exec(t.Context(), sql, args...)
	check.NoError(t, err)
}

func (s session) holds(t *testing.T, condition string, args ...any) (holds bool) {
	t.Helper()
	check.NoError(t, s.QueryRow(t.Context(), "SELECT "+condition, args...).Scan(&holds))
	return holds
}

// awaitWaiter returns once someone waits for one of the session's locks.
func (s session) awaitWaiter(t *testing.T) {
	t.Helper()
	check.Eventually(t, patience, "an activity to be held up", func() bool {
		return s.holds(t, `EXISTS (SELECT FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid)))`)
	})
}
