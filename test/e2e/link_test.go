package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

type link struct {
	ID      string
	Status  string
	Scopes  []string
	Masked  string `json:"masked_account_number"`
	Balance *struct {
		Amount    int64     `json:"amount_minor"`
		Spendable int64     `json:"spendable_minor"`
		AsOf      time.Time `json:"as_of"`
		Status    string
	}
}

func (c caller) links(t *testing.T) []link {
	t.Helper()
	return get[client.List[link]](t, c.Client, "/v1/account-links").Data
}

func (c caller) awaitLink(t *testing.T, linkID, what string, holds func(link) bool) (found link) {
	t.Helper()
	check.Eventually(t, patience, "the link to be "+what, func() bool {
		found = get[link](t, c.Client, "/v1/account-links/"+linkID)
		return holds(found)
	})
	return found
}

func fresh(l link) bool { return l.Balance.Status == "FRESH" }

func awaitPlatformEvent(t *testing.T, objectID, eventType string) {
	t.Helper()
	check.Eventually(t, patience, "the platform to get "+eventType, func() bool { return platformEvents.distinct(objectID, eventType) > 0 })
}

func TestPayerPicksAccountsAndScopes(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	session, callback, err := payer.Consent(t.Context(), "aspen", []string{"balance.read"}, "ok", "ok_usd")
	check.NoError(t, err)
	check.Equal(t, "redirect", send(t, client.Client{}, client.Request{Path: callback}).Header.Get("Location"),
		client.AppRedirect+"?link_session_id="+session.ID)
	links := payer.links(t)
	check.Equal(t, "links", len(links), 2)
	for _, l := range links {
		check.Equal(t, "link", fmt.Sprint(l.Status, l.Scopes, l.Masked[:len(l.Masked)-1]), "ACTIVE[balance.read]••••530")
		awaitPlatformEvent(t, l.ID, "account_link.active")
		expectProblem(t, send(t, payer.Client, client.Request{Path: "/v1/account-links/" + l.ID + "/transactions"}), 403, "FORBIDDEN", "id")
		if l.Masked == "••••5301" {
			check.Equal(t, "failure", pay(t, orderOn(l.ID)).FailureCode, "LINK_SCOPE_MISSING")
		}
	}
}

func TestSessionRefusesWhatIsNotAllowed(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	start := func(field string, value any) *client.Response {
		body := object{"provider": "aspen", "scopes": client.AllScopes, "redirect_uri": client.AppRedirect}
		body[field] = value
		return send(t, payer.Client, posting("/v1/account-link-sessions", body))
	}
	for _, uri := range []string{
		"https://evil.example/", client.AppRedirect + "/x", client.AppRedirect + "?x=1", "http://127.0.0.1.evil.example/callback",
		"http://127.0.0.1@evil.example/callback", "http://evil.example@127.0.0.1/callback", "http://127.0.0.1:9/other", "/pay/accounts", "",
	} {
		expectProblem(t, start("redirect_uri", uri), 422, "INVALID_FIELD", "redirect_uri")
	}
	check.Equal(t, "any loopback port", start("redirect_uri", "http://127.0.0.1:5173/callback").Status, http.StatusCreated)
	expectProblem(t, start("provider", "oak"), 422, "INVALID_FIELD", "provider")
	expectProblem(t, start("scopes", []string{}), 422, "INVALID_FIELD", "scopes")
	expectProblem(t, start("scopes", []string{"everything"}), 422, "INVALID_FIELD", "scopes[0]")
}

func TestForgedCallbacksLinkNothing(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	consent := func() url.Values {
		_, callback, err := payer.Consent(t.Context(), "aspen", client.AllScopes, "ok")
		check.NoError(t, err)
		parsed, err := url.Parse(callback)
		check.NoError(t, err)
		remember(parsed.Query().Get("code"), parsed.Query().Get("state"))
		return parsed.Query()
	}
	callback := func(query url.Values) client.Request {
		return client.Request{Path: "/pay/link-callback?" + query.Encode()}
	}
	for name, forge := range map[string]func(url.Values){
		"wrong issuer":  func(q url.Values) { q.Set("iss", "http://127.0.0.1:9") },
		"no issuer":     func(q url.Values) { q.Del("iss") },
		"unknown state": func(q url.Values) { q.Set("state", "guess") },
		// A good code of another session meets this session's verifier.
		"wrong verifier": func(q url.Values) { q.Set("code", consent().Get("code")) },
	} {
		query := consent()
		forge(query)
		check.Equal(t, name, send(t, as(""), callback(query)).Status, http.StatusBadRequest)
	}
	session, _, err := payer.Consent(t.Context(), "aspen", client.AllScopes, "ok")
	check.NoError(t, err)
	byVictim := send(t, client.Client{}, client.Form(session.AuthorizationURL, url.Values{"holder": {"Someone Else"}, "account": {"ok"}, "scope": client.AllScopes}))
	check.Equal(t, "someone else's consent", send(t, client.Client{}, client.Request{Path: byVictim.Header.Get("Location")}).Status, http.StatusForbidden)
	check.Equal(t, "in another payer's browser", newPayer(t).visit(t).send(callback(consent())).Status, http.StatusBadRequest)
	check.Equal(t, "links", len(payer.links(t)), 0)

	genuine, taken := callback(consent()), 0
	for _, response := range together(t, 6, func(int) (client.Client, client.Request) { return as(""), genuine }) {
		if response.Status == http.StatusSeeOther {
			taken++
		}
	}
	check.Equal(t, "callbacks taken", taken, 1)
	check.Equal(t, "replay", send(t, as(""), genuine).Status, http.StatusBadRequest)
	check.Equal(t, "links", len(payer.links(t)), 1)
}

