package interbank

import (
	"io"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/sequencer"
)

const object = "interbank_transaction"

// InterbankTransaction is what the API and events show of a transaction.
type InterbankTransaction struct { //nolint:revive // The name is also the OpenAPI schema's.
	ID            id.Movement     `json:"id" doc:"Also the ClrSysRef in our messages, and the id of its Temporal workflow."`
	Object        string          `json:"object" enum:"interbank_transaction"`
	Status        iso20022.Status `json:"status" enum:"RCVD,ACTC,PDNG,ACSP,ACCC,RJCT"`
	StatusVersion int             `json:"status_version"`
	History       []StatusTime    `json:"history" nullable:"false" doc:"Each status that it has had, oldest first."`
	money.Amount
	Sender   id.Principal  `json:"sender_id"`
	Receiver *id.Principal `json:"receiver_id"`
	Type     iso20022.Type `json:"message_type"`
	Message  id.Message    `json:"message" doc:"Our id of the message that brought it."`
	MsgID    string        `json:"message_id" doc:"The sender's MsgId."`
	iso20022.IDs
	Original       *id.Movement         `json:"original_id" doc:"The payment that a return gives back."`
	Returned       money.Minor          `json:"amount_returned_minor" doc:"Pending returns count."`
	Day            *calendar.Day        `json:"business_day"`
	FailureCode    *iso20022.Reason     `json:"failure_code"`
	FailureMessage *string              `json:"failure_message"`
	NextAction     *movement.NextAction `json:"next_action" doc:"Always null: nobody has to act."`
	NextCheckAt    *time.Time           `json:"next_check_at"`
}

// StatusTime says when a transaction got a status.
type StatusTime struct {
	Status iso20022.Status `json:"status"`
	At     time.Time       `json:"at"`
}

// View returns the public form of the transaction.
func (t Transaction) View() InterbankTransaction {
	view := InterbankTransaction{
		ID: t.ID, Object: object, Status: t.Status, StatusVersion: t.Version, Amount: t.Amount, Sender: t.Sender, Receiver: movement.OrNull(t.Receiver),
		Type: t.Type, Message: t.Message, MsgID: t.MsgID, IDs: t.IDs, Original: movement.OrNull(t.Original), Returned: t.Returned,
		Day: movement.OrNull(t.Day), FailureCode: movement.OrNull(t.Rejection.Reason), FailureMessage: movement.OrNull(t.Rejection.Detail),
		NextCheckAt: movement.OrNull(t.DueAt),
	}
	for _, step := range []StatusTime{
		{iso20022.Received, t.ReceivedAt},
		{iso20022.Validated, t.ValidatedAt},
		{iso20022.Pending, t.PendingAt},
		{iso20022.Posted, t.PostedAt},
		{t.Status, t.FinalAt},
	} {
		if !step.At.IsZero() {
			view.History = append(view.History, StatusTime{step.Status, step.At.UTC().Truncate(time.Microsecond)})
		}
	}
	return view
}

// WriteStatus writes a pacs.002 about this transaction alone.
func (t Transaction) WriteStatus(out io.Writer, at time.Time) error {
	return iso20022.Report{Message: t.MsgID, Type: t.Type, Partial: true, Outcomes: []iso20022.Outcome{t.outcome()}}.Write(out, at)
}

// entry is the transaction as a line on the account of one of its two banks.
func (t Transaction) entry(owner id.Principal, sender, receiver participant.Participant) iso20022.Entry {
	entry := iso20022.Entry{
		Original: t.references(), Amount: t.Amount, BookedAt: t.PostedAt, Day: t.Day, DebtorAgent: sender.Agent(), CreditorAgent: receiver.Agent(),
	}
	if owner == t.Sender {
		entry.Amount.Minor = -t.Amount.Minor
	}
	return entry
}

// notice is an event's data: the transaction, and what it says in ISO 20022.
type notice struct {
	InterbankTransaction
	Document string `json:"document"`
	// Details and Payment are for the receiver.
	Details iso20022.Details `json:"details,omitzero"`
	Payment string           `json:"payment,omitempty"`
}

func text(write func(io.Writer) error) string {
	var document strings.Builder
	_ = write(&document) // A Builder never fails.
	return document.String()
}

func publishOutcome(b *sequencer.Batch, t Transaction) {
	happened := map[iso20022.Status]outbox.Type{iso20022.Settled: object + ".settled", iso20022.Rejected: object + ".rejected"}[t.Status]
	outbox.Publish(b, t.Sender, happened, notice{
		InterbankTransaction: t.View(), Document: text(func(out io.Writer) error { return t.WriteStatus(out, b.Now) }),
	})
}

func publishCredit(b *sequencer.Batch, t Transaction, sender, receiver participant.Participant, details iso20022.Details, payment []byte) {
	entry := t.entry(t.Receiver, sender, receiver)
	entry.Details = details
	outbox.Publish(b, t.Receiver, object+".credited", notice{
		InterbankTransaction: t.View(), Details: details, Payment: string(payment),
		Document: text(func(out io.Writer) error {
			return iso20022.WriteNotification(out, receiver.ISOAccount(t.Amount.Currency), entry, b.Now)
		}),
	})
}
