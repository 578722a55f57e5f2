package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func whoAmI(t *testing.T, c client.Client) int {
	t.Helper()
	return send(t, c, client.Request{Path: "/v1/auth/me"}).Status
}

func audited(t *testing.T, subject string) string {
	t.Helper()
	var lines []string
	for _, entry := range get[client.List[struct{ Action, Refusal string }]](t, admin(t), "/v1/audit-log?subject="+url.QueryEscape(subject)).Data {
		lines = append([]string{strings.TrimSpace(entry.Action + " " + entry.Refusal)}, lines...)
	}
	return strings.Join(lines, ", ")
}

func TestDisablingAndNewSecretsHoldAtOnce(t *testing.T) {
	t.Parallel()
	root := admin(t)
	byAPI := func(kind, callerID, verb string) caller {
		return call[caller](t, root, posting("/v1/"+kind+"s/"+callerID+"/"+verb, nil))
	}
	byCommand := func(_, callerID, verb string) (c caller) {
		output, err := box.Tallyline(t.Context(), "admin", verb, callerID).Output()
		check.NoError(t, err)
		check.NoError(t, json.Unmarshal(output, &c))
		return c
	}
	for _, do := range []func(kind, callerID, verb string) caller{byAPI, byCommand} {
		for kind, profile := range map[string]object{"merchant": {}, "payer": {}, "participant": {}, "platform": {}, "operator": {"role": "viewer"}} {
			old := createCaller(t, root, kind, profile)
			check.Equal(t, "new "+kind, whoAmI(t, old.Client), 200)

			renewed := do(kind, old.ID, "replace-secret")
			check.Equal(t, "old credential", whoAmI(t, old.Client), 401)
			if renewed.Client = as(renewed.APIKey); renewed.APIKey == "" {
				_, err := as("").Login(t.Context(), old.Username, old.Password)
				check.Equal(t, "old password works", err == nil, false)
				renewed.Client = login(t, old.Username, renewed.Password)
			}
			check.Equal(t, "new credential", whoAmI(t, renewed.Client), 200)

			do(kind, old.ID, "disable")
			check.Equal(t, "disabled", whoAmI(t, renewed.Client), 401)
			do(kind, old.ID, "enable")
			check.Equal(t, "only a key comes back", whoAmI(t, renewed.Client) == 200, renewed.APIKey != "")
			if kind == "merchant" {
				check.Equal(t, "audit log", audited(t, old.ID), "merchant.create, merchant.replace_secret, merchant.disable, merchant.enable")
			}
		}
	}
}

func TestPlatformGetsItsPayersTokensAndADisabledPayerIsNotDebited(t *testing.T) {
	t.Parallel()
	platform, payer := as(box.Platform.APIKey), newPayer(t)
	payer.Client = as(call[struct {
		Token string `json:"access_token"`
	}](t, platform, posting("/v1/payers/"+payer.ID+"/tokens", nil)).Token)
	_, order := payer.chargeable(t, "ok")
	call[caller](t, platform, posting("/v1/payers/"+payer.ID+"/disable", nil))
	check.Equal(t, "status", pay(t, order()).Status, "FAILED")
	expectProblem(t, send(t, platform, posting("/v1/payers/"+payer.ID+"/tokens", nil)), 409, "WRONG_STATUS", "id")
}

func TestPayersTokenDiesWithThePlatformKeyThatObtainedIt(t *testing.T) {
	t.Parallel()
	root := admin(t)
	platform := createCaller(t, root, "platform", object{})
	payer := createCaller(t, platform.Client, "payer", object{})
	obtained := as(call[object](t, platform.Client, posting("/v1/payers/"+payer.ID+"/tokens", nil))["access_token"].(string))
	check.Equal(t, "before", whoAmI(t, obtained), 200)
	call[caller](t, root, posting("/v1/platforms/"+platform.ID+"/replace-secret", nil))
	check.Equal(t, "the platform's token, and the payer's own", [2]int{whoAmI(t, obtained), whoAmI(t, payer.Client)}, [2]int{401, 200})
}

