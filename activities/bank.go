package activities

import (
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
)

// SendOnce opens the attempt and sends it. The two are one activity, so that the permission to send
// never enters a history that a reset could replay.
func (a *Activities) SendOnce(ctx context.Context, movementID id.Movement, route movement.Route) (Result, error) {
	bank, err := a.Banks.Bank(ctx, route.Institution)
	if err != nil {
		return Result{}, err
	}
	if bank.Shut() {
		return a.postpone(ctx, movementID, movement.LongDelay)
	}
	permit, ok := bank.Reserve(ctx, laneOf(ctx))
	if !ok {
		return a.turnedAway(ctx, movementID)
	}
	defer permit.Release()

	// All that can fail comes before the attempt is opened, while it is certain that nothing was sent.
	access, err := a.access(ctx, bank, movementID, route)
	if err != nil {
		activity.GetLogger(ctx).Warn("no access to the account", "error", err)
		return a.postpone(ctx, movementID, movement.ShortDelay)
	}
	opened, err := a.Movements.OpenAttempt(ctx, movementID, route, bank.Terms())
	if opened.Waiver != nil {
		return Result{Evidence: opened.Waiver}, nil
	}
	m := opened.Movement
	if !opened.Permitted {
		return resultOf(m, err)
	}
	began := time.Now()
	evidence := permit.Send(ctx, m.Attempt(), provider.Party{
		AccountNumber: access.AccountNumber, Token: access.Token, Holder: access.Holder, MustConfirm: route.Step.NeedsConsent() && m.Approval == movement.ByBank,
		Authorization: authorizationOf(m),
	})
	a.Sends.Count(evidence, time.Since(began))
	if route.Step.NeedsConsent() {
		a.noteConsent(ctx, access, evidence)
	}
	return a.observed(ctx, m, evidence)
}

// CheckBank spares a movement that has waited a trip through the queue of a bank that cannot serve it yet.
func (a *Activities) CheckBank(ctx context.Context, movementID id.Movement, route movement.Route) (Result, error) {
	bank, err := a.Banks.Bank(ctx, route.Institution)
	if err != nil {
		return Result{}, err
	}
	m, err := a.Movements.Read(ctx, movementID)
	result, err := resultOf(m, err)
	if (result.Next == movement.NextSend && bank.Shut()) || (result.Next == movement.NextAsk && bank.TooSoonToAsk(m.Attempt())) {
		return a.postpone(ctx, movementID, movement.LongDelay)
	}
	return Result{Busy: true}, err
}

func authorizationOf(m movement.Movement) movement.Reference {
	if m.Step != movement.Capture && m.Step != movement.Void {
		return ""
	}
	return m.AttemptAt(movement.Authorize).Reference
}

// AskBank asks what became of the open attempt.
func (a *Activities) AskBank(ctx context.Context, movementID id.Movement, route movement.Route) (Result, error) {
	m, err := a.Movements.Read(ctx, movementID)
	if result, err := resultOf(m, err); err != nil || result.Next != movement.NextAsk || m.Route != route {
		return result, err
	}
	bank, err := a.Banks.Bank(ctx, route.Institution)
	if err != nil {
		return Result{}, err
	}
	if bank.TooSoonToAsk(m.Attempt()) {
		return a.postpone(ctx, movementID, movement.LongDelay)
	}
	evidence, ok := bank.Ask(ctx, laneOf(ctx), m.Attempt())
	if !ok {
		return a.turnedAway(ctx, movementID)
	}
	return a.observed(ctx, m, evidence)
}

// turnedAway sends a fast-lane caller to the slow lane, and a slow-lane caller to its timer.
func (a *Activities) turnedAway(ctx context.Context, movementID id.Movement) (Result, error) {
	if laneOf(ctx) == provider.FastLane {
		return Result{Busy: true}, nil
	}
	return a.postpone(ctx, movementID, movement.ShortDelay)
}

func (a *Activities) postpone(ctx context.Context, movementID id.Movement, delay movement.Delay) (Result, error) {
	return resultOf(a.Movements.Postpone(ctx, movementID, delay))
}

func laneOf(ctx context.Context) provider.Lane {
	if activity.GetInfo(ctx).IsLocalActivity {
		return provider.FastLane
	}
	return provider.SlowLane
}

// observed hands evidence to the workflow for Settle, unless it is unfit for a history.
func (a *Activities) observed(ctx context.Context, m movement.Movement, evidence movement.Evidence) (Result, error) {
	if evidence.QuotesBank() {
		return a.Settle(ctx, m.ID, evidence)
	}
	return Result{Status: m.Status, Route: m.Route, Evidence: &evidence}, nil
}
