// Package approval decides whether a payer has agreed to a debit: in advance by a mandate, or in person,
// with a step-up where the risk policy wants one.
package approval

import (
	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/spending"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// PagePath is where the payer approves a movement, under the product's public URL.
func PagePath(movementID id.Movement) string {
	return "/pay/checkout/" + string(movementID)
}

// Ask returns m waiting for its payer.
func Ask(m movement.Movement, status movement.Status, reason movement.ActionReason, publicURL string) movement.Movement {
	m.Status, m.Action = status, movement.Action{Reason: reason, URL: publicURL + PagePath(m.ID)}
	return m
}

// From returns m as a debit of link.
func From(m movement.Movement, link accountlink.Link) movement.Movement {
	m.Link, m.Institution, m.Payer, m.Platform = link.ID, link.Institution, link.Payer, link.Platform
	return m
}

// CheckSupport refuses a movement that the link's bank could never serve.
func CheckSupport(m movement.Movement, link accountlink.Link) error {
	if m.Step == movement.Authorize && !link.Authorizes {
		return refusal.New(refusal.Unsupported, "capture_method", "this account's bank cannot reserve money for a later capture")
	}
	return nil
}

// Hold marks m's amount as in flight on its link.
func Hold(m movement.Movement) ledger.Posting {
	return m.Hold(movement.Account(m, ledger.Payer, m.Link))
}

// Consent is the part of movement.Rules that all who debit a link share.
type Consent struct{}

// CheckAccount requires a link that is active, unexpired and scoped for payments.
func (Consent) CheckAccount(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	link, _ := accountlink.Get(b, m.Link)
	return link.Hindrance(accountlink.WriteTransfer, b.Now)
}

// Authorize requires that the payer approved in person, or that the debit's mandate still holds,
// and that the merchant has not been disabled.
func (Consent) Authorize(b *sequencer.Batch, m movement.Movement) movement.FailureCode {
	disabled := m.Kind == movement.Payment && auth.Disabled(b, m.Owner)
	if m.Approval == "" {
		if live, ok := mandate.Get(b, m.Link, m.Owner); !ok || live.ID != m.Mandate {
			return movement.MandateRevoked
		}
	}
	if disabled {
		return movement.MerchantDisabled
	}
	return ""
}

// Count keeps the spending totals in step with a change: a debit counts from its hold on, unless it fails.
func Count(b *sequencer.Batch, change movement.Change) {
	counts := func(m movement.Movement) bool { return m.Reserved() && !m.Status.Unpaid() }
	switch before, after := change.Before, change.After; {
	case counts(after) && !counts(before):
		add(b, after, after.Amount.Minor)
	case counts(before) && !counts(after):
		add(b, before, -before.Amount.Minor)
	}
	if m := change.After; m.Status.Paid() && !change.Before.Status.Paid() {
		spending.Add(b, payeeScope(m), m.StepAmount().Minor)
		if m.Captured != 0 {
			add(b, m, m.Captured-m.Amount.Minor) // The rest was released.
		}
	}
}

func add(b *sequencer.Batch, m movement.Movement, amount money.Minor) {
	spending.Add(b, spending.OnLink(m.Link), amount)
	spending.Add(b, spending.ByPayer(m.Payer, m.Amount.Currency, m.ReservedAt), amount)
	if m.Mandate != "" {
		spending.Add(b, spending.UnderMandate(m.Link, m.Owner, m.ReservedAt), amount)
	}
}
