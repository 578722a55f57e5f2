package bank

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	clientID     = "tallyline"
	codeLifetime = time.Minute
)

// authorization is a code that has been handed out, and not yet exchanged.
type authorization struct {
	grant     Grant
	challenge string
	expiresAt time.Time
}

// authorize is the consent page, and its form's target.
func (b *Bank) authorize(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 16<<10)
	query := r.URL.Query()
	wellFormed := query.Get("code_challenge_method") == "S256" && query.Get("code_challenge") != ""
	if b.KFTC {
		wellFormed = len(query.Get("state")) == 32
	}
	if r.ParseForm() != nil || query.Get("client_id") != clientID || query.Get("redirect_uri") != b.CallbackURL || query.Get("response_type") != "code" ||
		!wellFormed {
		http.Error(w, "This is not a valid authorization request from a known client.", http.StatusBadRequest)
		return
	}
	offered := slices.DeleteFunc(slices.Clone(Accounts), func(a Account) bool { return a.Bank != b.ID })
	asked := strings.Fields(query.Get("scope"))
	grant := Grant{
		ID: rand.Text(), Holder: cmp.Or(r.PostForm.Get("holder"), query.Get("login_hint"), "Demo Payer"),
		Scopes:    slices.DeleteFunc(r.PostForm["scope"], func(scope string) bool { return !slices.Contains(asked, scope) }),
		ExpiresAt: time.Now().Add(time.Duration(cmp.Or(b.faults.Load().ConsentLifetimeS, 365*24*3600)) * time.Second),
	}
	for _, account := range offered {
		if slices.Contains(r.PostForm["account"], account.Name) {
			grant.Accounts = append(grant.Accounts, account.Name)
		}
	}

	answer := url.Values{"state": {query.Get("state")}, "iss": {b.URL()}}
	if b.KFTC { // Its scopes come together, and it names no issuer.
		grant.Scopes = asked
		answer.Del("iss")
	}
	switch {
	case r.PostForm.Get("decision") == "deny":
		answer.Set("error", "access_denied")
	case len(grant.Accounts) == 0 || len(grant.Scopes) == 0:
		render(w, "consent", struct {
			Bank, Holder string
			Accounts     []Account
			Scopes       []string
			Incomplete   bool
		}{b.Name, grant.Holder, offered, asked, r.Method == http.MethodPost})
		return
	default:
		answer.Set("code", rand.Text())
		b.codes.Store(answer.Get("code"), authorization{grant, query.Get("code_challenge"), time.Now().Add(codeLifetime)})
	}
	http.Redirect(w, r, b.CallbackURL+"?"+answer.Encode(), http.StatusSeeOther)
}

// errInvalidGrant's text is OAuth's error code.
var errInvalidGrant = oauthError{"invalid_grant", http.StatusBadRequest}

type oauthError struct {
	code   string
	status statusError
}

func (e oauthError) Error() string { return e.code }
func (e oauthError) Unwrap() error { return e.status }

func (b *Bank) asOAuthClient(handle apiHandler) apiHandler {
	return func(r *http.Request) (any, error) {
		name, password, _ := r.BasicAuth()
		if password, _ = url.QueryUnescape(password); name != clientID || password != b.ClientSecret {
			return nil, oauthError{"invalid_client", http.StatusUnauthorized}
		}
		return handle(r)
	}
}

func (b *Bank) token(r *http.Request) (any, error) {
	seconds := cmp.Or(b.faults.Load().TokenLifetimeS, 3600)
	presented := r.PostFormValue("refresh_token")
	var access string
	grant, err := b.grants.update(presented, func(grant *Grant) bool {
		switch {
		case r.PostFormValue("grant_type") == "authorization_code":
			*grant = b.redeem(r)
		case presented == grant.RefreshToken || presented == grant.PreviousRefreshToken:
			grant.PreviousRefreshToken = presented
			grant.Refreshes++
		default:
			grant.Revoked = true
		}
		if grant.live() {
			*grant, access = grant.rotate(time.Duration(seconds) * time.Second)
		}
		return true
	})
	if err != nil || access == "" {
		return nil, cmp.Or[error](err, errInvalidGrant)
	}
	return map[string]any{"access_token": access, "token_type": "Bearer", "expires_in": seconds, "refresh_token": grant.RefreshToken}, nil
}

// redeem uses a code up, and returns its grant if the verifier is the right one.
func (b *Bank) redeem(r *http.Request) Grant {
	stored, _ := b.codes.LoadAndDelete(r.PostFormValue("code"))
	issued, _ := stored.(authorization)
	digest := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	if (!b.KFTC && base64.RawURLEncoding.EncodeToString(digest[:]) != issued.challenge) || time.Now().After(issued.expiresAt) ||
		r.PostFormValue("redirect_uri") != b.CallbackURL {
		return Grant{}
	}
	return issued.grant
}

func (b *Bank) revoke(r *http.Request) (any, error) {
	_, err := b.grants.update(r.PostFormValue("token"), func(grant *Grant) bool {
		grant.Revoked = true
		return true
	})
	return struct{}{}, err
}
