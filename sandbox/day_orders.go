package sandbox

import (
	"context"
	"crypto/rand"
	"fmt"
	"math"
	random "math/rand/v2"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

// accountMix says how many orders in a hundred are paid from each test account.
var accountMix = []struct {
	name  string
	share int
}{
	{"ok", 34},
	{"ok_other_bank", 24},
	{"ok_no_dedup", 14},
	{"kftc_ok", 11},
	{"ok_usd", 4},
	{"insufficient_funds", 4},
	{"slow", 3},
	{"lost_reply", 2},
	{"lost_request", 2},
	{"closed", 1},
	{"silent", 1},
}

// accountFor deals the accounts out in a scattered order, so that any hundred orders have the whole mix.
func accountFor(n int) string {
	place := (n*37 + 99) % 100
	for _, used := range accountMix {
		if place -= used.share; place < 0 {
			return used.name
		}
	}
	return "ok"
}

// order is the n-th customer's visit. Its dice depend on n alone, so that every day has the same story.
func (d *day) order(ctx context.Context, n int) error {
	dice := random.New(random.NewPCG(20022, uint64(n))) //nolint:gosec // n is not negative.
	shop, payer, account := d.shops[[]int{0, 0, 0, 1, 1, 2}[dice.IntN(6)]], d.payers[dice.IntN(len(d.payers))], accountFor(n)
	order := client.PaymentRequest{
		MerchantID: shop.id, OrderRef: fmt.Sprintf("%s-%s-%04d", shop.orderPrefix, d.run, n+1), AccountLinkID: payer.links[account],
		AmountMinor: min(int64(float64(shop.typical)*math.Exp(dice.NormFloat64()/2))/100*100, 850_000), Currency: d.Accounts[account].Currency,
	}
	if order.Currency == "USD" {
		order.AmountMinor /= 14
	}
	story := dice.IntN(100)
	if story < 3 { // The customer never gets through checkout.
		order.AccountLinkID = ""
	} else if story < 12 && account != "kftc_ok" {
		order.CaptureMethod = "MANUAL"
	}
	paid, err := shop.Pay(ctx, order)
	path := "/v1/payment-intents/" + paid.ID
	switch {
	case err != nil:
		return err
	case paid.Status == "AUTHORIZED" && story < 9:
		err = post(ctx, shop.Client, path+"/capture", object{"amount_minor": order.AmountMinor * 9 / 10}, nil)
	case paid.Status == "AUTHORIZED" && story < 10:
		err = post(ctx, shop.Client, path+"/cancel", nil, nil)
	case paid.Status == "SUCCEEDED" && story < 18:
		err = post(ctx, shop.Client, "/v1/refunds", object{"payment_intent_id": paid.ID, "amount_minor": order.AmountMinor / int64(1+story%2)}, nil)
	case story >= 92 && order.Currency == "KRW":
		payee := d.account([]string{"ok_other_bank", "ok_other_bank", "ok_no_dedup", "closed"}[story%4])
		err = post(ctx, payer.Client, "/v1/transfers", object{
			"account_link_id": payer.links["ok"], "payee": payee, "amount_minor": order.AmountMinor, "currency": "KRW",
		}, nil)
	}
	return unlessConflict(err)
}

// sell makes a payment outside the day's orders, and returns the reference under which its bank knows it.
func (d *day) sell(ctx context.Context, account, name string, won int64) (string, error) {
	shop := d.shops[0]
	paid, err := shop.Pay(ctx, client.PaymentRequest{
		MerchantID: shop.id, OrderRef: shop.orderPrefix + "-" + d.run + "-" + name, AccountLinkID: d.payers[0].links[account], AmountMinor: won, Currency: "KRW",
	})
	if err != nil {
		return "", err
	}
	var evidence client.List[struct{ Reference string }]
	err = poll(ctx, "the bank to answer about "+paid.ID, func() (bool, error) {
		err := d.operator.Call(ctx, client.Request{Path: "/v1/movements/" + paid.ID + "/evidence"}, &evidence)
		return len(evidence.Data) > 0, err
	})
	if err != nil {
		return "", err
	}
	return evidence.Data[0].Reference, nil
}

// contradict has a bank report, under its own signature, that it executed a debit that it had declined.
func (d *day) contradict(ctx context.Context) error {
	const account, won = "insufficient_funds", 64_500
	reference, err := d.sell(ctx, account, "0000", won)
	if err != nil {
		return err
	}
	institution := d.Accounts[account].Institution
	report, err := client.BankWebhook(institution, d.BankWebhookSecrets[institution], rand.Text(), object{
		"reference": reference, "status": "executed", "amount_minor": won, "currency": "KRW", "observed_at": time.Now(),
	})
	if err != nil {
		return err
	}
	return d.as("").Call(ctx, report, nil)
}
