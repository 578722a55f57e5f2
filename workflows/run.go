package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
)

const (
	// An activity has time to wait for a permit and the sequencer, and then for the slowest bank.
	activityTimeout = provider.MaxPermitWait + activities.AccessTimeout + movement.OpenTimeout + provider.MaxTimeout + 2*time.Second
	// queueTimeout bounds the wait in a bank's task queue. After it the workflow reads its row again.
	queueTimeout = 5 * time.Minute

	minIdleWait        = 500 * time.Millisecond
	maxWaitAfterErrors = 30 * time.Second
	// maxRounds keeps a history short, however long a movement waits.
	maxRounds = 100
)

// The workflow's loop is the retry: after any error it reads the row and goes on from there.
var tryOnce = &temporal.RetryPolicy{MaximumAttempts: 1}

// run is one workflow run's place in its loop.
type run struct {
	// ctx ignores a cancellation, so that a bank call in flight is still settled. waits is ended by one.
	ctx, waits workflow.Context
	movement   id.Movement
	wake       workflow.ReceiveChannel

	// progress is what the last activity read. Its Next is "" when that is not known.
	progress movement.Progress
	evidence *movement.Evidence
	slowLane bool
	movedOn  bool
	rounds   int
	errors   int
	fatal    error
}

func newRun(ctx workflow.Context, movementID id.Movement) *run {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: activityTimeout, ScheduleToCloseTimeout: activityTimeout, RetryPolicy: tryOnce,
	})
	steps, _ := workflow.NewDisconnectedContext(ctx)
	return &run{ctx: steps, waits: ctx, movement: movementID, wake: workflow.GetSignalChannel(ctx, WakeSignal)}
}

func (r *run) ended() bool {
	return r.next(movement.NextNothing) || r.fatal != nil || r.waits.Err() != nil
}

func (r *run) goesOn() bool {
	r.rounds++
	limit := maxRounds
	if r.evidence != nil {
		limit *= 2 // The next run would not have it.
	}
	return !r.ended() && r.rounds <= limit
}

func (r *run) next(next movement.Next) bool {
	return r.progress.Next == next
}

// mustReread is false where the next activity is known without looking: it will read the row itself.
func (r *run) mustReread() bool {
	return r.evidence == nil && !r.next(movement.NextAsk) && !r.movedOn
}

// exchange is the part of a round that every movement shares: one call to the bank, its result, and the
// wait for the next.
func (r *run) exchange() {
	step := r.progress.Step
	if r.next(movement.NextSend) {
		r.callBank(sendOnce)
	}
	if r.next(movement.NextAsk) {
		r.callBank(askBank)
	}
	answered := r.evidence != nil
	r.settle()
	// A next step that is due at once starts afresh, in the fast lane.
	r.movedOn = answered && r.next(movement.NextSend) && r.progress.Step != step
	r.slowLane = !r.movedOn && !r.next(movement.NextWait)
	if !r.movedOn {
		r.indexStatus()
		r.wait()
	}
}

// step runs an activity that needs only the database. No bank can hold it up, so it is always local.
func (r *run) step(name activityName) {
	r.take(workflow.ExecuteLocalActivity(r.ctx, string(name), r.movement))
}

// callBank tries the fast lane, unless the movement has had to wait before.
func (r *run) callBank(name activityName) {
	route, local, queue := r.progress.Route, name, SendQueue
	r.index(InstitutionKey, string(route.Institution)) // A payer may choose the bank after the start.
	if name == askBank {
		queue = QueryQueue
	}
	if r.slowLane {
		local = checkBank
	}
	if result, _ := r.take(workflow.ExecuteLocalActivity(r.ctx, string(local), r.movement, route)); !result.Busy {
		return
	}
	r.slowLane = true
	ctx := workflow.WithActivityOptions(r.ctx, workflow.ActivityOptions{
		TaskQueue: queue(route.Institution), ScheduleToStartTimeout: queueTimeout, StartToCloseTimeout: activityTimeout, RetryPolicy: tryOnce,
	})
	r.take(workflow.ExecuteActivity(ctx, string(name), r.movement, route))
	if r.next(movement.NextWait) {
		// A reset replays that result, and may drop the signal that followed. A wait of days needs a fresh look.
		r.step(checkDeadline)
	}
}

