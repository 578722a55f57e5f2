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
	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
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
	return l.inBackground(ctx, m.ID, func(ctx context.Context) error {
		options := startOptions(m)
		options.EnableEagerStart = true
		_, err := l.client.ExecuteWorkflow(ctx, options, workflows.Types[m.Kind], m.ID)
		return err
	})
}

// Nudge tells a running workflow, in the background, that its row has changed.
// It returns false if that is left to the sweeper.
func (l *Launcher) Nudge(ctx context.Context, movementID id.Movement) bool {
	return l.inBackground(ctx, movementID, func(ctx context.Context) error {
		err := l.client.SignalWorkflow(ctx, string(movementID), "", workflows.WakeSignal, nil)
		if _, closed := errors.AsType[*serviceerror.NotFound](err); closed {
			return nil
		}
		return err
	})
}

// Wake signals a movement's workflow, and starts it if it is not running.
func (l *Launcher) Wake(ctx context.Context, m movement.Movement) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := l.client.SignalWithStartWorkflow(ctx, string(m.ID), workflows.WakeSignal, nil, startOptions(m), workflows.Types[m.Kind], m.ID)
	return err
}

// Close returns once the background calls have ended. It takes every slot, so no more are made.
func (l *Launcher) Close() {
	for range maxCallsInFlight {
		l.slots <- struct{}{}
	}
}

func (l *Launcher) inBackground(ctx context.Context, movementID id.Movement, call func(context.Context) error) bool {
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
			l.log.WarnContext(ctx, "workflow left to the sweeper", "movement", movementID, "error", err)
		}
	}()
	return true
}

func startOptions(m movement.Movement) client.StartWorkflowOptions {
	var attributes []temporal.SearchAttributeUpdate
	if m.Kind != movement.Transfer {
		attributes = append(attributes, workflows.MerchantKey.ValueSet(string(m.Owner)))
	}
	if m.OrderRef != "" {
		attributes = append(attributes, workflows.OrderRefKey.ValueSet(m.OrderRef))
	}
	if m.Institution != "" {
		attributes = append(attributes, workflows.InstitutionKey.ValueSet(string(m.Institution)))
	}
	return client.StartWorkflowOptions{
		ID:                    string(m.ID),
		TaskQueue:             workflows.TaskQueue,
		TypedSearchAttributes: temporal.NewSearchAttributes(attributes...),
		// This is how long a movement stalls when the process that has its task is killed.
		WorkflowTaskTimeout: 10 * time.Second,
	}
}
