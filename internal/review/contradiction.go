package review

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/sequencer"
)

// HoldContradicted keeps a merchant from withdrawing what its bank has taken back by webhook or query. The hold is
// a posting of its own, so it cannot commit with that evidence: movement.AwaitingHold covers the time between. It leaves out
// what a statement's difference holds, or operators have decided there.
func (s *Service) HoldContradicted(ctx context.Context) error {
	rows, _ := s.DB.Query(ctx, `
		SELECT id, covered FROM review_items i, LATERAL (
			SELECT coalesce(sum(greatest(0, ledger_minor - bank_minor)), 0)::bigint FROM review_items
			WHERE movement_id = i.movement_id AND day + 0 IS NOT NULL AND status <> 'CLEARED') d (covered)
		WHERE `+isOpen+` AND day + 0 IS NULL AND merchant_id <> '' AND (awaits_hold OR held_minor <> greatest(0, amount_minor - covered))`)
	var commands []sequencer.Command[struct{}]
	var itemID id.Review
	var covered money.Minor
	_, err := pgx.ForEachRow(rows, []any{&itemID, &covered}, func() error {
		commands = append(commands, holding(itemID, covered))
		return nil
	})
	if err == nil {
		_, err = sequencer.SubmitAll(ctx, s.Sequencer, commands...)
	}
	return err
}

func holding(itemID id.Review, covered money.Minor) sequencer.Command[struct{}] {
	return func(b *sequencer.Batch) (d sequencer.Decision[struct{}], _ error) {
		set := sequencer.Use[items](b)
		item, _ := set.byID.Get(b, itemID)
		if item.covered = covered; item.Status.Open() && (item.awaitsHold || item.atRisk() != item.Held) {
			item, d.Posting = item.become(item.Status, b.Now)
			d.Change = func() { set.put(item) }
		}
		return d, nil
	}
}
