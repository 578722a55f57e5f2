package interbank

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/backlog"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	// commandsAtOnce keeps a large message from holding the writer's lock for long.
	commandsAtOnce = 256
	// A message with up to startedAtOnce transactions starts their workflows itself. The sweeper paces a larger one.
	startedAtOnce = 32
	// startGrace gives such a workflow time to finish before the sweeper looks.
	startGrace = 3 * time.Second
	// resumeAfter is how long a message may be half taken in before we finish that unasked.
	resumeAfter = 10 * time.Second
)

// intake is one attempt at taking a message's transactions in. Any number may run at once, or one after a
// crash: the stored count of those taken gives each transaction one turn.
type intake struct {
	sender    audit.Actor
	read      *iso20022.Message
	record    Message
	directory participant.Directory
	// misbound counts the transactions that name another participant as payer.
	misbound int
	// noRoom refuses the message unless it is on record. It is decided once, so that all transactions share its fate.
	noRoom error
}

// claiming returns the record of a message that takes its id for good.
func (m Message) claiming(read *iso20022.Message) Message {
	m.key = keyOf(m.Sender, "MsgId", cmp.Or(read.BusinessID, read.ID))
	m.fingerprint, m.Transactions = read.Fingerprint[:], len(read.Transactions)
	return m
}

// turn is the result of one transaction's command.
type turn struct {
	message Message
	// pending is the transaction, if this command took it in and it needs a workflow.
	pending *Transaction
}

// takeIn returns the stored message, and whether all that it needs of workflows was started. A message
// whose id was used for other content is an *iso20022.Rejection.
func (s *Service) takeIn(ctx context.Context, in *intake) (stored Message, started bool, err error) {
	count := len(in.read.Transactions)
	in.noRoom = backlog.Admit(ctx, backlog.OfMessage(in.record.Sender, count))
	for _, t := range in.read.Transactions {
		if namesAnotherPayer(in.directory, in.record.Sender, t) != nil {
			in.misbound++
		}
	}
	for from := 0; from < count; from = stored.Taken {
		drafts, err := s.draft(ctx, in, from, min(from+commandsAtOnce, count))
		if err != nil {
			return stored, false, err
		}
		commands := make([]sequencer.Command[turn], len(drafts))
		for i, d := range drafts {
			commands[i] = in.command(d)
		}
		turns, err := sequencer.SubmitAll(ctx, s.Sequencer, commands...)
		if err != nil {
			return stored, false, err
		}
		for _, turn := range turns {
			if stored = turn.message; turn.pending != nil && count <= startedAtOnce {
				started = s.Start(ctx, *turn.pending)
			}
		}
	}
	return stored, started, nil
}

// draft is a transaction with all that can be decided without the lock.
type draft struct {
	Transaction
	fault *iso20022.Rejection
}

func (s *Service) draft(ctx context.Context, in *intake, from, before int) ([]draft, error) {
	drafts, originals := make([]draft, before-from), &pgx.Batch{}
	for i, read := range in.read.Transactions[from:before] {
		d := &drafts[i]
		d.Transaction = Transaction{
			ID: id.NewInterbank(), Position: from + i, Type: in.read.Type, MsgID: in.read.ID, IDs: read.IDs,
			key: transactionKey(in.record.Sender, read), fingerprint: read.Fingerprint[:], Sender: in.record.Sender, Amount: read.Amount,
		}
		d.Receiver, d.fault = route(in.directory, in.read, d.Sender, read)
		if d.fault = cmp.Or(d.fault, read.Fault); read.Date.Valid() {
			d.RequestedDay = read.Date
		} else if read.Date != "" {
			d.fault = cmp.Or(d.fault, reject(iso20022.InvalidDate, "IntrBkSttlmDt: %s is not the open business day", read.Date))
		}
		if read.Original != nil && d.fault == nil {
			queueOriginal(originals, *read.Original, returnable(d.Sender, d.Receiver), func(original Transaction, fault *iso20022.Rejection) {
				d.Original, d.Receiver, d.fault = original.ID, original.Sender, fault
			})
		}
	}
	if originals.Len() == 0 {
		return drafts, nil
	}
	return drafts, s.DB.SendBatch(ctx, originals).Close()
}

func (in *intake) command(d draft) sequencer.Command[turn] {
	return func(b *sequencer.Batch) (decision sequencer.Decision[turn], err error) {
		m, known := sequencer.Use[messages](b).byKey.Get(b, in.record.key)
		if !known && in.noRoom != nil {
			return decision, in.noRoom
		}
		if !known {
			m = in.record
		}
		if !bytes.Equal(m.fingerprint, in.record.fingerprint) {
			element := map[bool]string{true: "GrpHdr/MsgId", false: "AppHdr/BizMsgIdr"}[in.read.BusinessID == ""]
			return decision, reject(iso20022.Duplicate, "%s: you used it for other content at %s", element, m.ReceivedAt.UTC().Format(time.RFC3339))
		}
		take := func(b *sequencer.Batch) (sequencer.Decision[turn], error) { return d.take(b, m), nil }
		switch decision.Result.message = m; {
		case m.Taken == d.Position:
			decision, _ = take(b)
		case m.Taken < d.Position:
			_, _ = sequencer.Rehearse(b, take) // Its turn comes later in this batch, so its rows load with the others'.
		}
		if d.Position > 0 || in.sender.ID == "" {
			return decision, nil
		}
		refused := map[bool]refusal.Code{true: refusal.Forbidden}[in.misbound > 0]
		return decision.And(func() { audit.Add(b, in.sender, auditedMessage, m.ID, refused) }), nil
	}
}

// take gives a transaction its first status. Funds are held here, so those of one message get them in order.
func (d draft) take(b *sequencer.Batch, m Message) sequencer.Decision[turn] {
	t, set := d.Transaction, sequencer.Use[transactions](b)
	t.Message, t.ReceivedAt, t.DueAt = m.ID, earlier(m.ReceivedAt, b.Now), b.Now
	if m.Transactions <= startedAtOnce {
		t.DueAt = b.Now.Add(startGrace)
	}
	m.Taken++
	counted := func() { sequencer.Use[messages](b).put(m) }

	fault := d.fault
	if fault == nil {
		available := b.Balance(participant.Account(t.Sender, t.Amount.Currency)).Available()
		fault = cmp.Or(standingOf(b, t).check(t), checkReturn(t, get(b, t.Original)), checkFunds(t, available))
		t.ValidatedAt = earlier(m.ValidatedAt, b.Now)
	}
	if t.key != "" {
		use, used := set.byKey.Get(b, t.key)
		if used && use.message != m.ID && bytes.Equal(use.fingerprint, t.fingerprint) {
			return sequencer.Decision[turn]{Result: turn{message: m}, Change: counted}.
				And(func() { set.repeats.Add(m.ID, t.Position, use.transaction) })
		}
		if used {
			fault, t.key = reject(iso20022.Duplicate, "%s: you used it for %s", t.key[len(t.Sender)+1:], use.transaction), ""
		}
	}
	result, after := turn{message: m}, t.become(iso20022.Pending, b.Now)
	if fault != nil {
		after = t.reject(fault, b.Now)
	} else {
		result.pending = &after
	}
	decided := decide(b, t, after)
	return sequencer.Decision[turn]{Result: result, Posting: decided.Posting, Change: decided.Change}.And(counted)
}

// earlier keeps the times of the statuses in order, though the first two are by another clock.
func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
