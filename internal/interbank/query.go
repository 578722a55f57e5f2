package interbank

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
)

// Everyone is the viewer of an operator, who sees all participants' data.
const Everyone id.Principal = ""

// originalPiece bounds a download's memory. It is large because PostgreSQL decompresses all that comes before each piece.
const originalPiece = 4 << 20

var errNoTransaction = refusal.New(refusal.NotFound, "id", "there is no such transaction")

// Get returns a transaction. Its receiver sees it once it is settled.
func (s *Service) Get(ctx context.Context, viewer id.Principal, transactionID id.Movement) (Transaction, error) {
	rows, _ := s.DB.Query(ctx, selectTransactions+`WHERE id = $1`, transactionID)
	t, err := pgx.CollectOneRow(rows, allColumns.Scan)
	visible := viewer == Everyone || viewer == t.Sender || (viewer == t.Receiver && t.Status == iso20022.Settled)
	if errors.Is(err, pgx.ErrNoRows) || (err == nil && !visible) {
		return Transaction{}, errNoTransaction
	}
	return t, err
}

// List returns a page of what a viewer sees, newest first: all of it, or what has one status.
func (s *Service) List(ctx context.Context, viewer id.Principal, status iso20022.Status, request page.Request) (page.List[InterbankTransaction], error) {
	// The status is spelled out, so that the planner can use the index of a rare one.
	filter := map[iso20022.Status]string{
		"": `true`, iso20022.Settled: `status = 'ACCC'`, iso20022.Rejected: `status = 'RJCT'`,
		iso20022.Pending: `due_at IS NOT NULL AND status = 'PDNG'`, iso20022.Posted: `due_at IS NOT NULL AND status = 'ACSP'`,
		iso20022.Received: `false`, iso20022.Validated: `false`,
	}[status]
	if filter == "" {
		return page.List[InterbankTransaction]{}, refusal.Invalid("status", "is not a status")
	}
	const cursor = `coalesce(nullif($2, ''), 'z')`
	// Given a range and not an equality, the planner cannot walk everyone's ids in the hope of meeting a party's.
	newest := func(party, visible string) string {
		return `(` + selectTransactions + `WHERE ` + party + ` >= $1 AND (` + party + `, id) < ($1, ` + cursor + `) AND ` + visible + ` AND ` + filter +
			` ORDER BY ` + party + ` DESC, id DESC LIMIT $3)`
	}
	query := selectTransactions + `WHERE $1 = '' AND id < ` + cursor + ` AND ` + filter
	if viewer != Everyone {
		query = newest(`sender_id`, `true`) + ` UNION ALL ` + newest(`receiver_id`, `status = 'ACCC'`)
	}
	query += ` ORDER BY id DESC LIMIT $3`
	rows, _ := s.DB.Query(ctx, query, viewer, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, allColumns.Scan)
	return page.Of(found, request.Limit, Transaction.View, func(t Transaction) string { return string(t.ID) }), err
}

// OverdueSenders returns the participants that have transactions due.
func (s *Service) OverdueSenders(ctx context.Context) ([]id.Principal, error) {
	rows, _ := s.DB.Query(ctx, `SELECT DISTINCT sender_id || '' FROM rtgs_transactions WHERE due_at < now()`)
	return pgx.CollectRows(rows, pgx.RowTo[id.Principal])
}

// Overdue returns up to limit of a sender's transactions that are due, in order of due time and id, starting after the given one.
func (s *Service) Overdue(ctx context.Context, sender id.Principal, after Transaction, limit int) ([]Transaction, error) {
	rows, _ := s.DB.Query(ctx, selectTransactions+`WHERE due_at < now() AND (due_at, id) > ($1, $2) AND sender_id || '' = $4
		ORDER BY due_at, id LIMIT $3`, after.DueAt, after.ID, limit, sender)
	return pgx.CollectRows(rows, allColumns.Scan)
}

// Message returns our record of a message. Only its sender sees it, because it may pay several banks.
func (s *Service) Message(ctx context.Context, viewer id.Principal, messageID id.Message) (Message, error) {
	rows, _ := s.DB.Query(ctx, selectMessages+`WHERE id = $1 AND $2 IN ('', sender_id)`, messageID, viewer)
	m, err := pgx.CollectOneRow(rows, messageColumns.Scan)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.NotFound, "id", "there is no such message")
	}
	return m, err
}

// Original returns what writes a message as it was sent.
func (s *Service) Original(m Message) func(context.Context, io.Writer) error {
	return func(ctx context.Context, out io.Writer) error {
		for from := 0; ; from += originalPiece {
			var piece []byte
			err := s.DB.QueryRow(ctx, `SELECT substring(body FROM $2::integer FOR $3::integer) FROM rtgs_originals WHERE sha256 = $1`,
				m.SHA256, from+1, originalPiece).Scan(&piece)
			if err == nil {
				_, err = out.Write(piece)
			}
			if err != nil || len(piece) < originalPiece {
				return err
			}
		}
	}
}

// Payment returns a transaction as its sender wrote it, in a Document of its own.
func (s *Service) Payment(ctx context.Context, viewer id.Principal, transactionID id.Movement) ([]byte, error) {
	if _, err := s.Get(ctx, viewer, transactionID); err != nil {
		return nil, err
	}
	return s.forwarded(ctx, transactionID)
}

func (s *Service) forwarded(ctx context.Context, transactionID id.Movement) (document []byte, err error) {
	// As one join, it can be planned to read every part of the message.
	err = s.DB.QueryRow(ctx, `
		SELECT document FROM rtgs_parts WHERE (sha256, position) =
			(SELECT m.sha256, t.position FROM rtgs_transactions t JOIN rtgs_messages m ON m.id = t.message_id WHERE t.id = $1)`, transactionID).Scan(&document)
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoTransaction
	}
	return document, err
}

// WriteNotification writes the camt.054 of a settled transaction: a debit for its sender, a credit for anyone else.
func (s *Service) WriteNotification(ctx context.Context, out io.Writer, viewer id.Principal, transactionID id.Movement) error {
	t, err := s.Get(ctx, viewer, transactionID)
	if err != nil {
		return err
	}
	if t.Status != iso20022.Settled {
		return refusal.New(refusal.WrongStatus, "id", "it is %s, so there is nothing to notify", t.Status)
	}
	payment, err := s.forwarded(ctx, t.ID)
	sender, senderErr := s.Participants.Get(ctx, string(t.Sender))
	receiver, receiverErr := s.Participants.Get(ctx, string(t.Receiver))
	if err := errors.Join(err, senderErr, receiverErr); err != nil {
		return err
	}
	owner := receiver
	if viewer == sender.ID {
		owner = sender
	}
	entry := t.entry(owner.ID, sender, receiver)
	entry.Details = iso20022.DetailsOf(payment)
	return iso20022.WriteNotification(out, owner.ISOAccount(t.Amount.Currency), entry, time.Now())
}
