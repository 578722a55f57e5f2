package metrics

import (
	"context"
	"errors"
	"time"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/verify"
)

const recentFor = 15 * time.Minute

var (
	movements     = gauge("tallyline_movements", "Movements that have a status now.", "kind", "status")
	longestStay   = gauge("tallyline_status_oldest_seconds", "How long the first movement in a status that is not final has had it, at its present step.", "kind", "status", "institution")
	unknownCount  = gauge("tallyline_unknown_movements", "Movements that are UNKNOWN.", "institution")
	unknownAmount = gauge("tallyline_unknown_minor", "The amount that is UNKNOWN.", "institution", "currency")
	recent        = gauge("tallyline_recent_movements", "Movements created in the last 15 minutes.")
	unknownShare  = gauge("tallyline_unknown_ratio", "The share of the recent movements that is UNKNOWN now.")

	imbalance   = gauge("tallyline_ledger_imbalance_minor", "The sum of the journal's entries, which must be zero.", "currency")
	verifyFault = gauge("tallyline_ledger_verification_failed", "Whether reconciliation's latest replay of the ledger found a fault.")
	verifiedAt  = gauge("tallyline_ledger_verification_timestamp_seconds", "When that replay ended.")

	restorePauses = gauge("tallyline_restore_pauses", "How many banks, and the gateway, are still paused after a restore.")
	breakerOpen   = gauge("tallyline_bank_breaker_open", "Whether any worker's breaker for a bank is open, outside a pause.", "institution")
	paused        = gauge("tallyline_bank_paused", "Whether sends to a bank are paused, by an operator, a maintenance window or a restore.", "institution")
)

func (s *Shared) readMovements(ctx context.Context, to samples) error {
	groups, err := s.digest().Groups(ctx)
	if err != nil {
		return err
	}
	for _, g := range groups {
		kind, status, institution := string(g.Kind), string(g.Status), string(g.Institution)
		to.add(movements, float64(g.Movements), kind, status)
		if !g.Status.Final() {
			to.raise(longestStay, g.Longest.Seconds(), kind, status, institution)
		}
		if institution != "" { // A payment has none until its payer picks an account.
			// A status that passes quickly may never reach the digest.
			to.raise(longestStay, 0, kind, string(movement.Processing), institution)
			to.raise(longestStay, 0, kind, string(movement.Unknown), institution)
			unknown := oneIf(g.Status == movement.Unknown)
			to.add(unknownCount, unknown*float64(g.Movements), institution)
			to.add(unknownAmount, unknown*float64(g.Minor), institution, string(g.Currency))
		}
	}
	created, unknown, err := s.digest().Recent(ctx, recentFor)
	to.add(recent, float64(created))
	to.add(unknownShare, float64(unknown)/float64(max(created, 1)))
	return err
}

func (s *Shared) readLedger(ctx context.Context, to samples) error {
	all, err := s.digest().Ledger(ctx)
	if err != nil {
		return err
	}
	for _, books := range all {
		to.add(imbalance, float64(books.Difference()), string(books.Currency))
	}
	latest, err := verify.Latest(ctx, s.DB)
	if latest != nil {
		to.add(verifyFault, oneIf(latest.Fault != ""))
		to.add(verifiedAt, float64(latest.FinishedAt.Unix()))
	}
	return err
}

func (s *Shared) readBanks(ctx context.Context, to samples) error {
	banks, err := s.Banks.List(ctx)
	restoring, pauseErr := pause.Read(ctx, s.DB)
	if err := errors.Join(err, pauseErr); err != nil {
		return err
	}
	to.add(restorePauses, float64(len(restoring)))
	for _, bank := range banks {
		to.add(breakerOpen, oneIf(bank.Status == provider.Delayed), string(bank.ID))
		to.add(paused, oneIf(bank.Status == provider.InMaintenance), string(bank.ID))
	}
	return nil
}
