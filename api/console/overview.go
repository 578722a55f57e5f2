package console

import (
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/centers"
	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/verify"
	"github.com/tallyline/tallyline/internal/webhook"
)

// lateAfter is how long an event may be undelivered before it is worth a person's look.
const lateAfter = time.Minute

type overview struct {
	Now          time.Time
	TemporalDown bool
	Restoring    pause.Set
	// Astray are the centres that neither write nor follow the writer.
	Astray []centers.Name
	queue
	// Runs are late, or among the latest and without a proof that holds.
	Runs []reconcile.Reconciliation
	// Verification is nil until reconciliation has had the ledger verified.
	Verification *verify.Verification
	// Undelivered is the oldest pending delivery, if there is one.
	Undelivered *webhook.Letter
	DeadEnds    []webhook.Standing
	Books       []digest.Books
	Banks       []bankHealth
	Counts      []kindCounts
	trend
}

type kindCounts struct {
	List     string
	Statuses []digest.StatusCount
}

// Late reports whether the oldest undelivered event has waited too long.
func (o overview) Late() bool {
	return o.Undelivered != nil && time.Since(o.Undelivered.CreatedAt) > lateAfter
}

// Balanced reports whether debits equal credits in every currency.
func (o overview) Balanced() bool {
	return !slices.ContainsFunc(o.Books, func(b digest.Books) bool { return b.Difference() != 0 })
}

// InDoubt is the UNKNOWN amount in each currency.
func (o overview) InDoubt() []money.Amount {
	return sumByCurrency(o.Doubts, func(d digest.Doubt) money.Amount { return d.Amount })
}

// Unresolved is what the open review items are about, apart from movements that are only UNKNOWN.
func (o overview) Unresolved() []money.Amount {
	differences := slices.DeleteFunc(slices.Clone(o.Groups), func(g review.ReviewGroup) bool { return g.Reason == movement.StillUnknown })
	return sumByCurrency(differences, func(g review.ReviewGroup) money.Amount { return money.Amount{Minor: g.Amount, Currency: g.Currency} })
}

// ItemsAt counts the open review items at each institution.
func (o overview) ItemsAt() map[id.Institution]int {
	counts := map[id.Institution]int{}
	for _, group := range o.Groups {
		counts[group.Institution] += group.Count
	}
	return counts
}

func sumByCurrency[Item any](items []Item, amountOf func(Item) money.Amount) (sums []money.Amount) {
	for _, item := range items {
		amount := amountOf(item)
		if i := slices.IndexFunc(sums, func(sum money.Amount) bool { return sum.Currency == amount.Currency }); i >= 0 {
			sums[i].Minor += amount.Minor
		} else {
			sums = append(sums, amount)
		}
	}
	return sums
}

// Calm reports whether nothing needs a person.
func (o overview) Calm() bool {
	return !o.TemporalDown && len(o.Restoring) == 0 && len(o.Doubts)+len(o.Groups)+len(o.Proposals)+len(o.Runs)+len(o.DeadEnds)+len(o.Astray) == 0 && !o.Late() &&
		o.Balanced() && (o.Verification == nil || o.Verification.Fault == "") &&
		!slices.ContainsFunc(o.Banks, func(b bankHealth) bool { return b.Status == provider.Delayed })
}

func (s *console) showHome(v *visit) error {
	if v.Caller.Kind == auth.Participant {
		return s.listInterbank(v)
	}
	o := &overview{Now: time.Now(), TemporalDown: !s.Launcher.Connected()}
	if s.Quorum.Required() {
		o.Astray = s.Centers.Health(v.Ctx).Astray()
	}
	if err := s.catchUp(v); err != nil {
		return err
	}
	for _, add := range []func(*visit, *overview) error{s.addTotals, s.addReconciliation, s.addDeliveries, s.addTrend} {
		if err := add(v, o); err != nil {
			return err
		}
	}
	return v.show("overview", o)
}

func (s *console) addTotals(v *visit, o *overview) (err error) {
	if o.queue, err = s.readQueue(v); err != nil {
		return err
	}
	if o.Books, err = s.digest.Ledger(v.Ctx); err != nil {
		return err
	}
	for _, kind := range []movement.Kind{movement.Payment, movement.Refund, movement.Transfer, movement.Payout, movement.Repayment} {
		counts, err := s.digest.Counts(v.Ctx, kind)
		if err != nil {
			return err
		}
		if len(counts) > 0 || kind != movement.Repayment {
			o.Counts = append(o.Counts, kindCounts{movementLists[kind], counts})
		}
	}
	if o.Restoring, err = pause.Read(v.Ctx, s.DB); err != nil {
		return err
	}
	o.Banks, err = s.health(v)
	return err
}

func (s *console) addReconciliation(v *visit, o *overview) error {
	// Yesterday's and today's: an amount that is unexplained stays so on the days after.
	recent := page.Request{Limit: max(1, 2*len(o.Banks))}
	late, err := s.Reconciler.List(v.Ctx, reconcile.RunFilter{Late: true}, recent)
	if err != nil {
		return err
	}
	latest, err := s.Reconciler.List(v.Ctx, reconcile.RunFilter{}, recent)
	if err != nil {
		return err
	}
	o.Runs = slices.Concat(late.Data, slices.DeleteFunc(latest.Data, func(r reconcile.Reconciliation) bool {
		return r.Status == reconcile.Late || !slices.ContainsFunc(r.Proofs, func(p reconcile.Proof) bool { return !p.Holds })
	}))
	o.Verification, err = verify.Latest(v.Ctx, s.DB)
	return err
}

func (s *console) addDeliveries(v *visit, o *overview) error {
	pending, err := s.Endpoints.Undelivered(v.Ctx, false, page.Request{Limit: 1})
	if err != nil {
		return err
	}
	if len(pending.Data) > 0 {
		o.Undelivered = &pending.Data[0]
	}
	o.DeadEnds, err = s.Endpoints.WithDeadLetters(v.Ctx)
	return err
}
