package outbox

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Addressed is an event as an operator sees it: with its recipient, and the id of what it is about.
type Addressed struct {
	Event     Event
	Recipient id.Principal
	Object    string
}

func addressed(ctx context.Context, db *pgxpool.Pool, where string, args ...any) ([]Addressed, error) {
	rows, _ := db.Query(ctx, `SELECT body::json, recipient_id, coalesce(body::json #>> '{data,id}', '') FROM events WHERE `+where, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Addressed])
}

// Find returns an event, whoever it is for.
func Find(ctx context.Context, db *pgxpool.Pool, eventID id.Event) (Addressed, error) {
	found, err := addressed(ctx, db, `id = $1`, eventID)
	if err != nil {
		return Addressed{}, err
	}
	if len(found) == 0 {
		return Addressed{}, refusal.New(refusal.NotFound, "id", "there is no such event")
	}
	return found[0], nil
}

// At returns the events with these numbers, oldest first.
func At(ctx context.Context, db *pgxpool.Pool, numbers []sequencer.EventSeq) ([]Addressed, error) {
	return addressed(ctx, db, `seq = ANY($1) ORDER BY seq`, numbers)
}
