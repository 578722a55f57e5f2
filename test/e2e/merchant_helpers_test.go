package e2e

import (
	"cmp"
	"fmt"
	"net/http"
	"testing"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/check"
)

// merchant has a balance and a payer that no other test touches.
type merchant struct {
	caller
	payer caller
	links map[string]string
}

func accountOf(name string) object {
	return object{"institution": box.Accounts[name].Institution, "account_number": box.Accounts[name].AccountNumber}
}

// newMerchant is paid out to the account "merchant", unless terms name another.
func newMerchant(t *testing.T, terms object) merchant {
	t.Helper()
	m := merchant{createCaller(t, admin(t), "merchant", object{"requests_per_second": 10_000}), newPayer(t), map[string]string{}}
	if terms["payout_account"] == nil {
		terms["payout_account"] = accountOf("merchant")
	}
	m.amend(t, terms)
	return m
}

func (m merchant) amend(t *testing.T, terms object) {
	t.Helper()
	terms["currency"] = "KRW"
	call[object](t, admin(t), posting("/v1/merchants/"+m.ID+"/terms", terms))
}

// order is covered by a mandate. Its amount is unique if none is given.
func (m merchant) order(t *testing.T, account string, amount int64) client.PaymentRequest {
	t.Helper()
	if m.links[account] == "" {
		m.links[account] = m.payer.link(t, account)
		call[object](t, m.payer.Client, posting("/v1/mandates", object{"account_link_id": m.links[account], "merchant_id": m.ID, "max_amount_minor": 999_999}))
	}
	order := newOrder(account)
	order.MerchantID, order.AccountLinkID, order.AmountMinor = m.ID, m.links[account], cmp.Or(amount, order.AmountMinor)
	return order
}

func (m merchant) sell(t *testing.T, account string, amount int64) client.Movement {
	t.Helper()
	return await(t, m.Client, move(t, m.Client, "payment-intents", m.order(t, account, amount)).ID, "SUCCEEDED")
}

func (m merchant) authorize(t *testing.T, account string, amount int64) client.Movement {
	t.Helper()
	order := m.order(t, account, amount)
	order.CaptureMethod = "MANUAL"
	return await(t, m.Client, move(t, m.Client, "payment-intents", order).ID, "AUTHORIZED")
}

func (m merchant) expectBalance(t *testing.T, available, held int64) {
	t.Helper()
	type balance struct {
		Available int64 `json:"available_minor"`
		Held      int64 `json:"held_minor"`
	}
	check.Equal(t, "balance", append(get[client.List[balance]](t, m.Client, "/v1/balance").Data, balance{})[0], balance{available, held})
}

func move(t *testing.T, owner client.Client, path string, body any) client.Movement {
	t.Helper()
	return call[client.Movement](t, owner, posting("/v1/"+path, body))
}

func refundOf(paymentID string, amount int64) object {
	return object{"payment_intent_id": paymentID, "amount_minor": amount}
}

func transferOf(linkID, payee string, amount int64) object {
	return object{"account_link_id": linkID, "payee": accountOf(payee), "amount_minor": amount, "currency": "KRW"}
}

// winners returns the movements of the answers that were 2xx, and requires the others to be this refusal.
func winners(t *testing.T, responses []*client.Response, code string) (won []client.Movement) {
	t.Helper()
	for _, response := range responses {
		if response.Status < http.StatusBadRequest {
			won = append(won, decode[client.Movement](t, response))
		} else {
			check.Equal(t, response.Error(), decode[struct{ Code string }](t, response).Code, code)
		}
	}
	return won
}

func expectBooked(t *testing.T, account string, amount int64, want int) {
	t.Helper()
	check.Equal(t, fmt.Sprintf("lines of %d on %s", amount, account), bookings(t, account)[amount], want)
}