func TestDisabledMerchantCollectsNothingMore(t *testing.T) {
	m := newMerchant(t, object{})
	order := m.order(t, "ok", 0)
	cure := afflict(t, "ok", bank.Faults{Down: true})
	queued := call[client.Movement](t, m.Client, order.Create("queued"))
	call[caller](t, admin(t), posting("/v1/merchants/"+m.ID+"/disable", nil))
	cure()
	check.Eventually(t, patience, "the payment to fail", func() bool {
		return pgtest.Value[string](t, db, `SELECT failure_code FROM movements WHERE id = $1`, queued.ID) == "MERCHANT_DISABLED"
	})
	expectDebits(t, "ok", order, 0)
}

func TestLoginsAreThrottledAndAudited(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	check.Equal(t, "hash", pgtest.Value[string](t, db, `SELECT left(password_hash, 10) FROM principals WHERE id = $1`, payer.ID), "$argon2id$")
	for _, username := range []string{"nobody-" + strings.ToLower(rand.Text()), strings.ToUpper(payer.Username)} {
		statuses := map[int]int{}
		for _, response := range together(t, 9, func(i int) (client.Client, client.Request) {
			return as(""), posting("/v1/auth/login", object{"username": username, "password": fmt.Sprint("guess", i)})
		}) {
			statuses[response.Status]++
		}
		check.Equal(t, "answers to nine guesses at once", fmt.Sprint(statuses), "map[401:5 429:4]")
	}
	locked := send(t, as(""), posting("/v1/auth/login", object{"username": payer.Username, "password": payer.Password}))
	expectProblem(t, locked, 429, "RATE_LIMITED", "")
	check.Equal(t, "says when", locked.Header.Get("Retry-After") != "", true)
	log := audited(t, payer.ID)
	check.Equal(t, log, [2]int{strings.Count(log, "login UNAUTHENTICATED"), strings.Count(log, "login RATE_LIMITED")}, [2]int{5, 5})
	_, err := db.Exec(t.Context(), `DELETE FROM audit_log`)
	check.Equal(t, "erasing the log is refused", database.Violates(err, "append_only"), true)
}

func TestRateLimitIsPerCallerAndRefusalsAreAudited(t *testing.T) {
	t.Parallel()
	hasty := createCaller(t, admin(t), "merchant", object{"requests_per_second": 2})
	expectProblem(t, send(t, hasty.Client, client.Request{Path: "/v1/operators"}), 403, "FORBIDDEN", "Authorization")
	limited := 0
	for _, response := range together(t, 30, func(int) (client.Client, client.Request) { return hasty.Client, client.Request{Path: "/v1/auth/me"} }) {
		if response.Status == http.StatusTooManyRequests && response.Header.Get("Retry-After") == "1" {
			limited++
		}
	}
	check.Equal(t, fmt.Sprint(limited, " of 30 were limited"), limited >= 15 && limited <= 27, true)
	check.Equal(t, "another merchant", whoAmI(t, shop), 200)
	check.Eventually(t, patience, "the limit to pass", func() bool { return whoAmI(t, hasty.Client) == 200 })
	check.Equal(t, "audit log", pgtest.Value[string](t, db,
		`SELECT string_agg(DISTINCT subject || ' ' || refusal, ', ') FROM audit_log WHERE actor_id = $1`, hasty.ID),
		"GET /v1/auth/me RATE_LIMITED, GET /v1/operators FORBIDDEN")
}

func TestLoginNeverRedirectsToAnotherSite(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	for next, want := range map[string]string{
		"/pay/checkout/pi_1": "/pay/checkout/pi_1", "https://evil.example": "/pay/accounts", "//evil.example/pay/": "/pay/accounts",
		`/pay/../\evil.example`: "/pay/accounts", "/pay/%2e%2e//evil.example": "/pay/accounts",
	} {
		response := send(t, as(""), client.Form("/pay/login", url.Values{"username": {payer.Username}, "password": {payer.Password}, "next": {next}}))
		check.Equal(t, next, response.Header.Get("Location"), want)
	}
}
