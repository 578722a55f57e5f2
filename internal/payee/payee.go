// Package payee is a bank account that someone names, to send money to.
package payee

import (
	"cmp"
	"context"
	"encoding/hex"
	"regexp"
	"strings"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

// BankAccount is an account as a caller gives it.
type BankAccount struct {
	Institution id.Institution `json:"institution"`
	Number      secret.Text    `json:"account_number" maxLength:"64" doc:"Spaces and hyphens are ignored."`
}

var numberPattern = regexp.MustCompile(`^[0-9A-Z]{4,34}$`)

// Resolve returns the account in its one spelling, and its bank, which must take currency unless that
// is empty. Refusals name fields under prefix.
func (a BankAccount) Resolve(ctx context.Context, banks *provider.Registry, currency money.Currency, prefix string) (BankAccount, *provider.Bank, error) {
	a.Number = secret.Text(strings.ToUpper(strings.NewReplacer(" ", "", "-", "").Replace(string(a.Number))))
	if !numberPattern.MatchString(string(a.Number)) {
		return a, nil, refusal.Invalid(prefix+"account_number", "must be 4 to 34 letters and digits")
	}
	bank, err := banks.Bank(ctx, a.Institution)
	if refusal.Is(err, refusal.NotFound) {
		err = refusal.Invalid(prefix+"institution", "must be the id of one of GET /v1/institutions")
	}
	if err == nil && currency != "" && cmp.Or(bank.Capabilities.OnlyCurrency, currency) != currency {
		err = refusal.New(refusal.Unsupported, "currency", "%s takes only %s", bank.Name, bank.Capabilities.OnlyCurrency)
	}
	return a, bank, err
}

// Holder asks the bank whose account it is.
func (a BankAccount) Holder(ctx context.Context, banks *provider.Registry, prefix string) (string, error) {
	a, bank, err := a.Resolve(ctx, banks, "", prefix)
	if err != nil {
		return "", err
	}
	holder, err := bank.Holder(ctx, a.Number)
	if err != nil {
		return "", refusal.New(refusal.BankUnavailable, "", "%v", err)
	}
	if holder == "" {
		return "", refusal.New(refusal.NotFound, prefix+"account_number", "%s has no such account", bank.Name)
	}
	return holder, nil
}

// Seal returns the account as the row named by owner stores it.
func (a BankAccount) Seal(keys *secret.Keyring, owner string) movement.Payee {
	return movement.Payee{
		Institution: a.Institution, MaskedNumber: a.Number.Mask(), SealedNumber: keys.Seal(a.Number, owner),
		Fingerprint: hex.EncodeToString(keys.Fingerprint(secret.Text(a.Institution) + " " + a.Number)[:16]),
	}
}
