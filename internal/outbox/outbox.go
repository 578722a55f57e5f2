// Package outbox stores each event in the commit of the change that it reports. Only a restore skips numbers.
package outbox

import (
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// Type says what happened, such as "payment_intent.succeeded".
type Type string

// Event is the body of a webhook.
type Event struct {
	ID        id.Event           `json:"id" doc:"Also the webhook-id header. The same on every delivery."`
	Type      Type               `json:"type" example:"payment_intent.succeeded"`
	Sequence  sequencer.EventSeq `json:"sequence" doc:"Grows in the order in which the changes were committed."`
	Timestamp time.Time          `json:"timestamp"`
	Data      json.RawMessage    `json:"data" doc:"The object as it was just after the change."`
}

// Publish adds an event to the batch, unless there is no recipient. Call it from a decision's Change.
func Publish[Object any](b *sequencer.Batch, recipient id.Principal, eventType Type, object Object) {
	if recipient == "" {
		return
	}
	event := Event{ID: id.NewEvent(), Type: eventType, Sequence: b.NextEvent(), Timestamp: b.Now, Data: encode(object)}
	sequencer.Use[published](b).rows.Add(int64(event.Sequence), string(event.ID), string(recipient), string(encode(event)))
}

func encode[Value any](value Value) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err) // A programming error, which the sequencer confines to its command.
	}
	return encoded
}

type published struct {
	rows database.Rows
}

func (*published) Load(*pgx.Batch) {}

func (p *published) Write(queries *pgx.Batch) {
	p.rows.Queue(queries, `
		WITH added AS (
			INSERT INTO events (seq, id, recipient_id, body)
			SELECT * FROM unnest($1::bigint[], $2::text[], $3::text[], $4::text[])
			RETURNING seq, recipient_id)
		INSERT INTO deliveries (event_seq, endpoint_id)
		SELECT added.seq, e.id FROM added JOIN webhook_endpoints e ON e.owner_id = added.recipient_id AND e.deleted_at IS NULL`)
}
