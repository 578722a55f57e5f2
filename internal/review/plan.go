package review

import (
	"cmp"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/repayment"
	"github.com/tallyline/tallyline/internal/transfer"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Effect is what a resolution does about one item.
type Effect struct {
	Item     id.Review       `json:"item_id,omitempty"`
	Movement id.Movement     `json:"movement_id,omitempty"`
	Entries  []PreviewEntry  `json:"entries" nullable:"false" doc:"Its posting."`
	Released money.Minor     `json:"released_minor" doc:"What the merchant may withdraw again."`
	Becomes  movement.Status `json:"movement_becomes,omitempty"`
	// MovementVersion is that of the UNKNOWN movement which the operators saw.
	MovementVersion int         `json:"movement_status_version,omitempty"`
	Repayment       id.Movement `json:"repayment_id,omitempty" doc:"The id that the repayment gets."`
	RepayTo         id.Link     `json:"repay_to_link_id,omitempty"`
	Problem         string      `json:"problem,omitempty" doc:"Why it cannot be done, or was not."`
}

// PreviewEntry is one line of a posting. A credit is positive.
type PreviewEntry struct {
	Account string `json:"account"`
	money.Amount
}

type plan = sequencer.Decision[Effect]

// describe fills the effect's entries in from the posting.
func describe(p plan) plan {
	p.Result.Entries = []PreviewEntry{}
	if p.Posting != nil {
		for _, leg := range p.Posting.Legs {
			p.Result.Entries = append(p.Result.Entries, PreviewEntry{leg.Account.String(), money.Amount{Minor: leg.Amount, Currency: leg.Account.Currency}})
		}
	}
	return p
}

func planEntry(r Resolution) plan {
	request := r.Request
	bank, own := account(ledger.Bank, request.Institution, request.Currency), account(request.Account, request.Institution, request.Currency)
	legs := []ledger.Leg{ledger.Debit(bank, request.Amount), ledger.Credit(own, request.Amount)}
	return describe(plan{Posting: &ledger.Posting{Key: ledger.Key(r.ID + "/entry"), Legs: legs}})
}

// planning works out one item's effect. A preview and the real thing run the same code.
type planning struct {
	*Service
	b          *sequencer.Batch
	resolution Resolution
	item       ReviewItem
	// repayment is the id that one would get.
	repayment id.Movement
}

func (p planning) plan() (plan, error) {
	item, request := p.item, p.resolution.Request
	m, _ := movement.Get(p.b, item.Movement)
	item.Status = ManualReview
	if actions := item.actionsDuring(pause.Of(p.b)); !slices.Contains(actions, request.Action) {
		return plan{}, refusal.Invalid("action", "%s can be resolved only by %v", item.ID, actions)
	}

	var effect plan
	var legs []ledger.Leg
	var err error
	switch request.Action {
	case Dismiss:
	case MatchMovement:
		item, effect, err = p.match()
	case ConfirmExecuted, ConfirmNotExecuted:
		effect, err = p.confirm(m)
	default:
		item, legs, effect, err = p.moveMoney(m)
	}
	if err != nil {
		return plan{}, err
	}
	effect.Result.Item, effect.Result.Movement, effect.Result.Released = item.ID, item.Movement, item.Held
	item.Resolution = p.resolution.ID
	status := Resolved
	if gap := item.gap(); len(legs) > 0 && gap != 0 { // The rest is not the merchant's.
		status, item.Amount = ManualReview, max(gap, -gap)
	}
	item, posting := item.become(status, p.b.Now, legs...)
	effect.Posting = cmp.Or(effect.Posting, posting) // An item about an UNKNOWN movement has no posting of its own.
	return describe(effect).And(func() { sequencer.Use[items](p.b).put(item) }), nil
}

// confirm goes through the transition function, like any other evidence.
func (p planning) confirm(m movement.Movement) (plan, error) {
	attempt := m.Attempt()
	evidence := movement.Evidence{
		ID: id.NewEvidence(), Institution: attempt.Institution, Source: movement.FromOperator, Outcome: movement.Executed,
		Reference: attempt.Reference, Echo: attempt.Reference, Amount: attempt.Amount, Detail: string(p.resolution.ID), ObservedAt: p.b.Now,
	}
	if m.Status != movement.Unknown || attempt.Reference != p.item.Reference {
		return plan{}, refusal.New(refusal.WrongStatus, "items", "%s is no longer in that doubt: it is %s", m.ID, m.Status)
	}
	if p.resolution.Request.Action == ConfirmNotExecuted {
		// What we owe would be sent anew, or returned.
		if line := p.difference(attempt); line.Bank != 0 && !attempt.Step.NeedsConsent() {
			return plan{}, refusal.New(refusal.WrongStatus, "items", "the statement has the request of %s as booked: see %s", m.ID, line.ID)
		}
		if !attempt.Expired(p.b.Now) {
			return plan{}, refusal.New(refusal.OutcomeUnknown, "items", "the request of %s may still reach the bank until %s", m.ID, attempt.ExpiresAt.Format(time.RFC3339))
		}
		evidence.Outcome, evidence.Failure = movement.Declined, movement.NotExecuted
	}
	settled, err := p.Movements.Settling(p.b, m, evidence)
	return plan{
		Result: Effect{Becomes: settled.Result.Status, MovementVersion: m.Version}, Posting: settled.Posting, Related: settled.Related, Change: settled.Change,
	}, err
}

// difference returns the zero value if no statement disputes the request. A dismissal does not end that.
func (p planning) difference(about movement.Attempt) ReviewItem {
	if item, _ := sequencer.Use[items](p.b).withKey(p.b, RequestKey(about.Institution, about.Reference)); item.Status != Cleared {
		return item
	}
	return ReviewItem{}
}

// checkStillWithUs refuses to repay from transit what a statement shows to have left, or never to have come.
// Operators can make a part good, such as a bank's charge. Booking the whole as lost leaves the payer owed nothing.
func (p planning) checkStillWithUs(m movement.Movement) error {
	for _, attempt := range m.Attempts {
		if line := p.difference(attempt); line.gap() < 0 || line.Ledger-line.Bank >= attempt.Amount.Minor {
			return refusal.New(refusal.WrongStatus, "items", "by the statement, the money of %s is no longer with us: see %s", m.ID, line.ID)
		}
	}
	return nil
}

// moveMoney closes a difference's gap, or disposes of money that could not be returned.
func (p planning) moveMoney(m movement.Movement) (item ReviewItem, legs []ledger.Leg, effect plan, err error) {
	item = p.item
	if attempt := m.AttemptWith(item.Reference); item.isDifference() && m.ID != "" {
		if !m.Status.Final() && !attempt.State.Concluded() {
			return item, nil, effect, refusal.New(refusal.OutcomeUnknown, "items", "%s is %s; resolve that first", m.ID, m.Status)
		}
		if attempt.Booked() != item.Ledger {
			return item, nil, effect, refusal.New(refusal.VersionChanged, "items", "%s has changed; reconcile %s again", m.ID, item.Day)
		}
	}
	to, effect, err := p.destination(m)
	switch transit := account(ledger.Transit, m.Owner, item.Currency); {
	case err != nil:
	case item.isDifference():
		item, legs = item.adjusting(to)
	case to != transit:
		legs = []ledger.Leg{ledger.Debit(transit, item.Amount), ledger.Credit(to, item.Amount)}
	default:
		err = p.checkStillWithUs(m)
	}
	if err == nil && !item.isDifference() && m.Kind == movement.Transfer {
		disposed := m
		disposed.Refunds = 1
		var marked sequencer.Decision[movement.Movement]
		marked, err = movement.Decide(p.b, transfer.Rules{}, m, disposed)
		effect = effect.And(marked.Change)
	}
	return item, legs, effect, err
}

// destination returns the account on the other side, and what else goes with the posting.
func (p planning) destination(m movement.Movement) (to ledger.Account, effect plan, err error) {
	item, request := p.item, p.resolution.Request
	switch request.Action {
	case Book:
		return account(request.Account, item.Institution, item.Currency), effect, nil
	case RepayPayer:
		link, _ := accountlink.Get(p.b, cmp.Or(request.Link, m.Link))
		amount := money.Amount{Minor: item.Amount, Currency: item.Currency}
		switch {
		case link.ID == "" || link.Currency != item.Currency || link.Payer != cmp.Or(m.Payer, link.Payer):
			err = refusal.Invalid("account_link_id", "must be an account in %s of the payer of %s", item.Currency, item.ID)
		case link.Erased():
			err = accountlink.ErrErased
		case amount.Minor > money.MaxMovement:
			err = refusal.New(refusal.AmountTooLarge, "items", "%s is more than one movement can carry", amount)
		default:
			var started sequencer.Decision[movement.Movement]
			started, err = repayment.Start(p.b, p.repayment, link, amount, item.ID)
			effect = plan{Result: Effect{Repayment: p.repayment, RepayTo: link.ID}, Change: started.Change}
		}
		return account(ledger.Transit, link.Payer, item.Currency), effect, err
	}
	merchant := cmp.Or(request.Merchant, item.Merchant)
	if merchant == "" || merchant != cmp.Or(item.Merchant, merchant) {
		return to, effect, refusal.Invalid("merchant_id", "is needed for an item without a merchant, and must be the item's own otherwise")
	}
	to = account(ledger.Merchant, merchant, item.Currency)
	if available := p.b.Balance(to).Available(); -item.merchantsShare() > available {
		err = refusal.New(refusal.InsufficientBalance, "items", "%s has only %d of the %d to take; the hold keeps what it earns meanwhile", merchant, available, -item.merchantsShare())
	}
	return to, effect, err
}
