// Package verify runs every check of the stored data, and keeps the results of those that reconciliation asks for.
package verify

import (
	"context"
	"encoding/hex"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/rulebook"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Report counts what passed.
type Report struct {
	ledger.Report
	Movements, Transactions int
	Events                  sequencer.EventSeq
}

// All returns the first disagreement as a *ledger.Fault.
func All(ctx context.Context, db *pgxpool.Pool) (r Report, err error) {
	if r.Report, err = ledger.Verify(ctx, db); err != nil {
		return r, err
	}
	if r.Movements, err = movement.Verify(ctx, db, rulebook.New(payment.Rules{}, transfer.Rules{}), r.Head.Seq); err != nil {
		return r, err
	}
	if r.Transactions, err = interbank.Verify(ctx, db); err != nil {
		return r, err
	}
	if err := review.Verify(ctx, db); err != nil {
		return r, err
	}
	r.Events, err = outbox.Verify(ctx, db)
	return r, err
}

// Verification is a stored result.
type Verification struct {
	ID         int64      `json:"-"`
	StartedAt  time.Time  `json:"started_at"`
	FinishedAt time.Time  `json:"finished_at"`
	Postings   ledger.Seq `json:"postings"`
	HeadHash   string     `json:"head_hash"`
	Fault      string     `json:"fault,omitempty" doc:"Absent if it passed."`
}

const columns = `id, started_at, finished_at, head_seq, head_hash, fault`

// one returns nil if there is none.
func one(ctx context.Context, db *pgxpool.Pool, sql string, args ...any) (*Verification, error) {
	rows, _ := db.Query(ctx, sql, args...)
	found, err := pgx.CollectOneRow(rows, pgx.RowToAddrOfStructByPos[Verification])
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return found, err
}

// Get returns a stored result.
func Get(ctx context.Context, db *pgxpool.Pool, verificationID int64) (*Verification, error) {
	return one(ctx, db, `SELECT `+columns+` FROM ledger_verifications WHERE id = $1`, verificationID)
}

// Latest returns the last stored result, or nil.
func Latest(ctx context.Context, db *pgxpool.Pool) (*Verification, error) {
	return one(ctx, db, `SELECT `+columns+` FROM ledger_verifications ORDER BY id DESC LIMIT 1`)
}

// Since returns a result that started after a time: the latest if that passed, or else a new one. So
// institutions with the same cut-off share one.
func Since(ctx context.Context, db *pgxpool.Pool, after time.Time) (*Verification, error) {
	if latest, err := Latest(ctx, db); err != nil || (latest != nil && latest.Fault == "" && latest.StartedAt.After(after)) {
		return latest, err
	}
	started := time.Now()
	report, err := All(ctx, db)
	var detail string
	if fault, found := errors.AsType[*ledger.Fault](err); found {
		detail = fault.Detail
	} else if err != nil {
		return nil, err
	}
	return one(ctx, db, `INSERT INTO ledger_verifications (started_at, head_seq, head_hash, fault) VALUES ($1, $2, $3, $4) RETURNING `+columns,
		started, report.Head.Seq, hex.EncodeToString(report.Head.Hash), detail)
}
