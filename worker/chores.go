package worker

import (
	"context"
	"log/slog"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/id"
	pauses "github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/restore"
)

const choreTimeout = time.Minute

// chore is housekeeping that finds its work in the database, so any number of processes may do it.
type chore struct {
	name  string
	every time.Duration
	do    func(context.Context) error
}

func (w *Worker) chores() []chore {
	links, summaries := w.Activities.Links, digest.Digest{DB: w.DB}
	return []chore{
		{"apply banks' webhooks", 100 * time.Millisecond, func(ctx context.Context) error {
			return w.Inbox.ApplyDue(ctx, func(changed id.Movement) { w.Launcher.Nudge(ctx, changed) })
		}},
		{"expire consents", time.Second, links.ExpireConsents},
		{"return unused consents", time.Second, links.ReturnUnusedConsents},
		{"make scheduled payouts", time.Second, w.Payouts.MakeScheduled}, // The sweeper starts their workflows.
		{"finish taking messages in", 2 * time.Second, func(ctx context.Context) error {
			if paused, err := pauses.Read(ctx, w.DB); err != nil || paused.Has(pauses.Gateway) {
				return err
			}
			return w.Activities.Interbank.ResumeUnfinished(ctx)
		}},
		{"apply approved resolutions", 2 * time.Second, w.Reviews.ApplyApproved},
		{"hold what banks have taken back", time.Second, w.Reviews.HoldContradicted},
		{"keep reconciliation's schedules", time.Second, (&schedules{Worker: w}).apply},
		{"reconcile after outages", 2 * time.Second, w.Activities.Reconciler.StartAfterOutages},
		{"review settled doubts", 2 * time.Second, w.Activities.Reconciler.ReviewSettledDoubts},
		{"forget delivered warnings", time.Minute, summaries.ForgetHeardWarnings},
		{"follow the writer", time.Second, summaries.Follow},
		{"report the banks' vitals", time.Second, func(ctx context.Context) error { return w.Activities.Sends.Report(ctx, w.DB) }},
		{"reconcile after a restore", time.Second, func(ctx context.Context) error { return restore.Reconcile(ctx, w.Activities.Reconciler) }},
		{"release movements after a restore", time.Second, func(ctx context.Context) error {
			return restore.Release(ctx, w.DB, w.Activities.Movements, func(changed id.Movement) { w.Launcher.Nudge(ctx, changed) })
		}},
		{"remove old rows", time.Minute, func(ctx context.Context) error { return w.Retention.Apply(ctx, w.DB) }},
	}
}

func (c chore) repeat(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(c.every):
		}
		bounded, cancel := context.WithTimeout(ctx, choreTimeout)
		if err := c.do(bounded); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "chore incomplete", "chore", c.name, "error", err)
		}
		cancel()
	}
}
