// Package search finds whatever an operator has a name or a number for.
package search

import (
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/text/unicode/norm"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/id"
)

// Limit bounds the payments that the start of an order reference finds, and the callers that a name does.
const Limit = 25

// Kind is what a hit is.
type Kind string

// The kinds of hit. A link, a link session or a mandate leads to its payer.
const (
	Caller      Kind = "caller"
	Institution Kind = "institution"
	Event       Kind = "event"
	Endpoint    Kind = "endpoint"
	Account     Kind = "account"
	Posting     Kind = "posting"
	Message     Kind = "message"
	Item        Kind = "item"
	Resolution  Kind = "resolution"
	Run         Kind = "run"
)

// Hit is something other than a movement.
type Hit struct {
	Kind  Kind
	ID    string
	Label string
}

// Results is all that a text names.
type Results struct {
	Movements []digest.Row
	// Partial says that the text is only the start of some of their order references.
	Partial bool
	Others  []Hit
}

// Each line is a lookup in an index, except that names are compared among the callers that are not payers,
// and the references of lines that no request explains among the open review items.
// $1 is the text as it was given, and $2 in lower case.
const findOthers = `
	SELECT 'caller', id, kind || ' ' || name FROM principals WHERE id = ANY(ARRAY[$2::text,
		(SELECT id FROM principals WHERE username = $2), (SELECT payer_id FROM account_links WHERE id = $2),
		(SELECT payer_id FROM mandates WHERE id = $2), (SELECT payer_id FROM link_sessions WHERE id = $2)])
	UNION (SELECT 'caller', id, kind || ' ' || name FROM principals
		WHERE kind IN ('merchant', 'participant', 'operator', 'platform') AND starts_with(lower(name), lower($1)) LIMIT $3)
	UNION SELECT 'institution', id, 'institution ' || name FROM institutions WHERE $2 IN (lower(id), lower(name))
	UNION SELECT 'event', id, 'event ' || (body::json ->> 'type') FROM events WHERE id = $2
	UNION SELECT 'endpoint', id, 'webhook endpoint ' || url FROM webhook_endpoints WHERE id = $2 AND deleted_at IS NULL
	UNION SELECT 'account', account, 'ledger account' FROM balances WHERE account = $1
	UNION SELECT 'posting', seq::text, 'posting ' || key FROM postings WHERE key IN ($1, substring($2 FROM '^fnd_.*') || '/settle')
	UNION SELECT 'posting', seq::text, 'posting ' || key FROM postings WHERE seq = substring($2 FROM '^bt_([0-9]{1,18})_[0-9]+$')::bigint
	UNION SELECT 'item', id, 'review item ' || reason FROM review_items WHERE id = $2
	UNION SELECT 'item', id, 'review item ' || reason FROM review_items
		WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') AND movement_id || '' = '' AND reference = $1
	UNION SELECT 'resolution', id, 'resolution' FROM resolutions WHERE id = $2
	UNION SELECT 'run', id, 'reconciliation run' FROM reconciliation_runs WHERE id = ANY(ARRAY[$1::text, (SELECT run_id FROM statements WHERE id = $2)])
	ORDER BY 1, 3`

// Find looks text up as an id, an order reference or its start, a bank reference, a username and a name.
func Find(ctx context.Context, db *pgxpool.Pool, text string) (found Results, err error) {
	lower, index := strings.ToLower(text), digest.Digest{DB: db}
	rows, _ := db.Query(ctx, `
		SELECT a.movement_id FROM institutions i, unnest(ARRAY[$1, upper($1)]) spelling, LATERAL (
			SELECT movement_id FROM attempts WHERE institution_id = i.id AND reference = spelling LIMIT 1) a`, text)
	referenced, err := pgx.CollectRows(rows, pgx.RowTo[id.Movement])
	if err != nil {
		return found, err
	}
	if found.Movements, err = index.Rows(ctx, append(referenced, id.Movement(lower))); err != nil {
		return found, err
	}
	orders, err := index.Orders(ctx, text, Limit)
	if err != nil {
		return found, err
	}
	// Where an order has this very reference, "1042" should not also find 10420 to 10429.
	longer := func(r digest.Row) bool { return !strings.EqualFold(norm.NFC.String(r.OrderRef), norm.NFC.String(text)) }
	if found.Partial = len(orders) > 0 && longer(orders[0]); !found.Partial {
		orders = slices.DeleteFunc(orders, longer)
	}
	found.Movements = append(found.Movements, orders...)
	rows, _ = db.Query(ctx, findOthers, text, lower, Limit)
	found.Others, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Hit])
	return found, err
}
