// Package participant knows the banks that hold settlement accounts: how messages name them, and whether they may send.
package participant

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

// Role says in which direction a participant pays.
type Role string

// The roles.
const (
	Sender   Role = "SENDER"
	Receiver Role = "RECEIVER"
	Both     Role = "BOTH"
)

// Participant is a bank's entry in the directory.
type Participant struct {
	ID             id.Principal     `json:"id" doc:"Also works as a member id."`
	Name           string           `json:"name"`
	BIC            string           `json:"bic,omitempty"`
	MemberID       string           `json:"member_id,omitempty"`
	ClearingSystem string           `json:"clearing_system,omitempty" doc:"The system that gave it its member id."`
	Role           Role             `json:"role" enum:"SENDER,RECEIVER,BOTH"`
	Currencies     []money.Currency `json:"currencies" nullable:"false" doc:"It has a settlement account in each."`
	RateLimit      int              `json:"rate_limit" doc:"Messages in ten seconds."`
	Suspended      bool             `json:"suspended" doc:"It can neither pay nor be paid. That holds for one that is disabled too."`
}

// Account is a participant's settlement account.
func Account(participant id.Principal, currency money.Currency) ledger.Account {
	return ledger.Account{Kind: ledger.Participant, Owner: string(participant), Currency: currency}
}

// Holds reports whether the participant has an account in a currency.
func (p Participant) Holds(currency money.Currency) bool {
	return slices.Contains(p.Currencies, currency)
}

// Agent is how our messages name the participant. It is nil for the zero value.
func (p Participant) Agent() *iso20022.Agent {
	if p.ID == "" {
		return nil
	}
	return &iso20022.Agent{BIC: p.BIC, Member: cmp.Or(p.MemberID, string(p.ID))}
}

// ISOAccount is how our statements name one of its accounts.
func (p Participant) ISOAccount(currency money.Currency) iso20022.Account {
	return iso20022.Account{ID: string(p.ID) + "-" + string(currency), Owner: p.Name, Currency: currency}
}

// Registration changes a participant's entry. What is left out stays as it is.
type Registration struct {
	BIC            *string          `json:"bic,omitempty" doc:"8 or 11 characters. Empty removes it."`
	MemberID       *string          `json:"member_id,omitempty"`
	ClearingSystem *string          `json:"clearing_system,omitempty" maxLength:"35" example:"KRBOK"`
	Role           Role             `json:"role,omitempty" enum:"SENDER,RECEIVER,BOTH"`
	Currencies     []money.Currency `json:"currencies,omitempty" maxItems:"200" doc:"Accounts to open. None is ever closed."`
	RateLimit      int              `json:"rate_limit,omitempty" minimum:"1" maximum:"10000000"`
}

var (
	bicPattern    = regexp.MustCompile(`^([A-Z0-9]{4}[A-Z]{2}[A-Z0-9]{2}([A-Z0-9]{3})?)?$`)
	memberPattern = regexp.MustCompile(`^[A-Za-z0-9.-]{0,35}$`)
)

func (r Registration) normalize() (Registration, error) {
	if r.BIC != nil {
		if r.BIC = new(iso20022.HeadOffice(strings.ToUpper(strings.TrimSpace(*r.BIC)))); !bicPattern.MatchString(*r.BIC) {
			return r, refusal.Invalid("bic", "must have 8 or 11 letters and digits, with a country's code in the fifth and sixth place")
		}
	}
	switch {
	case r.MemberID != nil && !memberPattern.MatchString(*r.MemberID):
		return r, refusal.Invalid("member_id", "may have up to 35 letters, digits, dots and hyphens")
	case !slices.Contains([]Role{"", Sender, Receiver, Both}, r.Role):
		return r, refusal.Invalid("role", "must be SENDER, RECEIVER or BOTH")
	case slices.ContainsFunc(r.Currencies, func(c money.Currency) bool { return !c.Known() }):
		return r, refusal.Invalid("currencies", "must be ISO 4217 codes in capitals")
	case r.RateLimit < 0:
		return r, refusal.Invalid("rate_limit", "must be above zero")
	}
	return r, nil
}
