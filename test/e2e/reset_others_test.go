package e2e

import (
	"fmt"
	"math"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	temporalclient "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestNoResetTerminateOrCancelChangesAReconciliation(t *testing.T) {
	t.Parallel()
	operator := admin(t)
	var all concurrently
	all.run(t, "Reconcile", func(t *testing.T) { testDisturbedRun(t, newGatedBank(t, operator, "cedar")) })
	for _, what := range disturbances {
		all.run(t, "CloseDay/"+what.name, func(t *testing.T) { testDisturbedCloseDay(t, newGatedBank(t, operator, "cedar"), what) })
	}
	all.Wait()
}

// The run is held while it downloads the statement. From there it is also reset to each task of a whole run.
func testDisturbedRun(t *testing.T, b gatedBank) {
	b.sell(t, "ok_no_dedup", 1000, "SUCCEEDED")
	b.configure(t, object{"rules": []object{{"class": "CHARGE", "currency": "KRW", "max_amount_minor": 500}}})
	b.plant(t, bank.StatementFaults{Extra: []bank.ExtraLine{
		{Reference: "STRAY", AmountMinor: 77, Currency: "KRW"}, {Reference: "FEE", AmountMinor: -300, Currency: "KRW", Kind: bank.Charge},
	}})
	w := workflowOf(b.reconcile(t).ID)
	whole := w.awaitCompleted(t)
	recordHistory(t, t.Name(), w, whole)
	everywhere := disturbance{"Reset to a whole run", func(w workflow, t *testing.T) { w.resetRunningTo(t, whole, math.MaxInt) }}

	earned := int64(1000)
	for _, what := range append([]disturbance{everywhere}, disturbances...) {
		silent := b.sell(t, "silent", 500, "UNKNOWN")
		download := b.gate.followKey(statements, 1)
		t.Cleanup(download.release)
		b.start(t, b.day)
		check.Eventually(t, patience, "the download", func() bool { return len(download.soFar()) > 0 })
		what.do(w, t)
		download.release()
		await(t, b.shop.Client, silent.ID, "SUCCEEDED")
		earned += 500
		b.awaitRun(t, b.day, "PARTIAL").won(t)
		w.awaitCompleted(t)
	}
	w.resetClosed(t, withoutSignals, withSignals)
	check.Equal(t, "collected", b.reconcile(t).won(t).Collected, earned)
	b.expectOpen(t, map[string]string{"STRAY": "EXTERNAL_ONLY 77 0"})
	b.shop.expectAvailable(t, earned, 0)
	check.Equal(t, "charges", b.ownAccount(t, "charges"), -300)
}

// The schedule is made to fire for today's cut-off. A lock holds the workflow while it opens the day.
func testDisturbedCloseDay(t *testing.T, b gatedBank, what disturbance) {
	schedule := temporal.ScheduleClient().GetHandle(t.Context(), "close-day-"+b.institution)
	var described *temporalclient.ScheduleDescription
	describe := func(enough func() bool) {
		check.Eventually(t, patience, "the schedule", func() bool {
			described, _ = schedule.Describe(t.Context()) // It is made a moment after its bank.
			return described != nil && enough()
		})
	}
	describe(func() bool {
		return len(described.Info.NextActionTimes) > 0 && described.Info.NextActionTimes[0].Minute() == 1
	})
	cutOff, fired := described.Info.NextActionTimes[0], 0
	fire := func() workflow {
		check.NoError(t, schedule.Backfill(t.Context(), temporalclient.ScheduleBackfillOptions{
			Backfill: []temporalclient.ScheduleBackfill{{Start: cutOff.Add(-time.Minute), End: cutOff.Add(time.Minute)}},
		}))
		describe(func() bool { return len(described.Info.RecentActions) > fired })
		fired++
		return workflowOf(described.Info.RecentActions[fired-1].StartWorkflowResult.WorkflowID)
	}

	lock := connect(t, box.DatabaseURL)
	lock.do(t, `BEGIN`)
	lock.do(t, `SELECT FROM reconciliation_settings WHERE institution_id = $1 FOR NO KEY UPDATE`, b.institution)
	w := fire()
	lock.awaitWaiter(t)
	what.do(w, t)
	lock.do(t, `ROLLBACK`)
	if what.name == resetting.name {
		w.resetClosed(t, withoutSignals, withSignals)
		recordHistory(t, t.Name(), w, "")
	} else {
		// Nothing starts it again. The next firing opens whatever day is missing.
		check.Eventually(t, patience, "the run to end", func() bool { _, status := w.latest(t); return status != enums.WORKFLOW_EXECUTION_STATUS_RUNNING })
		fire().awaitCompleted(t)
	}
	check.Equal(t, what.name+": days that wait for their statement", pgtest.Value[string](t, db,
		`SELECT coalesce(string_agg(day::text, ' '), '') FROM reconciliation_runs WHERE institution_id = $1 AND fetch_at >= $2`, b.institution, cutOff), b.day)
}

// A transaction calls no bank. What is in flight is its commit, which a trigger holds up: first the posting, then the final status.
func (s ownSandbox) testDisturbedTransactions(t *testing.T, apart extraServe) {
	sender, receiver, lock := s.senders[0], s.senders[1], connect(t, s.DatabaseURL)
	lock.do(t, `
		CREATE FUNCTION hold_up() RETURNS trigger LANGUAGE plpgsql AS
			'BEGIN PERFORM pg_advisory_xact_lock_shared(hashtext(NEW.status)); RETURN NEW; END';
		CREATE TRIGGER hold_up BEFORE UPDATE ON rtgs_transactions FOR EACH ROW EXECUTE FUNCTION hold_up()`)
	sender.Client = through(apart, sender.Client)
	heard := receiver.listen(t)
	sent, _ := sender.account(t)
	received, _ := receiver.account(t)
	for _, status := range []string{"ACSP", "ACCC"} {
		for left := disturbances; len(left) > 0; {
			what := left[0]
			lock.do(t, `SELECT pg_advisory_lock(hashtext($1))`, status)
			message := client.Pacs008(client.NewID(), sender.pays(receiver, 1000))
			go sender.Do(t.Context(), client.Sending(message)) //nolint:errcheck // Its answer would wait for the lock. It is sent again below.
			lock.awaitWaiter(t)
			w := workflow{temporal: s.temporal}
			check.NoError(t, lock.QueryRow(t.Context(), `SELECT id FROM rtgs_transactions WHERE due_at IS NOT NULL`).Scan(&w.id))
			disturbed := what.name != resetting.name || !w.startedEagerly(t)
			if disturbed { // Otherwise the next transaction gets the reset.
				what.do(w, t)
				left = left[1:]
			}
			lock.do(t, `SELECT pg_advisory_unlock_all()`)
			check.Equal(t, fmt.Sprint(what.name, " before ", status), sender.finish(t, message).Status, "ACCC")
			if disturbed && what.name == resetting.name {
				w.resetClosed(t, withoutSignals, withSignals)
				recordHistory(t, t.Name(), w, "")
			}
			heard(w.id, "interbank_transaction.credited")
			sent, received = sent-1000, received+1000
			sender.expectWon(t, sent)
			receiver.expectWon(t, received)
		}
	}
}
