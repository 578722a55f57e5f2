package e2e

import (
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
)

// operation is one column of the matrix.
type operation struct {
	name, want string
	// owner can read the movement.
	owner client.Client
	// begin returns the request that creates it.
	begin func(t *testing.T, amount int64) client.Request
	// then is what the merchant does once it is authorized.
	then string
}

func (r *rig) operations(row behaviour) []operation {
	shop, payer := r.shop.Client, r.shop.payer.Client
	paying := func(captureMethod string) func(*testing.T, int64) client.Request {
		return func(t *testing.T, amount int64) client.Request {
			order := r.shop.order(t, row.account, amount)
			order.CaptureMethod = captureMethod
			return posting("/v1/payment-intents", order)
		}
	}
	transferring := func(from, to string) func(*testing.T, int64) client.Request {
		return func(_ *testing.T, amount int64) client.Request {
			return posting("/v1/transfers", object{"account_link_id": r.shop.links[from], "payee": r.account(to), "amount_minor": amount, "currency": "KRW"})
		}
	}
	return []operation{
		{"payment", row.payment, shop, paying("AUTOMATIC"), ""},
		{"capture", row.capture, shop, paying("MANUAL"), "/capture"},
		{"void", row.void, shop, paying("MANUAL"), "/cancel"},
		{"transfer-from", row.transferFrom, payer, transferring(row.account, r.healthy), ""},
		{"transfer-to", row.transferTo, payer, transferring(r.healthy, row.account), ""},
		{"refund", row.refund, shop, func(_ *testing.T, amount int64) client.Request {
			return posting("/v1/refunds", refundOf(r.refundable, amount))
		}, ""},
		{"payout", row.payout, shop, func(_ *testing.T, amount int64) client.Request {
			return posting("/v1/payouts", object{"currency": "KRW", "amount_minor": amount})
		}, ""},
		{"repayment", row.repayment, r.operators[1].Client, r.repaying, ""},
	}
}

// repaying strands a transfer's money at another bank, and proposes to repay it to the account under test.
func (r *rig) repaying(t *testing.T, amount int64) client.Request {
	payer := r.shop.payer.Client
	stranded := await(t, payer, move(t, payer, "transfers", transferOf(r.strands, "closed", amount)).ID, "FAILED")
	items := get[client.List[reviewItem]](t, r.operator, "/v1/review-items?movement_id="+stranded.ID).Data
	proposed := call[resolved](t, r.operator, resolution(object{"action": "REPAY_PAYER", "account_link_id": r.shop.links[r.tested]}, items...))
	return posting("/v1/resolutions/"+proposed.ID+"/approve", nil)
}
