package movement

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Engine runs the commands that all kinds of movement share.
type Engine struct {
	db        *pgxpool.Pool
	sequencer *sequencer.Sequencer
	rules     Rulebook
	watchers  watchers
	byID      database.Lookup[id.Movement, Movement]
	// ReviewAfter is how long an attempt may be in doubt before a person is asked to look. Zero is never.
	ReviewAfter time.Duration
}

// Rulebook gives each kind its rules.
type Rulebook map[Kind]Rules

// NewEngine returns an engine that writes through seq.
func NewEngine(db *pgxpool.Pool, seq *sequencer.Sequencer, rules Rulebook) *Engine {
	return &Engine{db: db, sequencer: seq, rules: rules}
}

// decision is a command's answer about one movement.
type decision = sequencer.Decision[Movement]

// about makes a command of a function of one existing movement.
func (e *Engine) about(movementID id.Movement, decide func(*sequencer.Batch, Movement) (decision, error)) sequencer.Command[Movement] {
	return func(b *sequencer.Batch) (decision, error) {
		m, ok := Get(b, movementID)
		if !ok {
			if guess := e.watchers.lastSeen(movementID); guess.ID != "" {
				_, _ = sequencer.Rehearse(b, func(b *sequencer.Batch) (decision, error) { return decide(b, guess) })
			}
			return decision{}, notFound(movementID)
		}
		return decide(b, m)
	}
}

func notFound(movementID id.Movement) error {
	return refusal.New(refusal.NotFound, "id", "there is no %s", movementID)
}

// advance decides that before becomes after.
func (e *Engine) advance(b *sequencer.Batch, before, after Movement) (decision, error) {
	return Decide(b, e.rules[after.Kind], before, after)
}

// Decide is the decision that before becomes after. Rules use it for a second movement that changes with their own.
func Decide(b *sequencer.Batch, rules Rules, before, after Movement) (sequencer.Decision[Movement], error) {
	change, err := Advance(rules, before, quarantine(b, before, after), b.Now)
	if err != nil {
		return decision{}, err
	}
	return commit(b, rules, change)
}

func commit(b *sequencer.Batch, rules Rules, change Change) (decision, error) {
	accompanying, err := rules.Accompany(b, change)
	return decision{Result: change.After, Posting: change.Posting, Related: change.released, Change: func() {
		sequencer.Use[workingSet](b).put(change)
		if change.Before.Status == Unknown && change.After.Status != Unknown {
			sequencer.Use[observations](b).answered.Add(reviewKey(change.Before, StillUnknown))
		}
	}}.And(accompanying), err
}

// submit commits a command and tells the requests that wait for its movement.
func (e *Engine) submit(ctx context.Context, command sequencer.Command[Movement]) (Movement, error) {
	return e.watchers.tell(sequencer.Submit(ctx, e.sequencer, command))
}

// Read returns a movement with its attempts, whoever owns it.
func (e *Engine) Read(ctx context.Context, movementID id.Movement) (Movement, error) {
	return sequencer.SubmitIfNeeded(ctx, e.sequencer, e.about(movementID, func(_ *sequencer.Batch, m Movement) (decision, error) {
		return decision{Result: m}, nil
	}))
}

// Edit is someone's decision about a movement. It returns what the movement becomes, and any further
// change to working sets that goes with that.
type Edit func(*sequencer.Batch, Movement) (Movement, func(), error)

// Update commits an edit.
func (e *Engine) Update(ctx context.Context, movementID id.Movement, edit Edit) (Movement, error) {
	return e.submit(ctx, e.editing(movementID, edit))
}

func (e *Engine) editing(movementID id.Movement, edit Edit) sequencer.Command[Movement] {
	return e.about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		after, alongside, err := edit(b, m)
		if err := cmp.Or(err, checkQuarantine(m, after)); err != nil {
			return decision{}, err
		}
		edited, err := e.advance(b, m, after)
		return edited.And(alongside), err
	})
}

// Owned returns an edit that reaches only one owner's movements of one kind.
func Owned(owner id.Principal, kind Kind, edit func(*sequencer.Batch, Movement) (Movement, error)) Edit {
	return func(b *sequencer.Batch, m Movement) (Movement, func(), error) {
		if m.Owner != owner || m.Kind != kind {
			return m, nil, notFound(m.ID)
		}
		after, err := edit(b, m)
		return after, nil, err
	}
}

// CancelUnsent cancels a movement only where it is certain that its first request has not left.
// Cancelling again changes nothing.
func CancelUnsent(m Movement) (Movement, error) {
	switch {
	case m.Status == Canceled:
		return m, nil
	case m.Status.Final() || !m.Step.NeedsConsent():
		return m, refusal.New(refusal.WrongStatus, "id", "it is too late to cancel %s, which is %s", m.ID, m.Status)
	case !m.Attempt().State.NothingSent():
		return m, refusal.New(refusal.OutcomeUnknown, "id", "%s is with the bank, which may have moved the money; wait for its outcome", m.ID)
	}
	return m.Fail(Canceled, CanceledOnRequest), nil
}

// Settle records evidence, and commits what follows from it: status, posting and event.
func (e *Engine) Settle(ctx context.Context, movementID id.Movement, evidence Evidence) (Movement, error) {
	return e.submit(ctx, e.about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		return e.Settling(b, m, evidence)
	}))
}

// Settling is the decision that Settle commits, for a command that decides more with it.
func (e *Engine) Settling(b *sequencer.Batch, m Movement, evidence Evidence) (sequencer.Decision[Movement], error) {
	change, verdict, err := Transition(e.rules[m.Kind], m, evidence, b.Now)
	if err != nil {
		return decision{}, err
	}
	settled, err := commit(b, e.rules[m.Kind], change)
	return settled.And(func() {
		sequencer.Use[observations](b).record(m, evidence, verdict, b.Now)
		if after := change.After; after.Status == Unknown && e.ReviewAfter > 0 && b.Now.Sub(after.Attempt().OpenedAt) > e.ReviewAfter {
			OpenReview(b, after, StillUnknown) // Its status, its hold and the queries all go on.
		}
	}), err
}
