// Package movement is the machinery that every movement of money shares: its row, its attempts at a
// bank, the evidence about them, and the one function that turns evidence into a status.
// What differs between kinds of movement is behind Rules.
package movement

import (
	"slices"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Kind is a movement's type. It is also the first part of its events' types.
type Kind string

// Payment takes money from a payer's bank account for a merchant.
const Payment Kind = "payment_intent"

// Step names one request to a bank within a movement.
type Step string

// Debit takes money from the linked account.
const Debit Step = "debit"

// Metadata is the owner's own notes. It is stored and returned, never interpreted.
type Metadata map[string]string

// Route is where the step in hand goes.
type Route struct {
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

	Status  Status
	Version int
	Failure FailureCode
	Action  Action

	// Try counts from 1. A payer whose bank declines at checkout may try another account.
	Try int
	// Step is the request in hand.
	Step Step
	Route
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
	// CheckAccount says why the account cannot be used for the step in hand, or returns "".
	CheckAccount(*sequencer.Batch, Movement) FailureCode
	// Authorize says why the owner has no right to the step in hand, or returns "".
	Authorize(*sequencer.Batch, Movement) FailureCode
	// Conclude moves on from a step that was executed (failure is "") or that never will be.
	Conclude(m Movement, failure FailureCode) Movement
	// Postings lists all that the ledger holds for a movement in this state. One change adds one at most.
	Postings(Movement) []ledger.Posting
	// Record makes the other changes that go with a movement's own: events and totals.
	Record(*sequencer.Batch, Change)
}

// PostingKey is the business key of one of the postings of the try in hand.
func (m Movement) PostingKey(name string) ledger.Key {
	if m.Try > 1 {
		name += "." + strconv.Itoa(m.Try)
	}
	return ledger.Key(string(m.ID) + "/" + name)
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
	return a.Try == m.Try && a.Step == m.Step
}

// Attempt returns the attempt at the step in hand. Its State is "" if there is none.
func (m Movement) Attempt() Attempt {
	return m.findAttempt(m.inHand)
}

func (m Movement) findAttempt(matches func(Attempt) bool) Attempt {
	if i := slices.IndexFunc(m.Attempts, matches); i >= 0 {
		return m.Attempts[i]
	}
	return Attempt{}
}

// withAttempt returns a copy in which attempt replaces any other of its step.
func (m Movement) withAttempt(attempt Attempt) Movement {
	others := slices.DeleteFunc(slices.Clone(m.Attempts), func(a Attempt) bool { return a.Try == attempt.Try && a.Step == attempt.Step })
	m.Attempts = slices.Insert(others, len(others), attempt)
	return m
}
