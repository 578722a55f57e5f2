package review

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// HoldContradicted keeps a merchant from withdrawing what its bank has taken back by webhook or query. The hold is
// a posting of its own, so it cannot commit with that evidence. It ends when a statement's difference takes over.
func (s *Service) HoldContradicted(ctx context.Context) error {
	rows, _ := s.DB.Query(ctx, `
		SELECT id, on_statement FROM review_items i,
			LATERAL (SELECT count(*) > 0 FROM review_items WHERE movement_id = i.movement_id AND day + 0 IS NOT NULL AND held_minor > 0) d (on_statement)
		WHERE `+isOpen+` AND day + 0 IS NULL AND merchant_id <> '' AND (held_minor = 0 OR on_statement)`)
	var commands []sequencer.Command[struct{}]
	var itemID id.Review
	var onStatement bool
	_, err := pgx.ForEachRow(rows, []any{&itemID, &onStatement}, func() error {
		commands = append(commands, holding(itemID, onStatement))
		return nil
	})
	if err == nil {
		_, err = sequencer.SubmitAll(ctx, s.Sequencer, commands...)
	}
	return err
}

func holding(itemID id.Review, onStatement bool) sequencer.Command[struct{}] {
	return func(b *sequencer.Batch) (d sequencer.Decision[struct{}], _ error) {
		set := sequencer.Use[items](b)
		item, _ := set.byID.Get(b, itemID)
		if !item.Status.Open() || item.Merchant == "" || (item.Held > 0 && !onStatement) {
			return d, nil
		}
		if onStatement {
			item.Merchant = ""
		}
		item, d.Posting = item.become(item.Status, b.Now)
		d.Change = func() { set.put(item) }
		return d, nil
	}
}
