// Package activities holds each side effect of a workflow. Every one reads the movement's row first,
// so it is safe to run any number of times, in any order, from any run.
package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/internal/vitals"
)

// NoSuchMovement is the type of the one activity error that ends a workflow.
const NoSuchMovement = "NoSuchMovement"

// Activities are methods on their dependencies.
type Activities struct {
	Movements  *movement.Engine
	Banks      *provider.Registry
	Links      *accountlink.Service
	Keys       *secret.Keyring
	Interbank  *interbank.Service
	Reconciler *reconcile.Service
	Sends      vitals.Meter
}

// Result is what every activity returns. It enters the history, so it never carries a permission.
type Result struct {
	movement.Progress
	// Evidence, if any, is for Settle.
	Evidence *movement.Evidence `json:"evidence,omitempty"`
	// Busy says that nothing was done, and that the call belongs in the bank's own queue.
	Busy bool `json:"busy,omitempty"`
}

// CheckAccountLink ends a movement whose link has lapsed or whose deadline has passed, if nothing was sent.
func (a *Activities) CheckAccountLink(ctx context.Context, movementID id.Movement) (Result, error) {
	return resultOf(a.Movements.CheckAccount(ctx, movementID))
}

// CheckDeadline ends a movement that has waited too long for its bank, if nothing was sent.
func (a *Activities) CheckDeadline(ctx context.Context, movementID id.Movement) (Result, error) {
	return a.CheckAccountLink(ctx, movementID) // A step that needs no consent has no link to check.
}

// Authorize ends a movement to which its owner has lost the right, if nothing was sent.
func (a *Activities) Authorize(ctx context.Context, movementID id.Movement) (Result, error) {
	return resultOf(a.Movements.Authorize(ctx, movementID))
}

// Settle hands evidence to the sequencer, which commits status, posting and event together.
func (a *Activities) Settle(ctx context.Context, movementID id.Movement, evidence movement.Evidence) (Result, error) {
	return resultOf(a.Movements.Settle(ctx, movementID, evidence))
}

func resultOf(m movement.Movement, err error) (Result, error) {
	return Result{Progress: m.Progress(time.Now())}, fatalIfMissing(err)
}

func fatalIfMissing(err error) error {
	if refusal.Is(err, refusal.NotFound) {
		return temporal.NewNonRetryableApplicationError(err.Error(), NoSuchMovement, nil)
	}
	return err
}
