package webhook

import (
	"context"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/sequencer"
)

// What follows is for operators, who see every owner's deliveries.

// Letter is a delivery with its endpoint.
type Letter struct {
	Delivery
	// Object is the id of what the event is about.
	Object    string
	CreatedAt time.Time
	Endpoint  id.Endpoint
	URL       string
	Owner     id.Principal
	OwnerName string
	// Deleted says that the endpoint is gone.
	Deleted bool
}

func (s Endpoints) letters(ctx context.Context, where string, args ...any) ([]Letter, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT e.id, event_seq, e.body ->> 'type', state, attempts, tried_at, due_at, failures,
		       coalesce(e.body #>> '{data,id}', ''), (e.body ->> 'timestamp')::timestamptz, endpoint_id, p.*
		FROM deliveries d, LATERAL (SELECT id, body::jsonb FROM events WHERE seq = d.event_seq LIMIT 1) e, LATERAL (
			SELECT url, owner_id, (SELECT name FROM principals WHERE id = owner_id), deleted_at IS NOT NULL AS deleted
			FROM webhook_endpoints WHERE id = d.endpoint_id LIMIT 1) p
		WHERE `+where, args...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Letter])
}

// LettersOf returns the deliveries of some events.
func (s Endpoints) LettersOf(ctx context.Context, events []sequencer.EventSeq) ([]Letter, error) {
	return s.letters(ctx, `event_seq = ANY($1) ORDER BY event_seq, endpoint_id`, events)
}

// Undelivered lists the dead letters by endpoint, or else the pending deliveries, oldest first.
func (s Endpoints) Undelivered(ctx context.Context, dead bool, request page.Request) (page.List[Letter], error) {
	position, endpoint, _ := strings.Cut(request.Cursor, ".")
	after, err := page.Request{Cursor: position}.Position(math.MinInt64)
	if err != nil {
		return page.List[Letter]{}, err
	}
	where := `state = 'PENDING' AND (event_seq, endpoint_id) > ($1, $2) ORDER BY event_seq, endpoint_id`
	if dead {
		where = `state = 'DEAD' AND (endpoint_id, event_seq) > ($2, $1) ORDER BY endpoint_id, event_seq`
	}
	found, err := s.letters(ctx, `NOT deleted AND `+where+` LIMIT $3`, after, endpoint, request.Limit+1)
	return page.Cut(found, request.Limit, func(l Letter) string { return strconv.FormatInt(int64(l.Sequence), 10) + "." + string(l.Endpoint) }), err
}

// maxDeadCounted is where the count of an endpoint's dead letters stops.
const maxDeadCounted = 1000

// Standing is an endpoint with its owner and its dead letters.
type Standing struct {
	Endpoint
	Owner     id.Principal
	OwnerName string
	Dead      int
}

// DeadUncounted reports whether there may be more dead letters than Dead says.
func (s Standing) DeadUncounted() bool {
	return s.Dead == maxDeadCounted
}

const selectStandings = `
	SELECT p.id, url, p.created_at, owner_id, (SELECT name FROM principals WHERE id = owner_id),
	       (SELECT count(*) FROM (SELECT FROM deliveries WHERE endpoint_id = p.id AND state = 'DEAD' LIMIT $1) dead)
	FROM webhook_endpoints p WHERE deleted_at IS NULL AND `

// Standing returns an endpoint, whoever owns it.
func (s Endpoints) Standing(ctx context.Context, endpointID id.Endpoint) (Standing, error) {
	rows, _ := s.DB.Query(ctx, selectStandings+`p.id = $2`, maxDeadCounted, endpointID)
	standing, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Standing])
	if errors.Is(err, pgx.ErrNoRows) {
		err = errNoEndpoint
	}
	return standing, err
}

// WithDeadLetters returns the endpoints that have any. It hops from one to the next through their index.
func (s Endpoints) WithDeadLetters(ctx context.Context) ([]Standing, error) {
	rows, _ := s.DB.Query(ctx, `
		WITH RECURSIVE hit (id) AS (
			SELECT min(endpoint_id) FROM deliveries WHERE state = 'DEAD'
			UNION ALL
			SELECT (SELECT min(endpoint_id) FROM deliveries WHERE state = 'DEAD' AND endpoint_id > hit.id) FROM hit WHERE id IS NOT NULL
		)`+selectStandings+`p.id = ANY(ARRAY(SELECT id FROM hit)) ORDER BY p.id`, maxDeadCounted)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Standing])
}
