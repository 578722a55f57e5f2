// Package movement is the machinery that every movement of money shares: its row, its attempts at a
// bank, the evidence about them, and the one function that turns evidence into a status.
// What differs between kinds of movement is behind Rules.
package movement

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Kind is a movement's type. It is also the first part of its events' types.
type Kind string

const (
	// Payment takes money from a payer's bank account for a merchant.
	Payment Kind = "payment_intent"
	// Refund gives some of a payment back.
	Refund Kind = "refund"
	// Transfer moves a payer's money to someone's bank account.
	Transfer Kind = "transfer"
	// Payout moves a merchant's balance to its bank account.
	Payout Kind = "payout"
	// Repayment gives a payer money that operators found to be owed.
	Repayment Kind = "repayment"
)

// Step names one request to a bank within a movement.
type Step string

const (
	// Debit takes money from the linked account.
	Debit Step = "debit"
	// Authorize reserves money there.
	Authorize Step = "authorize"
	// Capture takes some or all of what was reserved, and frees the rest.
	Capture Step = "capture"
	// Void frees all that was reserved.
	Void Step = "void"
	// Credit pays money into the payee's account.
	Credit Step = "credit"
	// Return pays money back into the linked account.
	Return Step = "return"
)

// NeedsConsent reports whether the step is a new claim on the payer's account. The others go ahead
// whatever has become of the link.
func (s Step) NeedsConsent() bool {
	return s == Debit || s == Authorize
}

// Flow is what an executed step adds to our account at its bank.
func (s Step) Flow(amount money.Minor) money.Minor {
	switch s {
	case Debit, Capture:
		return amount
	case Credit, Return:
		return -amount
	}
	return 0
}

// Payee is a bank account that money goes to.
type Payee struct {
	Institution  id.Institution `json:"institution"`
	MaskedNumber string         `json:"masked_account_number"`
	// SealedNumber is sealed for the movement's id.
	SealedNumber secret.Sealed `json:"-"`
	// Fingerprint recognises the account without naming it.
	Fingerprint string `json:"-"`
}

// Metadata is the owner's own notes. It is stored and returned, never interpreted.
type Metadata map[string]string

// Route is the step in hand, and where it goes.
type Route struct {
	Step        Step           `json:"step,omitempty"`
	Institution id.Institution `json:"institution,omitempty"`
	Link        id.Link        `json:"link,omitempty"`
}

// Approval is how a payer agreed in person.
type Approval string

// A login is enough, unless the risk policy wants a code or the bank's own confirmation too.
const (
	ByLogin Approval = "LOGIN"
	ByCode  Approval = "CODE"
	ByBank  Approval = "BANK"
)

// Movement is one row of movements, with its attempts.
type Movement struct {
	ID        id.Movement
	Kind      Kind
	Owner     id.Principal
	Amount    money.Amount
	OrderRef  string
	ReturnURL string
	Metadata  Metadata
	CreatedAt time.Time
	// Payment is the one that a refund gives back.
	Payment id.Movement
	Payee   Payee

	Status  Status
	Version int
	Failure FailureCode
	Action  Action

	// Try counts from 1. A payer whose bank declines at checkout may try another account.
	Try int
	Route
	// Round counts the requests of this step that provably lapsed, and were made anew.
	Round    int
	Attempts []Attempt
	// ReservedAt is when this try's hold was placed, if it was. It stays after the hold has ended.
	ReservedAt time.Time

	// Payer and Platform are known once Link is.
	Payer, Platform id.Principal
	// A debit goes ahead under a Mandate, or with the payer's Approval.
	Mandate  id.Mandate
	Approval Approval
	// LinkShared says that the owner may know the link's id.
	LinkShared bool

	// Captured is what a capture asked for, and Fee what the merchant pays for the payment.
	Captured, Fee money.Minor
	// Refunded has gone back, and Refunding is on its way, by Refunds refunds in all.
	Refunded, Refunding money.Minor
	Refunds             int

	// Contradicted says that a bank has taken back an answer on which the step in hand rests.
	Contradicted bool
	// Quarantined says that a restore may have forgotten what became of it, or of a request that it repeats.
	Quarantined bool
	// Waits counts how often the step has had to wait; the next wait grows with it.
	Waits int
	// ExpiresAt is the deadline for approving and sending. It means nothing once a request has left.
	ExpiresAt time.Time
	// DueAt is when the workflow should next act, and zero when nothing is left to do.
	DueAt     time.Time
	UpdatedAt time.Time
}

