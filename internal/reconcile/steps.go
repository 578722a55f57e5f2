package reconcile

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/verify"
)

const (
	firstRefetch  = 2 * time.Second
	latestRefetch = 30 * time.Minute
	fetchTimeout  = 10 * time.Minute
)

// Progress is all that a workflow knows of its run. It only steers: each step reads the row again.
type Progress struct {
	Next        Stage          `json:"next"`
	Institution id.Institution `json:"institution"`
	Wait        time.Duration  `json:"wait_ns,omitempty"`
}

func (r Run) progress() Progress {
	if r.stage != Done || r.fetchAt.IsZero() {
		return Progress{Next: r.stage, Institution: r.Institution}
	}
	return Progress{Next: Fetch, Institution: r.Institution, Wait: max(0, time.Until(r.fetchAt))}
}

// Step takes a run's next step if that is the given one, and says what follows. Each may run any number of
// times, at once too. With no stage it only looks.
func (s *Service) Step(ctx context.Context, runID id.Run, stage Stage) (Progress, error) {
	run, err := s.run(ctx, runID)
	if progress := run.progress(); err != nil || progress.Next != stage || progress.Wait > 0 {
		return progress, err
	}
	switch stage {
	case Fetch:
		err = s.fetch(ctx, run)
	case Match:
		err = s.matchReceived(ctx, run)
	case Review:
		if err = s.review(ctx, run); err == nil {
			err = s.advance(ctx, run, Verify)
		}
	case Verify:
		var verification *verify.Verification
		if verification, err = s.verified(ctx, run); err == nil {
			run.verification = &verification.ID
			err = s.advance(ctx, run, Done)
		}
	}
	if err != nil {
		return Progress{}, err
	}
	run, err = s.run(ctx, runID)
	return run.progress(), err
}

func (s *Service) advance(ctx context.Context, run Run, to Stage) error {
	_, err := s.DB.Exec(ctx, `UPDATE reconciliation_runs SET stage = $4, verification = $5, updated_at = now() WHERE id = $1 AND version = $2 AND stage = $3`,
		run.ID, run.version, run.stage, to, run.verification)
	return err
}

// verified returns a verification of the ledger that covers all that the run's statement was compared with.
func (s *Service) verified(ctx context.Context, run Run) (*verify.Verification, error) {
	st, err := s.Statement(ctx, run.matched)
	if err != nil {
		return nil, err
	}
	return verify.Since(ctx, s.DB, st.MatchedUntil)
}

// fetch asks the bank. A statement that is not to be had is no error: the run notes why, and when to ask again.
func (s *Service) fetch(ctx context.Context, run Run) error {
	asOf, err := s.download(ctx, run)
	_, refused := errors.AsType[*refusal.Error](err)
	var problem string
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case refused || errors.Is(err, provider.ErrUnavailable) || errors.Is(err, provider.ErrStatementNotReady) || errors.Is(err, provider.ErrStatementTooLarge):
		problem = err.Error()
	case errors.Is(err, provider.ErrNoStatements):
	case err != nil:
		return err
	case asOf.Before(run.EndsAt) && time.Now().After(run.EndsAt):
		problem = "the bank's statement does not reach the end of the day yet"
	}
	var again *time.Time
	if problem != "" {
		again = new(time.Now().Add(min(firstRefetch<<min(run.fetchFailures, 20), latestRefetch)))
	}
	// A request that came meanwhile has moved fetch_at, and stands. Where nothing new came, open differences are judged again.
	_, err = s.DB.Exec(ctx, `
		UPDATE reconciliation_runs SET fetch_at = $3, problem = $4, fetch_failures = CASE WHEN $4 = '' THEN 0 ELSE fetch_failures + 1 END,
			stage = CASE WHEN stage = 'DONE' AND matched_id <> '' AND $4 = '' THEN 'REVIEW' ELSE stage END, version = version + 1, updated_at = now()
		WHERE id = $1 AND fetch_at = $2`, run.ID, run.fetchAt, again, problem)
	return err
}

func (s *Service) download(ctx context.Context, run Run) (asOf time.Time, err error) {
	bank, bankErr := s.Banks.Bank(ctx, run.Institution)
	settings, err := s.Settings(ctx, run.Institution)
	if err := errors.Join(bankErr, err); err != nil {
		return asOf, err
	}
	o, err := spool(func(into io.Writer) (err error) {
		ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
		defer cancel()
		asOf, err = bank.Statement(ctx, run.Day, into)
		return err
	})
	if err != nil {
		return asOf, err
	}
	defer o.close()
	_, err = s.take(ctx, audit.Actor{}, run.Institution, settings, o, Upload{Day: run.Day, AsOf: asOf})
	return asOf, err
}

// matchReceived makes the newest statement the standing one, in one commit with all its loose ends.
func (s *Service) matchReceived(ctx context.Context, run Run) error {
	st, statementErr := s.Statement(ctx, run.received)
	settings, err := s.Settings(ctx, run.Institution)
	if err := errors.Join(statementErr, err); err != nil {
		return err
	}
	o, err := spool(func(into io.Writer) error { return s.WriteOriginal(ctx, st, into) })
	if err != nil {
		return err
	}
	defer o.close()
	m, err := s.match(ctx, run, st, o.file, settings)
	if _, refused := errors.AsType[*refusal.Error](err); refused {
		_, err = s.DB.Exec(ctx, `
			UPDATE reconciliation_runs SET received_id = matched_id, problem = $3, version = version + 1, updated_at = now(),
				stage = CASE WHEN matched_id = '' THEN 'DONE' ELSE 'REVIEW' END WHERE id = $1 AND received_id = $2 AND stage = 'MATCH'`, run.ID, st.ID, err.Error())
		return err
	}
	if err != nil {
		return err
	}
	return s.withRun(ctx, run.Institution, run.Day, func(tx pgx.Tx, run Run, _ ReconciliationSettings) error {
		if run.received != st.ID || run.stage != Match {
			return nil // Another has matched it, or a newer one has come.
		}
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"loose_ends"},
			[]string{"statement_id", "key", "file_row", "lines", "reference", "amount_minor", "currency", "pending", "reversal", "class", "text"},
			pgx.CopyFromSlice(len(m.ends), func(i int) ([]any, error) {
				e := m.ends[i]
				return []any{string(st.ID), string(e.key), e.Row, e.lines, e.Reference, e.Minor, e.Currency, e.Pending, e.Reversal, e.Class, e.Text}, nil
			}))
		if err != nil {
			return err
		}
		queries := &pgx.Batch{}
		queries.Queue(`UPDATE statements SET matched_until = $2, matched_lines = $3, proofs = $4, stray_pending = coalesce($5::text[], '{}') WHERE id = $1`,
			st.ID, m.until, m.matched, m.sortedProofs(), m.strayPending)
		queries.Queue(`UPDATE statements SET reviewed = false WHERE id IN ($1, $2)`, st.ID, run.matched)
		queries.Queue(`UPDATE reconciliation_settings SET generation = generation + 1 WHERE institution_id = $1`, run.Institution)
		queries.Queue(`UPDATE reconciliation_runs SET matched_id = $2, stage = 'REVIEW', verification = NULL, version = version + 1, updated_at = now() WHERE id = $1`, run.ID, st.ID)
		return tx.SendBatch(ctx, queries).Close()
	})
}
