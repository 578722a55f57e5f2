package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
)

// AppRedirect is on the sandbox's allow-list.
const AppRedirect = "app://account-link/callback"

// AllScopes are the scopes that a link can have.
var AllScopes = []string{"balance.read", "transactions.read", "transfer.write"}

// LinkSession is the answer of /v1/account-link-sessions.
type LinkSession struct {
	ID               string   `json:"link_session_id"`
	AuthorizationURL string   `json:"authorization_url"`
	Status           string   `json:"status"`
	LinkIDs          []string `json:"account_link_ids"`
}

// Form is a request as a browser's form sends it.
func Form(path string, fields url.Values) Request {
	return Request{
		Method: http.MethodPost, Path: path, Body: []byte(fields.Encode()),
		Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
	}
}

// Login returns an access token.
func (c Client) Login(ctx context.Context, username, password string) (string, error) {
	var token struct {
		AccessToken string `json:"access_token"`
	}
	err := c.Call(ctx, Request{Method: http.MethodPost, Path: "/v1/auth/login", Body: map[string]string{"username": username, "password": password}}, &token)
	return token.AccessToken, err
}

// Consent starts a link session, fills in a simulated bank's consent page, and returns the callback
// URL to which the bank sends the browser.
func (c Client) Consent(ctx context.Context, institution string, scopes []string, accounts ...string) (session LinkSession, callback string, err error) {
	err = c.Call(ctx, Request{Method: http.MethodPost, Path: "/v1/account-link-sessions", Body: map[string]any{
		"provider": institution, "scopes": AllScopes, "redirect_uri": AppRedirect,
	}}, &session)
	if err != nil {
		return session, "", err
	}
	var me struct{ Name string }
	if err := c.Call(ctx, Request{Path: "/v1/auth/me"}, &me); err != nil {
		return session, "", err
	}
	callback, err = redirect(ctx, Form(session.AuthorizationURL, url.Values{"holder": {me.Name}, "account": accounts, "scope": scopes}))
	return session, callback, err
}

// Link links one account with every scope, as a payer's app and browser would, and returns the link's id.
func (c Client) Link(ctx context.Context, institution, account string) (string, error) {
	session, callback, err := c.Consent(ctx, institution, AllScopes, account)
	if err != nil {
		return "", err
	}
	if _, err := redirect(ctx, Request{Path: callback}); err != nil {
		return "", err
	}
	if err := c.Call(ctx, Request{Path: "/v1/account-link-sessions/" + session.ID}, &session); err != nil {
		return "", err
	}
	if len(session.LinkIDs) != 1 {
		return "", fmt.Errorf("linking %s ended %s", account, session.Status)
	}
	return session.LinkIDs[0], nil
}

func redirect(ctx context.Context, request Request) (string, error) {
	response, err := Client{}.Do(ctx, request)
	if err != nil {
		return "", err
	}
	if response.Status != http.StatusSeeOther {
		return "", response
	}
	return response.Header.Get("Location"), nil
}
