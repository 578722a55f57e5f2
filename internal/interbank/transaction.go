// Package interbank settles participant banks' payments to each other: gross, one by one, in our own ledger.
package interbank

import (
	"cmp"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/ledger"
)

// Transaction is one payment or return between two participants.
type Transaction struct {
	ID       id.Movement
	Message  id.Message
	Position int
	Type     iso20022.Type
	// MsgID and IDs are the sender's own.
	MsgID string
	iso20022.IDs
	key         dedupKey
	fingerprint []byte

	// Receiver is empty, and the amount zero, where that is why it was rejected.
	Sender, Receiver id.Principal
	Amount           money.Amount
	RequestedDay     calendar.Day
	// Original is the payment that a return gives back.
	Original id.Movement

	Status    iso20022.Status
	Version   int
	Rejection iso20022.Rejection
	// Returned has gone back or is on its way, by Returns returns in all.
	Returned money.Minor
	Returns  int
	// Day is the business day of its posting.
	Day calendar.Day

	// Each status has its time. FinalAt is that of ACCC or RJCT.
	ReceivedAt, ValidatedAt, PendingAt, PostedAt, FinalAt time.Time
	// DueAt is when the sweeper steps in, and zero once it is final.
	DueAt time.Time
}

// dedupKey is a sender's id together with its own name for something.
type dedupKey string

func keyOf(sender id.Principal, kind, name string) dedupKey {
	if name == "" {
		return ""
	}
	return dedupKey(string(sender) + " " + kind + " " + name)
}

// transactionKey is empty for a transaction that has neither id. Only its message's id guards that one.
func transactionKey(sender id.Principal, t iso20022.Transaction) dedupKey {
	if t.Original != nil {
		return keyOf(sender, "RtrId", t.Transaction) // Its UETR is the original's.
	}
	return cmp.Or(keyOf(sender, "UETR", t.UETR), keyOf(sender, "TxId", t.Transaction))
}

func postingKey[ID ~string](of ID, name string) ledger.Key {
	return ledger.Key(string(of) + "/" + name)
}

// postings lists all that the ledger holds for the transaction in this state. One step adds one at most.
func (t Transaction) postings() []ledger.Posting {
	if t.PendingAt.IsZero() {
		return nil
	}
	from, to := participant.Account(t.Sender, t.Amount.Currency), participant.Account(t.Receiver, t.Amount.Currency)
	hold := ledger.Posting{Key: postingKey(t.ID, "hold"), Hold: ledger.Leg{Account: from, Amount: t.Amount.Minor}}
	switch t.Status {
	case iso20022.Rejected:
		return []ledger.Posting{hold, {Key: postingKey(t.ID, "release"), Releases: hold.Key}}
	case iso20022.Posted, iso20022.Settled:
		settle := ledger.Posting{
			Key: postingKey(t.ID, "settle"), Releases: hold.Key,
			Legs: []ledger.Leg{ledger.Debit(from, t.Amount.Minor), ledger.Credit(to, t.Amount.Minor)},
		}
		if t.Original != "" {
			settle.Reverses = postingKey(t.Original, "settle")
		}
		return []ledger.Posting{hold, settle}
	}
	return []ledger.Posting{hold}
}

// claim is how much of its original a return takes up in this state.
func (t Transaction) claim() money.Minor {
	if t.Original == "" || t.PendingAt.IsZero() || t.Status == iso20022.Rejected {
		return 0
	}
	return t.Amount.Minor
}

func (t Transaction) become(status iso20022.Status, now time.Time) Transaction {
	t.Status, t.Version = status, t.Version+1
	switch status {
	case iso20022.Pending:
		t.PendingAt = now
	case iso20022.Posted:
		t.PostedAt = now
	case iso20022.Settled, iso20022.Rejected:
		t.FinalAt, t.DueAt = now, time.Time{}
	}
	return t
}

func (t Transaction) reject(why *iso20022.Rejection, now time.Time) Transaction {
	t.Rejection = *why
	return t.become(iso20022.Rejected, now)
}

func (t Transaction) references() iso20022.Original {
	return iso20022.Original{IDs: t.IDs, Message: t.MsgID, Type: t.Type, ClearingRef: string(t.ID)}
}

func (t Transaction) outcome() iso20022.Outcome {
	o := iso20022.Outcome{Original: t.references(), Status: t.Status, AcceptedAt: t.PendingAt, Day: t.Day}
	if t.Status == iso20022.Rejected {
		o.Rejection = &t.Rejection
	}
	return o
}
