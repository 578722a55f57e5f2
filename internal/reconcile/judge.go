package reconcile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/review"
)

// maxClockSkew is how long before a request was sent a bank's clock may book it.
const maxClockSkew = 5 * time.Minute

// window is the part of one business day that its standing statement has been compared with.
type window struct {
	Day                 calendar.Day
	Starts, Until, Ends time.Time
}

// coverage is an institution's windows, in order.
type coverage []window

func (c coverage) at(t time.Time) (window, bool) {
	i, _ := slices.BinarySearchFunc(c, t, func(w window, t time.Time) int { return map[bool]int{true: 1, false: -1}[w.Until.After(t)] })
	if i == len(c) || c[i].Starts.After(t) {
		return window{}, false
	}
	return c[i], true
}

// spans reports whether statements cover every moment from one time to another.
func (c coverage) spans(from, to time.Time) bool {
	for !from.After(to) {
		w, covered := c.at(from)
		if !covered {
			return false
		}
		from = w.Until
	}
	return true
}

// sighting is a loose end, with the statement that has it.
type sighting struct {
	looseEnd
	statement id.Statement
	window
	// standing is false where a corrected statement has replaced that one.
	standing bool
}

// matter is all that the statements say under one key.
type matter struct {
	key       review.Key
	sightings []sighting
}

func (m matter) about() string {
	return strings.Fields(string(m.key))[1]
}

// latest is the matter's last sighting on a statement that stands, or else its first.
func (m matter) latest() sighting {
	for _, s := range slices.Backward(m.sightings) {
		if s.standing {
			return s
		}
	}
	return m.sightings[0]
}

// verdict is what follows for a matter from all statements so far, in whatever order they came.
type verdict struct {
	review.Finding
	// undecided says that there is no finding yet, and waits that another statement can change it.
	undecided, waits bool
	// evidence is for a request that we do not have as executed, and repairs says that it will settle that.
	// It is also for a transfer's debit that is booked short or reversed, so that nothing more is sent on its strength.
	evidence *movement.Evidence
	repairs  bool
}

// judge has what an institution's matters are judged by.
type judge struct {
	institution id.Institution
	coverage    coverage
	carryOver   time.Duration
	now         time.Time
}

// lines is a matter's lines, added up.
type lines struct {
	booked   []sighting
	pending  bool
	net      money.Minor
	unpaired bool
}

func (m matter) lines() (l lines) {
	for _, s := range m.sightings {
		switch {
		case !s.standing:
		case s.lines == 0:
			l.unpaired = true
		case s.Pending:
			l.pending = true
		default:
			l.booked, l.net = append(l.booked, s), l.net+s.Minor
		}
	}
	return l
}

func (l lines) String() string {
	var places []string
	for _, s := range l.booked[:min(len(l.booked), 5)] {
		place := fmt.Sprintf("%s on %s", s.Amount, s.Day)
		if s.lines > 1 {
			place += fmt.Sprintf(" in %d lines from row %d", s.lines, s.Row)
		} else if s.Row > 0 {
			place += fmt.Sprintf(" in row %d", s.Row)
		}
		if s.Text != "" {
			place += " (" + s.Text + ")"
		}
		places = append(places, place)
	}
	if len(l.booked) > len(places) {
		places = append(places, fmt.Sprint(len(l.booked)-len(places), " more"))
	}
	return strings.Join(places, ", ")
}

// unknown judges lines that no request explains.
func (j judge) unknown(m matter) (v verdict) {
	first, l := m.sightings[0], m.lines()
	v.Key, v.Facts = m.key, review.Facts{
		Institution: j.institution, Reference: movement.Reference(first.Reference), Currency: first.Currency, Day: first.Day, Bank: l.net,
	}
	if l.net != 0 {
		v.Reason, v.Detail = review.ExternalOnly, fmt.Sprintf("The bank has %s, which no request of ours explains.", l)
	}
	if m.about() == aboutRule {
		v.BookTo = accountByClass[first.Class]
	}
	return v
}

