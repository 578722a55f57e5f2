package auth

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Audience is where a token is good.
type Audience string

const (
	// ForAPI tokens are bearer credentials.
	ForAPI Audience = "tallyline-api"
	// ForPages tokens are the cookies of the payer's pages.
	ForPages Audience = "tallyline-pages"
	// ForConsole tokens are the cookies of the console.
	ForConsole Audience = "tallyline-console"
)

// A payer's session is short, because checkout may be on a shared computer. An operator's lasts a shift.
var sessionLifetimes = map[Audience]time.Duration{ForPages: 30 * time.Minute, ForConsole: 8 * time.Hour}

// Token is the answer to a login.
type Token struct {
	AccessToken secret.Text `json:"access_token"`
	TokenType   string      `json:"token_type" enum:"Bearer"`
	ExpiresIn   int         `json:"expires_in" doc:"Seconds."`
}

type claims struct {
	jwt.RegisteredClaims
	SecretVersion int `json:"ver"`
	// PlatformVersion is set in a token that a platform obtained, which dies with that platform's key.
	PlatformVersion int `json:"pver,omitempty"`
}

const signingPurpose = "token signing"

// Issue returns a token for a caller whose identity has been established.
func (d *Directory) Issue(p Principal, audience Audience) (Token, error) {
	return d.issue(p, audience, 0)
}

// IssueThrough returns a token for one of a platform's payers.
func (d *Directory) IssueThrough(platform, payer Principal) (Token, error) {
	return d.issue(payer, ForAPI, platform.SecretVersion)
}

func (d *Directory) issue(p Principal, audience Audience, platformVersion int) (Token, error) {
	now, lifetime := time.Now(), cmp.Or(sessionLifetimes[audience], d.TokenLifetime)
	signed, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		ID: id.Unique(), Issuer: d.Issuer, Subject: string(p.ID), Audience: jwt.ClaimStrings{string(audience)},
		IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(lifetime)),
		SecretVersion: p.SecretVersion, PlatformVersion: platformVersion,
	}).SignedString(d.Keys.Derive(signingPurpose)[0])
	return Token{AccessToken: secret.Text(signed), TokenType: "Bearer", ExpiresIn: int(lifetime.Seconds())}, err
}

// Authenticate returns the holder of an API key or a token. If it refuses one that is disabled or whose
// token was ended, it still returns who that was, for the audit log.
func (d *Directory) Authenticate(ctx context.Context, credential secret.Text, audience Audience) (p Principal, err error) {
	current := true
	if audience == ForAPI && !strings.Contains(string(credential), ".") {
		p, err = d.withKey(ctx, credential)
	} else if token, ok := d.parse(credential, audience); ok {
		p, err = d.Get(ctx, id.Principal(token.Subject))
		current = token.SecretVersion == p.SecretVersion && !p.Kind.HasKey()
		if err == nil && token.PlatformVersion != 0 {
			var platform Principal
			platform, err = d.Get(ctx, p.Platform)
			current = current && token.PlatformVersion == platform.SecretVersion
		}
		if err == nil && current && audience == ForConsole {
			current, err = d.stillLoggedIn(ctx, token)
		}
	}
	if refusal.Is(err, refusal.NotFound) || (err == nil && (p.ID == "" || p.Disabled || !current)) {
		err = refusal.New(refusal.Unauthenticated, "Authorization", "the credential is missing, wrong, expired or withdrawn")
	}
	return p, err
}

func (d *Directory) parse(credential secret.Text, audience Audience) (claims, bool) {
	var keys jwt.VerificationKeySet
	for _, key := range d.Keys.Derive(signingPurpose) {
		keys.Keys = append(keys.Keys, key)
	}
	var token claims
	_, err := jwt.ParseWithClaims(string(credential), &token, func(*jwt.Token) (any, error) { return keys, nil },
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}), jwt.WithIssuer(d.Issuer),
		jwt.WithAudience(string(audience)), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
	return token, err == nil
}
