// Package launch starts and wakes workflows. It is best effort: the row is already committed, and the
// sweeper makes up for whatever is missed here.
package launch

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/workflows"
)

const (
	callTimeout      = 10 * time.Second
	maxCallsInFlight = 256
)

// Launcher is the product's way to Temporal's workflows.
type Launcher struct {
	Line Line
	Lag  *Lag

	client    client.Client
	namespace string
	log       *slog.Logger
	connected atomic.Bool
	slots     chan struct{}
}

// New returns a launcher that does nothing until Watch has found Temporal. The client must have lag's dial option.
func New(temporalClient client.Client, namespace string, lag *Lag, log *slog.Logger) *Launcher {
	return &Launcher{client: temporalClient, namespace: namespace, Lag: lag, log: log, slots: make(chan struct{}, maxCallsInFlight)}
}

// Start starts a new movement's workflow in the background, on this process's worker if it has one. While
// older work is waiting, the movement gets in line instead. It returns false if nothing will happen soon.
func (l *Launcher) Start(ctx context.Context, m movement.Movement) bool {
	if m.Status.NeedsSomeone() {
		return l.start(ctx, OfMovement(m)) // It is not due, so the sweeper would not see it.
	}
	if !l.Line.At(m.Institution) && !l.Lag.Behind() && l.start(ctx, OfMovement(m)) {
		return true
	}
	// A line forms during an outage too, so that what waited for its end goes first.
	return l.Line.Form(m.Institution) && l.Connected()
}

// StartInterbank starts an interbank transaction's workflow in the background. It returns false if that is left to the sweeper.
func (l *Launcher) StartInterbank(ctx context.Context, t interbank.Transaction) bool {
	return !l.Lag.Behind() && l.start(ctx, OfTransaction(t))
}

func (l *Launcher) start(ctx context.Context, w Workflow) bool {
	return l.inBackground(ctx, w.ID, func(ctx context.Context) error {
		_, err := l.StartUnlessRun(ctx, w)
		return err
	})
}

// StartUnlessRun starts a workflow, and reports false if that is running or has completed.
func (l *Launcher) StartUnlessRun(ctx context.Context, w Workflow) (started bool, err error) {
	// Hanging up on an eager start would strand its first task.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	options := w.options()
	options.EnableEagerStart = true
	options.WorkflowIDReusePolicy = enums.WORKFLOW_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY
	options.WorkflowExecutionErrorWhenAlreadyStarted = true
	_, err = l.client.ExecuteWorkflow(ctx, options, w.name, w.ID)
	if temporal.IsWorkflowExecutionAlreadyStartedError(err) {
		return false, nil
	}
	return err == nil, err
}

// Nudge tells a running workflow, in the background, that its row has changed.
// It returns false if that is left to the sweeper.
func (l *Launcher) Nudge(ctx context.Context, movementID id.Movement) bool {
	return l.inBackground(ctx, string(movementID), func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		err := l.client.SignalWorkflow(ctx, string(movementID), "", workflows.WakeSignal, nil)
		if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
			return nil
		}
		return err
	})
}

// NudgeRun is Signal for a reconciliation run, in the background. It returns false if that is left to the sweeper.
func (l *Launcher) NudgeRun(ctx context.Context, runID id.Run) bool {
	return l.inBackground(ctx, string(runID), func(ctx context.Context) error { return l.Signal(ctx, OfRun(runID)) })
}

// Wake is Signal for a movement.
func (l *Launcher) Wake(ctx context.Context, m movement.Movement) error {
	return l.Signal(ctx, OfMovement(m))
}

// Signal wakes a workflow, and starts it if it is not running.
func (l *Launcher) Signal(ctx context.Context, w Workflow) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := l.client.SignalWithStartWorkflow(ctx, w.ID, workflows.WakeSignal, nil, w.options(), w.name, w.ID)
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
		// The request may be answered first.
		if err := call(context.WithoutCancel(ctx)); err != nil {
			l.log.WarnContext(ctx, "workflow left to the sweeper", "movement", workflowID, "error", err)
		}
	}()
	return true
}
