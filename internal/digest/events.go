package digest

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sequencer"
)

// EventsAbout returns the numbers of the events whose data has this id, oldest first.
func (d Digest) EventsAbout(ctx context.Context, objectID string) ([]sequencer.EventSeq, error) {
	rows, _ := d.DB.Query(ctx, `SELECT event_seq FROM digest_events WHERE object_id = $1 ORDER BY event_seq`, objectID)
	return pgx.CollectRows(rows, pgx.RowTo[sequencer.EventSeq])
}
