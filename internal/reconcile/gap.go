package reconcile

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
)

// Gap is a time in which an institution may have executed requests that a restore has forgotten.
type Gap struct {
	Institution id.Institution
	From, Until time.Time
}

// StartGap has the statements of a gap's days fetched.
func (s *Service) StartGap(ctx context.Context, gap Gap) error {
	settings, err := s.Settings(ctx, gap.Institution)
	if err != nil {
		return err
	}
	return s.startBetween(ctx, audit.Actor{ID: "restore"}, gap.Institution, settings.Calendar, gap.From, gap.Until)
}

// outdatedRuns selects the runs of institution $1 that end after $2, and of whose lines operators have matched
// one with a movement since their statement came.
const outdatedRuns = `
	SELECT r.day FROM reconciliation_runs r JOIN statements s ON s.id = r.received_id
	WHERE r.institution_id = $1 AND r.ends_at > $2 AND EXISTS (
		SELECT FROM review_items i WHERE (i.institution_id, i.day) = (r.institution_id, r.day)
		AND i.reason = 'EXTERNAL_ONLY' AND i.movement_id <> '' AND i.updated_at > s.received_at)`

// MatchGapAgain reads a statement anew once one of its lines has got its request back.
func (s *Service) MatchGapAgain(ctx context.Context, gap Gap) error {
	rows, _ := s.DB.Query(ctx, outdatedRuns, gap.Institution, gap.From)
	days, err := pgx.CollectRows(rows, pgx.RowTo[calendar.Day])
	if err != nil {
		return err
	}
	for _, day := range days {
		// Loose ends never change, so it takes a statement of its own.
		err := s.withRun(ctx, gap.Institution, day, func(tx pgx.Tx, run Run, _ ReconciliationSettings) error {
			_, err := tx.Exec(ctx, `
				WITH again AS (
					INSERT INTO statements (id, run_id, sha256, size_bytes, as_of, layout, split, balances, uploaded_by)
					SELECT $2, run_id, sha256, size_bytes, as_of, layout, split, balances, uploaded_by FROM statements WHERE id = $3)
				UPDATE reconciliation_runs SET received_id = $2, stage = 'MATCH', version = version + 1, updated_at = now() WHERE id = $1`,
				run.ID, id.NewStatement(), run.received)
			return err
		})
		if err != nil {
			return err
		}
		s.wake(ctx, RunID(gap.Institution, day))
	}
	return nil
}

// stillPending selects a reference that the statements of institution $1 after $2 show only as pending, and that we do not know.
const stillPending = `
	WITH standing AS (
		SELECT s.id, s.stray_pending FROM reconciliation_runs r JOIN statements s ON s.id = r.matched_id WHERE r.institution_id = $1 AND r.ends_at > $2)
	SELECT min(reference) FROM (
		SELECT unnest(stray_pending) FROM standing
		EXCEPT SELECT e.reference FROM standing s JOIN loose_ends e ON e.statement_id = s.id WHERE NOT e.pending) stray (reference)
	WHERE NOT EXISTS (SELECT FROM attempts a WHERE a.institution_id = $1 AND a.reference = stray.reference)`

// GapLacks says what keeps a gap from being reconciled, or returns "". No statement can come until tx ends.
func GapLacks(ctx context.Context, tx pgx.Tx, gap Gap) (string, error) {
	if _, err := tx.Exec(ctx, `SELECT FROM reconciliation_settings WHERE institution_id = $1 FOR NO KEY UPDATE`, gap.Institution); err != nil {
		return "", err
	}
	covered, err := coverageOf(ctx, tx, gap.Institution)
	if err != nil {
		return "", err
	}
	var running bool
	var differences int
	var pending *string
	err = tx.QueryRow(ctx, `
		SELECT EXISTS (`+outdatedRuns+`) OR EXISTS (SELECT FROM reconciliation_runs WHERE institution_id = $1 AND stage IN ('MATCH', 'REVIEW')), (
			SELECT count(*) FROM review_items
			WHERE institution_id = $1 AND day IS NOT NULL AND status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') AND opened_at >= $2), (`+stillPending+`)`,
		gap.Institution, gap.From).Scan(&running, &differences, &pending)
	switch {
	case !covered.spans(gap.From, gap.Until):
		return fmt.Sprintf("its statements must cover %s to %s", gap.From.Format(time.RFC3339), gap.Until.Add(time.Second).Format(time.RFC3339)), err
	case running:
		return "a statement is still being reconciled", err
	case differences > 0:
		return fmt.Sprintf("%d of its differences are open", differences), err
	case pending != nil:
		return fmt.Sprintf("its line %q is pending, and may be a forgotten request: it takes a statement that books it, or a corrected one without it", *pending), err
	}
	return "", err
}
