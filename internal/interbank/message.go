package interbank

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/sequencer"
)

// partsPerStatement bounds the memory that storing a large message takes.
const partsPerStatement = 2000

// Message is our record of something that a participant sent.
type Message struct {
	ID     id.Message
	Sender id.Principal
	// Type and MsgID are empty where they could not be read.
	Type        iso20022.Type
	MsgID       string
	key         dedupKey
	fingerprint []byte
	SHA256      []byte
	// Taken counts how many of its Transactions have been taken in.
	Transactions, Taken int
	// Rejection has a reason if the message was rejected whole.
	Rejection               iso20022.Rejection
	ReceivedAt, ValidatedAt time.Time
}

var messageColumns = database.Columns[Message]{
	database.Col("id", "text", func(m *Message) any { return &m.ID }),
	database.Col("taken", "integer", func(m *Message) any { return &m.Taken }),
	database.Col("transactions", "integer", func(m *Message) any { return &m.Transactions }),
	database.Col("sender_id", "text", func(m *Message) any { return &m.Sender }),
	database.Col("type", "text", func(m *Message) any { return &m.Type }),
	database.Col("msg_id", "text", func(m *Message) any { return &m.MsgID }),
	database.Col("dedup_key", "text", func(m *Message) any { return &m.key }),
	database.Col("fingerprint", "bytea", func(m *Message) any { return &m.fingerprint }),
	database.Col("sha256", "bytea", func(m *Message) any { return &m.SHA256 }),
	database.Col("reason", "text", func(m *Message) any { return &m.Rejection.Reason }),
	database.Col("detail", "text", func(m *Message) any { return &m.Rejection.Detail }),
	database.Col("received_at", "timestamptz", func(m *Message) any { return &m.ReceivedAt }),
	database.Col("validated_at", "timestamptz", func(m *Message) any { return (*zeronull.Timestamptz)(&m.ValidatedAt) }),
}

var (
	selectMessages = `SELECT ` + messageColumns.Names("") + ` FROM rtgs_messages `
	upsertMessages = messageColumns.Insert("rtgs_messages") + ` ON CONFLICT (id) DO UPDATE SET taken = excluded.taken`
)

type messages struct {
	byKey   sequencer.Rows[dedupKey, Message]
	changed map[id.Message]Message
}

func (s *messages) put(m Message) {
	if s.changed == nil {
		s.changed = map[id.Message]Message{}
	}
	if s.changed[m.ID] = m; m.key != "" {
		s.byKey.Put(m.key, m)
	}
}

func (s *messages) Load(queries *pgx.Batch) {
	if keys := s.byKey.Pending(); len(keys) > 0 {
		queries.Queue(selectMessages+`WHERE dedup_key = ANY($1) AND dedup_key <> ''`, keys).Query(database.EachRow(func(row pgx.CollectableRow) error {
			m, err := messageColumns.Scan(row)
			s.byKey.Put(m.key, m)
			return err
		}))
	}
}

func (s *messages) Write(queries *pgx.Batch) {
	var rows database.Rows
	for _, m := range s.changed {
		rows.Add(messageColumns.Fields(&m)...)
	}
	rows.Queue(queries, upsertMessages)
}

// store keeps the XML away from the writer's lock. It need not wait for the disk: the commit that refers to it
// comes later, and its foreign keys to the original and the last part fail if a crash came between.
// The queries in last share its round trip.
func (s *Service) store(ctx context.Context, digest, file []byte, read *iso20022.Message, last *pgx.Batch) error {
	const lazily = `SELECT set_config('synchronous_commit', 'off', true)`
	count := len(read.Transactions)
	queueParts := func(queries *pgx.Batch, from, before int) {
		parts := make([][]byte, 0, before-from)
		for position := from; position < before; position++ {
			parts = append(parts, read.Forward(position))
		}
		queries.Queue(`INSERT INTO rtgs_parts SELECT $1, $2 + n - 1, part FROM unnest($3::bytea[]) WITH ORDINALITY p (part, n) ON CONFLICT DO NOTHING`,
			digest, from, parts)
	}
	from := 0
	for ; count-from > partsPerStatement; from += partsPerStatement {
		queries := &pgx.Batch{}
		queueParts(queries, from, from+partsPerStatement)
		if err := s.DB.SendBatch(ctx, queries).Close(); err != nil {
			return err
		}
	}
	last.Queue(lazily)
	queueParts(last, from, count)
	last.Queue(`INSERT INTO rtgs_originals VALUES ($1, $2) ON CONFLICT DO NOTHING`, digest, file)
	return s.DB.SendBatch(ctx, last).Close()
}
