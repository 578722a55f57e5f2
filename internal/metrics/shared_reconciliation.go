package metrics

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/reconcile"
)

const (
	causeUnknown = "unknown"
	causeReview  = "review"
)

var (
	reviewItems  = gauge("tallyline_review_items", "Open review items.", "institution")
	unresolved   = gauge("tallyline_unresolved_minor", "The amount of the open review items, without those of movements that are only UNKNOWN.", "institution", "currency")
	pastDeadline = gauge("tallyline_past_deadline_minor", "What is still UNKNOWN or in review after its business day's reconciliation deadline.", "institution", "currency", "cause")
	lateRuns     = gauge("tallyline_reconciliation_late_runs", "Days of the last year whose whole statement is overdue.", "institution")
	unexplained  = gauge("tallyline_reconciliation_unexplained_minor", "The bank's closing balance less the ledger's, less the known differences, by the latest statement.", "institution", "currency")
)

func (s *Shared) readReconciliation(ctx context.Context, to samples) error {
	used, err := s.digest().Groups(ctx)
	if err != nil {
		return err
	}
	for _, g := range used { // So that "nothing" is a zero, and only "not known" is missing.
		if institution, currency := string(g.Institution), string(g.Currency); institution != "" {
			to.add(unresolved, 0, institution, currency)
			to.add(pastDeadline, 0, institution, currency, causeUnknown)
			to.add(pastDeadline, 0, institution, currency, causeReview)
		}
	}
	groups, err := s.Reviews.Groups(ctx)
	if err != nil {
		return err
	}
	for _, g := range groups {
		to.add(reviewItems, float64(g.Count), string(g.Institution))
		to.add(unresolved, oneIf(g.Reason != movement.StillUnknown)*float64(g.Amount), string(g.Institution), string(g.Currency))
	}
	institutions, err := s.Reconciler.AllSettings(ctx)
	if err != nil {
		return err
	}
	for institution, settings := range institutions {
		to.add(reviewItems, 0, string(institution))
		if err := s.readPastDeadline(ctx, to, institution, settings); err != nil {
			return err
		}
		if err := s.readStatements(ctx, to, institution); err != nil {
			return err
		}
	}
	return nil
}

func (s *Shared) readPastDeadline(ctx context.Context, to samples, institution id.Institution, settings reconcile.ReconciliationSettings) error {
	day := settings.FirstDayInTime(time.Now())
	began := settings.Calendar.Start(day)
	unknown, err := s.digest().UnknownSince(ctx, institution, began)
	if err != nil {
		return err
	}
	for _, amount := range unknown {
		to.add(pastDeadline, float64(amount.Minor), string(institution), string(amount.Currency), causeUnknown)
	}
	inReview, err := s.Reviews.OpenSince(ctx, institution, day, began)
	for _, amount := range inReview {
		to.add(pastDeadline, float64(amount.Minor), string(institution), string(amount.Currency), causeReview)
	}
	return err
}

func (s *Shared) readStatements(ctx context.Context, to samples, institution id.Institution) error {
	late, proofs, err := s.Reconciler.Standing(ctx, institution)
	to.add(lateRuns, float64(late), string(institution))
	for _, proof := range proofs {
		if proof.Unexplained != nil {
			to.add(unexplained, float64(*proof.Unexplained), string(institution), string(proof.Currency))
		}
	}
	return err
}
