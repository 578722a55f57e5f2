package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// This test runs alone, so that it can tell that nothing was stored.
func TestBadInputNamesTheFieldAndStoresNothing(t *testing.T) {
	stored := func() string {
		return pgtest.Value[string](t, db, `SELECT (SELECT count(*) FROM movements) || ' ' || (SELECT count(*) FROM idempotency_keys)`)
	}
	before := stored()
	good := fmt.Sprintf(`{"merchant_id":%q,"order_ref":"bad-input","account_link_id":%q,"amount_minor":777,"currency":"KRW"}`,
		box.Merchants[0].ID, box.Accounts["ok"].LinkID)
	post := func(key, body string) *client.Response {
		return send(t, shop, client.Request{Method: http.MethodPost, Path: "/v1/payment-intents", IdempotencyKey: key, Body: []byte(body)})
	}
	with := func(extra string) string { return "{" + extra + "," + good[1:] }
	swap := func(old, replacement string) string { return strings.Replace(good, old, replacement, 1) }

	for _, c := range []struct {
		body        string
		status      int
		code, field string
	}{
		{swap("777", "0"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "-777"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "7.5"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "777.00000000000000001"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "7e2"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "1000000000000"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "9223372036854775807"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "9223372036854775808"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "1e999"), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", `"777"`), 422, "INVALID_FIELD", "amount_minor"},
		{swap("777", "null"), 422, "INVALID_FIELD", "amount_minor"},
		{swap(`"amount_minor":777,`, ""), 422, "INVALID_FIELD", "amount_minor"},
		{with(`"amount_minor":1`), 400, "MALFORMED_REQUEST", "amount_minor"},
		{with(`"Amount_Minor":1`), 422, "INVALID_FIELD", "Amount_Minor"},
		{swap("KRW", "ABC"), 422, "INVALID_FIELD", "currency"},
		{swap("KRW", "krw"), 422, "INVALID_FIELD", "currency"},
		{swap("KRW", ""), 422, "INVALID_FIELD", "currency"},
		{swap("KRW", "USD"), 422, "CURRENCY_MISMATCH", "currency"},
		{swap("bad-input", ""), 422, "INVALID_FIELD", "order_ref"},
		{swap("bad-input", strings.Repeat("x", 129)), 422, "INVALID_FIELD", "order_ref"},
		{swap("bad-input", `a\u0000b`), 422, "INVALID_FIELD", "order_ref"},
		{swap("bad-input", "a\x00b"), 400, "MALFORMED_REQUEST", "order_ref"},
		{swap("bad-input", "a\xffb"), 400, "MALFORMED_REQUEST", "order_ref"},
		{swap("bad-input", `a\ud800b`), 400, "MALFORMED_REQUEST", "order_ref"},
		{swap("al_", "al_no"), 404, "NOT_FOUND", "account_link_id"},
		{with(`"colour":"red"`), 422, "INVALID_FIELD", "colour"},
		{with(`"capture_method":"LATER"`), 422, "INVALID_FIELD", "capture_method"},
		{with(`"return_url":"javascript:alert(1)"`), 422, "INVALID_FIELD", "return_url"},
		{with(`"metadata":{"k":1}`), 422, "INVALID_FIELD", "metadata.k"},
		{with(`"metadata":{"k":"\u0000"}`), 422, "INVALID_FIELD", "metadata.k"},
		{with(`"metadata":{"k":"` + strings.Repeat("v", 501) + `"}`), 422, "INVALID_FIELD", "metadata.k"},
		{with(`"x":` + strings.Repeat("[", 100_000)), 422, "INVALID_FIELD", "x.0.0.0.0.0.0.0"},
		{with(`"x":"` + strings.Repeat("x", 600<<10) + `"`), 413, "BODY_TOO_LARGE", "body"},
		{good[:len(good)-1], 400, "MALFORMED_REQUEST", "body"},
		{good + good, 400, "MALFORMED_REQUEST", "body"},
		{"[]", 422, "INVALID_FIELD", "body"},
		{"", 400, "MALFORMED_REQUEST", "body"},
	} {
		t.Run(fmt.Sprintf("%s %s", c.field, c.code), func(t *testing.T) { expectProblem(t, post("bad-input", c.body), c.status, c.code, c.field) })
	}
	for _, key := range []string{"", strings.Repeat("k", 256), "a\xffb"} {
		expectProblem(t, post(key, good), 422, "INVALID_FIELD", "Idempotency-Key")
	}
	for path, field := range map[string]string{
		"?limit=0": "limit", "?limit=many": "limit", "?status=PAID": "status", "?stauts=FAILED": "stauts", "?created_from=yesterday": "created_from",
		"?order_ref=%00": "order_ref", "?order_ref=%ff": "order_ref", "?status=FAILED&status=UNKNOWN": "status", "/pi_%00": "id",
	} {
		expectProblem(t, send(t, shop, client.Request{Path: "/v1/payment-intents" + path}), 422, "INVALID_FIELD", field)
	}
	for _, key := range []string{"", "tlm_wrong"} {
		expectProblem(t, send(t, client.Client{BaseURL: box.APIURL, Token: key}, newOrder("ok").Create("k")), 401, "UNAUTHENTICATED", "Authorization")
	}
	check.Equal(t, "rows", stored(), before)
	check.Equal(t, "the key is still free", post("bad-input", good).Status, http.StatusCreated)
}
