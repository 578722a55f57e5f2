package webhook

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Delivery is a line of an endpoint's log.
type Delivery struct {
	EventID   id.Event           `json:"event_id"`
	Sequence  sequencer.EventSeq `json:"sequence"`
	Type      outbox.Type        `json:"type"`
	State     State              `json:"state" enum:"PENDING,DELIVERED,DEAD"`
	Attempts  int                `json:"attempts"`
	TriedAt   *time.Time         `json:"last_attempt_at"`
	NextTryAt *time.Time         `json:"next_attempt_at"`
	Failures  []FailedTry        `json:"failures" nullable:"false" doc:"The latest 50, newest first."`
}

// FailedTry says when and why a try failed.
type FailedTry struct {
	At    time.Time `json:"at"`
	Error string    `json:"error"`
}

// Deliveries returns an endpoint's log, or only its dead letters, newest first.
func (s Endpoints) Deliveries(ctx context.Context, owner id.Principal, endpointID id.Endpoint, deadOnly bool, request page.Request) (page.List[Delivery], error) {
	if err := s.checkOwner(ctx, owner, endpointID); err != nil {
		return page.List[Delivery]{}, err
	}
	before, err := request.Position(math.MaxInt64)
	if err != nil {
		return page.List[Delivery]{}, err
	}
	where := `(e.recipient_id, e.seq) < ($1, $3) AND (e.recipient_id, e.seq) >= ($1, (SELECT first_event_seq FROM webhook_endpoints WHERE id = $2))
		ORDER BY e.recipient_id DESC, e.seq DESC`
	if deadOnly {
		where = `e.recipient_id = $1 AND d.state = 'DEAD' AND d.event_seq < $3 ORDER BY d.event_seq DESC`
	}
	rows, _ := s.DB.Query(ctx, `
		SELECT e.id, e.seq, e.body::json ->> 'type', d.state, d.attempts, d.tried_at, d.due_at, d.failures
		FROM events e JOIN deliveries d ON d.event_seq = e.seq AND d.endpoint_id = $2 WHERE `+where+` LIMIT $4`,
		owner, endpointID, before, request.Limit+1)
	log, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Delivery])
	return page.Cut(log, request.Limit, func(d Delivery) string { return strconv.FormatInt(int64(d.Sequence), 10) }), err
}

// Resend queues one of the owner's events for an endpoint, whatever became of it before, or else all of
// the endpoint's dead letters. It returns how many it queued.
func (s Endpoints) Resend(ctx context.Context, owner id.Principal, endpointID id.Endpoint, eventID id.Event) (int64, error) {
	if err := s.checkOwner(ctx, owner, endpointID); err != nil {
		return 0, err
	}
	const again = `state = 'PENDING', queued_at = now(), due_at = now()`
	if eventID == "" {
		queued, err := s.DB.Exec(ctx, `UPDATE deliveries SET `+again+` WHERE endpoint_id = $1 AND state = 'DEAD'`, endpointID)
		return queued.RowsAffected(), err
	}
	queued, err := s.DB.Exec(ctx, `
		WITH event AS (SELECT seq FROM events WHERE id = $1 AND recipient_id = $2),
		widened AS (UPDATE webhook_endpoints SET first_event_seq = seq FROM event WHERE id = $3 AND first_event_seq > seq)
		INSERT INTO deliveries (event_seq, endpoint_id) SELECT seq, $3 FROM event
		ON CONFLICT (event_seq, endpoint_id) DO UPDATE SET `+again, eventID, owner, endpointID)
	if err == nil && queued.RowsAffected() == 0 {
		err = refusal.New(refusal.NotFound, "event_id", "there is no such event")
	}
	return queued.RowsAffected(), err
}
