package workflows_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/workflows"
)

// A reset replays what an ordinary activity returned, and may drop the signal that came after it.
func TestNoLongWaitRestsOnAResultThatTheRowHasOutdated(t *testing.T) {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(log.NewStructuredLogger(slog.New(slog.DiscardHandler)))
	env := suite.NewTestWorkflowEnvironment()
	row := activities.Result{Status: movement.Processing, Next: movement.NextAsk}
	for _, name := range []string{"CheckAccountLink", "CheckDeadline"} {
		env.RegisterActivityWithOptions(func(context.Context, id.Movement) (activities.Result, error) { return row, nil }, activity.RegisterOptions{Name: name})
	}
	env.RegisterActivityWithOptions(func(ctx context.Context, _ id.Movement, _ movement.Route) (activities.Result, error) {
		if activity.GetInfo(ctx).IsLocalActivity {
			return activities.Result{Busy: true}, nil
		}
		row = activities.Result{Status: movement.Succeeded, Next: movement.NextNothing}
		return activities.Result{Status: movement.Authorized, Next: movement.NextWait, Wait: 6 * 24 * time.Hour}, nil
	}, activity.RegisterOptions{Name: "AskBank"})

	began := env.Now()
	env.ExecuteWorkflow(workflows.Payment, id.Movement("pi_1"))
	var status movement.Status
	check.NoError(t, env.GetWorkflowResult(&status))
	check.Equal(t, "status", status, movement.Succeeded)
	check.Equal(t, "whole minutes waited", int(env.Now().Sub(began).Minutes()), 0)
}
