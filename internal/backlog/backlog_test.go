package backlog

import (
	"log/slog"
	"testing"

	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/test/check"
	"github.com/tallyline/tallyline/test/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestOnlyOverdueRowsFillAQueueAndOnlyTheirOwn(t *testing.T) {
	// Tables of the columns that count stand in for the real ones, whose rows need a whole ledger.
	db := pgtest.New(t)
	pgtest.Exec(t, db, `
		ALTER TABLE movements RENAME TO real_movements;
		ALTER TABLE rtgs_transactions RENAME TO real_transactions;
		CREATE TABLE movements AS SELECT institution_id, due_at FROM real_movements;
		CREATE TABLE rtgs_transactions AS SELECT sender_id, position, due_at FROM real_transactions;
		INSERT INTO movements SELECT bank, now() + due FROM (VALUES
			('full', 50, interval '-1 minute'), ('nearly', 49, '-1 minute'), ('nearly', 50, '1 minute'), ('nearly', 50, NULL)
		) v (bank, count, due), generate_series(1, count);
		INSERT INTO rtgs_transactions SELECT 'bulk', n, now() - interval '1 minute' FROM generate_series(0, 999) n;
		INSERT INTO rtgs_transactions SELECT 'singles', 0, now() - interval '1 minute' FROM generate_series(1, 50)`)
	g := &Gauge{DB: db, Limit: 50, Log: slog.New(slog.DiscardHandler)}
	check.NoError(t, g.count(t.Context()))
	for queue, refused := range map[Queue]bool{
		AtBank("full"): true, AtBank("nearly"): false,
		OfMessage("bulk", 33): true, OfMessage("bulk", 32): false, OfMessage("singles", 1): true, OfMessage("full", 1): false,
	} {
		check.Equal(t, queue.Party+": "+queue.Work, refusal.Is(Admit(g.Limiting(t.Context()), queue), refusal.Overloaded), refused)
	}
	check.NoError(t, Admit(t.Context(), AtBank("full"))) // As for a scheduled payout.
	limited := g.Limiting(t.Context())
	check.Equal(t, "allocations of an admission", testing.AllocsPerRun(100, func() { _ = Admit(limited, AtBank("nearly")) }), 0)

	pgtest.Exec(t, db, `UPDATE movements SET due_at = NULL`)
	check.NoError(t, g.count(t.Context()))
	check.NoError(t, Admit(limited, AtBank("full")))
}
