package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// whoMayInConsole is written from docs/console.md. The routes come from the server, so a new one fails the
// test until it is listed here.
func whoMayInConsole() map[string]string {
	table := map[string]string{}
	allow := func(who, method string, paths ...string) {
		for _, path := range paths {
			table[method+" /console"+path] = who
		}
	}
	callers := []string{"/merchants", "/payers", "/participants", "/operators", "/platforms"}
	allow(open, "GET", "/", "/login", "/console.css", "/console.js")
	allow(open, "POST", "/login")
	allow(operators+" participant", "GET", "", "/codes", "/search", "/interbank", "/interbank/:id", "/messages/:id", "/camt053")
	allow("participant", "GET", "/send")
	allow("participant", "POST", "/send", "/send/preview")
	allow(operators+" participant", "POST", "/zone", "/logout")
	allow(operators, "GET", "/payments", "/refunds", "/transfers", "/payouts", "/movements", "/movements/:id", "/webhooks", "/events/:id",
		"/endpoints/:id", "/accounts", "/accounts/:id", "/journal", "/journal/:id", "/institutions", "/institutions/:id", "/callers/:id", "/audit", "/centers")
	allow(operators, "GET", "/repayments", "/review", "/review/:id", "/resolutions", "/resolutions/:id", "/reconciliation", "/reconciliation/:id",
		"/statements/:id/file", "/report")
	allow(operators, "GET", callers...)
	allow("operator admin", "GET", "/movements/:id/refund", "/bulk", "/journal-entry", "/upload")
	allow("operator admin", "POST", "/institutions/:id/review-unknown", "/review/:id/preview", "/bulk/preview", "/journal-entry/preview", "/resolutions",
		"/resolutions/:id/decision", "/reconciliation", "/upload")
	allow("operator admin", "POST", "/movements/:id/refund/preview", "/movements/:id/refund", "/movements/:id/capture", "/movements/:id/cancel",
		"/movements/:id/check", "/endpoints/:id/resend", "/institutions/:id/settings", "/callers/:id/terms", "/callers/:id/funding", "/callers/:id/suspension")
	allow("admin", "POST", callers...)
	allow("admin", "POST", "/callers/:id/access", "/callers/:id/role", "/callers/:id/replace-secret", "/callers/:id/remove-authenticator", "/callers/:id/entry")
	return table
}

func leadsToLogin(r *client.Response) bool {
	return r.Status == http.StatusSeeOther && strings.HasPrefix(r.Header.Get("Location"), "/console/login")
}

func TestEveryConsoleRouteWantsItsRoleItsOwnCookieAndItsOwnForm(t *testing.T) {
	t.Parallel()
	root := newOperator(t, "admin")
	desks := map[string]desk{
		"viewer": newOperator(t, "viewer").sit(t), "operator": newOperator(t, "operator").sit(t), "admin": root.sit(t),
		"participant": createCaller(t, root.Client, "participant", object{"requests_per_second": 10_000}).sit(t),
	}
	impostors := map[string]string{"no cookie": "", "an API token": root.Token, "a payer's cookie": newPayer(t).visit(t).cookie, "an API key": shop.Token}
	router, err := api.Router(services.Services{}, nil)
	check.NoError(t, err)
	routes := slices.DeleteFunc(router.Routes(), func(r gin.RouteInfo) bool { return !strings.HasPrefix(r.Path, "/console") })
	// Logging out ends the sessions, so it goes last.
	slices.SortStableFunc(routes, func(a, b gin.RouteInfo) int { return strings.Count(a.Path, "logout") - strings.Count(b.Path, "logout") })
	table := whoMayInConsole()
	for _, route := range routes {
		name := route.Method + " " + route.Path
		allowed, listed := table[name]
		check.Equal(t, name+" is in the table", listed, true)
		if allowed == open {
			continue
		}
		// No object has this id and every form is empty, so those who may get 404 or 422, and change nothing.
		requestOf := func(d desk) client.Request {
			request := d.form(strings.ReplaceAll(strings.TrimPrefix(route.Path, "/console"), ":id", "none"))
			request.Method = route.Method
			return request
		}
		for what, cookie := range impostors {
			d := desk{t, as(root.Token), cookie, desks["admin"].token}
			check.Equal(t, name+" with "+what+" and an admin's bearer token", leadsToLogin(d.send(requestOf(d))), true)
		}
		for role, d := range desks {
			if route.Method == http.MethodPost {
				foreign, borrowed := requestOf(d), desk{token: desks[map[bool]string{true: "viewer", false: "admin"}[role == "admin"]].token}
				foreign.Header.Set("Origin", "https://elsewhere.example")
				for what, forged := range map[string]client.Request{"another site's form": foreign, "no token": requestOf(desk{}), "another's token": requestOf(borrowed)} {
					check.Equal(t, name+" as a "+role+" with "+what, d.send(forged).Status, http.StatusForbidden)
				}
			}
			response := d.send(requestOf(d))
			check.Equal(t, fmt.Sprint(name, " as a ", role, " is forbidden"), response.Status == http.StatusForbidden, !slices.Contains(strings.Fields(allowed), role))
			check.Equal(t, fmt.Sprint(name, " as a ", role, " fails with ", response.Status), response.Status >= 500, false)
			check.Equal(t, name+" forbids inline and foreign content", strings.HasPrefix(response.Header.Get("Content-Security-Policy"),
				"default-src 'none'; style-src 'self'; script-src 'self';"), true)
		}
	}
	check.Equal(t, "routes in the table", len(table), len(routes))
}