func TestRevocationFromEitherSide(t *testing.T) {
	t.Parallel()
	for _, side := range []string{"app", "bank"} {
		payer := newPayer(t)
		linkID, order := payer.chargeable(t, "ok")
		if side == "app" {
			check.Equal(t, "HTTP status", send(t, payer.Client, deleting("/v1/account-links/"+linkID)).Status, http.StatusNoContent)
			check.Eventually(t, patience, "the bank to be told", func() bool { return payer.consentAtBank(t, "ok").Revoked })
		} else {
			payer.changeAtBank(t, "ok", "revoke")
		}
		awaitPlatformEvent(t, linkID, "account_link.revoked")
		blocked := order()
		check.Equal(t, "failure", pay(t, blocked).FailureCode, "LINK_REVOKED")
		expectDebits(t, "ok", blocked, 0)

		check.Equal(t, "id after consenting again", payer.link(t, "ok"), linkID)
		check.Equal(t, "the old mandate stays dead", pay(t, order()).NextAction.Reason, "NO_MANDATE")
	}
}

func TestDebitAlreadySentResolvesAfterRevocation(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID, order := payer.chargeable(t, "requires_auth")
	atBank := awaitPayment(t, pay(t, order()).ID, "REQUIRES_AUTH")
	check.NoError(t, payer.Call(t.Context(), deleting("/v1/account-links/"+linkID), nil))
	check.NoError(t, client.Client{}.Call(t.Context(), client.Form(atBank.NextAction.URL, url.Values{"decision": {"approve"}}), nil))
	awaitPayment(t, atBank.ID, "SUCCEEDED")
}

func TestConsentThatDiedUnnoticedIsFoundAtTheNextDebit(t *testing.T) {
	t.Parallel()
	payer := newPayer(t)
	linkID, order := payer.chargeable(t, "ok_no_dedup")
	payer.awaitLink(t, linkID, "fresh", fresh)

	payer.changeAtBank(t, "ok_no_dedup", "expire-tokens")
	healed := order()
	awaitPayment(t, pay(t, healed).ID, "SUCCEEDED")
	expectDebits(t, "ok_no_dedup", healed, 1)

	payer.changeAtBank(t, "ok_no_dedup", "revoke-silently")
	check.Equal(t, "failure", awaitPayment(t, pay(t, order()).ID, "FAILED").FailureCode, "LINK_REAUTH_REQUIRED")
	awaitPlatformEvent(t, linkID, "account_link.reauth_required")
}

func TestConsentWarnsExpiresAndIsRenewedUnderItsID(t *testing.T) {
	payer := newPayer(t)
	cure := afflict(t, "ok", bank.Faults{ConsentLifetimeS: 4})
	linkID, order := payer.chargeable(t, "ok")
	cure()
	t.Parallel()
	awaitPlatformEvent(t, linkID, "account_link.reauth_required")
	check.Equal(t, "failure", pay(t, order()).FailureCode, "LINK_REAUTH_REQUIRED")
	awaitPlatformEvent(t, linkID, "account_link.expiring")
	check.Equal(t, "warnings", platformEvents.distinct(linkID, "account_link.expiring"), 1)

	check.Equal(t, "id after consenting again", payer.link(t, "ok"), linkID)
	paid := awaitPayment(t, pay(t, order()).ID, "SUCCEEDED") // The mandate outlives an expiry.
	awaitPlatformEvent(t, paid.ID, "payment_intent.succeeded")
}

