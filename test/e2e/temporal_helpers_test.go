package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

// awaitClosed returns the id of the workflow's latest run, once that has completed.
func awaitClosed(t *testing.T, workflowID string) (runID string) {
	t.Helper()
	return workflowOf(workflowID).awaitCompleted(t)
}

func historyOf(t *testing.T, workflowID, runID string) []*history.HistoryEvent {
	t.Helper()
	return workflowOf(workflowID).history(t, runID)
}

// stepsOf names a history's activities. An ordinary one has its task queue behind an @.
func stepsOf(t *testing.T, events []*history.HistoryEvent) (steps []string) {
	t.Helper()
	for _, event := range events {
		if marker := event.GetMarkerRecordedEventAttributes(); marker.GetMarkerName() == "LocalActivity" {
			var data struct{ ActivityType string }
			check.NoError(t, json.Unmarshal(marker.GetDetails()["data"].GetPayloads()[0].GetData(), &data))
			steps = append(steps, data.ActivityType)
		}
		if scheduled := event.GetActivityTaskScheduledEventAttributes(); scheduled != nil {
			steps = append(steps, scheduled.GetActivityType().GetName()+"@"+scheduled.GetTaskQueue().GetName())
		}
	}
	return steps
}

// resetPoints are the ends of a history's workflow tasks.
func resetPoints(events []*history.HistoryEvent) (points []int64) {
	for _, event := range events {
		if event.GetEventType() == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			points = append(points, event.GetEventId())
		}
	}
	return points
}

func reset(t *testing.T, workflowID, runID string, point int64) {
	t.Helper()
	workflowOf(workflowID).reset(t, runID, point, withSignals)
}

// resetEverywhere resets a finished workflow at each of its tasks in turn, and lets each new run finish.
func resetEverywhere(t *testing.T, workflowID string) {
	t.Helper()
	workflowOf(workflowID).resetClosed(t, withSignals)
}

func resetToFirstTask(t *testing.T, workflowID string) {
	t.Helper()
	var points []int64
	check.Eventually(t, patience, "a point to reset to", func() bool {
		points = resetPoints(historyOf(t, workflowID, ""))
		return len(points) > 0
	})
	reset(t, workflowID, "", points[0])
}

// awaitListed returns once Temporal's list, which lags, has a workflow that meets the query.
func awaitListed(ctx context.Context, query string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ; time.Sleep(25 * time.Millisecond) {
		found, err := temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{Query: query})
		if err != nil {
			return fmt.Errorf("waiting for Temporal to list %s: %w", query, err)
		}
		if found.GetCount() > 0 {
			return nil
		}
	}
}

func completed(workflowID string) string {
	return "WorkflowId = '" + workflowID + "' AND ExecutionStatus = 'Completed'"
}

// hurry ends a movement's wait for its bank, which may have ten seconds to go.
func hurry(t *testing.T, movementID string) {
	t.Helper()
	pgtest.Exec(t, db, `UPDATE movements SET due_at = now() - interval '1 minute' WHERE id = $1 AND due_at IS NOT NULL`, movementID)
}
