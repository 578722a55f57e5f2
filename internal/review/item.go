// Package review is the queue of what needs a person, and the two-person way in which it is resolved.
package review

import (
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/ledger"
)

// Status is where an item stands.
type Status string

// An item is resolved by operators or by a rule. It is cleared when later evidence removes its cause.
const (
	ManualReview     Status = "MANUAL_REVIEW"
	AwaitingApproval Status = "AWAITING_APPROVAL"
	Resolved         Status = "RESOLVED"
	Cleared          Status = "CLEARED"
)

// Open reports whether the item still needs someone.
func (s Status) Open() bool {
	return s == ManualReview || s == AwaitingApproval
}

// The five kinds of difference between a statement and the ledger.
const (
	ExternalOnly  movement.ReviewReason = "EXTERNAL_ONLY"
	InternalOnly  movement.ReviewReason = "INTERNAL_ONLY"
	AmountDiffers movement.ReviewReason = "AMOUNT_DIFFERS"
	StatusDiffers movement.ReviewReason = "STATUS_DIFFERS"
	Duplicate     movement.ReviewReason = "DUPLICATE"
)

// Key says what an item is about.
type Key string

// AboutRequest is the second word of a RequestKey.
const AboutRequest = "request"

// RequestKey is that of the difference about one request.
func RequestKey(institution id.Institution, reference movement.Reference) Key {
	return Key(string(institution) + " " + AboutRequest + " " + string(reference))
}

// Facts are what reconciliation has found. Amounts are positive for money into our account at the bank.
type Facts struct {
	Reason      movement.ReviewReason `json:"reason" doc:"One of the five differences, a verdict on evidence, MANUAL_REVIEW for a long doubt, RETURN_FAILED, DELIVERY_IN_DOUBT or VOID_FAILED."`
	Institution id.Institution        `json:"institution"`
	Movement    id.Movement           `json:"movement_id,omitempty"`
	Merchant    id.Principal          `json:"merchant_id,omitempty"`
	Reference   movement.Reference    `json:"reference"`
	Currency    money.Currency        `json:"currency"`
	Day         calendar.Day          `json:"day,omitempty" doc:"Only a difference on a statement has one."`
	Ledger      money.Minor           `json:"ledger_minor" doc:"What the movement added to our account at the bank, by our books."`
	Bank        money.Minor           `json:"bank_minor" doc:"What it added by the bank's."`
	Detail      string                `json:"detail"`
}

// ReviewItem is work for a person.
type ReviewItem struct { //nolint:revive // The name is also the OpenAPI schema's.
	ID      id.Review `json:"id"`
	Status  Status    `json:"status" enum:"MANUAL_REVIEW,AWAITING_APPROVAL,RESOLVED,CLEARED"`
	Version int       `json:"status_version"`
	Facts
	Amount     money.Minor   `json:"amount_minor" doc:"What is in doubt, or was."`
	Adjusted   money.Minor   `json:"adjusted_minor" doc:"What resolutions have added to our account at the bank."`
	Held       money.Minor   `json:"held_minor" doc:"What the merchant cannot withdraw because of it."`
	Resolution id.Resolution `json:"resolution_id,omitempty" doc:"The latest. An item that a rule resolved has none."`
	Actions    []Action      `json:"actions" nullable:"false" doc:"What can resolve it."`
	OpenedAt   time.Time     `json:"opened_at"`
	UpdatedAt  time.Time     `json:"updated_at"`

	key        Key
	postings   int
	toMerchant money.Minor
	awaitsHold bool
	// covered is how much of a contradiction the statements' differences account for. It is not stored.
	covered money.Minor
}

// gap is how much more the bank has than the ledger.
func (i ReviewItem) gap() money.Minor {
	return i.Bank - i.Ledger - i.Adjusted
}

// merchantsShare is the part of the gap that can be a merchant's: not what was repaid to a payer, or booked as our own.
func (i ReviewItem) merchantsShare() money.Minor {
	gap := i.gap()
	return min(max(i.Bank-i.Ledger-i.toMerchant, min(gap, 0)), max(gap, 0))
}

// atRisk is what the bank lacks of a merchant's money: by its statement, or else by a contradiction of its own.
func (i ReviewItem) atRisk() money.Minor {
	switch {
	case i.Merchant == "":
		return 0
	case i.isDifference():
		return max(0, -i.merchantsShare())
	}
	return max(0, i.Amount-i.covered)
}

func (i ReviewItem) isDifference() bool {
	return i.Day != ""
}

func (i ReviewItem) actions() []Action {
	switch {
	case i.Status != ManualReview:
		return []Action{}
	case i.Reason == movement.StillUnknown:
		return []Action{ConfirmExecuted, ConfirmNotExecuted}
	case i.Reason == movement.NotReturned:
		return []Action{RepayPayer, Book}
	case i.Reason == movement.MayHaveLeft:
		return []Action{Book, RepayPayer}
	case i.merchantsShare() > 0:
		return []Action{CreditMerchant, RepayPayer, Book, Dismiss}
	case i.merchantsShare() < 0:
		return []Action{DebitMerchant, Book, Dismiss}
	case i.gap() != 0:
		return []Action{Book, Dismiss}
	}
	return []Action{Dismiss}
}

func account[Owner ~string](kind ledger.Kind, owner Owner, currency money.Currency) ledger.Account {
	return ledger.Account{Kind: kind, Owner: string(owner), Currency: currency}
}

func (i ReviewItem) postingKey() ledger.Key {
	return ledger.Key(string(i.ID) + "/" + strconv.Itoa(i.postings))
}

// adjusting returns the item with its gap closed, and the legs that close it against another account. A merchant takes only its share.
func (i ReviewItem) adjusting(against ledger.Account) (ReviewItem, []ledger.Leg) {
	gap := i.gap()
	if against.Kind == ledger.Merchant {
		gap = i.merchantsShare()
		// If the line is taken back, it is this merchant's money that is in doubt.
		i.Merchant, i.toMerchant = id.Principal(against.Owner), i.toMerchant+gap
	}
	i.Adjusted += gap
	return i, []ledger.Leg{ledger.Debit(account(ledger.Bank, i.Institution, i.Currency), gap), ledger.Credit(against, gap)}
}

// become returns the item's next version, and the posting, if any, that has the legs and brings its hold into
// line. While it is open, the merchant cannot withdraw what the bank lacks.
func (i ReviewItem) become(status Status, now time.Time, legs ...ledger.Leg) (ReviewItem, *ledger.Posting) {
	i.Status, i.Version, i.UpdatedAt, i.awaitsHold = status, i.Version+1, now, false
	var held money.Minor
	if status.Open() {
		held = i.atRisk()
	}
	if held == i.Held && len(legs) == 0 {
		return i, nil
	}
	posting := &ledger.Posting{Legs: legs}
	if i.Held > 0 {
		posting.Releases = i.postingKey()
	}
	if i.Held = held; held > 0 {
		posting.Hold = ledger.Credit(account(ledger.Doubt, i.Merchant, i.Currency), held)
	}
	i.postings++
	posting.Key = i.postingKey()
	return i, posting
}
