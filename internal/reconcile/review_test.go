package reconcile

import (
	"fmt"
	"testing"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestACorrectionClearsAnItemWhoseRequestIsNowCarriedOver(t *testing.T) {
	b := newBooks(t)
	b.execute(executed{"LATE", won(1000), monday.Add(1).Midnight().Add(-time.Minute)})
	b.reconcile(monday, row("LATE", monday, won(1000)), row("LATE", monday, won(1000)))
	check.Equal(t, "at first", b.open(), "map[LATE:DUPLICATE 1000]")
	check.Equal(t, "carried over", b.reconcile(monday).CarriedOver, 1)
	check.Equal(t, "after the correction", b.open(), "map[]")
	b.reconcile(monday.Add(1))
	check.Equal(t, "after the next day", b.open(), "map[LATE:INTERNAL_ONLY -1000]")
}

func TestABookedDifferenceFollowsItsLineThroughCorrections(t *testing.T) {
	b := newBooks(t)
	stray, pending := row("STRAY", monday, won(77)), row("OTHER", monday, won(1), "pending")
	b.reconcile(monday, stray)
	b.resolve(review.ResolutionRequest{Action: review.Book, Account: ledger.Interest})
	b.reconcile(monday)
	check.Equal(t, "without the line", b.open(), "map[STRAY:INTERNAL_ONLY -77]")
	item, err := b.reviews.Get(t.Context(), pgtest.Value[id.Review](t, b.DB, `SELECT id FROM review_items`))
	check.NoError(t, err)
	check.Equal(t, "what was ours is taken from no merchant", fmt.Sprint(item.Actions), "[BOOK DISMISS]")
	b.reconcile(monday, stray)
	check.Equal(t, "with it again", b.open(), "map[]")

	state := func() string {
		return pgtest.Value[string](t, b.DB, `SELECT concat_ws(' ', status, status_version, adjusted_minor) FROM review_items`)
	}
	before := state()
	b.reconcile(monday, stray, pending)
	check.Equal(t, "after the same finding", state(), before)
}

func TestANewRuleDoesNotBookWhatOperatorsHaveBooked(t *testing.T) {
	b := newBooks(t)
	charge := row("FEE", monday, won(-300), "", "charge")
	b.reconcile(monday, charge)
	b.resolve(review.ResolutionRequest{Action: review.Book, Account: ledger.Charges})
	b.change(ReconciliationChange{Rules: &[]BookingRule{{"CHARGE", "KRW", 500}}})
	b.reconcile(monday, charge, row("OTHER", monday, won(-20), "", "charge"))
	check.Equal(t, "charges", pgtest.Value[int](t, b.DB, `SELECT posted_minor FROM balances WHERE account LIKE 'charges:%'`), -320)
	check.Equal(t, "open", b.open(), "map[]")
}

func TestAChargeIsNotItsRequestEvenAtTheSameAmount(t *testing.T) {
	b := newBooks(t)
	b.execute(executed{"PAYOUT", won(-500), monday.Midnight().Add(12 * time.Hour)})
	b.reconcile(monday, row("PAYOUT", monday, won(-500)), row("PAYOUT", monday, won(-500), "", "charge"))
	check.Equal(t, "open", b.open(), "map[PAYOUT:EXTERNAL_ONLY -500]")
}

func TestAFundingRuleDoesNotBookARequestsReversal(t *testing.T) {
	b := newBooks(t)
	b.change(ReconciliationChange{Rules: &[]BookingRule{{"FUNDING", "KRW", 5000}}})
	b.execute(executed{"PAID", won(500), monday.Midnight().Add(12 * time.Hour)})
	b.reconcile(monday, row("PAID", monday, won(500), "", "funding"), row("PAID", monday, won(-500), "", "funding"))
	check.Equal(t, "open", b.open(), "map[PAID:STATUS_DIFFERS -500]")
}

func TestAFundingRuleWaitsWhileARestoreHasItsBankPaused(t *testing.T) {
	b := newBooks(t)
	b.change(ReconciliationChange{Rules: &[]BookingRule{{"FUNDING", "KRW", 5000}}})
	pgtest.Exec(t, b.DB, `INSERT INTO restore_pauses (scope, since, noticed_at) VALUES ($1, now(), now())`, testBank)
	b.reconcile(monday, row("FORGOTTEN", monday, won(-500), "", "funding"))
	check.Equal(t, "open", b.open(), "map[FORGOTTEN:EXTERNAL_ONLY -500]")
}
