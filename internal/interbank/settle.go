package interbank

import (
	"context"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/sequencer"
)

type decision = sequencer.Decision[Transaction]

func standingOf(b *sequencer.Batch, t Transaction) standing {
	return standing{sender: participant.Of(b, t.Sender), receiver: participant.Of(b, t.Receiver), calendar: calendar.Of(b), now: b.Now}
}

// decide is the decision that before becomes after. Every write of a transaction passes through it, so that
// its posting, its original's total and its sender's final pacs.002 commit with it.
func decide(b *sequencer.Batch, before, after Transaction) decision {
	original, claimed := get(b, after.Original), after.claim()-before.claim()
	d := decision{Result: after, Change: func() {
		set := sequencer.Use[transactions](b)
		if set.put(after); claimed != 0 {
			if original.Returned += claimed; claimed > 0 {
				original.Returns++
			}
			set.put(original)
		}
		if after.Status.Final() {
			publishOutcome(b, after)
		}
	}}
	if postings := after.postings(); len(postings) > len(before.postings()) {
		d.Posting = &postings[len(postings)-1]
	}
	return d
}

// step commits what follows for a transaction in one status. In any other it changes nothing, but still
// takes the lock and commits: when it returns, all that it saw is durable.
func (s *Service) step(ctx context.Context, transactionID id.Movement, from iso20022.Status, next func(*sequencer.Batch, Transaction) decision) (Transaction, error) {
	return s.tell(sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (decision, error) {
		if from == iso20022.Pending && pause.Of(b).Has(pause.Gateway) {
			return decision{}, pause.ErrGateway
		}
		switch t := get(b, transactionID); t.Status {
		case "":
			return decision{}, errNoTransaction
		case from:
			return next(b, t), nil
		default:
			return decision{Result: t}, nil
		}
	}))
}

// Settle moves the money of a pending transaction, unless a suspension or the cut-off has come between.
func (s *Service) Settle(ctx context.Context, transactionID id.Movement) (Transaction, error) {
	return s.step(ctx, transactionID, iso20022.Pending, func(b *sequencer.Batch, t Transaction) decision {
		now := standingOf(b, t)
		if fault := now.check(t); fault != nil {
			return decide(b, t, t.reject(fault, b.Now))
		}
		posted := t.become(iso20022.Posted, b.Now)
		posted.Day = now.calendar.At(b.Now)
		return decide(b, t, posted)
	})
}

// Confirm makes a posted transaction final, and tells both banks. Call it only after Settle has returned:
// a commit can be seen before it is durable, so ACCC must not be in the commit that it vouches for.
func (s *Service) Confirm(ctx context.Context, transactionID id.Movement) (Transaction, error) {
	payment, err := s.forwarded(ctx, transactionID)
	if err != nil {
		return Transaction{}, err
	}
	details := iso20022.DetailsOf(payment)
	return s.step(ctx, transactionID, iso20022.Posted, func(b *sequencer.Batch, t Transaction) decision {
		settled, sender, receiver := t.become(iso20022.Settled, b.Now), participant.Of(b, t.Sender), participant.Of(b, t.Receiver)
		return decide(b, t, settled).And(func() { publishCredit(b, settled, sender, receiver, details, payment) })
	})
}