// Rules is what one kind of movement decides for itself.
type Rules interface {
	// CheckAccount says why the account cannot be used for a step that needs consent, or returns "".
	CheckAccount(*sequencer.Batch, Movement) FailureCode
	// Authorize says why the owner has no right to such a step, or returns "".
	Authorize(*sequencer.Batch, Movement) FailureCode
	// Conclude moves on from a step that was executed (failure is "") or that never will be.
	Conclude(m Movement, failure FailureCode, now time.Time) Movement
	// Postings lists all that the ledger holds for a movement in this state. One change adds one at most.
	Postings(Movement) []ledger.Posting
	// Accompany decides the other changes that go with a movement's own, such as events and totals.
	Accompany(*sequencer.Batch, Change) (func(), error)
}

// PostingKey is the business key of one of the postings of the try in hand.
func (m Movement) PostingKey(name string) ledger.Key {
	if m.Try > 1 {
		name += "." + strconv.Itoa(m.Try)
	}
	return ledger.Key(string(m.ID) + "/" + name)
}

// Hold is the posting that reserves the amount on an account, for the try in hand.
func (m Movement) Hold(on ledger.Account) ledger.Posting {
	return ledger.Posting{Key: m.PostingKey("hold"), Hold: ledger.Leg{Account: on, Amount: m.Amount.Minor}}
}

// Release is the posting that ends that hold, and moves nothing.
func (m Movement) Release() ledger.Posting {
	return ledger.Posting{Key: m.PostingKey("release"), Releases: m.PostingKey("hold")}
}

// Move is the legs that take the amount from one account to another.
func (m Movement) Move(from, to ledger.Account) []ledger.Leg {
	return []ledger.Leg{ledger.Debit(from, m.Amount.Minor), ledger.Credit(to, m.Amount.Minor)}
}

// Account is a ledger account in the movement's currency.
func Account[Owner ~string](m Movement, kind ledger.Kind, owner Owner) ledger.Account {
	return ledger.Account{Kind: kind, Owner: string(owner), Currency: m.Amount.Currency}
}

// StepAmount is what the step in hand moves: the whole amount, unless less was captured.
func (m Movement) StepAmount() money.Amount {
	return money.Amount{Minor: cmp.Or(m.Captured, m.Amount.Minor), Currency: m.Amount.Currency}
}

// Begin returns a copy that is ready to send its next step, and may wait for that until deadline.
func (m Movement) Begin(step Step, now, deadline time.Time) Movement {
	m.Step, m.Round, m.Waits, m.DueAt, m.ExpiresAt = step, 0, 0, now, deadline
	return m.Become(m.working())
}

// working is the status of a step that is on its way.
func (m Movement) working() Status {
	if m.Step == Capture {
		return Captured
	}
	return Processing
}

// Reserved reports whether this try has had its hold.
func (m Movement) Reserved() bool {
	return !m.ReservedAt.IsZero()
}

// AwaitsPayer reports whether the movement waits for a decision on our pages, with nothing sent.
func (m Movement) AwaitsPayer() bool {
	return m.Status.NeedsSomeone() && !m.Reserved()
}

func (m Movement) inHand(a Attempt) bool {
	return a.Try == m.Try && a.Step == m.Step && a.Round == m.Round
}

// isPast reports whether the movement has ended, or has moved on from the attempt's step.
func (m Movement) isPast(a Attempt) bool {
	return m.Status.Final() || !m.inHand(a)
}

// Attempt returns the attempt at the step in hand. Its State is "" if there is none.
func (m Movement) Attempt() Attempt {
	return m.findAttempt(m.inHand)
}

// AttemptWith returns the attempt that has a reference. Its State is "" if there is none.
func (m Movement) AttemptWith(reference Reference) Attempt {
	return m.findAttempt(func(a Attempt) bool { return a.Reference == reference })
}

// AttemptAt returns this try's first attempt at a step.
func (m Movement) AttemptAt(step Step) Attempt {
	m.Step, m.Round = step, 0
	return m.Attempt()
}

func (m Movement) findAttempt(matches func(Attempt) bool) Attempt {
	if i := slices.IndexFunc(m.Attempts, matches); i >= 0 {
		return m.Attempts[i]
	}
	return Attempt{}
}

// withAttempt returns a copy in which attempt replaces its earlier state.
func (m Movement) withAttempt(attempt Attempt) Movement {
	others := slices.DeleteFunc(slices.Clone(m.Attempts), func(a Attempt) bool { return a.Reference == attempt.Reference })
	m.Attempts = slices.Insert(others, len(others), attempt)
	return m
}

// withoutResend returns a copy whose request under way is not sent again.
func (m Movement) withoutResend() Movement {
	attempt := m.Attempt()
	attempt.ResendUntil = time.Time{}
	return m.withAttempt(attempt)
}
