package provider

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"

	"github.com/tallyline/tallyline/internal/secret"
)

func (g *generic) Issuer() string {
	return g.baseURL
}

func (g *generic) oauth(a Authorization) *oauth2.Config {
	return &oauth2.Config{
		ClientID: g.clientID, ClientSecret: string(g.clientSecret), RedirectURL: a.CallbackURL, Scopes: a.Scopes,
		// Left to guess the style, the library would send a one-time code twice.
		Endpoint: oauth2.Endpoint{AuthURL: g.Issuer() + "/oauth/authorize", TokenURL: g.Issuer() + "/oauth/token", AuthStyle: oauth2.AuthStyleInHeader},
	}
}

func (g *generic) AuthorizationURL(a Authorization) string {
	return g.oauth(a).AuthCodeURL(string(a.State), oauth2.S256ChallengeOption(string(a.Verifier)), oauth2.SetAuthURLParam("login_hint", a.Holder))
}

func (g *generic) Exchange(ctx context.Context, a Authorization, code secret.Text) (Tokens, error) {
	return tokensOf(g.oauth(a).Exchange(g.oauthContext(ctx), string(code), oauth2.VerifierOption(string(a.Verifier))))
}

func (g *generic) Refresh(ctx context.Context, refreshToken secret.Text) (Tokens, error) {
	if refreshToken == "" {
		return Tokens{}, ErrGrantRefused
	}
	return tokensOf(g.oauth(Authorization{}).TokenSource(g.oauthContext(ctx), &oauth2.Token{RefreshToken: string(refreshToken)}).Token())
}

// Revoke follows RFC 7009.
func (g *generic) Revoke(ctx context.Context, token secret.Text) error {
	request := http.Request{Header: formHeader()}
	request.SetBasicAuth(url.QueryEscape(g.clientID), url.QueryEscape(string(g.clientSecret)))
	_, err := g.do(ctx, "/oauth/revoke", []byte(url.Values{"token": {string(token)}}.Encode()), request.Header)
	return err
}

// oauthContext is not cancelled with the request: hanging up would lose tokens that the bank has issued.
func (g *generic) oauthContext(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, g.client)
}

func tokensOf(token *oauth2.Token, err error) (Tokens, error) {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refused.ErrorCode == "invalid_grant" {
		return Tokens{}, ErrGrantRefused
	}
	if err != nil {
		return Tokens{}, ErrUnavailable
	}
	tokens := Tokens{Access: secret.Text(token.AccessToken), Refresh: secret.Text(token.RefreshToken)}
	if !token.Expiry.IsZero() {
		tokens.Lifetime = max(time.Until(token.Expiry), time.Millisecond)
	}
	return tokens, nil
}