func TestConsoleSessionIsGoodNowhereElseAndEndsWithItsLogoutOrItsUser(t *testing.T) {
	t.Parallel()
	operator, payer := newOperator(t, "operator"), newPayer(t)
	logIn := func(c caller, next string) *client.Response {
		return send(t, as(""), client.Form("/console/login", url.Values{"username": {c.Username}, "password": {c.Password}, "next": {next}}))
	}
	cookie, err := http.ParseSetCookie(logIn(operator, "").Header.Get("Set-Cookie"))
	check.NoError(t, err)
	check.Equal(t, "cookie", fmt.Sprint(cookie.Path, cookie.HttpOnly, cookie.SameSite == http.SameSiteLaxMode), fmt.Sprint("/console", true, true))
	check.Equal(t, "a payer's login", logIn(payer, "").Status, http.StatusUnauthorized)
	for next, want := range map[string]string{
		"/console/payments?status=FAILED": "/console/payments?status=FAILED", "https://evil.example/console": "/console", "//evil.example/console": "/console",
		`/console/../\evil.example`: "/console", "/console/%2e%2e//evil.example": "/console", "/console.evil.example": "/console",
	} {
		check.Equal(t, "after a login for "+next, logIn(operator, next).Header.Get("Location"), want)
	}

	first, second := operator.sit(t), operator.sit(t)
	check.Equal(t, "as a bearer token", send(t, as(first.cookie), client.Request{Path: "/v1/auth/me"}).Status, http.StatusUnauthorized)
	check.Equal(t, "as a payer's cookie", visitor{t, first.cookie}.send(client.Request{Path: "/pay/accounts"}).Status, http.StatusSeeOther)
	expectSays(t, string(first.send(client.Request{Path: "/console/nowhere"}).Body), "Not found There is no such page.")
	home := client.Request{Path: "/console"}
	check.Equal(t, "logout", leadsToLogin(first.send(first.form("/logout"))), true)
	check.Equal(t, "a copy of the cookie after the logout", leadsToLogin(first.send(home)), true)
	check.Equal(t, "the other session", second.send(home).Status, http.StatusOK)

	boss := newOperator(t, "admin")
	root := boss.sit(t)
	root.submit("/callers/"+operator.ID+"/role", "role", "viewer")
	second.expectRefusal(http.StatusForbidden, "needs the role operator", "/institutions/aspen/settings")
	root.submit("/callers/"+operator.ID+"/access", "disabled", "true")
	check.Equal(t, "a disabled operator's session", leadsToLogin(second.send(home)), true)
	root.expectRefusal(http.StatusForbidden, "Another admin has to", "/callers/"+boss.ID+"/role", "role", "viewer")
	expectSays(t, root.open("/audit?subject="+operator.ID), "operator.disable", "operator.make_viewer", "logout", "login", "operator.create")
}
