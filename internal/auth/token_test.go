package auth_test

import (
	"bytes"
	"encoding/base64"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/pquerna/otp/totp"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/rekey"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func keyring(t *testing.T, seeds ...byte) *secret.Keyring {
	var keys []string
	for _, seed := range seeds {
		keys = append(keys, base64.StdEncoding.EncodeToString(bytes.Repeat([]byte{seed}, 32)))
	}
	ring, err := secret.NewKeyring(keys)
	check.NoError(t, err)
	return ring
}

func withPayer(t *testing.T, password secret.Text) (*auth.Directory, auth.Principal) {
	d := &auth.Directory{DB: pgtest.New(t), Keys: keyring(t, 1), Issuer: "https://pay.example", TokenLifetime: time.Hour}
	payer, err := d.Create(t.Context(), audit.CommandLine, auth.Payer, auth.Profile{Name: "Payer", Password: password})
	check.NoError(t, err)
	return d, payer.Principal
}

func TestTokenNeedsTheRightAlgorithmIssuerAudienceAndExpiry(t *testing.T) {
	d, payer := withPayer(t, "")
	ourKey := d.Keys.Derive("token signing")[0]
	for name, c := range map[string]struct {
		method jwt.SigningMethod
		key    any
		claim  string
		value  any
		good   bool
	}{
		"genuine":           {jwt.SigningMethodHS256, ourKey, "", nil, true},
		"no signature":      {jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil, false},
		"another algorithm": {jwt.SigningMethodHS512, ourKey, "", nil, false},
		"another key":       {jwt.SigningMethodHS256, keyring(t, 2).Derive("token signing")[0], "", nil, false},
		"another issuer":    {jwt.SigningMethodHS256, ourKey, "iss", "https://staging.example", false},
		"another audience":  {jwt.SigningMethodHS256, ourKey, "aud", string(auth.ForPages), false},
		"expired":           {jwt.SigningMethodHS256, ourKey, "exp", time.Now().Unix() - 1, false},
		"never expires":     {jwt.SigningMethodHS256, ourKey, "exp", nil, false},
		"an older secret":   {jwt.SigningMethodHS256, ourKey, "ver", 0, false},
	} {
		claims := jwt.MapClaims{"iss": d.Issuer, "aud": string(auth.ForAPI), "sub": payer.ID, "exp": time.Now().Unix() + 60, "ver": 1}
		if claims[c.claim] = c.value; c.value == nil {
			delete(claims, c.claim)
		}
		token, err := jwt.NewWithClaims(c.method, claims).SignedString(c.key)
		check.NoError(t, err)
		_, err = d.Authenticate(t.Context(), secret.Text(token), auth.ForAPI)
		check.Equal(t, name+" accepted", err == nil, c.good)
	}
}

func TestPasswordIsTheSameHoweverItsLettersAreComposed(t *testing.T) {
	d, payer := withPayer(t, "password\uD55C")
	_, err := d.Login(t.Context(), audit.Actor{}, payer.Username, "password\u1112\u1161\u11AB")
	check.NoError(t, err)
}

func TestStepUpIsBoundToItsMovementAndSurvivesAKeyRotation(t *testing.T) {
	d, payer := withPayer(t, "")
	actor, price := audit.Actor{ID: payer.ID}, money.Amount{Minor: 100, Currency: "KRW"}
	enrolment, err := d.BeginEnrolment(t.Context(), actor, payer, "")
	check.NoError(t, err)
	code := func(after time.Duration) secret.Text {
		code, err := totp.GenerateCode(string(enrolment.Secret), time.Now().Add(after))
		check.NoError(t, err)
		return secret.Text(code)
	}
	_, err = d.ProveStepUp(t.Context(), actor, code(0), "pi_1", price)
	check.Equal(t, "works before it is confirmed", err == nil, false)
	_, err = d.FinishEnrolment(t.Context(), actor, code(0))
	check.NoError(t, err)

	d.AuthenticatorDelay = time.Hour
	_, err = d.ProveStepUp(t.Context(), actor, code(30*time.Second), "pi_1", price)
	check.Equal(t, "refused while it is new", refusal.Is(err, refusal.AuthenticatorTooNew), true)
	d.AuthenticatorDelay = 0

	for _, want := range []int{1, 0} {
		resealed, err := rekey.All(t.Context(), d.DB, keyring(t, 2, 1))
		check.NoError(t, err)
		check.Equal(t, "resealed", resealed, want)
	}
	d.Keys = keyring(t, 2)

	proof, err := d.ProveStepUp(t.Context(), actor, code(30*time.Second), "pi_1", price)
	check.NoError(t, err)
	check.Equal(t, "covers its own", proof.Covers(payer.ID, "pi_1", price), true)
	check.Equal(t, "covers another", proof.Covers(payer.ID, "pi_2", price) || proof.Covers("usr_2", "pi_1", price) ||
		proof.Covers(payer.ID, "pi_1", money.Amount{Minor: 101, Currency: "KRW"}), false)
}

func TestTheSigningKeyIsReplacedWithTheEncryptionKey(t *testing.T) {
	d, payer := withPayer(t, "")
	issue := func(seeds ...byte) secret.Text {
		d.Keys = keyring(t, seeds...)
		token, err := d.Issue(payer, auth.ForAPI)
		check.NoError(t, err)
		return token.AccessToken
	}
	accepted := func(token secret.Text, seeds ...byte) bool {
		d.Keys = keyring(t, seeds...)
		_, err := d.Authenticate(t.Context(), token, auth.ForAPI)
		return err == nil
	}
	old, fresh := issue(1), issue(2, 1)
	check.Equal(t, "an old token, during the change", accepted(old, 2, 1), true)
	check.Equal(t, "a new token, at a process that is a step behind", accepted(fresh, 1, 2), true)
	check.Equal(t, "a new token, afterwards", accepted(fresh, 2), true)
	check.Equal(t, "an old token, afterwards", accepted(old, 2), false)
}
