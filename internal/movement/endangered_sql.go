package movement

import (
	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/sequencer"
)

// AwaitingHold is how much of a merchant's balance contradictions have put in doubt, without a hold yet. A hold is a
// posting of its own, which follows the evidence. Until then this keeps the amount from being spent.
func AwaitingHold(b *sequencer.Batch, merchant id.Principal, currency money.Currency) money.Minor {
	amount, _ := sequencer.Use[unheld](b).rows.Get(b, merchantBalance{merchant, currency})
	for _, r := range sequencer.Use[observations](b).reviews {
		if r.endangered == merchant && r.Amount.Currency == currency {
			amount += r.StepAmount().Minor
		}
	}
	return amount
}

type merchantBalance struct {
	merchant id.Principal
	currency money.Currency
}

type unheld struct {
	rows sequencer.Rows[merchantBalance, money.Minor]
}

func (u *unheld) Load(queries *pgx.Batch) {
	var wanted database.Rows
	for _, balance := range u.rows.Pending() {
		wanted.Add(balance.merchant, balance.currency)
	}
	wanted.Query(queries, `
		SELECT merchant, currency,
		       (SELECT coalesce(sum(amount_minor), 0)::bigint FROM review_items i WHERE awaits_hold AND merchant_id = merchant AND i.currency = wanted.currency)
		FROM unnest($1::text[], $2::text[]) wanted (merchant, currency)`,
		func(row pgx.CollectableRow) error {
			var balance merchantBalance
			var amount money.Minor
			err := row.Scan(&balance.merchant, &balance.currency, &amount)
			u.rows.Put(balance, amount)
			return err
		})
}

func (*unheld) Write(*pgx.Batch) {}
