package reconcile

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/statement"
)

// Statement is one day of one file.
type Statement struct {
	ID           id.Statement  `json:"id"`
	SHA256       Digest        `json:"sha256"`
	Size         int64         `json:"size_bytes"`
	AsOf         time.Time     `json:"as_of"`
	UploadedBy   id.Principal  `json:"uploaded_by,omitempty" doc:"Absent where it was fetched from the bank."`
	ReceivedAt   time.Time     `json:"received_at"`
	MatchedUntil time.Time     `json:"matched_until,omitzero" doc:"It was compared with the requests that were executed from the start of its day until then."`
	Matched      int           `json:"matched_lines" doc:"Those that paired off with a request of the same day."`
	Balances     []BankBalance `json:"balances"`
	Standing     bool          `json:"standing" doc:"Its results are the day's. A corrected file ends that."`

	layout statement.Layout
	split  bool
	proofs []Proof
}

var statementColumns = database.Columns[Statement]{
	database.Col("id", "text", func(s *Statement) any { return &s.ID }),
	database.Col("sha256", "bytea", func(s *Statement) any { return (*[]byte)(&s.SHA256) }),
	database.Col("size_bytes", "bigint", func(s *Statement) any { return &s.Size }),
	database.Col("as_of", "timestamptz", func(s *Statement) any { return &s.AsOf }),
	database.Col("uploaded_by", "text", func(s *Statement) any { return &s.UploadedBy }),
	database.Col("received_at", "timestamptz", func(s *Statement) any { return &s.ReceivedAt }),
	database.Col("matched_until", "timestamptz", func(s *Statement) any { return (*zeronull.Timestamptz)(&s.MatchedUntil) }),
	database.Col("matched_lines", "bigint", func(s *Statement) any { return &s.Matched }),
	database.Col("balances", "jsonb", func(s *Statement) any { return &s.Balances }),
	database.Col("layout", "jsonb", func(s *Statement) any { return &s.layout }),
	database.Col("split", "boolean", func(s *Statement) any { return &s.split }),
	database.Col("proofs", "jsonb", func(s *Statement) any { return &s.proofs }),
}

var selectStatements = `SELECT ` + statementColumns.Names("") + ` FROM statements `

// statementsOf returns a run's, newest first.
func statementsOf(ctx context.Context, db querier, runID id.Run) ([]Statement, error) {
	rows, _ := db.Query(ctx, selectStatements+`WHERE run_id = $1 ORDER BY received_at DESC`, runID)
	return pgx.CollectRows(rows, statementColumns.Scan)
}

// Statement returns one.
func (s *Service) Statement(ctx context.Context, statementID id.Statement) (Statement, error) {
	rows, _ := s.DB.Query(ctx, selectStatements+`WHERE id = $1`, statementID)
	st, err := pgx.CollectOneRow(rows, statementColumns.Scan)
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.NotFound, "id", "there is no such statement")
	}
	return st, err
}
