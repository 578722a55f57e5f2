package reconcile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/statement"
)

const (
	// maxLooseEnds stops a wrong file, or a wrong column, before it puts every merchant's money on hold.
	maxLooseEnds = 100_000
	lookUpAtOnce = 2000
)

// looseEnd is a line or a request that did not pair off within its day. It may yet with another day's.
type looseEnd struct {
	key review.Key
	entry
	// lines is above one where a rule books several together, and zero for a request.
	lines int
}

// A key starts with its institution and one of these.
const (
	aboutRequest = review.AboutRequest
	aboutLine    = "line"
	aboutRule    = "rule"
)

// matching pairs one statement's lines off with the requests that were executed on its day. It writes nothing.
type matching struct {
	*Service
	run      Run
	settings ReconciliationSettings
	// until is the end of what the statement can know of.
	until time.Time

	matched int
	ends    []looseEnd
	proofs  map[money.Currency]*Proof
	// strays are lines whose references no request of this day has.
	strays []entry
	// strayPending are the references of pending lines that no request has at all.
	strayPending []string
	ruled        map[review.Key]looseEnd
	// byHand has the day's items that operators have booked, or are about to. A later rule leaves their lines alone.
	byHand map[review.Key]bool
}

func (s *Service) match(ctx context.Context, run Run, st Statement, file io.ReaderAt, settings ReconciliationSettings) (*matching, error) {
	now, err := s.now(ctx)
	if err != nil {
		return nil, err
	}
	paused, err := pause.Read(ctx, s.DB)
	if err != nil {
		return nil, err
	}
	if paused.Has(run.Institution) { // Such a line may be a payout that the restore has forgotten.
		settings.Rules = slices.DeleteFunc(slices.Clone(settings.Rules), func(r BookingRule) bool { return r.Class == statement.Funding })
	}
	m := &matching{
		Service: s, run: run, settings: settings, until: slices.MinFunc([]time.Time{now, run.EndsAt, st.AsOf}, time.Time.Compare),
		proofs: map[money.Currency]*Proof{}, ruled: map[review.Key]looseEnd{},
	}
	err = s.DB.QueryRow(ctx, `
		SELECT jsonb_object_agg(key, true) FROM review_items
		WHERE institution_id = $1 AND day = $2 AND resolution_id <> '' AND (adjusted_minor <> 0 OR status || '' = 'AWAITING_APPROVAL')`,
		run.Institution, run.Day).Scan(&m.byHand)
	if err != nil {
		return nil, err
	}
	var lines, requests spill
	defer lines.close()
	defer requests.close()
	sides, reading := errgroup.WithContext(ctx)
	sides.Go(func() error { return m.spillLines(reading, st, file, &lines) })
	sides.Go(func() error {
		return s.eachExecuted(reading, run.Institution, run.StartsAt, m.until, func(step movement.Step, e entry) error {
			m.proof(e.Currency).count(step, e.Minor)
			return requests.add(e)
		})
	})
	if err := sides.Wait(); err != nil {
		return nil, err
	}
	pairs := map[string]pair{}
	for part := range partitions {
		clear(pairs)
		if err := m.join(ctx, pairs, &lines, &requests, part); err != nil {
			return nil, err
		}
	}
	if err := m.placeStrays(ctx); err != nil {
		return nil, err
	}
	m.ends = slices.AppendSeq(m.ends, maps.Values(m.ruled))
	return m, m.prove(ctx, st.Balances)
}

func (m *matching) spillLines(ctx context.Context, st Statement, file io.ReaderAt, into *spill) error {
	ours := map[calendar.Day]bool{}
	_, err := readLines(ctx, file, st.Size, st.layout, func(line statement.Line) error {
		if _, known := ours[line.Day]; !known {
			ours[line.Day] = !st.split || businessDay(m.settings.Calendar, line.Day) == m.run.Day
		}
		if !ours[line.Day] {
			return nil
		}
		e := entry{Reference: line.Reference, Amount: line.Amount, Row: max(1, line.Row), Pending: line.Pending, Reversal: line.Reversal, Class: line.Class, Text: line.Text}
		if line.IncludedCharge != 0 {
			charge := e
			charge.Minor, charge.Class, e.Minor = -line.IncludedCharge, statement.Charge, e.Minor+line.IncludedCharge
			if err := into.add(charge); err != nil {
				return err
			}
		}
		return into.add(e)
	})
	return err
}

