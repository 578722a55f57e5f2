// Package accountlink holds payers' permissions to use their bank accounts. A link expires, and
// knowing its id is never enough to charge it.
package accountlink

import (
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// Status says whether a link can be used.
type Status string

// The statuses are public.
const (
	Active         Status = "ACTIVE"
	ReauthRequired Status = "REAUTH_REQUIRED"
	Revoked        Status = "REVOKED"
)

// Scope is one thing that the payer allowed.
type Scope string

// The scopes are public.
const (
	ReadBalance      Scope = "balance.read"
	ReadTransactions Scope = "transactions.read"
	WriteTransfer    Scope = "transfer.write"
)

// AllScopes lists every scope.
var AllScopes = []Scope{ReadBalance, ReadTransactions, WriteTransfer}

// Link is a payer's consent for one account. Its JSON is public.
type Link struct {
	ID               id.Link        `json:"id"`
	Payer            id.Principal   `json:"payer_id"`
	Institution      id.Institution `json:"institution"`
	Name             string         `json:"name"`
	MaskedNumber     string         `json:"masked_account_number" example:"••••5301"`
	Currency         money.Currency `json:"currency"`
	Status           Status         `json:"status" enum:"ACTIVE,REAUTH_REQUIRED,REVOKED"`
	Version          int            `json:"status_version"`
	Scopes           []Scope        `json:"scopes" nullable:"false"`
	ConsentExpiresAt time.Time      `json:"consent_expires_at"`
	CreatedAt        time.Time      `json:"created_at"`

	BankAccountID string        `json:"-"`
	SealedNumber  secret.Sealed `json:"-"`
	Consent       id.Consent    `json:"-"`
	// DueAt is when to warn of the expiry, and after that the expiry itself. It is nil unless the link is active.
	DueAt *time.Time `json:"-"`
	// These two are the payer's.
	Platform      id.Principal `json:"-"`
	PayerDisabled bool         `json:"-"`
	// Authorizes says that its bank can reserve money for a later capture.
	Authorizes bool `json:"-"`
}

// ErrErased refuses to pay into an erased link.
var ErrErased = refusal.New(refusal.LinkNotActive, "", "the payer's personal data was erased, so we no longer know an account to pay into")

// Erased reports whether its account number has gone with its payer's personal data.
func (l Link) Erased() bool {
	return l.ID != "" && l.SealedNumber == nil
}

// StatusAt counts a consent that has expired as such at once, before that is recorded.
func (l Link) StatusAt(now time.Time) Status {
	if l.Status == Active && !now.Before(l.ConsentExpiresAt) {
		return ReauthRequired
	}
	return l.Status
}

// Hindrance says why the link cannot be used for scope now, or returns "".
func (l Link) Hindrance(scope Scope, now time.Time) movement.FailureCode {
	switch status := l.StatusAt(now); {
	case status == ReauthRequired:
		return movement.LinkReauthRequired
	case status != Active || l.PayerDisabled:
		return movement.LinkRevoked
	case !slices.Contains(l.Scopes, scope):
		return movement.LinkScopeMissing
	}
	return ""
}
