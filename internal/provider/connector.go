package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/secret"
)

// Protocol names a connector.
type Protocol string

// The protocols.
const (
	Generic Protocol = "GENERIC"
	KFTC    Protocol = "KFTC_OPEN_BANKING"
)

// protocols is where a new connector is added. It must also pass the conformance suite.
var protocols = map[Protocol]struct {
	// capabilities cuts what an operator declared down to what the protocol can do.
	capabilities func(declared Capabilities) Capabilities
	connect      func(Institution, *wire) Connector
}{
	Generic: {genericCapabilities, newGeneric},
	KFTC:    {kftcCapabilities, newKFTC},
}

// Capabilities are what an institution can do, and promises.
type Capabilities struct {
	// DeduplicatesFor is how long a repeated reference gets the first outcome. Zero forbids every resend.
	DeduplicatesFor time.Duration `json:"-"`
	// EnforcesExpiry makes "no record" proof, once a request has expired.
	EnforcesExpiry bool `json:"-"`

	Authorizes        bool `json:"manual_capture"`
	ConfirmsWithPayer bool `json:"confirms_with_payer" doc:"The bank's own confirmation can serve as a step-up."`
	Webhooks          bool `json:"webhooks"`
	PKCE              bool `json:"pkce"`
	// OnlyCurrency is empty where any will do.
	OnlyCurrency    money.Currency `json:"only_currency,omitempty"`
	StatementFormat string         `json:"statement_format,omitempty" enum:"camt.053,csv,xlsx"`
}

// Connector speaks one protocol to one institution. It never repeats a send by itself, and none of its
// evidence or errors quotes the bank.
type Connector interface {
	// NewReference returns a name for a request that this bank accepts.
	NewReference() movement.Reference
	// Prepare does what a send needs first. It comes before the attempt is opened, where a crash leaves no doubt.
	Prepare(context.Context) error
	Send(context.Context, movement.Attempt, Party) movement.Evidence
	Query(context.Context, movement.Attempt) movement.Evidence
	// Holder returns the name on an account, or "" if there is no such account.
	Holder(ctx context.Context, accountNumber secret.Text) (string, error)

	// AuthorizationURL is the bank's consent page.
	AuthorizationURL(Authorization) string
	// Issuer is the iss that the bank's callbacks carry (RFC 9207), or "" if they carry none.
	Issuer() string
	Exchange(ctx context.Context, a Authorization, code secret.Text) (Tokens, error)
	// Refresh may make the bank retire the token that it is given.
	Refresh(ctx context.Context, refreshToken secret.Text) (Tokens, error)
	Revoke(ctx context.Context, token secret.Text) error

	Consent(context.Context, Tokens) (Consent, error)
	Balance(ctx context.Context, token secret.Text, accountID string) (money.Minor, error)
	// Transactions returns a page of history, newest first.
	Transactions(ctx context.Context, token secret.Text, accountID string, request page.Request) (page.List[Transaction], error)
}

// The ways in which a call that moves no money fails.
var (
	ErrUnavailable   = errors.New("the bank gave no usable answer")
	ErrGrantRefused  = errors.New("the bank refused the authorization code or refresh token")
	ErrTokenRejected = errors.New("the bank rejected the access token")
	ErrBadRequest    = errors.New("the bank refused the request")
)

// Party is the account that a request is about.
type Party struct {
	AccountNumber secret.Text
	// Token is the payer's consent to a debit, and Holder the payer's name.
	Token  secret.Text
	Holder string
	// MustConfirm has the bank ask the payer first.
	MustConfirm bool
	// Authorization stands in for the account in a capture or a void.
	Authorization movement.Reference
}

// Authorization is one run of OAuth's authorization code flow.
type Authorization struct {
	CallbackURL string
	// State has 32 characters, which is what KFTC demands.
	State    secret.Text
	Verifier secret.Text
	Scopes   []string
	// Holder is who we expect to consent.
	Holder string
}

// Tokens are what a grant gives us.
type Tokens struct {
	Access, Refresh secret.Text
	// Lifetime is the access token's. It is zero if the bank did not say.
	Lifetime time.Duration
	// Subject and Scope are the bank's own words for who consented to what, where it needs them back.
	Subject, Scope string
}

// Consent is what the payer allowed at the bank.
type Consent struct {
	ID        string    `json:"consent_id"`
	Holder    string    `json:"holder_name"`
	ExpiresAt time.Time `json:"expires_at"`
	Scopes    []string  `json:"scopes"`
	Accounts  []Account `json:"accounts"`
}

// Account is one that the payer picked.
type Account struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Number is what later requests name the account by.
	Number   secret.Text    `json:"number"`
	Currency money.Currency `json:"currency"`
	// Masked is set where Number is not the number that the payer knows.
	Masked string `json:"-"`
}

// checked refuses a consent that we could not store or use.
func (c Consent) checked() (Consent, error) {
	malformed := func(a Account) bool {
		return !printable(a.ID, maxReferenceLength) || !printable(string(a.Number), maxReferenceLength) ||
			!a.Currency.Known() || len(a.Name+a.Masked) > 200 || strings.ContainsRune(a.Name+a.Masked, 0)
	}
	if !printable(c.ID, maxReferenceLength) || !c.ExpiresAt.After(time.Now()) || len(c.Accounts) == 0 || slices.ContainsFunc(c.Accounts, malformed) {
		return c, fmt.Errorf("%w: its consent is malformed, empty or expired", ErrUnavailable)
	}
	return c, nil
}

// Transaction is a line of an account's history.
type Transaction struct {
	Reference   string         `json:"reference" doc:"Empty where the bank gives none."`
	AmountMinor money.Minor    `json:"amount_minor" doc:"Negative for money out."`
	Currency    money.Currency `json:"currency"`
	Description string         `json:"description"`
	BookedAt    time.Time      `json:"booked_at"`
}
