// Package launch starts and wakes workflows. It is best effort: the row is already committed, and the
// sweeper makes up for whatever is missed here.
package launch

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/workflows"
)

const (
	callTimeout      = 10 * time.Second
	maxCallsInFlight = 256
)

// Launcher is the product's way to Temporal's workflows.
type Launcher struct {
	client    client.Client
	namespace string
	log       *slog.Logger

	connected atomic.Bool
	slots     chan struct{}
}

// New returns a launcher that does nothing until Watch has found Temporal.
func New(temporalClient client.Client, namespace string, log *slog.Logger) *Launcher {
	return &Launcher{client: temporalClient, namespace: namespace, log: log, slots: make(chan struct{}, maxCallsInFlight)}
}

// Start starts a new movement's workflow in the background, on this process's worker if it has one.
// It returns false if that is left to the sweeper.
func (l *Launcher) Start(ctx context.Context, m movement.Movement) bool {
	return l.start(ctx, movementWorkflow(m))
}

// StartInterbank is Start for an interbank transaction.
func (l *Launcher) StartInterbank(ctx context.Context, t interbank.Transaction) bool {
	return l.start(ctx, interbankWorkflow(t))
}

func (l *Launcher) start(ctx context.Context, w workflow) bool {
	return l.inBackground(ctx, w.id, func(ctx context.Context) error {
		options := w.options()
		options.EnableEagerStart = true
		_, err := l.client.ExecuteWorkflow(ctx, options, w.name, w.id)
		return err
	})
}

// Nudge tells a running workflow, in the background, that its row has changed.
// It returns false if that is left to the sweeper.
func (l *Launcher) Nudge(ctx context.Context, movementID id.Movement) bool {
	return l.inBackground(ctx, string(movementID), func(ctx context.Context) error {
		err := l.client.SignalWorkflow(ctx, string(movementID), "", workflows.WakeSignal, nil)
		if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
			return nil
		}
		return err
	})
}

// Wake signals a movement's workflow, and starts it if it is not running.
func (l *Launcher) Wake(ctx context.Context, m movement.Movement) error {
	return l.wake(ctx, movementWorkflow(m))
}

// WakeInterbank is Wake for an interbank transaction.
func (l *Launcher) WakeInterbank(ctx context.Context, t interbank.Transaction) error {
	return l.wake(ctx, interbankWorkflow(t))
}

// WakeRun is Wake for a reconciliation run.
func (l *Launcher) WakeRun(ctx context.Context, run reconcile.Run) error {
	return l.wake(ctx, runWorkflow(run.ID))
}

// NudgeRun is WakeRun in the background. It returns false if that is left to the sweeper.
func (l *Launcher) NudgeRun(ctx context.Context, runID id.Run) bool {
	return l.inBackground(ctx, string(runID), func(ctx context.Context) error { return l.wake(ctx, runWorkflow(runID)) })
}

func (l *Launcher) wake(ctx context.Context, w workflow) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := l.client.SignalWithStartWorkflow(ctx, w.id, workflows.WakeSignal, nil, w.options(), w.name, w.id)
	return err
}

// Close returns once the background calls have ended. It takes every slot, so no more are made.
func (l *Launcher) Close() {
	for range maxCallsInFlight {
		l.slots <- struct{}{}
	}
}

func (l *Launcher) inBackground(ctx context.Context, workflowID string, call func(context.Context) error) bool {
	if !l.Connected() {
		return false
	}
	select {
	case l.slots <- struct{}{}:
	default:
		return false
	}
	go func() {
		defer func() { <-l.slots }()
		// The request may be answered first. Hanging up on an eager start would strand its first task.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
		defer cancel()
		if err := call(ctx); err != nil {
			l.log.WarnContext(ctx, "workflow left to the sweeper", "movement", workflowID, "error", err)
		}
	}()
	return true
}
