package worker

import (
	"context"
	"errors"
	"fmt"

	"go.temporal.io/sdk/worker"

	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/workflows"
)

// fastLaneSlots is many times one bank's permits, so that banks that hang cannot take them all.
const fastLaneSlots = 4096

// queues keeps one Temporal worker running per task queue.
type queues struct {
	*Worker
	running map[string]worker.Worker
	failed  chan string
}

func (q *queues) startMissing(ctx context.Context) error {
	failures := []error{q.start(ctx, workflows.TaskQueue, worker.Options{
		LocalActivityWorkerOnly: true, MaxConcurrentWorkflowTaskExecutionSize: fastLaneSlots, MaxConcurrentLocalActivityExecutionSize: fastLaneSlots,
		MaxConcurrentWorkflowTaskPollers: 8,
	})}
	// Few at a time, because payments share the machine with them.
	for queue, slots := range map[string]int{workflows.MatchingQueue: 2, workflows.VerificationQueue: 1} {
		failures = append(failures, q.start(ctx, queue, worker.Options{DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: slots}))
	}
	institutions, err := q.Activities.Banks.List(ctx)
	failures = append(failures, err)
	for _, institution := range institutions {
		// The bank's permits, which an operator can change, are the real limit.
		options := worker.Options{DisableWorkflowWorker: true, MaxConcurrentActivityExecutionSize: provider.MaxConcurrency}
		failures = append(failures, q.start(ctx, workflows.SendQueue(institution.ID), options), q.start(ctx, workflows.QueryQueue(institution.ID), options))
	}
	return errors.Join(failures...)
}

func (q *queues) start(ctx context.Context, name string, options worker.Options) error {
	if q.running[name] != nil {
		return nil
	}
	options.WorkerStopTimeout = stopTimeout
	options.OnFatalError = func(err error) {
		q.Log.ErrorContext(ctx, "a task queue's worker failed, and will be replaced", "queue", name, "error", err)
		select {
		case q.failed <- name:
		case <-ctx.Done():
		}
	}
	fresh := worker.New(q.Client, name, options)
	if !options.DisableWorkflowWorker {
		RegisterWorkflows(fresh)
	}
	fresh.RegisterActivity(q.Activities)
	if err := fresh.Start(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	q.running[name] = fresh
	return nil
}
