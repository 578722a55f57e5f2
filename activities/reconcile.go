package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/reconcile"
)

// HeartbeatTimeout is how soon Temporal notices that the process of a long activity has died.
const HeartbeatTimeout = 10 * time.Second

// OpenDays makes a run for each business day that had ended at the scheduled time, and has no whole statement.
func (a *Activities) OpenDays(ctx context.Context, institution id.Institution, scheduledAt time.Time) (int, error) {
	return a.Reconciler.OpenDays(ctx, institution, scheduledAt)
}

// ReadRun says what a run needs next.
func (a *Activities) ReadRun(ctx context.Context, runID id.Run) (reconcile.Progress, error) {
	progress, err := a.Reconciler.Step(ctx, runID, "")
	return progress, fatalIfMissing(err)
}

// FetchStatement downloads and stores the day's statement, or notes when to try again.
func (a *Activities) FetchStatement(ctx context.Context, runID id.Run) (reconcile.Progress, error) {
	return a.step(ctx, runID, reconcile.Fetch)
}

// MatchStatement pairs its lines off with the day's requests, and proves the balances.
func (a *Activities) MatchStatement(ctx context.Context, runID id.Run) (reconcile.Progress, error) {
	return a.step(ctx, runID, reconcile.Match)
}

// ReviewDifferences repairs what the statements prove, and opens a review item for the rest.
func (a *Activities) ReviewDifferences(ctx context.Context, runID id.Run) (reconcile.Progress, error) {
	return a.step(ctx, runID, reconcile.Review)
}

// VerifyLedger replays the journal.
func (a *Activities) VerifyLedger(ctx context.Context, runID id.Run) (reconcile.Progress, error) {
	return a.step(ctx, runID, reconcile.Verify)
}

func (a *Activities) step(ctx context.Context, runID id.Run, stage reconcile.Stage) (reconcile.Progress, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(HeartbeatTimeout / 5):
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return a.Reconciler.Step(ctx, runID, stage)
}
