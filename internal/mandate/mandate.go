// Package mandate holds payers' standing permissions for a merchant to debit a linked account.
package mandate

import (
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/spending"
	"github.com/tallyline/tallyline/sequencer"
)

// Limits bound what a merchant may take without asking.
type Limits struct {
	MaxAmount  money.Minor `json:"max_amount_minor" minimum:"1" maximum:"999999999999" doc:"For one payment."`
	DailyLimit money.Minor `json:"daily_limit_minor,omitempty" minimum:"1" maximum:"999999999999" doc:"For one UTC day. Absent means none."`
}

// Validate refuses limits that could cover no payment.
func (l Limits) Validate() error {
	if l.MaxAmount < 1 || l.MaxAmount > money.MaxMovement {
		return refusal.Invalid("max_amount_minor", "must be from 1 to %d", money.MaxMovement)
	}
	if l.DailyLimit < 0 || l.DailyLimit > money.MaxMovement {
		return refusal.Invalid("daily_limit_minor", "must be from 1 to %d", money.MaxMovement)
	}
	return nil
}

// Mandate lets one merchant debit one link.
type Mandate struct {
	ID       id.Mandate     `json:"id"`
	Link     id.Link        `json:"account_link_id"`
	Payer    id.Principal   `json:"payer_id"`
	Merchant id.Principal   `json:"merchant_id"`
	Currency money.Currency `json:"currency"`
	Limits
	CreatedAt time.Time  `json:"created_at"`
	RevokedAt *time.Time `json:"revoked_at" doc:"Null while the mandate holds."`
}

// Covers reports whether one more payment of amount is within the limits.
func (m Mandate) Covers(b *sequencer.Batch, amount money.Minor) bool {
	return amount <= m.MaxAmount && (m.DailyLimit == 0 || amount <= m.DailyLimit-spending.Total(b, spending.UnderMandate(m.Link, m.Merchant, b.Now)))
}

// OnLink returns a link's live mandates, as the batch has them.
func OnLink(b *sequencer.Batch, link id.Link) []Mandate {
	live, _ := sequencer.Use[workingSet](b).live.Get(b, link)
	return live
}

// Get returns the merchant's live mandate on a link.
func Get(b *sequencer.Batch, link id.Link, merchant id.Principal) (Mandate, bool) {
	live := OnLink(b, link)
	if i := slices.IndexFunc(live, func(m Mandate) bool { return m.Merchant == merchant }); i >= 0 {
		return live[i], true
	}
	return Mandate{}, false
}

// Grant returns the change that makes m its merchant's mandate, in place of any other. The merchant
// and the payer's platform, if any, are told.
func Grant(b *sequencer.Batch, m Mandate, platform id.Principal) func() {
	old, replaces := Get(b, m.Link, m.Merchant)
	return func() {
		if old.ID == m.ID {
			return
		}
		if replaces {
			Revoke(b, old, platform)
		}
		sequencer.Use[workingSet](b).put(m)
		announce(b, m, "mandate.granted", platform)
	}
}

// Revoke ends a mandate that OnLink or Get returned. Call it from a decision's Change.
func Revoke(b *sequencer.Batch, m Mandate, platform id.Principal) {
	m.RevokedAt = new(b.Now)
	sequencer.Use[workingSet](b).put(m)
	announce(b, m, "mandate.revoked", platform)
}

func announce(b *sequencer.Batch, m Mandate, eventType outbox.Type, platform id.Principal) {
	outbox.Publish(b, m.Merchant, eventType, m)
	outbox.Publish(b, platform, eventType, m)
}
