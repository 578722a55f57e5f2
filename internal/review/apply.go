package review

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// apply carries each effect of an approved resolution out by itself, and returns any
// resolution as it then stands. It may run any number of times.
func (s *Service) apply(ctx context.Context, r Resolution) (Resolution, error) {
	if r.Status != Approved {
		return s.Resolution(ctx, r.ID)
	}
	commands := make([]sequencer.Command[Effect], len(r.Effects))
	for position := range r.Effects {
		commands[position] = func(b *sequencer.Batch) (plan, error) { return s.applyOne(b, r, position) }
	}
	effects, err := sequencer.SubmitAll(ctx, s.Sequencer, commands...)
	if err != nil {
		return r, err
	}
	for _, effect := range effects {
		if effect.Becomes != "" {
			s.Nudge(ctx, effect.Movement)
		}
		if effect.Repayment != "" {
			if repayment, err := s.Movements.Read(ctx, effect.Repayment); err == nil { // Otherwise the sweeper starts it.
				s.Start(ctx, repayment)
			}
		}
	}
	r.Status = Applied
	_, err = sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (resolving, error) {
		return resolving{Change: func() { sequencer.Use[resolutions](b).put(r) }}, nil
	})
	if err != nil {
		return r, err
	}
	return s.Resolution(ctx, r.ID)
}

// applyOne does exactly what was approved, or gives the item back to the queue with the reason.
func (s *Service) applyOne(b *sequencer.Batch, r Resolution, position int) (plan, error) {
	ends := func(problem string) func() {
		return func() { sequencer.Use[resolutions](b).outcomes.Add(r.ID, position, problem) }
	}
	if r.Request.Action == JournalEntry {
		return planEntry(r).And(ends("")), nil
	}
	approved := r.Effects[position]
	item, waits := claimed(b, approved.Item, r.ID)
	if !waits { // If it was this resolution that resolved it, that outcome is stored and stands.
		return plan{Change: ends("the item changed after the proposal")}, nil
	}
	planned, err := planning{s, b, r, item, approved.Repayment}.plan()
	if err == nil && !reflect.DeepEqual(planned.Result, approved) {
		err = refusal.New(refusal.VersionChanged, "", "its effect would differ from the one that was approved")
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return plan{Change: func() { claim(b, item, r.ID, ManualReview) }}.And(ends(refused.Detail)), nil
	}
	return planned.And(ends("")), err
}

// ApplyApproved finishes the resolutions that a crash has cut short.
func (s *Service) ApplyApproved(ctx context.Context) error {
	cutShort, err := s.Resolutions(ctx, Approved, page.Request{Limit: 100})
	for _, r := range cutShort.Data {
		if time.Since(r.DecidedAt) > 5*time.Second {
			_, failure := s.Decide(ctx, audit.Actor{ID: r.DecidedBy}, r.ID, true)
			err = errors.Join(err, failure)
		}
	}
	return err
}
