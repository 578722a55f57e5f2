// Package worker runs workflows and activities, one task queue per institution, and the loops that
// keep them going.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/inbox"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/retention"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/workflows"
	"github.com/tallyline/tallyline/workflows/launch"
)

const (
	// lookEvery is how soon a new institution gets its task queue.
	lookEvery       = 2 * time.Second
	lookEveryAtBoot = 100 * time.Millisecond
	// stopTimeout lets a bank call in flight finish and be settled.
	stopTimeout = provider.MaxTimeout + 2*time.Second
	// A cached workflow takes tens of kilobytes. One that was evicted replays its short history.
	cachedWorkflows = 2000
)

// Worker is the part of the product that Temporal drives.
type Worker struct {
	Client     client.Client
	Launcher   *launch.Launcher
	Activities *activities.Activities
	Inbox      inbox.Inbox
	Payouts    payout.Service
	Reviews    *review.Service
	DB         *pgxpool.Pool
	Retention  retention.Periods
	Log        *slog.Logger

	started atomic.Bool
}

// Started reports whether every task queue that was known at the time has had its worker.
func (w *Worker) Started() bool {
	return w.started.Load()
}

// RegisterWorkflows registers every workflow, with a worker or a replayer.
func RegisterWorkflows(registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
},
) {
	for kind, drive := range map[movement.Kind]func(workflow.Context, id.Movement) (movement.Status, error){
		movement.Payment: workflows.Payment, movement.Refund: workflows.Refund, movement.Transfer: workflows.Transfer, movement.Payout: workflows.Payout,
		movement.Repayment: workflows.Repayment,
	} {
		registry.RegisterWorkflowWithOptions(drive, workflow.RegisterOptions{Name: workflows.Types[kind]})
	}
	registry.RegisterWorkflowWithOptions(workflows.Interbank, workflow.RegisterOptions{Name: workflows.InterbankType})
	registry.RegisterWorkflowWithOptions(workflows.CloseDay, workflow.RegisterOptions{Name: workflows.CloseDayType})
	registry.RegisterWorkflowWithOptions(workflows.Reconcile, workflow.RegisterOptions{Name: workflows.ReconcileType})
}

// Run works until ctx ends, then lets the tasks in hand finish. It waits for Temporal if that is down.
func (w *Worker) Run(ctx context.Context) {
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	var stopped sync.WaitGroup
	defer stopped.Wait()
	for _, sweep := range w.sweeps() {
		stopped.Go(func() { sweep(ctx) })
	}
	for _, chore := range w.chores() {
		stopped.Go(func() { chore.repeat(ctx, w.Log) })
	}

	queues := &queues{Worker: w, running: map[string]worker.Worker{}, failed: make(chan string, 1)}
	for {
		if w.Launcher.Connected() {
			err := queues.startMissing(ctx)
			if err == nil {
				w.started.Store(true)
			} else if ctx.Err() == nil {
				w.Log.WarnContext(ctx, "cannot start a task queue's worker", "error", err)
			}
		}
		pause := lookEvery
		if !w.Started() && !w.Launcher.Connected() {
			pause = lookEveryAtBoot
		}
		select {
		case <-ctx.Done():
			for _, running := range queues.running {
				stopped.Go(running.Stop)
			}
			return
		case name := <-queues.failed:
			delete(queues.running, name) // It has stopped itself, and cannot be started again.
		case <-time.After(pause):
		}
	}
}
