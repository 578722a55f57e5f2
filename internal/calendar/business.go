package calendar

import (
	"cmp"
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// dawn is the first day of the first calendar.
const dawn Day = "2000-01-01"

// Business is the deployment's own calendar, which gives each posting its day.
type Business struct {
	DB        *pgxpool.Pool
	Sequencer *sequencer.Sequencer
}

// Of returns the business calendar as the batch has it.
func Of(b *sequencer.Batch) Calendar {
	c, _ := sequencer.Use[workingSet](b).rows.Get(b, struct{}{})
	return c
}

// Get returns the business calendar.
func (s Business) Get(ctx context.Context) (Calendar, error) {
	return sequencer.SubmitIfNeeded(ctx, s.Sequencer, func(b *sequencer.Batch) (sequencer.Decision[Calendar], error) {
		return sequencer.Decision[Calendar]{Result: Of(b)}, nil
	})
}

// Set replaces the calendar for all days after the open one, or for all days if nothing has been posted yet.
func (s Business) Set(ctx context.Context, actor audit.Actor, wanted Calendar) (Calendar, error) {
	wanted, err := wanted.Normalize()
	if err != nil {
		return wanted, err
	}
	return sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (decision sequencer.Decision[Calendar], err error) {
		current, next := Of(b), wanted
		if next.from = dawn; !b.JournalEmpty() {
			open := current.At(b.Now)
			next.from, next.earlier = open.Add(1), new(current.on(open))
			if !next.End(next.Next(open)).After(next.End(open)) {
				return decision, refusal.Invalid("cut_off", "the next business day would end before %s does", open)
			}
		}
		return sequencer.Decision[Calendar]{Result: next, Change: func() {
			set := sequencer.Use[workingSet](b)
			set.rows.Put(struct{}{}, next)
			set.changed = true
			audit.Add(b, actor, "calendar.set", next.from, "")
		}}, nil
	})
}

// From is the first day for which the calendar holds.
func (c Calendar) From() Day {
	return c.from
}

// Period is a run of business days, and their part of the journal.
type Period struct {
	LastDay  Day
	From, To time.Time
	// First is inclusive, and Before exclusive.
	First, Before ledger.Seq
	// Closed says that no posting can join it. Otherwise To is the moment at which it was located.
	Closed bool
}

// Locate returns the business days from first to last. An empty one is the open day. It waits for the
// writer, so that no posting that belongs to the period is still on its way to the disk.
func (s Business) Locate(ctx context.Context, first, last Day) (Period, error) {
	if !cmp.Or(first, dawn).Valid() || !cmp.Or(last, dawn).Valid() {
		return Period{}, refusal.Invalid("day", "must be a date, such as 2027-01-31")
	}
	p, err := sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (decision sequencer.Decision[Period], err error) {
		c := Of(b)
		first, last := cmp.Or(first, c.At(b.Now)), c.Previous(cmp.Or(last, c.At(b.Now)).Add(1))
		p := Period{LastDay: last, From: c.Start(first), To: c.End(last)}
		if !p.From.Before(p.To) {
			return decision, refusal.Invalid("day", "%s is not a business day", first)
		}
		if p.From.After(b.Now) {
			return decision, refusal.Invalid("day", "%s has not begun", first)
		}
		if p.Closed = !b.Now.Before(p.To); !p.Closed {
			p.To = b.Now
		}
		return sequencer.Decision[Period]{Result: p}, nil
	})
	if err == nil {
		p.First, err = ledger.FirstAt(ctx, s.DB, p.From)
	}
	if err == nil {
		p.Before, err = ledger.FirstAt(ctx, s.DB, p.To)
	}
	return p, err
}

type workingSet struct {
	rows    sequencer.Rows[struct{}, Calendar]
	changed bool
}

func (s *workingSet) Load(queries *pgx.Batch) {
	if len(s.rows.Pending()) == 0 {
		return
	}
	queries.Queue(`SELECT first_day, definition FROM business_calendars ORDER BY first_day`).Query(database.EachRow(func(row pgx.CollectableRow) error {
		var c Calendar
		var from Day
		err := row.Scan(&from, &c)
		c.from, c.earlier = from, new(s.rows.Peek(struct{}{}))
		s.rows.Put(struct{}{}, c)
		return err
	}))
}

func (s *workingSet) Write(queries *pgx.Batch) {
	if c := s.rows.Peek(struct{}{}); s.changed {
		queries.Queue(`DELETE FROM business_calendars WHERE first_day >= $1`, c.from)
		queries.Queue(`INSERT INTO business_calendars VALUES ($1, $2)`, c.from, c)
	}
}
