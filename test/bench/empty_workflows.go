package main

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const benchQueue = "bench"

// Baseline has the shape of Temporal's money-transfer tutorial: two ordinary activities.
func Baseline(ctx workflow.Context) error {
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Minute)
	for range 2 {
		if err := workflow.ExecuteActivity(ctx, Nothing, "").Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

// Ceiling is the least that Temporal can do for five steps: local activities in one eager task.
func Ceiling(ctx workflow.Context) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{StartToCloseTimeout: time.Minute})
	for _, waiter := range []string{"", "", "", "", workflow.GetInfo(ctx).WorkflowExecution.ID} {
		if err := workflow.ExecuteLocalActivity(ctx, Nothing, waiter).Get(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

var waiters sync.Map

// Nothing does nothing but release the client that waits under this name, if any.
func Nothing(_ context.Context, waiter string) error {
	if release, ok := waiters.LoadAndDelete(waiter); ok {
		close(release.(chan struct{}))
	}
	return nil
}

// startEmptyWorker has more pollers than the default, which makes the baseline faster.
func (b *bench) startEmptyWorker() (worker.Worker, error) {
	w := worker.New(b.temporal, benchQueue, worker.Options{MaxConcurrentWorkflowTaskPollers: 8, MaxConcurrentActivityTaskPollers: 8})
	w.RegisterWorkflow(Baseline)
	w.RegisterWorkflow(Ceiling)
	w.RegisterActivity(Nothing)
	return w, w.Start()
}

// closed returns a wait until Temporal lists total more completed workflows of a type than it does now.
func (b *bench) closed(ctx context.Context, workflowType string) (func(context.Context, int64) error, error) {
	count := func(ctx context.Context) (int64, error) {
		answer, err := b.temporal.CountWorkflow(ctx, &workflowservice.CountWorkflowExecutionsRequest{
			Query: "WorkflowType = '" + workflowType + "' AND ExecutionStatus = 'Completed'",
		})
		return answer.GetCount(), err
	}
	before, err := count(ctx)
	return func(ctx context.Context, total int64) error {
		return until(ctx, func() (bool, error) {
			now, err := count(ctx)
			return now-before >= total, err
		})
	}, err
}

// baseline stops its clock when the last result is back. The others must also wait for Temporal's list.
func (b *bench) baseline(ctx context.Context) (*load, error) {
	listed, err := b.closed(ctx, "Baseline")
	return &load{name: "baseline: 2 empty ordinary activities", settled: listed, one: func(ctx context.Context, _ int64) error {
		run, err := b.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{TaskQueue: benchQueue}, Baseline)
		if err != nil {
			return err
		}
		return run.Get(ctx, nil)
	}}, err
}

func (b *bench) ceiling(ctx context.Context) (*load, error) {
	listed, err := b.closed(ctx, "Ceiling")
	return &load{name: "ceiling: 5 empty local activities, eager start", drained: listed, one: func(ctx context.Context, _ int64) error {
		name, released := rand.Text(), make(chan struct{})
		waiters.Store(name, released)
		_, err := b.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{ID: name, TaskQueue: benchQueue, EnableEagerStart: true}, Ceiling)
		if err != nil {
			return err
		}
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}, err
}
