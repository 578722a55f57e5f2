package movement

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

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
func about(movementID id.Movement, decide func(*sequencer.Batch, Movement) (decision, error)) sequencer.Command[Movement] {
	return func(b *sequencer.Batch) (decision, error) {
		m, ok := Get(b, movementID)
		if !ok {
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
	change, err := Advance(e.rules[after.Kind], before, after, b.Now)
	return e.decide(b, change), err
}

func (e *Engine) decide(b *sequencer.Batch, change Change) decision {
	return decision{Result: change.After, Posting: change.Posting, Change: func() {
		sequencer.Use[workingSet](b).put(change)
		e.rules[change.After.Kind].Record(b, change)
	}}
}

// submit commits a command and tells the requests that wait for its movement.
func (e *Engine) submit(ctx context.Context, command sequencer.Command[Movement]) (Movement, error) {
	return e.watchers.tell(sequencer.Submit(ctx, e.sequencer, command))
}

// Read returns a movement with its attempts, whoever owns it.
func (e *Engine) Read(ctx context.Context, movementID id.Movement) (Movement, error) {
	return sequencer.SubmitIfNeeded(ctx, e.sequencer, about(movementID, func(_ *sequencer.Batch, m Movement) (decision, error) {
		return decision{Result: m}, nil
	}))
}

// Edit is someone's decision about a movement. It returns what the movement becomes, and any further
// change to working sets that goes with that.
type Edit func(*sequencer.Batch, Movement) (Movement, func(), error)

// Update commits an edit.
func (e *Engine) Update(ctx context.Context, movementID id.Movement, edit Edit) (Movement, error) {
	return e.submit(ctx, about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		after, alongside, err := edit(b, m)
		if err != nil {
			return decision{}, err
		}
		edited, err := e.advance(b, m, after)
		return edited.And(alongside), err
	}))
}

// Settle records evidence, and commits what follows from it: status, posting and event.
func (e *Engine) Settle(ctx context.Context, movementID id.Movement, evidence Evidence) (Movement, error) {
	return e.submit(ctx, about(movementID, func(b *sequencer.Batch, m Movement) (decision, error) {
		change, verdict, err := Transition(e.rules[m.Kind], m, evidence, b.Now)
		return e.decide(b, change).And(func() { sequencer.Use[observations](b).record(m.ID, evidence, verdict, b.Now) }), err
	}))
}
