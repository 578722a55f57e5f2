package e2e

import (
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/test/check"
)

// workflow is one workflow id, with all that an operator can do to it.
type workflow struct {
	temporal temporalclient.Client
	id       string
}

func workflowOf(workflowID string) workflow {
	return workflow{temporal, workflowID}
}

// signals says whether a reset reapplies those that came after its point.
type signals bool

const (
	withSignals    signals = true
	withoutSignals signals = false
	// operator marks the signals that a test has sent.
	operator = "an operator"
)

var resets atomic.Int64

func (w workflow) latest(t *testing.T) (runID string, status enums.WorkflowExecutionStatus) {
	described, _ := w.temporal.DescribeWorkflowExecution(t.Context(), w.id, "") // One that has not started has no status.
	return described.GetWorkflowExecutionInfo().GetExecution().GetRunId(), described.GetWorkflowExecutionInfo().GetStatus()
}

func (w workflow) awaitStatus(t *testing.T, wanted enums.WorkflowExecutionStatus) (runID string) {
	t.Helper()
	check.Eventually(t, patience, w.id+" to be "+wanted.String(), func() bool {
		var status enums.WorkflowExecutionStatus
		runID, status = w.latest(t)
		return status == wanted
	})
	return runID
}

func (w workflow) awaitCompleted(t *testing.T) (runID string) {
	t.Helper()
	return w.awaitStatus(t, enums.WORKFLOW_EXECUTION_STATUS_COMPLETED)
}

// startedEagerly reports whether a sweeper got to it before an API without a worker. Temporal takes no reset into such a task.
func (w workflow) startedEagerly(t *testing.T) bool {
	t.Helper()
	run, _ := w.latest(t)
	return w.history(t, run)[0].GetWorkflowExecutionStartedEventAttributes().GetEagerExecutionAccepted()
}

func (w workflow) history(t *testing.T, runID string) (events []*history.HistoryEvent) {
	t.Helper()
	for pages := w.temporal.GetWorkflowHistory(t.Context(), w.id, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); pages.HasNext(); {
		event, err := pages.Next()
		check.NoError(t, err)
		events = append(events, event)
	}
	return events
}

// tasksOf returns the point to reset to for each workflow task: its end, or its start while it has none.
func tasksOf(events []*history.HistoryEvent) (points []int64) {
	for _, event := range events {
		switch event.GetEventType() {
		case enums.EVENT_TYPE_WORKFLOW_TASK_STARTED:
			points = append(points, event.GetEventId())
		case enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED:
			points[len(points)-1] = event.GetEventId()
		}
	}
	return points
}

func (w workflow) reset(t *testing.T, runID string, point int64, reapply signals) {
	t.Helper()
	check.Equal(t, "Temporal took the reset", w.tryReset(t, runID, point, reapply) != "", true)
}

// tryReset returns the new run. There is none for a task that has not ended, if it was handed to the worker
// in the write that scheduled it, as an eager start's is: Temporal cannot cut a history there.
func (w workflow) tryReset(t *testing.T, runID string, point int64, reapply signals) (newRunID string) {
	t.Helper()
	request := &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: box.TemporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: w.id, RunId: runID},
		WorkflowTaskFinishEventId: point, Reason: "test", RequestId: rand.Text(),
	}
	if !reapply {
		request.ResetReapplyExcludeTypes = []enums.ResetReapplyExcludeType{enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL}
	}
	response, err := w.temporal.ResetWorkflowExecution(t.Context(), request)
	if _, refused := errors.AsType[*serviceerror.InvalidArgument](err); refused && w.history(t, runID)[point-1].GetWorkflowTaskStartedEventAttributes() != nil {
		return ""
	}
	check.NoError(t, err)
	resets.Add(1)
	return response.GetRunId()
}

// resetClosed resets a finished workflow at each of its tasks, once in each way, and lets each new run finish.
func (w workflow) resetClosed(t *testing.T, ways ...signals) {
	t.Helper()
	original := w.awaitCompleted(t)
	for _, point := range tasksOf(w.history(t, original)) {
		for _, reapply := range ways {
			if w.tryReset(t, original, point, reapply) != "" {
				check.Equal(t, "a new run completed", w.awaitCompleted(t) != original, true)
			}
		}
	}
}

// resetRunning resets a workflow that something holds up, to each of the present run's tasks.
func (w workflow) resetRunning(t *testing.T) {
	t.Helper()
	w.resetRunningTo(t, w.wake(t), math.MaxInt)
}

// resetLatest goes only to the latest task, and then resets the result of that reset.
func (w workflow) resetLatest(t *testing.T) {
	t.Helper()
	w.resetRunningTo(t, w.wake(t), 1)
	latest, _ := w.latest(t)
	w.resetRunningTo(t, latest, 1)
}

// wake gives a reset a signal to reapply.
func (w workflow) wake(t *testing.T) (runID string) {
	t.Helper()
	runID = w.awaitStatus(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
	_, err := w.temporal.WorkflowService().SignalWorkflowExecution(t.Context(), &workflowservice.SignalWorkflowExecutionRequest{
		Namespace: box.TemporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: w.id}, SignalName: "Wake", Identity: operator,
	})
	check.NoError(t, err)
	return runID
}

// resetRunningTo goes twice to each of a run's last tasks. Each new run begins its work before the next takes its place.
func (w workflow) resetRunningTo(t *testing.T, runID string, tasks int) {
	t.Helper()
	var points []int64
	check.Eventually(t, patience, "a first task", func() bool { points = tasksOf(w.history(t, runID)); return len(points) > 0 })
	made := 0
	for _, point := range slices.Backward(points) {
		for _, reapply := range []signals{withoutSignals, withSignals} {
			_, status := w.latest(t)
			check.Equal(t, "status before the reset", status, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)
			fresh := w.tryReset(t, runID, point, reapply)
			if fresh == "" {
				break
			}
			made++
			var events []*history.HistoryEvent
			check.Eventually(t, patience, "the new run to begin", func() bool {
				events = w.history(t, fresh)
				return slices.Max(tasksOf(events)) > point
			})
			check.Equal(t, "the signal was reapplied", signalledAfter(events, point), bool(reapply) && signalledAfter(w.history(t, runID), point))
		}
		if made/2 >= tasks {
			break
		}
	}
	check.Equal(t, "Temporal took a reset", made > 0, true)
}

func signalledAfter(events []*history.HistoryEvent, point int64) bool {
	for _, event := range events[point:] {
		if event.GetWorkflowExecutionSignaledEventAttributes().GetIdentity() == operator {
			return true
		}
	}
	return false
}

func (w workflow) terminate(t *testing.T) {
	t.Helper()
	check.NoError(t, w.temporal.TerminateWorkflow(t.Context(), w.id, "", "test"))
}

func (w workflow) cancel(t *testing.T) {
	t.Helper()
	check.NoError(t, w.temporal.CancelWorkflow(t.Context(), w.id, w.awaitStatus(t, enums.WORKFLOW_EXECUTION_STATUS_RUNNING)))
}

// disturbance is something that an operator does to a running workflow.
type disturbance struct {
	name string
	do   func(workflow, *testing.T)
}

var (
	resetting    = disturbance{"Reset", workflow.resetRunning}
	endings      = []disturbance{{"Terminate", workflow.terminate}, {"Cancel", workflow.cancel}}
	disturbances = append([]disturbance{resetting}, endings...)
)
