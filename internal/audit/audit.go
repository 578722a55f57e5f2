// Package audit is the append-only record of logins, refusals and operators' actions.
package audit

import (
	"context"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
)

// Actor is who did something, and from where. The id is empty for someone who was not recognised.
type Actor struct {
	ID      id.Principal
	Address string
}

// CommandLine is whoever runs `tallyline admin`, and so holds the database's password.
var CommandLine = Actor{ID: "command-line"}

// Action names what was done or tried, such as "login" or "merchant.disable".
type Action string

// Writer is a pool, or the transaction of the change that is recorded.
type Writer interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
}

// Record stores that actor did something to subject, or was refused with outcome.
func Record[Subject ~string](ctx context.Context, db Writer, actor Actor, action Action, subject Subject, outcome error) error {
	// Hanging up must not keep a caller out of the log.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	var code refusal.Code
	if refused, ok := errors.AsType[*refusal.Error](outcome); ok {
		code = refused.Code
	} else if outcome != nil {
		code = "ERROR"
	}
	_, err := db.Exec(ctx, `INSERT INTO audit_log (actor_id, address, action, subject, refusal) VALUES ($1, $2, $3, $4, $5)`,
		actor.ID, actor.Address, action, subject, code)
	return err
}

// AuditEntry is one line of the log.
type AuditEntry struct { //nolint:revive // The name is also the OpenAPI schema's.
	ID      int64        `json:"id"`
	At      time.Time    `json:"at"`
	ActorID id.Principal `json:"actor_id" doc:"Empty for a caller who was not recognised."`
	Address string       `json:"address"`
	Action  Action       `json:"action"`
	Subject string       `json:"subject"`
	Refusal refusal.Code `json:"refusal" doc:"Empty if the action was carried out."`
}

// List returns entries, newest first: all of them, or those about one subject.
func List(ctx context.Context, db *pgxpool.Pool, subject string, request page.Request) (page.List[AuditEntry], error) {
	before, err := request.Position(math.MaxInt64)
	if err != nil {
		return page.List[AuditEntry]{}, err
	}
	where, args := `id < $1 ORDER BY id DESC`, []any{before, request.Limit + 1}
	if subject != "" {
		where, args = `(subject, id) < ($3, $1) AND subject >= $3 ORDER BY subject DESC, id DESC`, append(args, subject)
	}
	rows, _ := db.Query(ctx, `SELECT id, at, actor_id, address, action, subject, refusal FROM audit_log WHERE `+where+` LIMIT $2`, args...)
	entries, err := pgx.CollectRows(rows, pgx.RowToStructByPos[AuditEntry])
	return page.Cut(entries, request.Limit, func(e AuditEntry) string { return strconv.FormatInt(e.ID, 10) }), err
}