func (r *run) index(key temporal.SearchAttributeKeyKeyword, value string) {
	if indexed, _ := workflow.GetTypedSearchAttributes(r.ctx).GetKeyword(key); indexed != value && value != "" {
		_ = workflow.UpsertTypedSearchAttributes(r.ctx, key.ValueSet(value)) // It fails only for a reserved name.
	}
}

// indexStatus keeps the status of a movement that waits searchable. One that finishes in its first task is spared the cost.
func (r *run) indexStatus() {
	if !r.next(movement.NextNothing) || workflow.GetTypedSearchAttributes(r.ctx).ContainsKey(StatusKey) {
		r.index(StatusKey, string(r.progress.Status))
	}
}

// settle keeps the evidence until it is stored: the bank may not say it again.
func (r *run) settle() {
	if r.evidence == nil {
		// A round that learned nothing must not be repeated at once, whatever two clocks make of the due time.
		r.progress.Wait = max(r.progress.Wait, minIdleWait)
		return
	}
	if _, ok := r.take(workflow.ExecuteLocalActivity(r.ctx, string(settle), r.movement, *r.evidence)); ok {
		r.evidence = nil
	}
}

// take waits for an activity. An error proves nothing about the movement.
func (r *run) take(future workflow.Future) (result activities.Result, ok bool) {
	if err := future.Get(r.ctx, &result); err != nil {
		if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok && failure.Type() == activities.NoSuchMovement {
			r.fatal = err
		}
		r.errors++
		r.progress = movement.Progress{Status: r.progress.Status, Wait: min(time.Duration(r.errors)*time.Second, maxWaitAfterErrors)}
		return result, false
	}
	r.progress = result.Progress
	if result.Evidence != nil {
		r.evidence = result.Evidence
	}
	return result, true
}

// wait sleeps until the movement is due, or a signal says that its row has changed.
func (r *run) wait() {
	if r.ended() {
		return
	}
	if r.progress.Wait > 0 {
		ctx, stopTimer := workflow.WithCancel(r.waits)
		defer stopTimer()
		summary := workflow.TimerOptions{Summary: "Wait while " + string(r.progress.Status)}
		// A cancellation, the only error, ends the loop.
		_, _ = workflow.AwaitWithOptions(ctx, workflow.AwaitOptions{Timeout: r.progress.Wait, TimerOptions: summary},
			func() bool { return r.wake.Len() > 0 })
	}
	forgetSignals(r.wake)
}

func forgetSignals(wake workflow.ReceiveChannel) {
	for wake.Len() > 0 {
		wake.ReceiveAsync(nil)
	}
}

// outcome ends the run. Unless the movement is final, another run follows: at once, or from the sweeper.
func (r *run) outcome() (movement.Status, error) {
	forgetSignals(r.wake)
	switch {
	case r.next(movement.NextNothing):
		return r.progress.Status, nil
	case r.fatal != nil:
		return "", r.fatal
	case r.waits.Err() != nil:
		return r.progress.Status, r.waits.Err()
	}
	return "", workflow.NewContinueAsNewError(r.ctx, workflow.GetInfo(r.ctx).WorkflowType.Name, r.movement)
}

// untilDatabaseAnswers is for local activities that need nothing else, and that Temporal itself retries.
func untilDatabaseAnswers(ctx workflow.Context) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: activityTimeout, ScheduleToCloseTimeout: queueTimeout,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: minIdleWait, MaximumInterval: 5 * time.Second},
	})
}
