// Package accountlink holds payers' permissions to use their bank accounts. A link expires, and
// knowing its id is never enough to charge it.
package accountlink

import (
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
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

// Link is a payer's consent for one account.
type Link struct {
	ID               id.Link
	Payer            id.Principal
	Institution      id.Institution
	Status           Status
	Scopes           []Scope
	Currency         money.Currency
	ConsentExpiresAt time.Time
}

// DebitHindrance says why the link cannot be debited now, or returns "".
func (l Link) DebitHindrance(now time.Time) movement.FailureCode {
	switch {
	case l.Status == ReauthRequired || (l.Status == Active && !now.Before(l.ConsentExpiresAt)):
		return movement.LinkReauthRequired
	case l.Status != Active:
		return movement.LinkRevoked
	case !slices.Contains(l.Scopes, WriteTransfer):
		return movement.LinkScopeMissing
	}
	return ""
}
