package movement

import "github.com/tallyline/tallyline/sequencer"

// OnChange has observe told of each new status or step that this engine commits, once the commit is confirmed.
// It runs on the sequencer, so it must be quick. Call OnChange before the engine is used.
//
// A payment's refund statuses are left out: they only follow its refunds, which are observed themselves.
func (e *Engine) OnChange(observe func(Change)) {
	observed := Rulebook{}
	for kind, rules := range e.rules {
		observed[kind] = observedRules{rules, observe}
	}
	e.rules = observed
}

type observedRules struct {
	Rules
	observe func(Change)
}

func (r observedRules) Accompany(b *sequencer.Batch, change Change) (func(), error) {
	accompanying, err := r.Rules.Accompany(b, change)
	if change.After.Version == change.Before.Version {
		return accompanying, err
	}
	return decision{Change: accompanying}.And(func() { b.AfterCommit(func() { r.observe(change) }) }).Change, err
}
