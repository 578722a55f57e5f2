package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

const (
	everyone  = "merchant payer participant platform viewer operator admin"
	operators = "viewer operator admin"
	// open routes take no credential, or one of their own that other tests cover.
	open = "open"
	// page routes take the cookie of a payer's login.
	page = "page"
)

// whoMay is written by hand, from the docs. The routes come from the server, so a new one fails the
// test until it is listed here.
func whoMay() map[string]string {
	table := map[string]string{
		"GET /healthz": open, "GET /readyz": open, "GET /v1/health/centers": open, "POST /v1/auth/login": open, "POST /v1/bank-webhooks/:institution": open,
		"GET /openapi.json": open, "GET /openapi.yaml": open, "GET /openapi-3.0.json": open, "GET /openapi-3.0.yaml": open,
		"GET /pay/style.css": open, "HEAD /pay/style.css": open, "GET /pay/login": open, "POST /pay/login": open, "GET /pay/link-callback": open,

		"GET /v1/auth/me": everyone, "GET /v1/institutions": everyone, "GET /v1/audit-log": operators,
		"POST /v1/payers/:id/tokens": "platform", "POST /v1/payers/:id/remove-authenticator": "admin platform", "POST /v1/payers/:id/erase": "admin platform",
	}
	allow := func(who string, routes ...string) {
		for _, route := range routes {
			table[route] = who
		}
	}
	for path, owner := range map[string]string{"payment-intents": "merchant", "refunds": "merchant", "payouts": "merchant", "transfers": "payer"} {
		allow(owner, "POST /v1/"+path, "GET /v1/"+path, "GET /v1/"+path+"/:id")
	}
	allow("merchant", "POST /v1/payment-intents/:id/capture", "POST /v1/payment-intents/:id/cancel", "GET /v1/payouts/:id/items",
		"GET /v1/balance", "GET /v1/balance/transactions", "GET /v1/balance/transactions.csv", "GET /v1/terms")
	allow("payer", "POST /v1/transfers/:id/cancel", "POST /v1/payee-checks")
	allow(operators, "GET /v1/merchants/:id/terms", "GET /v1/review-items", "GET /v1/institutions/:id/settings", "GET /v1/movements/:id/evidence")
	allow("operator admin", "POST /v1/merchants/:id/terms", "POST /v1/institutions/:id/settings")
	allow("merchant platform participant", "POST /v1/webhook-endpoints/:id/rotate-secret", "GET /v1/webhook-endpoints/:id/deliveries", "POST /v1/webhook-endpoints/:id/resend")
	allow("merchant platform participant", "GET /v1/events", "POST /v1/webhook-endpoints", "GET /v1/webhook-endpoints", "DELETE /v1/webhook-endpoints/:id")
	allow("participant", "POST /v1/rtgs/messages", "GET /v1/rtgs/accounts", "GET /v1/rtgs/statement")
	allow(operators+" participant", "GET /v1/rtgs/transactions", "GET /v1/rtgs/transactions/:id", "GET /v1/rtgs/transactions/:id/status",
		"GET /v1/rtgs/transactions/:id/notification", "GET /v1/rtgs/transactions/:id/payment", "GET /v1/rtgs/messages/:id",
		"GET /v1/rtgs/messages/:id/status", "GET /v1/rtgs/participants", "GET /v1/rtgs/participants/:id", "GET /v1/calendar")
	allow(operators, "GET /v1/rtgs/participants/:id/accounts", "GET /v1/rtgs/participants/:id/statement")
	allow("operator admin", "POST /v1/rtgs/participants/:id/fund", "POST /v1/rtgs/participants/:id/defund",
		"POST /v1/rtgs/participants/:id/suspend", "POST /v1/rtgs/participants/:id/resume")
	allow("admin", "POST /v1/rtgs/participants/:id", "POST /v1/calendar")
	allow(operators, "GET /v1/institutions/:id/reconciliation", "GET /v1/statements/:id/file", "GET /v1/reconciliations", "GET /v1/reconciliations/:id",
		"GET /v1/review-items/:id", "GET /v1/review-groups", "POST /v1/resolution-previews", "GET /v1/resolutions", "GET /v1/resolutions/:id", "GET /v1/repayments/:id",
		"GET /v1/reports/trial-balance.csv", "GET /v1/reports/fee-revenue.csv", "GET /v1/reports/journal.csv", "GET /v1/merchants/:id/statement.csv")
	allow("operator admin", "POST /v1/institutions/:id/statements", "POST /v1/reconciliations", "POST /v1/institutions/:id/review-unknown",
		"POST /v1/resolutions", "POST /v1/resolutions/:id/approve", "POST /v1/resolutions/:id/reject")
	allow("admin", "POST /v1/institutions/:id/reconciliation")
	allow("merchant", "GET /v1/balance/statement.csv")
	allow("merchant payer", "GET /v1/mandates", "DELETE /v1/mandates/:id")
	allow("payer", "POST /v1/account-link-sessions", "GET /v1/account-link-sessions/:id", "GET /v1/account-links", "GET /v1/account-links/:id",
		"DELETE /v1/account-links/:id", "GET /v1/account-links/:id/transactions", "POST /v1/mandates", "POST /v1/authenticator", "POST /v1/authenticator/confirm")
	allow(page, "POST /pay/logout", "GET /pay/checkout/:id", "POST /pay/checkout/:id/approve", "POST /pay/checkout/:id/decline", "GET /pay/accounts",
		"POST /pay/links", "POST /pay/links/:id/revoke", "POST /pay/mandates/:id/revoke", "POST /pay/authenticator", "POST /pay/authenticator/confirm")
	for kind, also := range map[string]string{"merchants": "", "participants": "", "operators": "", "platforms": "", "payers": " platform"} {
		allow(operators+also, "GET /v1/"+kind, "GET /v1/"+kind+"/:id")
		allow("admin"+also, "POST /v1/"+kind, "POST /v1/"+kind+"/:id/disable", "POST /v1/"+kind+"/:id/replace-secret")
		allow("admin", "POST /v1/"+kind+"/:id/enable")
	}
	return table
}

