package audit

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
)

// Named is an entry with its actor's name, which is empty unless that is a caller.
type Named struct {
	AuditEntry
	ActorName string
}

// ListNamed is List for people.
func ListNamed(ctx context.Context, db *pgxpool.Pool, subject string, request page.Request) (page.List[Named], error) {
	entries, err := List(ctx, db, subject, request)
	named := page.List[Named]{NextCursor: entries.NextCursor}
	if err != nil || len(entries.Data) == 0 {
		return named, err
	}
	actors := make([]id.Principal, len(entries.Data))
	for i, entry := range entries.Data {
		actors[i] = entry.ActorID
	}
	rows, _ := db.Query(ctx, `
		SELECT coalesce((SELECT name FROM principals WHERE id = actor), '') FROM unnest($1::text[]) WITH ORDINALITY a (actor, place) ORDER BY place`, actors)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for i, name := range names {
		named.Data = append(named.Data, Named{entries.Data[i], name})
	}
	return named, err
}
