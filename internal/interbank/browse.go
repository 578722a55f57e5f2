package interbank

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/page"
)

// visibleTo is Get's rule, for the viewer $1.
const visibleTo = `($1 IN ('', sender_id) OR (receiver_id = $1 AND status = 'ACCC'))`

func (s *Service) views(ctx context.Context, rest string, args ...any) ([]InterbankTransaction, error) {
	rows, _ := s.DB.Query(ctx, selectTransactions+rest, args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (InterbankTransaction, error) {
		t, err := allColumns.Scan(row)
		return t.View(), err
	})
}

// Brought returns a page of the transactions that a message was the first to bring, in their order.
func (s *Service) Brought(ctx context.Context, m Message, request page.Request) (page.List[InterbankTransaction], error) {
	after, err := request.Position(-1)
	if err != nil {
		return page.List[InterbankTransaction]{}, err
	}
	rows, _ := s.DB.Query(ctx, selectTransactions+`WHERE message_id = $1 AND position > $2::bigint ORDER BY position LIMIT $3`, m.ID, after, request.Limit+1)
	found, err := pgx.CollectRows(rows, allColumns.Scan)
	return page.Of(found, request.Limit, Transaction.View, func(t Transaction) string { return strconv.Itoa(t.Position) }), err
}

// ReturnsOf returns those of a payment's returns that the viewer sees, oldest first.
func (s *Service) ReturnsOf(ctx context.Context, viewer id.Principal, original id.Movement, limit int) ([]InterbankTransaction, error) {
	return s.views(ctx, `WHERE t.id = ANY(ARRAY(SELECT id FROM rtgs_transactions WHERE original_id = $2 AND original_id <> '' AND `+visibleTo+` LIMIT $3))
		ORDER BY t.id`, viewer, original, limit)
}

// Excerpt returns the start of a message as it was sent, and the size of the whole.
func (s *Service) Excerpt(ctx context.Context, m Message, maxBytes int) (start []byte, size int, err error) {
	err = s.DB.QueryRow(ctx, `SELECT substring(body FOR $2), length(body) FROM rtgs_originals WHERE sha256 = $1`, m.SHA256, maxBytes).Scan(&start, &size)
	return start, size, err
}

// namedMessages selects the messages whose MsgId or BizMsgIdr is $2.
const namedMessages = `
	SELECT id FROM rtgs_messages WHERE msg_id = $2
	UNION SELECT m.id FROM participants p, LATERAL (
		SELECT id FROM rtgs_messages WHERE dedup_key = p.id || ' MsgId ' || $2 AND dedup_key <> '' LIMIT 1) m`

// Find returns up to limit of the transactions, and of the messages, that have this id: ours, a UETR, a TxId,
// an EndToEndId, a MsgId or a BizMsgIdr. A message that is just its one transaction is not listed beside it.
func (s *Service) Find(ctx context.Context, viewer id.Principal, name string, limit int) ([]InterbankTransaction, []Message, error) {
	var lookups []string
	for _, matches := range []string{
		`id = lower($2)`, `uetr = lower($2) AND uetr <> ''`, `tx_id = $2 AND tx_id <> ''`, `end_to_end_id = $2 AND end_to_end_id <> '' AND $2 <> '` + iso20022.NotProvided + `'`,
		`message_id = ANY(ARRAY(` + namedMessages + `))`,
	} {
		lookups = append(lookups, `(SELECT id FROM rtgs_transactions WHERE `+matches+` AND `+visibleTo+` LIMIT $3)`)
	}
	found, err := s.views(ctx, `WHERE t.id = ANY(ARRAY(`+strings.Join(lookups, ` UNION `)+` LIMIT $3)) ORDER BY t.id`, viewer, name, limit)
	if err != nil {
		return nil, nil, err
	}
	rows, _ := s.DB.Query(ctx, selectMessages+`
		WHERE id = ANY(ARRAY(`+namedMessages+` UNION SELECT lower($2))) AND $1 IN ('', sender_id)
		  AND (id = lower($2) OR transactions <> 1 OR NOT EXISTS (SELECT FROM rtgs_transactions WHERE message_id = rtgs_messages.id OFFSET 0))
		ORDER BY id LIMIT $3`, viewer, name, limit)
	messages, err := pgx.CollectRows(rows, messageColumns.Scan)
	return found, messages, err
}
