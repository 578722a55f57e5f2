package interbank

import (
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// stateColumns are the id, and all that can change.
var stateColumns = database.Columns[Transaction]{
	database.Col("id", "text", func(t *Transaction) any { return &t.ID }),
	database.Col("status", "text", func(t *Transaction) any { return &t.Status }),
	database.Col("status_version", "integer", func(t *Transaction) any { return &t.Version }),
	database.Col("reason", "text", func(t *Transaction) any { return &t.Rejection.Reason }),
	database.Col("detail", "text", func(t *Transaction) any { return &t.Rejection.Detail }),
	database.Col("returned_minor", "bigint", func(t *Transaction) any { return &t.Returned }),
	database.Col("returns", "integer", func(t *Transaction) any { return &t.Returns }),
	database.Col("business_day", "date", func(t *Transaction) any { return &t.Day }),
	database.Col("posted_at", "timestamptz", func(t *Transaction) any { return (*zeronull.Timestamptz)(&t.PostedAt) }),
	database.Col("final_at", "timestamptz", func(t *Transaction) any { return (*zeronull.Timestamptz)(&t.FinalAt) }),
	database.Col("due_at", "timestamptz", func(t *Transaction) any { return (*zeronull.Timestamptz)(&t.DueAt) }),
}

var allColumns = slices.Concat(stateColumns, database.Columns[Transaction]{
	database.Col("message_id", "text", func(t *Transaction) any { return &t.Message }),
	database.Col("position", "integer", func(t *Transaction) any { return &t.Position }),
	database.Col("type", "text", func(t *Transaction) any { return &t.Type }),
	database.Col("msg_id", "text", func(t *Transaction) any { return &t.MsgID }),
	database.Col("instruction_id", "text", func(t *Transaction) any { return &t.Instruction }),
	database.Col("end_to_end_id", "text", func(t *Transaction) any { return &t.EndToEnd }),
	database.Col("tx_id", "text", func(t *Transaction) any { return &t.Transaction }),
	database.Col("uetr", "text", func(t *Transaction) any { return &t.UETR }),
	database.Col("dedup_key", "text", func(t *Transaction) any { return &t.key }),
	database.Col("fingerprint", "bytea", func(t *Transaction) any { return &t.fingerprint }),
	database.Col("sender_id", "text", func(t *Transaction) any { return &t.Sender }),
	database.Col("receiver_id", "text", func(t *Transaction) any { return &t.Receiver }),
	database.Col("amount_minor", "bigint", func(t *Transaction) any { return &t.Amount.Minor }),
	database.Col("currency", "text", func(t *Transaction) any { return &t.Amount.Currency }),
	database.Col("requested_day", "date", func(t *Transaction) any { return &t.RequestedDay }),
	database.Col("original_id", "text", func(t *Transaction) any { return &t.Original }),
	database.Col("received_at", "timestamptz", func(t *Transaction) any { return &t.ReceivedAt }),
	database.Col("validated_at", "timestamptz", func(t *Transaction) any { return (*zeronull.Timestamptz)(&t.ValidatedAt) }),
	database.Col("pending_at", "timestamptz", func(t *Transaction) any { return (*zeronull.Timestamptz)(&t.PendingAt) }),
})

var (
	selectTransactions = `SELECT ` + allColumns.Names("t.") + ` FROM rtgs_transactions t `
	insertTransactions = allColumns.Insert("rtgs_transactions")
	updateTransactions = stateColumns.Update("rtgs_transactions")
)

// firstUse is the transaction that has an id, as far as deduplication needs it.
type firstUse struct {
	transaction id.Movement
	message     id.Message
	fingerprint []byte
}

type transactions struct {
	byID  sequencer.Rows[id.Movement, Transaction]
	byKey sequencer.Rows[dedupKey, firstUse]
	// isNew has each transaction that the batch has changed.
	isNew   map[id.Movement]bool
	repeats database.Rows
}

// get returns the zero value for an empty id too.
func get(b *sequencer.Batch, transactionID id.Movement) (t Transaction) {
	if transactionID != "" {
		t, _ = sequencer.Use[transactions](b).byID.Get(b, transactionID)
	}
	return t
}

func (s *transactions) put(t Transaction) {
	if s.isNew == nil {
		s.isNew = map[id.Movement]bool{}
	}
	s.isNew[t.ID] = s.isNew[t.ID] || s.byID.Peek(t.ID).ID == ""
	s.byID.Put(t.ID, t)
	if t.key != "" {
		s.byKey.Put(t.key, firstUse{t.ID, t.Message, t.fingerprint})
	}
}

func (s *transactions) Load(queries *pgx.Batch) {
	if ids := s.byID.Pending(); len(ids) > 0 {
		queries.Queue(selectTransactions+`WHERE id = ANY($1)`, ids).Query(database.EachRow(func(row pgx.CollectableRow) error {
			t, err := allColumns.Scan(row)
			s.byID.Put(t.ID, t)
			return err
		}))
	}
	if keys := s.byKey.Pending(); len(keys) > 0 {
		queries.Queue(`SELECT dedup_key, id, message_id, fingerprint FROM rtgs_transactions WHERE dedup_key = ANY($1) AND dedup_key <> ''`, keys).
			Query(database.EachRow(func(row pgx.CollectableRow) error {
				var key dedupKey
				var use firstUse
				err := row.Scan(&key, &use.transaction, &use.message, &use.fingerprint)
				s.byKey.Put(key, use)
				return err
			}))
	}
}

func (s *transactions) Write(queries *pgx.Batch) {
	var created, updated database.Rows
	for transactionID, isNew := range s.isNew {
		if t := s.byID.Peek(transactionID); isNew {
			created.Add(allColumns.Fields(&t)...)
		} else {
			updated.Add(stateColumns.Fields(&t)...)
		}
	}
	created.Queue(queries, insertTransactions)
	updated.Queue(queries, updateTransactions)
	s.repeats.Queue(queries, `INSERT INTO rtgs_repeats SELECT * FROM unnest($1::text[], $2::integer[], $3::text[])`)
}
