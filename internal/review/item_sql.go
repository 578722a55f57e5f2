package review

import (
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// itemState is the id, and all that can change.
var itemState = database.Columns[ReviewItem]{
	database.Col("id", "text", func(i *ReviewItem) any { return &i.ID }),
	database.Col("reason", "text", func(i *ReviewItem) any { return &i.Reason }),
	database.Col("status", "text", func(i *ReviewItem) any { return &i.Status }),
	database.Col("status_version", "integer", func(i *ReviewItem) any { return &i.Version }),
	database.Col("amount_minor", "bigint", func(i *ReviewItem) any { return &i.Amount }),
	database.Col("day", "date", func(i *ReviewItem) any { return &i.Day }),
	database.Col("ledger_minor", "bigint", func(i *ReviewItem) any { return &i.Ledger }),
	database.Col("bank_minor", "bigint", func(i *ReviewItem) any { return &i.Bank }),
	database.Col("adjusted_minor", "bigint", func(i *ReviewItem) any { return &i.Adjusted }),
	database.Col("to_merchant_minor", "bigint", func(i *ReviewItem) any { return &i.toMerchant }),
	database.Col("detail", "text", func(i *ReviewItem) any { return &i.Detail }),
	database.Col("movement_id", "text", func(i *ReviewItem) any { return &i.Movement }),
	database.Col("merchant_id", "text", func(i *ReviewItem) any { return &i.Merchant }),
	database.Col("held_minor", "bigint", func(i *ReviewItem) any { return &i.Held }),
	database.Col("awaits_hold", "boolean", func(i *ReviewItem) any { return &i.awaitsHold }),
	database.Col("postings", "integer", func(i *ReviewItem) any { return &i.postings }),
	database.Col("resolution_id", "text", func(i *ReviewItem) any { return &i.Resolution }),
	database.Col("updated_at", "timestamptz", func(i *ReviewItem) any { return &i.UpdatedAt }),
}

var itemColumns = slices.Concat(itemState, database.Columns[ReviewItem]{
	database.Col("key", "text", func(i *ReviewItem) any { return &i.key }),
	database.Col("institution_id", "text", func(i *ReviewItem) any { return &i.Institution }),
	database.Col("reference", "text", func(i *ReviewItem) any { return &i.Reference }),
	database.Col("currency", "text", func(i *ReviewItem) any { return &i.Currency }),
	database.Col("opened_at", "timestamptz", func(i *ReviewItem) any { return &i.OpenedAt }),
})

const isOpen = `status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL')`

var selectItems = `SELECT ` + itemColumns.Names("") + ` FROM review_items `

type items struct {
	byID  sequencer.Rows[id.Review, ReviewItem]
	byKey sequencer.Rows[Key, id.Review]
	// isNew has each item that the batch has changed.
	isNew map[id.Review]bool
}

func (s *items) withKey(b *sequencer.Batch, key Key) (ReviewItem, bool) {
	if itemID, known := s.byKey.Get(b, key); known {
		return s.byID.Get(b, itemID)
	}
	return ReviewItem{}, false
}

func (s *items) put(item ReviewItem) {
	if s.isNew == nil {
		s.isNew = map[id.Review]bool{}
	}
	s.isNew[item.ID] = s.isNew[item.ID] || s.byID.Peek(item.ID).ID == ""
	s.byID.Put(item.ID, item)
	s.byKey.Put(item.key, item.ID)
}

func (s *items) Load(queries *pgx.Batch) {
	ids, keys := s.byID.Pending(), s.byKey.Pending()
	if len(ids)+len(keys) == 0 {
		return
	}
	queries.Queue(selectItems+`WHERE id = ANY($1) OR key = ANY($2)`, ids, keys).Query(database.EachRow(func(row pgx.CollectableRow) error {
		item, err := itemColumns.Scan(row)
		if _, changed := s.isNew[item.ID]; !changed {
			s.byID.Put(item.ID, item)
			s.byKey.Put(item.key, item.ID)
		}
		return err
	}))
}

func (s *items) Write(queries *pgx.Batch) {
	var created, updated database.Rows
	for itemID, isNew := range s.isNew {
		if item := s.byID.Peek(itemID); isNew {
			created.Add(itemColumns.Fields(&item)...)
		} else {
			updated.Add(itemState.Fields(&item)...)
		}
	}
	created.Queue(queries, itemColumns.Insert("review_items"))
	updated.Queue(queries, itemState.Update("review_items"))
}
