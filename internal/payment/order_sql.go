package payment

import (
	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

type order struct {
	merchant id.Principal
	ref      string
}

// liveOrders finds the payment that has paid an order, or still may.
type liveOrders struct {
	rows sequencer.Rows[order, id.Movement]
}

func (o *liveOrders) checkFree(b *sequencer.Batch, key order) error {
	paymentID, ok := o.rows.Get(b, key)
	if !ok {
		return nil
	}
	// It may have failed earlier in this very batch.
	if live, _ := movement.Get(b, paymentID); !live.Status.Unpaid() {
		return refusal.New(refusal.OrderHasPayment, "order_ref",
			"this order already has payment %s, which is %s; it can be paid again only if that fails or is canceled", live.ID, live.Status)
	}
	return nil
}

func (o *liveOrders) Load(queries *pgx.Batch) {
	var wanted database.Rows
	for _, key := range o.rows.Pending() {
		wanted.Add(key.merchant, key.ref)
	}
	wanted.Query(queries, `
		SELECT w.*, m.id FROM unnest($1::text[], $2::text[]) w (owner_id, order_ref), LATERAL (
			SELECT id, status FROM movements WHERE order_key = w.owner_id || ' ' || normalize(w.order_ref, NFC) OFFSET 0) m
		WHERE m.status NOT IN ('FAILED', 'CANCELED')`,
		func(row pgx.CollectableRow) error {
			var key order
			var paymentID id.Movement
			err := row.Scan(&key.merchant, &key.ref, &paymentID)
			o.rows.Put(key, paymentID)
			return err
		})
}

func (*liveOrders) Write(*pgx.Batch) {}
