package launch_test

import (
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
	"github.com/tallyline/tallyline/workflows/launch"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestACrowdAtTheWriterHoldsWorkflowsBackAndThenTurnsRequestsAway(t *testing.T) {
	const crowd, limit = 256, 2048
	db := pgtest.New(t)
	seq := pgtest.Sequencer(t, db)
	rules, lag := payment.Rules{Deadline: time.Hour}, &launch.Lag{Crowded: seq.Crowded}
	service := payment.Service{Rules: rules, Engine: movement.NewEngine(db, seq, movement.Rulebook{movement.Payment: rules})}
	create := func(n int) error {
		order := fmt.Sprint(n)
		_, _, err := service.Create(t.Context(), "mer_1", order, payment.Request{MerchantID: "mer_1", OrderRef: order, AmountMinor: 1, Currency: "KRW"})
		return err
	}
	var waiting errgroup.Group
	arrive := func(from, to int) {
		for n := from; n < to; n++ {
			waiting.Go(func() error { return create(n) })
		}
	}
	lock, err := db.Begin(t.Context())
	check.NoError(t, err)
	defer func() { _ = lock.Rollback(t.Context()) }()
	_, err = lock.Exec(t.Context(), `SELECT FROM journal_head FOR UPDATE`)
	check.NoError(t, err)

	arrive(0, crowd)
	check.Eventually(t, 10*time.Second, "workflows to be held back", lag.Behind)
	check.Equal(t, "full already", seq.Full(), false)
	arrive(crowd, limit)
	check.Eventually(t, 10*time.Second, "the writer to be full", seq.Full)
	check.Equal(t, "one more is turned away", refusal.Is(create(limit), refusal.Unavailable), true)

	check.NoError(t, lock.Rollback(t.Context()))
	check.NoError(t, waiting.Wait())
	check.Equal(t, "workflows are still held back", lag.Behind(), false)
	check.NoError(t, create(limit))
	check.Equal(t, "payments", pgtest.Value[int](t, db, `SELECT count(*) FROM movements`), limit+1)
}
