package payment_test

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// The statistics of a table that has one merchant tempt the planner to find an order among all of that
// merchant's payments, under the journal's lock. This test counts the index entries read, not time.
func TestLookupsDoNotWalkAMerchantsPayments(t *testing.T) {
	const payments = 3000
	observer := pgtest.New(t)
	for _, statistics := range []string{"none", "gathered"} {
		db := pgtest.Open(t, observer.Config().ConnString())
		seq := pgtest.Sequencer(t, db)
		rules := payment.Rules{Deadline: time.Hour}
		service := payment.Service{Rules: rules, Engine: movement.NewEngine(db, seq, movement.Rulebook{movement.Payment: rules})}
		var creations errgroup.Group
		creations.SetLimit(100)
		for i := range payments {
			creations.Go(func() error {
				order := fmt.Sprint(statistics, i)
				_, _, err := service.Create(t.Context(), "mer_1", order, payment.Request{MerchantID: "mer_1", OrderRef: order, AmountMinor: 1, Currency: "KRW"})
				return err
			})
		}
		check.NoError(t, creations.Wait())
		for _, filter := range []movement.Filter{{OrderRef: "none0"}, {OrderRef: "absent"}, {Status: movement.Failed}, {Payment: "pi_1"}, {}} {
			_, err := movement.List(t.Context(), service.Engine, "mer_1", movement.Payment, filter, page.Request{Limit: 10}, payment.View)
			check.NoError(t, err)
		}
		seq.Close()
		db.Close()
		// A backend reports what it has read when it ends.
		check.Eventually(t, 15*time.Second, "the counts", func() bool {
			return pgtest.Value[bool](t, observer, `SELECT count(*) = 1 FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'`)
		})
		read := pgtest.Value[int](t, observer, `SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'movements'`)
		check.Equal(t, fmt.Sprintf("few entries read (%d) with statistics %s", read, statistics), read < payments/10, true)
		pgtest.Exec(t, observer, `ANALYZE movements`)
	}
}
