package console

import (
	"maps"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/webhook"
)

// lateAfter is how long an event may be undelivered before it is worth a person's look.
const lateAfter = time.Minute

type overview struct {
	Now          time.Time
	TemporalDown bool
	Doubts       []digest.Doubt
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

// trend is the payments of a window.
type trend struct {
	Windows             []digest.Window
	Window              digest.Window
	Currencies          []money.Currency
	Currency            money.Currency
	Volume, SuccessRate chart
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
	return !o.TemporalDown && len(o.Doubts)+len(o.DeadEnds) == 0 && !o.Late() && o.Balanced() &&
		!slices.ContainsFunc(o.Banks, func(b bankHealth) bool { return b.Status == provider.Delayed })
}

func (s *console) showHome(v *visit) error {
	if v.Caller.Kind == auth.Participant {
		return s.listInterbank(v)
	}
	o := &overview{Now: time.Now(), TemporalDown: !s.Launcher.Connected()}
	if err := s.catchUp(v); err != nil {
		return err
	}
	for _, add := range []func(*visit, *overview) error{s.addTotals, s.addDeliveries, s.addTrend} {
		if err := add(v, o); err != nil {
			return err
		}
	}
	return v.show("overview", o)
}

func (s *console) addTotals(v *visit, o *overview) (err error) {
	if o.Doubts, err = s.digest.Doubts(v.Ctx); err != nil {
		return err
	}
	if o.Books, err = s.digest.Ledger(v.Ctx); err != nil {
		return err
	}
	for _, kind := range []movement.Kind{movement.Payment, movement.Refund, movement.Transfer, movement.Payout} {
		counts, err := s.digest.Counts(v.Ctx, kind)
		if err != nil {
			return err
		}
		o.Counts = append(o.Counts, kindCounts{movementLists[kind], counts})
	}
	o.Banks, err = s.health(v)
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

func (s *console) addTrend(v *visit, o *overview) (err error) {
	o.Windows = digest.Windows
	if i := slices.IndexFunc(o.Windows, func(w digest.Window) bool { return w.Name == v.Query("window") }); i >= 0 {
		o.Window = o.Windows[i]
	} else if o.Window, err = s.digest.Usual(v.Ctx, o.Now); err != nil {
		return err
	}
	periods, err := s.digest.Payments(v.Ctx, o.Window, o.Now)
	if err != nil {
		return err
	}
	volumes := map[money.Currency]money.Minor{}
	for _, p := range periods {
		for currency, amount := range p.Volume {
			volumes[currency] += amount
		}
	}
	o.Currencies, o.Currency = slices.Sorted(maps.Keys(volumes)), money.Currency(v.Query("currency"))
	if volumes[o.Currency] == 0 {
		o.Currency = ""
		for _, currency := range o.Currencies {
			if volumes[currency] > volumes[o.Currency] {
				o.Currency = currency
			}
		}
	}
	plot := plotter{periods: periods, zone: v.Zone, layout: "15:04"}
	if o.Window == digest.LastMonth {
		plot.zone, plot.layout = time.UTC, "Jan 2" // The digest's days are UTC's.
	}
	o.Volume, o.SuccessRate = plot.volume(o.Currency), plot.successRate()
	return nil
}
