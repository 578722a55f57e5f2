package movement

import (
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
)

// Reference is the name by which we and a bank know one request. It is unique per institution.
type Reference string

// AttemptState is what is known about a request.
type AttemptState string

const (
	// Sent means that permission to send was given, and nothing has been heard since.
	Sent AttemptState = "SENT"
	// Unsent means that the only holder of that permission has reported that no byte left, or that the bank turned it away unread.
	Unsent AttemptState = "UNSENT"
	// InDoubt means that the send ended without a conclusive answer.
	InDoubt AttemptState = "IN_DOUBT"
	// NotOnRecord means that the bank has not seen the request, but it may still arrive.
	NotOnRecord AttemptState = "NOT_ON_RECORD"
	// Acknowledged means that the bank has the request and has not finished.
	Acknowledged AttemptState = "ACKNOWLEDGED"
	// Unconfirmed means that the bank has the request and waits for the payer.
	Unconfirmed AttemptState = "UNCONFIRMED"
	// Done means that the bank moved the money.
	Done AttemptState = "EXECUTED"
	// Refused means that the bank will never move the money.
	Refused AttemptState = "DECLINED"
	// Lapsed means that the request expired without reaching the bank, by its word or by our operators'.
	Lapsed AttemptState = "LAPSED"
)

// Concluded reports whether the request's fate is known for good.
func (s AttemptState) Concluded() bool { return s == Done || s == Refused || s == Lapsed }

// atBank reports whether the bank has said that it is working on the request.
func (s AttemptState) atBank() bool { return s == Acknowledged || s == Unconfirmed }

// NothingSent reports whether it is certain that no request has left.
func (s AttemptState) NothingSent() bool { return s == "" || s == Unsent }

// Terms are an institution's promises, on which resending and giving up depend.
type Terms struct {
	// DeduplicatesFor is how long the bank answers a repeated reference without executing it again.
	DeduplicatesFor time.Duration
	// EnforcesExpiry says that the bank executes no request that arrives after its expiry.
	EnforcesExpiry bool
	// RequestTTL is how long after it is opened a request expires.
	RequestTTL time.Duration
	// Timeout bounds one call.
	Timeout time.Duration
	// Reference is a fresh one, in the form that the bank wants, for an attempt that needs one.
	Reference Reference
	// ResendsSpent says that the bank's retry budget has no room for a resend now.
	ResendsSpent bool
}

// Attempt is one request to a bank. It is committed before the request is sent, and keeps the terms
// under which it was opened.
type Attempt struct {
	Try         int
	Step        Step
	Round       int
	Institution id.Institution
	Reference   Reference
	Amount      money.Amount
	State       AttemptState

	// Sends counts the permissions given. Sender is the holder of the latest.
	Sends  int
	Sender string
	// Resent says that a permission was given while an earlier send was still in doubt.
	Resent bool
	// Disputed says that the bank has claimed to have the request, in words that we could not accept.
	Disputed bool

	OpenedAt    time.Time
	ExpiresAt   time.Time
	ExpiryBinds bool
	// ResendUntil is zero where a second send could move money twice.
	ResendUntil time.Time
	// ObservedAt is the bank's time on the latest word that it is still working.
	ObservedAt time.Time
	// ExecutedAt is when we learned that it was executed, and so the time of its posting.
	ExecutedAt time.Time
}

// open gives the first permission to send: the very first, or the first after a send that never left.
func (a Attempt) open(sender string, terms Terms, now time.Time) Attempt {
	a.State, a.Sends, a.Sender = Sent, a.Sends+1, sender
	a.OpenedAt, a.ExpiresAt, a.ExpiryBinds = now, now.Add(terms.RequestTTL), terms.EnforcesExpiry
	a.ResendUntil = time.Time{}
	if terms.DeduplicatesFor > 0 {
		// Half the window leaves room for a slow request and for the bank's clock.
		a.ResendUntil = now.Add(min(terms.DeduplicatesFor/2, terms.RequestTTL))
	}
	return a
}

// Booked is what the ledger has added to our account at the bank for the request.
func (a Attempt) Booked() money.Minor {
	if a.State != Done {
		return 0
	}
	return a.Step.Flow(a.Amount.Minor)
}

// Expired reports whether a bank that goes by the request's expiry can no longer execute it.
func (a Attempt) Expired(now time.Time) bool {
	return now.After(a.ExpiresAt.Add(expiryMargin))
}

func (a Attempt) mayResend(now time.Time) bool {
	return a.State == NotOnRecord && !a.Disputed && now.Before(a.ResendUntil)
}

// resend gives permission to send the identical request again.
func (a Attempt) resend(sender string) Attempt {
	a.State, a.Sends, a.Sender, a.Resent = Sent, a.Sends+1, sender, true
	return a
}
