package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// restoring is a sandbox whose database is replaced under it. Its Temporal and its banks remember everything.
type restoring struct {
	ownSandbox
	shop, payer client.Client
	operators   [2]client.Client
}

func newRestoring(t *testing.T) restoring {
	s := restoring{ownSandbox: newOwnSandbox(t)}
	api := client.Client{BaseURL: s.APIURL}
	s.shop, s.payer = s.Merchant(0), client.Client{BaseURL: s.APIURL, Token: s.Payer.AccessToken}
	for i, operator := range s.Operators {
		token, err := api.Login(t.Context(), operator.Username, operator.Password)
		check.NoError(t, err)
		s.operators[i] = client.Client{BaseURL: s.APIURL, Token: token}
	}
	return s
}

func (s restoring) setPaused(t *testing.T, on bool) {
	t.Helper()
	call[object](t, s.operators[0], posting("/v1/institutions/cedar/settings", object{"paused": on}))
}

// order is on an account at the bank that executes whatever it is sent, however often.
func (s restoring) order(change func(*client.PaymentRequest)) client.Request {
	order := newOrder("ok_no_dedup")
	order.MerchantID, order.AccountLinkID = s.Merchants[0].ID, s.Accounts["ok_no_dedup"].LinkID
	if change != nil {
		change(&order)
	}
	return order.Create(order.OrderRef)
}

// all sends requests at once, because each waits three seconds for a bank that is paused.
func (s restoring) all(t *testing.T, requests ...client.Request) (made []client.Movement) {
	t.Helper()
	for _, response := range together(t, len(requests), func(i int) (client.Client, client.Request) {
		return map[bool]client.Client{true: s.payer, false: s.shop}[requests[i].Path == "/v1/transfers"], requests[i]
	}) {
		check.Equal(t, response.Error(), response.Status < http.StatusBadRequest, true)
		made = append(made, decode[client.Movement](t, response))
	}
	return made
}

func (s restoring) await(t *testing.T, m client.Movement, status string) client.Movement {
	t.Helper()
	return await(t, map[bool]client.Client{true: s.payer, false: s.shop}[strings.HasPrefix(m.ID, "tr_")], m.ID, status)
}

func (s restoring) payAtCheckout(t *testing.T, m client.Movement) {
	t.Helper()
	browser := client.Client{BaseURL: s.APIURL}
	login := send(t, browser, client.Form("/pay/login", url.Values{"username": {s.Payer.Username}, "password": {s.Payer.Password}}))
	cookie, err := http.ParseSetCookie(login.Header.Get("Set-Cookie"))
	check.NoError(t, err)
	approval := client.Form("/pay/checkout/"+m.ID+"/approve", url.Values{"version": {strconv.Itoa(m.StatusVersion)}, "account": {s.Accounts["ok_no_dedup"].LinkID}})
	check.Equal(t, "approval", send(t, browser, visitor{t, cookie.Value}.with(approval)).Status, http.StatusSeeOther)
}

// replaceDatabase loads a dump, ages it, and gives it to a process that has never seen another.
func (s restoring) replaceDatabase(t *testing.T, dump, ageing string) {
	t.Helper()
	named := func(database string) string {
		return strings.Replace(s.DatabaseURL, "/tallyline?", "/"+database+"?", 1)
	}
	cluster, began := connect(t, named("postgres")), time.Now()
	cluster.do(t, `DROP DATABASE tallyline WITH (FORCE)`)
	s.signal(t, "serve", syscall.SIGKILL)
	cluster.do(t, `CREATE DATABASE restored`)
	postgresTool(t, "pg_restore", "--single-transaction", "--dbname", named("restored"), dump)
	restored := connect(t, named("restored"))
	restored.do(t, ageing)
	check.NoError(t, restored.Close(t.Context()))
	cluster.do(t, `ALTER DATABASE restored RENAME TO tallyline`)
	awaitReady(t, s.APIURL, true)
	t.Log("reads were answered", time.Since(began).Round(100*time.Millisecond), "after the restore began")
}

type paused struct {
	Scope    string
	WaitsFor string `json:"waits_for"`
}

type restoreStatus struct {
	Paused    []paused
	Movements []struct {
		ID    string
		Lines []reviewItem `json:"possible_lines"`
	}
}

func (s restoring) command(t *testing.T, args ...string) (status restoreStatus) {
	t.Helper()
	output, err := s.Tallyline(t.Context(), append([]string{"admin", "restore"}, args...)...).CombinedOutput()
	check.Equal(t, string(output), err, nil)
	check.NoError(t, json.Unmarshal(output, &status))
	return status
}

func (s restoring) expectStillPaused(t *testing.T, institution, why string) {
	t.Helper()
	output, err := s.Tallyline(t.Context(), "admin", "restore", "resume", institution).CombinedOutput()
	check.Equal(t, "resuming fails: "+string(output), err != nil, true)
	expectText(t, string(output), why)
}

func (s restoring) awaitPause(t *testing.T, institution, waitsFor string) {
	t.Helper()
	check.Eventually(t, patience, institution+" to wait for: "+waitsFor, func() bool {
		return slices.Contains(s.command(t, "status").Paused, paused{institution, waitsFor})
	})
}

// line returns the open item of an amount.
func (s restoring) line(t *testing.T, institution string, amount int64) (found reviewItem) {
	t.Helper()
	for _, item := range get[client.List[reviewItem]](t, s.operators[0], "/v1/review-items?institution="+institution).Data {
		if item.Amount == amount {
			found = item
		}
	}
	check.Equal(t, "the item of "+strconv.FormatInt(amount, 10), found.Reason, "EXTERNAL_ONLY")
	return found
}

func matching(item reviewItem, m client.Movement, more object) client.Request {
	request := resolution(more)
	more["action"], more["items"] = "MATCH_MOVEMENT", []object{{"id": item.ID, "status_version": item.Version, "movement_id": m.ID}}
	return request
}

func (s restoring) resolve(t *testing.T, request client.Request) {
	t.Helper()
	applied := call[resolved](t, s.operators[1], posting("/v1/resolutions/"+call[resolved](t, s.operators[0], request).ID+"/approve", nil))
	check.Equal(t, "status and problem", applied.Status+applied.Effects[0].Problem, "APPLIED")
}
