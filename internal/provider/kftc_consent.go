package provider

import (
	"context"
	"encoding/json/v2"
	"net/url"
	"sync"
	"time"

	"github.com/tallyline/tallyline/internal/secret"
)

const kftcUserScope = "login inquiry transfer"

// AuthorizationURL has no PKCE. That a stolen code links nothing rests on the check of the holder's name.
func (k *kftc) AuthorizationURL(a Authorization) string {
	return k.baseURL + "/oauth/2.0/authorize?" + url.Values{
		"response_type": {"code"}, "client_id": {k.clientID}, "redirect_uri": {a.CallbackURL},
		"scope": {kftcUserScope}, "state": {string(a.State)}, "auth_type": {"0"},
	}.Encode()
}

func (*kftc) Issuer() string { return "" }

func (k *kftc) Exchange(ctx context.Context, a Authorization, code secret.Text) (Tokens, error) {
	return k.grant(ctx, url.Values{"grant_type": {"authorization_code"}, "code": {string(code)}, "redirect_uri": {a.CallbackURL}})
}

func (k *kftc) Refresh(ctx context.Context, refreshToken secret.Text) (Tokens, error) {
	return k.grant(ctx, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {string(refreshToken)}, "scope": {kftcUserScope}})
}

// Revoke does nothing: we know of no call that ends one grant and leaves the user's others. Its tokens are erased.
func (*kftc) Revoke(context.Context, secret.Text) error { return nil }

// grant cannot use the OAuth library, because KFTC refuses with HTTP 200 and a code of its own.
func (k *kftc) grant(ctx context.Context, form url.Values) (Tokens, error) {
	form.Set("client_id", k.clientID)
	form.Set("client_secret", string(k.clientSecret))
	var answer struct {
		Code      string      `json:"rsp_code"`
		Access    secret.Text `json:"access_token"`
		Refresh   secret.Text `json:"refresh_token"`
		ExpiresIn int64       `json:"expires_in"`
		Scope     string      `json:"scope"`
		Subject   string      `json:"user_seq_no"`
	}
	reply, err := k.do(ctx, "/oauth/2.0/token", []byte(form.Encode()), formHeader())
	switch readable := err == nil && json.Unmarshal(reply, &answer) == nil; {
	case readable && tokenRefused(answer.Code):
		return Tokens{}, ErrGrantRefused
	case !readable || answer.Access == "":
		return Tokens{}, ErrUnavailable
	}
	return Tokens{answer.Access, answer.Refresh, time.Duration(answer.ExpiresIn) * time.Second, answer.Subject, answer.Scope}, nil
}

// cachedToken is our own, for deposits and queries.
type cachedToken struct {
	mu      sync.Mutex
	token   secret.Text
	renewAt time.Time
	// failedAt spares callers who queued behind a failure a wait of their own each.
	failedAt time.Time
}

func (c *cachedToken) forget(refused secret.Text) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token == refused {
		c.renewAt = time.Time{}
	}
}

func (k *kftc) token(ctx context.Context) (secret.Text, error) {
	asked, c := time.Now(), &k.ownToken
	c.mu.Lock()
	defer c.mu.Unlock()
	if asked.Before(c.renewAt) {
		return c.token, nil
	}
	if c.failedAt.After(asked) {
		return "", ErrUnavailable
	}
	tokens, err := k.grant(ctx, url.Values{"grant_type": {"client_credentials"}, "scope": {"oob"}})
	if err != nil {
		c.failedAt = time.Now()
		return "", ErrUnavailable
	}
	c.token, c.renewAt = tokens.Access, time.Now().Add(tokens.Lifetime/2)
	return c.token, nil
}
