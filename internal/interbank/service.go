package interbank

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	// answerWithin is how long the answer to a message waits for its transactions to be final.
	answerWithin = time.Second
	// pollEvery is how soon it sees what another process has settled.
	pollEvery = 100 * time.Millisecond

	auditedMessage audit.Action = "rtgs.message"
)

// Service takes messages in, settles their transactions and reports on them. It must not be copied.
type Service struct {
	DB           *pgxpool.Pool
	Sequencer    *sequencer.Sequencer
	Reader       *iso20022.Reader
	Participants participant.Store
	Calendar     calendar.Business
	// Start starts a transaction's workflow, and reports false if that is left to the sweeper.
	Start func(context.Context, Transaction) bool

	// waiting has a channel for each message whose answer waits.
	waiting sync.Map
	// progress has the count of each unfinished message at the last look.
	progress sync.Map
}

// Answer is what a message's sender gets.
type Answer struct {
	Report
	// Record is our record of the message. For a resend it is the first one's.
	Record   Message
	Replayed bool
	// Forbidden says that every transaction would debit another participant.
	Forbidden bool
}

// Write writes the pacs.002, or the admi.002.
func (a Answer) Write(ctx context.Context, out io.Writer) error {
	if a.Rejection != nil && a.Rejection.Unreadable {
		return iso20022.WriteUnreadable(out, a.Record.SHA256, a.Rejection, time.Now())
	}
	return a.Report.Write(ctx, out)
}

// Receive records a message from an admitted sender, and answers it. Only a failure on our side is an error,
// and the same message may then be sent again.
func (s *Service) Receive(ctx context.Context, sender audit.Actor, file []byte) (Answer, error) {
	digest := sha256.Sum256(file)
	record := Message{ID: id.NewMessage(), Sender: sender.ID, SHA256: digest[:], ReceivedAt: time.Now()}
	read, fault := s.Reader.Read(file)
	if fault == nil && !slices.Contains(iso20022.Taken, read.Type) {
		fault = iso20022.NotTaken(read.Type)
	}
	record.Type, record.MsgID = read.Type, read.ID

	in := &intake{sender: sender, read: read}
	queries := &pgx.Batch{}
	participant.QueueDirectory(queries, read.Agents, &in.directory)
	if err := s.store(ctx, record.SHA256, file, read, queries); err != nil {
		return Answer{}, err
	}
	if fault != nil {
		return s.record(ctx, sender, record, fault)
	}
	if record.ValidatedAt = time.Now(); read.Type.Family() == iso20022.StatusRequest {
		outcomes, whole, err := s.inquire(ctx, sender.ID, read.Inquiries)
		if fault, _ = errors.AsType[*iso20022.Rejection](err); err != nil && fault == nil {
			return Answer{}, err
		}
		answer, err := s.record(ctx, sender, record, fault)
		answer.Outcomes, answer.unread = outcomes, whole
		return answer, err
	}

	in.record = record.claiming(read)
	// Watching starts before the workflows do.
	changed := make(chan struct{}, 1)
	s.waiting.Store(record.ID, changed)
	defer s.waiting.Delete(record.ID)
	stored, started, err := s.takeIn(ctx, in)
	if duplicate, ok := errors.AsType[*iso20022.Rejection](err); ok {
		return s.record(ctx, sender, record, duplicate)
	}
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Record: stored, Replayed: stored.ID != record.ID, Forbidden: in.misbound == len(read.Transactions)}
	answer.Report, err = s.await(ctx, stored, started, changed)
	return answer, err
}

// record keeps a message that brings no transaction. It claims no id, so a corrected one may use the same.
func (s *Service) record(ctx context.Context, sender audit.Actor, m Message, fault *iso20022.Rejection) (Answer, error) {
	if fault != nil {
		m.Rejection = *fault
	}
	return sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[Answer], error) {
		answer := Answer{Report: Report{db: s.DB, Report: iso20022.Report{Message: m.MsgID, Type: m.Type, Rejection: fault, Partial: true}}, Record: m}
		return sequencer.Decision[Answer]{Result: answer, Change: func() {
			sequencer.Use[messages](b).put(m)
			audit.Add(b, sender, auditedMessage, m.ID, refusal.Code(m.Rejection.Reason))
		}}, nil
	})
}

// await reports on a message, and waits a moment for its end if its workflows are under way.
func (s *Service) await(ctx context.Context, m Message, started bool, changed <-chan struct{}) (Report, error) {
	for deadline := time.Now().Add(answerWithin); ; {
		if started {
			select {
			case <-changed:
			case <-time.After(pollEvery):
			}
		}
		report, err := s.Report(ctx, m)
		if status := report.Status(); err != nil || !started || status.Final() || status == iso20022.Partly || time.Now().After(deadline) {
			return report, err
		}
	}
}

// tell wakes the answer that waits for a transaction. It passes its arguments through.
func (s *Service) tell(t Transaction, err error) (Transaction, error) {
	waiting, _ := s.waiting.Load(t.Message)
	if changed, ok := waiting.(chan struct{}); ok && t.Status.Final() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	return t, err
}
