package reconcile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const testBank id.Institution = "first"

var (
	alice, bob = audit.Actor{ID: "alice"}, audit.Actor{ID: "bob"}
	// monday is from two to three weeks ago.
	monday = calendar.DayOf(time.Now().UTC()).Add(-14 - int(time.Now().UTC().Weekday()+6)%7)
)

type tester interface {
	pgtest.T
	check.T
}

// books is a database with one institution, whose past is made up.
type books struct {
	*Service
	t       tester
	reviews *review.Service
}

func newBooks(t tester) books {
	db := pgtest.New(t)
	seq := pgtest.Sequencer(t, db)
	pgtest.Exec(t, db, `INSERT INTO institutions VALUES ($1, '', '', '', '', '', '{}', '0', false, '0', '{}')`, testBank)
	engine := movement.NewEngine(db, seq, nil)
	return books{&Service{DB: db, Sequencer: seq, Movements: engine}, t, &review.Service{DB: db, Sequencer: seq, Movements: engine}}
}

func (b books) change(change ReconciliationChange) {
	_, err := b.Change(b.t.Context(), alice, testBank, change)
	check.NoError(b.t, err)
}

// executed is a request that moved money.
type executed struct {
	reference string
	flow      money.Amount
	at        time.Time
}

func won(minor money.Minor) money.Amount {
	return money.Amount{Minor: minor, Currency: "KRW"}
}

// execute stores requests, which are in order of time, with their postings.
func (b books) execute(requests ...executed) {
	var commands []sequencer.Command[struct{}]
	for _, r := range requests {
		pgtest.Exec(b.t, b.DB, `INSERT INTO attempts VALUES ($1, 1, $2, 0, $3, $1, $4, $5, $6, 1, '', false, false, $7, $7, false, NULL, NULL, $7)`,
			r.reference, map[bool]movement.Step{true: movement.Debit, false: movement.Credit}[r.flow.Minor > 0], testBank,
			max(r.flow.Minor, -r.flow.Minor), r.flow.Currency, movement.Done, r.at)
		commands = append(commands, func(*sequencer.Batch) (sequencer.Decision[struct{}], error) {
			return sequencer.Decision[struct{}]{Posting: &ledger.Posting{Key: ledger.Key(r.reference), Legs: []ledger.Leg{
				ledger.Debit(ledger.Account{Kind: ledger.Bank, Owner: string(testBank), Currency: r.flow.Currency}, r.flow.Minor),
				ledger.Credit(ledger.Account{Kind: ledger.Payer, Owner: "payer", Currency: r.flow.Currency}, r.flow.Minor),
			}}}, nil
		})
	}
	_, err := sequencer.SubmitAll(b.t.Context(), b.Sequencer, commands...)
	check.NoError(b.t, err)
	pgtest.Tamper(b.t, b.DB, `UPDATE postings SET posted_at = executed_at FROM attempts WHERE key = reference`)
}

const header = "reference,date,amount,currency,status,type\n"

// row is a line of a file. more is its status, and then its type.
func row(reference string, day calendar.Day, amount money.Amount, more ...string) string {
	more = append(more, "", "")
	return fmt.Sprintf("%s,%s,%s,%s,%s,%s\n", reference, day, amount.Major(), amount.Currency, more[0], more[1])
}

// reconcile imports a day's file, and takes its steps up to the ledger's verification, which a made-up past would fail.
func (b books) reconcile(day calendar.Day, rows ...string) Reconciliation {
	b.t.Helper()
	_, err := b.Import(b.t.Context(), alice, testBank, strings.NewReader(header+strings.Join(rows, "")), Upload{Day: day, AsOf: time.Now()})
	check.NoError(b.t, err)
	for _, stage := range []Stage{Match, Review} {
		_, err := b.Step(b.t.Context(), RunID(testBank, day), stage)
		check.NoError(b.t, err)
	}
	return b.result(day)
}

func (b books) result(day calendar.Day) Reconciliation {
	result, err := b.Get(b.t.Context(), RunID(testBank, day))
	check.NoError(b.t, err)
	return result
}

// open has the reason of each open item, and how much more the bank has, by reference.
func (b books) open() string {
	return fmt.Sprint(pgtest.Value[map[string]string](b.t, b.DB, `
		SELECT jsonb_object_agg(reference, concat_ws(' ', reason, bank_minor - ledger_minor - adjusted_minor))
		FROM review_items WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL')`))
}

// resolve has two operators resolve the only open item.
func (b books) resolve(request review.ResolutionRequest) {
	request.Note, request.Items = "Agreed with the bank", pgtest.Value[[]review.Seen](b.t, b.DB, `
		SELECT jsonb_agg(jsonb_build_object('id', id, 'status_version', status_version)) FROM review_items WHERE status = 'MANUAL_REVIEW'`)
	proposed, _, err := b.reviews.Propose(b.t.Context(), alice, string(id.NewResolution()), request)
	check.NoError(b.t, err)
	_, err = b.reviews.Decide(b.t.Context(), bob, proposed.ID, true)
	check.NoError(b.t, err)
}
