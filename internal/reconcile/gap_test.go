package reconcile

import (
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestAGapNeedsEveryDayAndAMatchedLineIsReadAgain(t *testing.T) {
	b := newBooks(t)
	gap := Gap{testBank, monday.Midnight().Add(time.Hour), monday.Add(2).Midnight().Add(time.Hour)}
	expectLack := func(want string) {
		t.Helper()
		check.NoError(t, pgx.BeginFunc(t.Context(), b.DB, func(tx pgx.Tx) error {
			lacks, err := GapLacks(t.Context(), tx, gap)
			check.Equal(t, "the gap lacks "+lacks, strings.HasPrefix(lacks, want) && (lacks == "") == (want == ""), true)
			return err
		}))
	}
	b.reconcile(monday, row("FORGOTTEN", monday, won(500)))
	b.reconcile(monday.Add(2))
	expectLack("its statements must cover")
	b.reconcile(monday.Add(1))
	expectLack("1 of its differences")

	// Operators match the line, and its request is recorded as executed three days after the bank booked it.
	pgtest.Exec(t, b.DB, `UPDATE review_items SET status = 'RESOLVED', movement_id = 'FORGOTTEN', updated_at = now()`)
	b.execute(executed{"FORGOTTEN", won(500), monday.Add(3).Midnight().Add(time.Hour)})
	pgtest.Exec(t, b.DB, `UPDATE attempts SET opened_at = $1`, gap.From)
	expectLack("a statement is still")
	check.NoError(t, b.MatchGapAgain(t.Context(), gap))
	for _, stage := range []Stage{Match, Review} {
		expectLack("a statement is still")
		_, err := b.Step(t.Context(), RunID(testBank, monday), stage)
		check.NoError(t, err)
	}
	check.NoError(t, b.MatchGapAgain(t.Context(), gap))
	expectLack("")
	b.reconcile(monday.Add(3))
	check.Equal(t, "after the day of the match", b.open(), "map[]")
}

func TestAPendingLineOfNoRequestKeepsAGapOpenUntilItIsBooked(t *testing.T) {
	b, tuesday := newBooks(t), monday.Add(1)
	noon := monday.Midnight().Add(12 * time.Hour)
	lacks := func() (what string) {
		check.NoError(t, pgx.BeginFunc(t.Context(), b.DB, func(tx pgx.Tx) (err error) {
			what, err = GapLacks(t.Context(), tx, Gap{testBank, noon, noon.Add(time.Minute)})
			return err
		}))
		return what
	}
	b.reconcile(monday, row("FORGOTTEN", monday, won(-500), "pending"))
	check.Equal(t, lacks(), strings.Contains(lacks(), `"FORGOTTEN" is pending`), true)
	b.reconcile(tuesday, row("FORGOTTEN", tuesday, won(-500)))
	check.Equal(t, "once it is booked", lacks(), "1 of its differences are open")
	b.resolve(review.ResolutionRequest{Action: review.Book, Account: ledger.WriteOffs})
	check.Equal(t, "once that is resolved", lacks(), "")
}
