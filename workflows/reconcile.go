package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/reconcile"
)

// stepTimeout is for a step that is alive, which its heartbeat shows.
const stepTimeout = 24 * time.Hour

var scheduledAtKey = temporal.NewSearchAttributeKeyTime("TemporalScheduledStartTime")

// CloseDay is what an institution's schedule starts at each cut-off. It only makes the runs, each of which
// has a workflow of its own, so that a day that is stuck blocks no other.
func CloseDay(ctx workflow.Context, institution id.Institution) (opened int, err error) {
	at, scheduled := workflow.GetTypedSearchAttributes(ctx).GetTime(scheduledAtKey)
	if !scheduled {
		at = workflow.Now(ctx)
	}
	err = workflow.ExecuteLocalActivity(untilDatabaseAnswers(ctx), string(openDays), institution, at).Get(ctx, &opened)
	return opened, err
}

// Reconcile takes one institution's business day through its steps: fetch, match, review and verify.
// The run's row says which is next. If this fails, the row is still due, and the sweeper starts it again.
func Reconcile(ctx workflow.Context, runID id.Run) error {
	wake := workflow.GetSignalChannel(ctx, WakeSignal)
	for range maxRounds {
		forgetSignals(wake)
		var progress reconcile.Progress
		if err := workflow.ExecuteLocalActivity(untilDatabaseAnswers(ctx), string(readRun), runID).Get(ctx, &progress); err != nil {
			return err
		}
		if progress.Next == reconcile.Done && wake.Len() == 0 {
			return nil
		}
		if progress.Next != reconcile.Done && progress.Wait == 0 {
			if err := takeStep(ctx, runID, progress); err != nil {
				workflow.GetLogger(ctx).Warn("a step of reconciliation failed", "error", err)
				progress.Wait = 5 * time.Second
			}
		}
		if progress.Wait > 0 {
			if _, err := workflow.AwaitWithTimeout(ctx, progress.Wait, func() bool { return wake.Len() > 0 }); err != nil {
				return err
			}
		}
	}
	forgetSignals(wake)
	return workflow.NewContinueAsNewError(ctx, ReconcileType, runID)
}

// takeStep gives each kind of step a queue, so that neither a slow bank nor a long replay holds matching up.
func takeStep(ctx workflow.Context, runID id.Run, progress reconcile.Progress) error {
	name, queue := matchStatement, MatchingQueue
	switch progress.Next {
	case reconcile.Fetch:
		name, queue = fetchStatement, QueryQueue(progress.Institution)
	case reconcile.Review:
		name = reviewDifferences
	case reconcile.Verify:
		name, queue = verifyLedger, VerificationQueue
	}
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: queue, ScheduleToStartTimeout: queueTimeout, StartToCloseTimeout: stepTimeout, HeartbeatTimeout: activities.HeartbeatTimeout, RetryPolicy: tryOnce,
	})
	return workflow.ExecuteActivity(ctx, string(name), runID).Get(ctx, nil)
}
