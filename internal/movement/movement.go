// Package movement is the machinery that every movement of money shares: its row, its attempts at a
// bank, the evidence about them, and the one function that turns evidence into a status.
// What differs between kinds of movement is behind Rules.
package movement

import (
	"slices"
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

	// Step is the request in hand, and Institution the bank that it goes to.
	Step        Step
	Link        id.Link
	Institution id.Institution
	Attempts    []Attempt
	// Reserved says that a hold was placed. It stays true after the hold has ended.
	Reserved bool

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
	// Announce publishes the movement's new status.
	Announce(*sequencer.Batch, Movement)
}

// PostingKey is the business key of one of the movement's postings.
func (m Movement) PostingKey(name string) ledger.Key {
	return ledger.Key(string(m.ID) + "/" + name)
}

// Attempt returns the attempt at the step in hand. Its State is "" if there is none.
func (m Movement) Attempt() Attempt {
	return m.findAttempt(func(a Attempt) bool { return a.Step == m.Step })
}

func (m Movement) findAttempt(matches func(Attempt) bool) Attempt {
	if i := slices.IndexFunc(m.Attempts, matches); i >= 0 {
		return m.Attempts[i]
	}
	return Attempt{}
}

// withAttempt returns a copy in which attempt replaces any other of its step.
func (m Movement) withAttempt(attempt Attempt) Movement {
	others := slices.DeleteFunc(slices.Clone(m.Attempts), func(a Attempt) bool { return a.Step == attempt.Step })
	m.Attempts = slices.Insert(others, len(others), attempt)
	return m
}
