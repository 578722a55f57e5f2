package review

import (
	"cmp"
	"slices"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/terms"
)

// actionsDuring offers a match for a line that may be a request from before a restore. It cannot be dismissed
// meanwhile: the balance that it came out of could be spent again.
func (i ReviewItem) actionsDuring(paused pause.Set) []Action {
	actions := i.actions()
	if i.Status != ManualReview || i.Reason != ExternalOnly || !paused.Has(i.Institution) {
		return actions
	}
	if actions = slices.DeleteFunc(actions, func(a Action) bool { return a == Dismiss }); i.Adjusted == 0 {
		actions = slices.Insert(actions, 0, MatchMovement)
	}
	return actions
}

// match gives a movement the request that a line shows. The line then settles it, like any statement's.
func (p planning) match() (ReviewItem, plan, error) {
	item, items := p.item, p.resolution.Request.Items
	named := items[slices.IndexFunc(items, func(seen Seen) bool { return seen.ID == item.ID })].Movement
	m, _ := movement.Get(p.b, named)
	if !m.Held() && !m.AwaitsPayer() {
		return item, plan{}, refusal.New(refusal.WrongStatus, "items", "%s is not a movement that waits with its step unsent", named)
	}
	ready := m
	switch {
	case m.AwaitsPayer():
		link, _ := accountlink.Get(p.b, cmp.Or(p.resolution.Request.Link, m.Link))
		if link.ID == "" || link.Currency != m.Amount.Currency || link.Payer != cmp.Or(m.Payer, link.Payer) {
			return item, plan{}, refusal.Invalid("account_link_id", "must be the account from which the payer paid %s", m.ID)
		}
		ready = approval.From(m, link).Become(movement.Processing)
		ready.ReservedAt, ready.Failure = p.b.Now, ""
	case m.Status == movement.Authorized && item.Bank > 0 && item.Bank <= m.Amount.Minor:
		ready.Captured, ready.Fee = item.Bank, terms.Of(p.b, m.Owner, m.Amount.Currency).Fee(item.Bank)
		ready = ready.Begin(movement.Capture, p.b.Now, m.ExpiresAt)
	}
	amount := ready.StepAmount()
	if ready.Institution != item.Institution || amount.Currency != item.Currency || ready.Step.Flow(amount.Minor) != item.Bank {
		return item, plan{}, refusal.Invalid("items", "%s is to %s %s at %s, which is not the line of %s", m.ID, ready.Step, amount, ready.Institution, item.ID)
	}
	adopted, err := p.Movements.Adopting(p.b, m, ready, item.Reference, pause.Of(p.b)[item.Institution])
	item.Movement = m.ID
	return item, plan{Result: Effect{Becomes: ready.Status, MovementVersion: m.Version}, Posting: adopted.Posting, Change: adopted.Change}, err
}
