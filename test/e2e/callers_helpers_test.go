package e2e

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/pquerna/otp/totp"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// caller is someone whom a test has created.
type caller struct {
	client.Client
	ID       string `json:"id"`
	Username string `json:"username"`
	Password string `json:"password"`
	APIKey   string `json:"api_key"`
}

type object = map[string]any

func as(token string) client.Client {
	return client.Client{BaseURL: box.APIURL, Token: token}
}

func posting(path string, body any) client.Request {
	return client.Request{Method: http.MethodPost, Path: path, Body: body, IdempotencyKey: rand.Text()}
}

func deleting(path string) client.Request {
	return client.Request{Method: http.MethodDelete, Path: path}
}

func login(t *testing.T, username, password string) client.Client {
	t.Helper()
	token, err := as("").Login(t.Context(), username, password)
	check.NoError(t, err)
	remember(password, token)
	return as(token)
}

func admin(t *testing.T) client.Client {
	t.Helper()
	return login(t, box.Operators[0].Username, box.Operators[0].Password)
}

func createCaller(t *testing.T, creator client.Client, kind string, profile object) caller {
	t.Helper()
	if profile["name"] == nil {
		profile["name"] = "Test " + kind
	}
	c := call[caller](t, creator, posting("/v1/"+kind+"s", profile))
	if c.Client = as(c.APIKey); c.APIKey == "" {
		c.Client = login(t, c.Username, c.Password)
	}
	remember(c.APIKey)
	return c
}

// newPayer belongs to the sandbox's platform, whose events arrive in platformEvents.
func newPayer(t *testing.T) caller {
	t.Helper()
	return createCaller(t, as(box.Platform.APIKey), "payer", object{"name": "Payer " + rand.Text()[:6]})
}

func (c caller) link(t *testing.T, account string) string {
	t.Helper()
	linkID, err := c.Link(t.Context(), box.Accounts[account].Institution, account)
	check.NoError(t, err)
	return linkID
}

// grant gives the first merchant a mandate.
func (c caller) grant(t *testing.T, linkID string, limits object) string {
	t.Helper()
	limits["account_link_id"], limits["merchant_id"] = linkID, box.Merchants[0].ID
	return call[struct{ ID string }](t, c.Client, posting("/v1/mandates", limits)).ID
}

// chargeable links an account, and returns the link with a maker of orders that its mandate covers.
func (c caller) chargeable(t *testing.T, account string) (string, func() client.PaymentRequest) {
	t.Helper()
	linkID := c.link(t, account)
	c.grant(t, linkID, object{"max_amount_minor": 5_000_000})
	return linkID, func() client.PaymentRequest { return orderOn(linkID) }
}

func orderOn(linkID string) client.PaymentRequest {
	order := newOrder("ok")
	order.AccountLinkID = linkID
	return order
}

// consentAtBank returns the bank's own record of the payer's latest consent.
func (c caller) consentAtBank(t *testing.T, account string) (latest bank.Grant) {
	t.Helper()
	name := get[struct{ Name string }](t, c.Client, "/v1/auth/me").Name
	for _, grant := range get[[]bank.Grant](t, box.Banks(), "/control/institutions/"+box.Accounts[account].Institution+"/consents") {
		if grant.Holder == name && grant.Accounts[0] == account && grant.ExpiresAt.After(latest.ExpiresAt) {
			latest = grant
		}
	}
	return latest
}

func (c caller) changeAtBank(t *testing.T, account, change string) {
	t.Helper()
	path := "/control/institutions/" + box.Accounts[account].Institution + "/consents/" + c.consentAtBank(t, account).ID + "/" + change
	call[bank.Grant](t, box.Banks(), posting(path, nil))
}

// codeAt returns an authenticator's code, a number of time steps from now.
func codeAt(t *testing.T, key string, steps int) string {
	t.Helper()
	code, err := totp.GenerateCode(key, time.Now().Add(time.Duration(steps)*30*time.Second))
	check.NoError(t, err)
	return code
}

// enrol uses up the present code. The next one is free.
func (c caller) enrol(t *testing.T) (key string, recoveryCodes []string) {
	t.Helper()
	key = call[struct{ Secret string }](t, c.Client, posting("/v1/authenticator", nil)).Secret
	recoveryCodes = call[struct {
		Codes []string `json:"recovery_codes"`
	}](t, c.Client, posting("/v1/authenticator/confirm", object{"code": codeAt(t, key, 0)})).Codes
	remember(append(recoveryCodes, key)...)
	return key, recoveryCodes
}

// visitor uses the payer's pages without a browser.
type visitor struct {
	*testing.T
	cookie string
}

func (c caller) visit(t *testing.T) visitor {
	t.Helper()
	response := send(t, as(""), client.Form("/pay/login", url.Values{"username": {c.Username}, "password": {c.Password}}))
	cookie, err := http.ParseSetCookie(response.Header.Get("Set-Cookie"))
	check.NoError(t, err)
	check.Equal(t, "cookie is out of scripts' reach", cookie.HttpOnly && cookie.SameSite == http.SameSiteLaxMode, true)
	remember(cookie.Value)
	return visitor{t, cookie.Value}
}

func (v visitor) with(request client.Request) client.Request {
	if request.Header = request.Header.Clone(); request.Header == nil {
		request.Header = http.Header{}
	}
	request.Header.Set("Cookie", "tallyline_payer="+v.cookie)
	return request
}

func (v visitor) send(request client.Request) *client.Response {
	v.Helper()
	return send(v.T, as(""), v.with(request))
}

// submit sends a form that must lead on to another page.
func (v visitor) submit(form client.Request) {
	v.Helper()
	check.Equal(v, "HTTP status", v.send(form).Status, http.StatusSeeOther)
}

var versionField = regexp.MustCompile(`name="version" value="(\d+)"`)

// approval opens a checkout page, and returns its form filled in.
func (v visitor) approval(movementID, linkID string, more ...string) client.Request {
	v.Helper()
	page := v.send(client.Request{Path: "/pay/checkout/" + movementID})
	version := versionField.FindSubmatch(page.Body)
	check.Equal(v, "the page has a form: "+page.Error(), version != nil, true)
	fields := url.Values{"version": {string(version[1])}, "account": {linkID}}
	for i := 0; i < len(more); i += 2 {
		fields.Set(more[i], more[i+1])
	}
	return client.Form("/pay/checkout/"+movementID+"/approve", fields)
}

// approve returns the HTTP status: 303 if the approval was taken.
func (v visitor) approve(movementID, linkID string, more ...string) int {
	v.Helper()
	return v.send(v.approval(movementID, linkID, more...)).Status
}