// known judges a request.
func (j judge) known(m matter, r request) (v verdict) {
	flow, l := r.flow(), m.lines()
	v.Key, v.Facts = m.key, review.Facts{
		Institution: j.institution, Movement: r.movement, Merchant: r.merchant, Reference: r.Reference, Currency: flow.Currency, Day: m.sightings[0].Day,
	}
	own, covered := j.coverage.at(r.ExecutedAt)
	if r.State == movement.Done {
		if v.Ledger, v.waits = flow.Minor, !covered; covered && !l.unpaired && flow.Minor != 0 {
			// It paired off on its own day, where nothing was stored of it.
			l.booked, l.net = append(l.booked, sighting{Amount: flow, window: own}), l.net+flow.Minor
		}
	}
	v.Bank = l.net
	executions := slices.DeleteFunc(slices.Clone(l.booked), func(s sighting) bool { return flow.Minor != 0 && (s.Minor < 0) != (flow.Minor < 0) })
	tooEarly := slices.ContainsFunc(executions, func(s sighting) bool { return s.Ends.Before(r.OpenedAt.Add(-max(j.carryOver, maxClockSkew))) })
	reversed := slices.ContainsFunc(l.booked, func(s sighting) bool { return s.Reversal })
	differs := func(reason movement.ReviewReason, format string, args ...any) {
		v.Reason, v.Detail = reason, fmt.Sprintf(format, args...)
	}

	switch {
	case tooEarly:
		differs(review.StatusDiffers, "The bank has %s, before the request was sent.", l)
	case v.Bank == v.Ledger:
	case r.State != movement.Done:
		differs(review.StatusDiffers, "The request is %s here, but the bank has %s.", r.State, l)
		v.waits = !r.State.Concluded()
		if v.repairs = l.net == flow.Minor && v.waits; reversed && v.repairs {
			v.repairs = false
			break
		}
		if v.waits && len(executions) > 1 {
			v.Reason = review.Duplicate
		} else if v.waits && l.net != flow.Minor {
			v.Reason = review.AmountDiffers
		}
		// Evidence of another amount is refused, but keeps the request from being sent again or given up.
		v.evidence = j.evidence(r, l.booked[len(l.booked)-1], l.net)
	case len(executions) == 0 && (!covered || (len(l.booked) == 0 && !j.coverage.spans(r.OpenedAt, r.ExecutedAt.Add(j.carryOver)))):
		v.undecided, v.waits = true, true
	case len(l.booked) == 0 && l.pending:
		differs(review.StatusDiffers, "The request is executed here, but the bank has it only as pending.")
	case len(l.booked) == 0:
		differs(review.InternalOnly, "The request is executed here, but on no statement.")
	case len(executions) > 1:
		differs(review.Duplicate, "The bank has %s.", l)
	case reversed || len(l.booked) > 1:
		differs(review.StatusDiffers, "The request is executed here, but the bank has taken it back: %s.", l)
	default:
		differs(review.AmountDiffers, "We have %s, but the bank has %s.", flow, l)
	}
	if r.transferring && r.Step == movement.Debit && len(l.booked) > 0 && l.net < flow.Minor && !v.undecided {
		v.evidence = j.evidence(r, m.latest(), l.net)
	}
	return v
}

// evidence has the same id whenever the same line is read.
func (j judge) evidence(r request, last sighting, net money.Minor) *movement.Evidence {
	return &movement.Evidence{
		ID:          id.Evidence(fmt.Sprintf("evd_%s_%d", strings.TrimPrefix(string(last.statement), "stm_"), last.Row)),
		Institution: j.institution, Source: movement.FromStatement, Outcome: movement.Executed, Reference: r.Reference, Echo: r.Reference,
		Amount: money.Amount{Minor: r.Step.Flow(net), Currency: r.Amount.Currency}, Detail: string(last.statement), ObservedAt: j.now,
	}
}