// The bank revokes a grant whose retired refresh token is presented again.
func TestTokenRotationSurvivesConcurrentUseByTwoProcessesAndLostReplies(t *testing.T) {
	payer, servers := newPayer(t), []string{box.APIURL, startServe(t).url}
	afflict(t, "ok_other_bank", bank.Faults{TokenLifetimeS: 1, LatencyMS: 20})
	linkID, order := payer.chargeable(t, "ok_other_bank")
	var orders []client.PaymentRequest
	var payments []string
	for began := time.Now(); payer.consentAtBank(t, "ok_other_bank").Refreshes < 6; {
		check.Equal(t, "in time", time.Since(began) < patience, true)
		if payer.consentAtBank(t, "ok_other_bank").Refreshes >= 3 {
			afflict(t, "ok_other_bank", bank.Faults{TokenLifetimeS: 1, DropReplyRate: 0.2})
		}
		for _, response := range together(t, 12, func(i int) (client.Client, client.Request) {
			orders = append(orders, order())
			return client.Client{BaseURL: servers[i%2], Token: shop.Token}, orders[len(orders)-1].Create(orders[len(orders)-1].OrderRef)
		}) {
			payments = append(payments, decode[client.Movement](t, response).ID)
		}
	}
	afflict(t, "ok_other_bank", bank.Faults{})
	for _, paymentID := range payments {
		awaitPayment(t, paymentID, "SUCCEEDED")
	}
	books := bookings(t, "ok_other_bank")
	for _, o := range orders {
		check.Equal(t, "debits", books[-o.AmountMinor], 1)
	}
	check.Equal(t, "revoked at the bank", payer.consentAtBank(t, "ok_other_bank").Revoked, false)
	payer.awaitLink(t, linkID, "active", func(l link) bool { return l.Status == "ACTIVE" })
}

func TestHomeScreenNeverWaitsAndRefreshesOnce(t *testing.T) {
	payer, second := newPayer(t), startServe(t).url
	linkID, order := payer.chargeable(t, "lost_request")
	before := payer.awaitLink(t, linkID, "fresh", fresh).Balance
	check.Equal(t, "balance", before.Amount, get[bank.Statement](t, box.Banks(), "/control/accounts/lost_request").BalanceMinor)

	cure := afflict(t, "lost_request", bank.Faults{Down: true})
	settled := order()
	inFlight := pay(t, settled)
	check.Equal(t, "spendable with a debit in flight", payer.links(t)[0].Balance.Spendable, before.Amount-settled.AmountMinor)
	cure()
	awaitPayment(t, inFlight.ID, "SUCCEEDED")

	afflict(t, "lost_request", bank.Faults{LatencyMS: 2500})
	calls := func() int {
		return get[map[string]int](t, box.Banks(), "/control/institutions/birch/calls")["GET /v1/accounts/lost_request/balance"]
	}
	callsBefore := calls()
	for _, response := range together(t, 60, func(i int) (client.Client, client.Request) {
		return client.Client{BaseURL: []string{box.APIURL, second}[i%2], Token: payer.Token}, client.Request{Path: "/v1/account-links"}
	}) {
		// Had the request waited for the bank, the balance would be new.
		got := decode[client.List[link]](t, response).Data[0].Balance
		check.Equal(t, "stale balance", fmt.Sprint(got.Status, got.Amount, got.Spendable), fmt.Sprint("STALE", before.Amount, before.Amount-settled.AmountMinor))
	}
	after := payer.awaitLink(t, linkID, "fresh again", fresh).Balance
	check.Equal(t, "calls to the bank", calls()-callsBefore, 1)
	check.Equal(t, "new balance", [2]int64{after.Amount, after.Spendable}, [2]int64{before.Amount - settled.AmountMinor, before.Amount - settled.AmountMinor})
	check.Equal(t, "as_of moved", after.AsOf.After(before.AsOf), true)
}

func TestTransactionHistoryPages(t *testing.T) {
	payer := newPayer(t)
	linkID, order := payer.chargeable(t, "ok")
	var want, got []string
	for range 3 {
		paid := awaitPayment(t, pay(t, order()).ID, "SUCCEEDED")
		want = append([]string{fmt.Sprint(-paid.AmountMinor)}, want...)
	}
	path := "/v1/account-links/" + linkID + "/transactions?limit=2&cursor="
	first := get[client.List[client.Movement]](t, payer.Client, path)
	for _, line := range append(first.Data, get[client.List[client.Movement]](t, payer.Client, path+first.NextCursor).Data[0]) {
		got = append(got, fmt.Sprint(line.AmountMinor))
	}
	check.Equal(t, "history", strings.Join(got, " "), strings.Join(want, " "))
	expectProblem(t, send(t, payer.Client, client.Request{Path: path + "nonsense"}), 422, "INVALID_FIELD", "cursor")
	afflict(t, "ok", bank.Faults{Down: true})
	expectProblem(t, send(t, payer.Client, client.Request{Path: path}), 503, "BANK_UNAVAILABLE", "")
}