// victimsObjects makes one of everything, and returns their ids by the path segment that comes before an id.
func victimsObjects(t *testing.T) map[string]string {
	victim := newPayer(t)
	linkID := victim.link(t, "ok")
	session, _, err := victim.Consent(t.Context(), "aspen", client.AllScopes, "ok")
	check.NoError(t, err)
	waiting := pay(t, orderOn(linkID)).ID
	objects := map[string]string{
		"payers": victim.ID, "account-links": linkID, "links": linkID, "account-link-sessions": session.ID,
		"mandates": victim.grant(t, linkID, object{"max_amount_minor": 1}), "payment-intents": waiting, "checkout": waiting,
		"movements":         waiting,
		"webhook-endpoints": get[client.List[struct{ ID string }]](t, shop, "/v1/webhook-endpoints").Data[0].ID,
	}
	paid := awaitPayment(t, pay(t, newOrder("ok")).ID, "SUCCEEDED").ID
	objects["refunds"] = move(t, shop, "refunds", object{"payment_intent_id": paid, "amount_minor": 1}).ID
	objects["payouts"] = move(t, shop, "payouts", object{"currency": "KRW", "amount_minor": 1}).ID
	objects["transfers"] = move(t, victim.Client, "transfers", transferOf(linkID, "ok_other_bank", 1)).ID
	from, to := newBank(t, 10), newBank(t, 10)
	objects["transactions"] = from.settle(t, from.pays(to, 1)).Transactions[0].ID
	objects["messages"] = get[interbankTransaction](t, from.Client, "/v1/rtgs/transactions/"+objects["transactions"]).Message
	// Operators own no callers, so these are only ever asked for by those who have no right.
	for _, kind := range []string{"merchants", "participants", "operators", "platforms", "institutions", "statements", "reconciliations", "review-items", "resolutions", "repayments"} {
		objects[kind] = "unowned"
	}
	return objects
}

func TestEveryRouteRefusesNoCredentialTheWrongKindAndAnotherOwner(t *testing.T) {
	t.Parallel()
	root, strangers := admin(t), map[string]caller{}
	for name := range strings.FieldsSeq(everyone) {
		kind, profile := name, object{"requests_per_second": 10_000}
		if strings.Contains(operators, name) {
			kind, profile["role"] = "operator", name
		}
		strangers[name] = createCaller(t, root, kind, profile)
	}
	check.NoError(t, root.OpenSettlementAccount(t.Context(), strangers["participant"].ID, nil, 1))
	browser, objects, table := strangers["payer"].visit(t), victimsObjects(t), whoMay()
	router, err := api.Router(services.Services{}, nil)
	check.NoError(t, err)
	// The console has a table of its own.
	routes := slices.DeleteFunc(router.Routes(), func(r gin.RouteInfo) bool { return strings.HasPrefix(r.Path, "/console") })
	check.Equal(t, "routes in the table", len(table), len(routes))

	for _, route := range routes {
		name := route.Method + " " + route.Path
		allowed, listed := table[name]
		check.Equal(t, name+" is in the table", listed, true)
		if allowed == open {
			continue
		}
		request := client.Request{Method: route.Method, Path: route.Path, IdempotencyKey: "matrix"}
		segments := strings.Split(route.Path, "/")
		owned := slices.Index(segments, ":id")
		if owned > 0 {
			check.Equal(t, name+" has an object to ask for", objects[segments[owned-1]] != "", true)
			request.Path = strings.Replace(route.Path, ":id", objects[segments[owned-1]], 1)
		}

		if allowed == page {
			toLogin := func(r *client.Response) bool { return strings.HasPrefix(r.Header.Get("Location"), "/pay/login") }
			check.Equal(t, name+" without a login", toLogin(send(t, as(""), request)), true)
			for kind, stranger := range strangers {
				check.Equal(t, name+" with a "+kind+"'s bearer credential", toLogin(send(t, stranger.Client, request)), true)
				check.Equal(t, name+" with that as the cookie", toLogin(visitor{t, stranger.Token}.send(request)), true)
			}
			if owned > 0 {
				check.Equal(t, name+" for another owner", browser.send(request).Status, http.StatusNotFound)
			}
			continue
		}

		check.Equal(t, name+" without a credential", send(t, as(""), request).Status, http.StatusUnauthorized)
		check.Equal(t, name+" with a page's cookie", browser.send(request).Status, http.StatusUnauthorized)
		check.Equal(t, name+" with that as the bearer", send(t, as(browser.cookie), request).Status, http.StatusUnauthorized)
		for kind, stranger := range strangers {
			switch {
			case !slices.Contains(strings.Fields(allowed), kind):
				check.Equal(t, name+" as a "+kind, send(t, stranger.Client, request).Status, http.StatusForbidden)
			case owned > 0 && !strings.Contains(operators, kind):
				check.Equal(t, name+" as another "+kind, send(t, stranger.Client, request).Status, http.StatusNotFound)
			case owned < 0 && route.Method == http.MethodGet:
				response := send(t, stranger.Client, request)
				check.Equal(t, name+" as a "+kind, response.Status, http.StatusOK)
				for _, objectID := range objects {
					check.Equal(t, name+" lists another's "+objectID, !strings.Contains(operators, kind) && strings.Contains(string(response.Body), objectID), false)
				}
			}
		}
	}
}
