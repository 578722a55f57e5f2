package reconcile

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
)

// isLate matches a run r whose whole statement is overdue.
const isLate = `late_at < now() AND NOT EXISTS (SELECT FROM statements WHERE id = r.matched_id AND matched_until >= r.ends_at)`

// FirstDayInTime returns the first business day whose deadline has not passed. It needs no run, so it
// holds also while nothing opens the days.
func (s ReconciliationSettings) FirstDayInTime(now time.Time) calendar.Day {
	return s.Calendar.At(now.Add(-s.LateAfter.duration()))
}

// Standing returns how many of an institution's days of the last year are late, and the proofs of the latest day that has any.
func (s *Service) Standing(ctx context.Context, institution id.Institution) (late int, proofs []Proof, err error) {
	latest := Run{Institution: institution}
	err = s.DB.QueryRow(ctx, `
		SELECT (SELECT count(*) FROM reconciliation_runs r
		        WHERE institution_id = $1 AND day > current_date - $2::integer AND `+isLate+`),
		       coalesce(proven.day, current_date), proven.proofs
		FROM (SELECT) one LEFT JOIN (
			SELECT day, (SELECT proofs FROM statements WHERE id = r.matched_id) FROM reconciliation_runs r
			WHERE institution_id = $1 AND matched_id <> '' ORDER BY day DESC LIMIT 1) proven ON true`,
		institution, maxCatchUpDays).Scan(&late, &latest.Day, &proofs)
	if err != nil || len(proofs) == 0 {
		return late, nil, err
	}
	return late, proofs, s.concludeProofs(ctx, latest, proofs)
}
