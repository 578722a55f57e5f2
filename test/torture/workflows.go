package main

import (
	"context"
	"math/rand/v2"
	"time"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/sandbox/client"
)

// A call that Temporal does not confirm in this time is not counted, though it may have taken effect.
const temporalTimeout = 8 * time.Second

// resetAny tries a few, because a workflow that waits for its first task has nothing to go back to.
func (t *torture) resetAny(ctx context.Context, dice *rand.Rand) {
	for range 4 {
		if id, ok := oneOf(dice, &t.workflows, &t.unfinished).pick(dice); !ok || t.reset(ctx, dice, id) {
			return
		}
	}
}

// reset goes back to any workflow task of the latest run, also one that is in flight, with or without reapplying signals.
func (t *torture) reset(ctx context.Context, dice *rand.Rand, workflowID string) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	runID, running := t.latestRun(ctx, workflowID)
	if runID == "" {
		return false
	}
	var points []int64
	for events := t.temporal.GetWorkflowHistory(ctx, workflowID, runID, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		if err != nil {
			return false
		}
		if kind := event.GetEventType(); kind == enums.EVENT_TYPE_WORKFLOW_TASK_STARTED || kind == enums.EVENT_TYPE_WORKFLOW_TASK_COMPLETED {
			points = append(points, event.GetEventId())
		}
	}
	if len(points) == 0 {
		return false
	}
	_, err := t.temporal.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: t.box.TemporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: workflowID, RunId: runID},
		WorkflowTaskFinishEventId: oneOf(dice, points...), Reason: "torture", RequestId: client.NewID(),
		ResetReapplyExcludeTypes: oneOf(dice, nil, []enums.ResetReapplyExcludeType{enums.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL}),
	})
	switch {
	case err != nil:
	case running:
		t.count(reset, resetRunning)
	default:
		t.count(reset, resetClosed)
	}
	return err == nil
}

// latestRun returns no id if there is none yet, or Temporal does not answer.
func (t *torture) latestRun(ctx context.Context, workflowID string) (runID string, running bool) {
	described, _ := t.temporal.DescribeWorkflowExecution(ctx, workflowID, "")
	info := described.GetWorkflowExecutionInfo()
	return info.GetExecution().GetRunId(), info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
}

// endRun terminates or cancels a run that has work left.
func (t *torture) endRun(ctx context.Context, dice *rand.Rand) {
	ctx, cancel := context.WithTimeout(ctx, temporalTimeout)
	defer cancel()
	id, ok := t.unfinished.pick(dice)
	if !ok {
		return
	}
	switch runID, running := t.latestRun(ctx, id); {
	case !running:
	case dice.IntN(3) == 0:
		if t.temporal.CancelWorkflow(ctx, id, runID) == nil {
			t.count(runCanceled)
		}
	default:
		t.terminate(ctx, id, runID)
	}
}

func (t *torture) terminate(ctx context.Context, workflowID, runID string) {
	if t.temporal.TerminateWorkflow(ctx, workflowID, runID, "torture") == nil {
		t.count(terminated)
	}
}
