package provider

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/tallyline/tallyline/internal/secret"
)

// The ways in which a call about a consent fails. They quote nothing that the bank sent.
var (
	ErrUnavailable   = errors.New("the bank gave no usable answer")
	ErrGrantRefused  = errors.New("the bank refused the authorization code or refresh token")
	ErrTokenRejected = errors.New("the bank rejected the access token")
)

// Tokens are what a grant gives us.
type Tokens struct {
	Access, Refresh secret.Text
	// Lifetime is the access token's. It is zero if the bank did not say.
	Lifetime time.Duration
}

// Authorization is one run of OAuth's authorization code flow, with PKCE.
type Authorization struct {
	CallbackURL string
	State       secret.Text
	Verifier    secret.Text
	Scopes      []string
	// Holder is the only person whom the bank should let consent.
	Holder string
}

// Issuer is the bank's name in its callbacks (RFC 9207).
func (b *Bank) Issuer() string {
	return strings.TrimSuffix(b.BaseURL, "/")
}

func (b *Bank) oauth(a Authorization) *oauth2.Config {
	return &oauth2.Config{
		ClientID: b.ClientID, ClientSecret: string(b.ClientSecret), RedirectURL: a.CallbackURL, Scopes: a.Scopes,
		// Left to guess the style, the library would send a one-time code twice.
		Endpoint: oauth2.Endpoint{AuthURL: b.Issuer() + "/oauth/authorize", TokenURL: b.Issuer() + "/oauth/token", AuthStyle: oauth2.AuthStyleInHeader},
	}
}

// AuthorizationURL is the bank's consent page.
func (b *Bank) AuthorizationURL(a Authorization) string {
	return b.oauth(a).AuthCodeURL(string(a.State), oauth2.S256ChallengeOption(string(a.Verifier)), oauth2.SetAuthURLParam("login_hint", a.Holder))
}

// Exchange trades an authorization code for tokens.
func (b *Bank) Exchange(ctx context.Context, a Authorization, code secret.Text) (Tokens, error) {
	return tokensOf(b.oauth(a).Exchange(b.oauthContext(ctx), string(code), oauth2.VerifierOption(string(a.Verifier))))
}

// Refresh trades a refresh token for new tokens. The bank may retire the old one.
func (b *Bank) Refresh(ctx context.Context, refreshToken secret.Text) (Tokens, error) {
	if refreshToken == "" {
		return Tokens{}, ErrGrantRefused
	}
	return tokensOf(b.oauth(Authorization{}).TokenSource(b.oauthContext(ctx), &oauth2.Token{RefreshToken: string(refreshToken)}).Token())
}

// Revoke gives a grant back (RFC 7009).
func (b *Bank) Revoke(ctx context.Context, token secret.Text) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.Issuer()+"/oauth/revoke",
		strings.NewReader(url.Values{"token": {string(token)}}.Encode()))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.SetBasicAuth(url.QueryEscape(b.ClientID), url.QueryEscape(string(b.ClientSecret)))
	_, err = b.connector.do(request)
	return err
}

// oauthContext is not cancelled with the request: hanging up would lose tokens that the bank has issued.
func (b *Bank) oauthContext(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, b.connector.client)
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
