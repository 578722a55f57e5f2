package e2e

import (
	"crypto/rand"
	"encoding/json"
	"testing"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/test/check"
)

// awaitClosed returns the id of the workflow's latest run, once that has completed.
func awaitClosed(t *testing.T, workflowID string) (runID string) {
	t.Helper()
	check.Eventually(t, patience, "the workflow to complete", func() bool {
		described, err := temporal.DescribeWorkflowExecution(t.Context(), workflowID, "")
		runID = described.GetWorkflowExecutionInfo().GetExecution().GetRunId()
		return err == nil && described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_COMPLETED
	})
	return runID
}

func historyOf(t *testing.T, workflowID, runID string) []*history.HistoryEvent {
	t.Helper()
	var events []*history.HistoryEvent
	for pages := temporal.GetWorkflowHistory(t.Context(), workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		check.NoError(t, err)
		events = append(events, event)
	}
	return events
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
	_, err := temporal.ResetWorkflowExecution(t.Context(), &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: box.TemporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: workflowID, RunId: runID},
		WorkflowTaskFinishEventId: point, Reason: "test", RequestId: rand.Text(),
	})
	check.NoError(t, err)
}

// resetEverywhere resets a finished workflow at each of its tasks in turn, and lets each new run finish.
func resetEverywhere(t *testing.T, workflowID string) {
	t.Helper()
	original := awaitClosed(t, workflowID)
	for _, point := range resetPoints(historyOf(t, workflowID, original)) {
		reset(t, workflowID, original, point)
		check.Equal(t, "a new run completed", awaitClosed(t, workflowID) != original, true)
	}
}