// pair is a request, and what the lines have said of it so far.
type pair struct {
	flow money.Amount
	// row is that of its first exact line.
	row       int
	irregular bool
}

func (m *matching) join(ctx context.Context, pairs map[string]pair, lines, requests *spill, part int) error {
	err := requests.read(part, func(e entry) error {
		pairs[e.Reference] = pair{flow: e.Amount}
		return nil
	})
	if err != nil {
		return err
	}
	err = lines.read(part, func(e entry) error {
		switch p, known := pairs[e.Reference]; {
		case !known:
			if m.strays = append(m.strays, e); len(m.strays) == lookUpAtOnce {
				return m.placeStrays(ctx)
			}
			return nil
		case !e.isAbout(p.flow):
			return m.addUnknown(e)
		case p.row == 0 && !e.Pending && e.Amount == p.flow:
			p.row = e.Row
			pairs[e.Reference] = p
			return nil
		default:
			p.irregular = true
			pairs[e.Reference] = p
			return m.addAboutRequest(e, 1)
		}
	})
	for reference, p := range pairs {
		if p.row != 0 && !p.irregular {
			m.matched++
			continue
		}
		if err = cmp.Or(err, m.addAboutRequest(entry{Reference: reference, Amount: p.flow}, 0)); p.row != 0 {
			err = cmp.Or(err, m.addAboutRequest(entry{Reference: reference, Amount: p.flow, Row: p.row}, 1))
		}
	}
	return cmp.Or(err, ctx.Err())
}

// placeStrays tells the lines about other days' requests from those that we know nothing of.
func (m *matching) placeStrays(ctx context.Context) error {
	references := make([]string, len(m.strays))
	for i, e := range m.strays {
		references[i] = e.Reference
	}
	known, err := m.requests(ctx, m.run.Institution, references)
	for _, e := range m.strays {
		if r, ok := known[e.Reference]; ok && e.isAbout(r.flow()) {
			err = cmp.Or(err, m.addAboutRequest(e, 1))
		} else {
			err = cmp.Or(err, m.addUnknown(e))
		}
	}
	m.strays = m.strays[:0]
	return err
}

func (m *matching) key(about string, parts ...any) review.Key {
	return review.Key(strings.TrimSuffix(fmt.Sprintln(append([]any{m.run.Institution, about}, parts...)...), "\n"))
}

func (m *matching) addAboutRequest(e entry, lines int) error {
	return m.add(looseEnd{review.RequestKey(m.run.Institution, movement.Reference(e.Reference)), e, lines})
}

// addUnknown gives a line a key that a corrected file gives it too.
func (m *matching) addUnknown(e entry) (err error) {
	switch own := m.key(aboutLine, m.run.Day, e.Currency, e.Minor, e.Reference); {
	case e.Pending && e.Reference != "" && !m.settings.books(e.Class, e.Amount) && len(m.strayPending) < maxLooseEnds:
		m.strayPending = append(m.strayPending, e.Reference)
		return nil
	case e.Pending || e.Minor == 0:
		return nil
	case !m.settings.books(e.Class, e.Amount) || m.byHand[own]:
		return m.add(looseEnd{own, e, 1})
	}
	key := m.key(aboutRule, m.run.Day, e.Currency, e.Class)
	end, started := m.ruled[key]
	if !started {
		end = looseEnd{key: key, Currency: e.Currency, Row: e.Row, Class: e.Class}
	}
	end.Row, end.lines = min(end.Row, e.Row), end.lines+1
	if end.Minor, err = end.Minor.Add(e.Minor); err != nil {
		return refusal.Invalid("file", "row %d: %v", e.Row, err)
	}
	m.ruled[key] = end
	return nil
}

func (m *matching) add(end looseEnd) error {
	if len(m.ends) == maxLooseEnds {
		return refusal.Invalid("file", "more than %d lines and requests find no match; check the institution, the day and the reference column", maxLooseEnds)
	}
	m.ends = append(m.ends, end)
	return nil
}
