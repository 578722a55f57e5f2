// Package terms is what an operator has agreed with a merchant: its fee, its reserve and its payouts.
package terms

import (
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/secret"
)

// Schedule says how often a merchant is paid without asking.
type Schedule string

// The schedules.
const (
	Manual Schedule = "MANUAL"
	Daily  Schedule = "DAILY"
	Weekly Schedule = "WEEKLY"
)

// Every is zero for Manual.
func (s Schedule) Every() time.Duration {
	return map[Schedule]time.Duration{Daily: 24 * time.Hour, Weekly: 7 * 24 * time.Hour}[s]
}

// Terms hold for one merchant in one currency. The zero value has no fee, no reserve and no payout account.
type Terms struct {
	Merchant       id.Principal   `json:"merchant_id"`
	Currency       money.Currency `json:"currency"`
	FeeBasisPoints int64          `json:"fee_basis_points"`
	FeeFixed       money.Minor    `json:"fee_fixed_minor"`
	Reserve        money.Minor    `json:"reserve_minor"`
	Schedule       Schedule       `json:"payout_schedule"`
	NextPayoutAt   *time.Time     `json:"next_payout_at"`

	PayoutInstitution  id.Institution `json:"payout_institution,omitempty"`
	PayoutMaskedNumber string         `json:"payout_masked_account_number,omitempty"`
	// SealedPayoutNumber is sealed for RowID.
	SealedPayoutNumber secret.Sealed `json:"-"`
}

// RowID names the row of a merchant's terms in a currency.
func RowID(merchant id.Principal, currency money.Currency) string {
	return string(merchant) + ":" + string(currency)
}

// Fee is the percentage, rounded half up to a minor unit, plus the fixed part, and never more than the amount.
// An amount has twelve digits and basis points have five, so the product fits.
func (t Terms) Fee(amount money.Minor) money.Minor {
	return min((amount*money.Minor(t.FeeBasisPoints)+5_000)/10_000+t.FeeFixed, amount)
}
