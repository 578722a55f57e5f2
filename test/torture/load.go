package main

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// An answer can take three seconds, so it takes this many clients to keep the rate up.
const clients = 96

// Cedar never deduplicates, so only there does a second send show. It gets the payouts, and the most of the rest.
const payoutAccount = "ok_no_dedup"

var (
	usualAccounts = []string{"ok", "ok_other_bank", "ok_no_dedup", "ok_no_dedup"}
	oddAccounts   = []string{
		"slow", "lost_reply", "lost_request", "silent", "requires_auth", "closed", "no_deposits", "insufficient_funds", "kftc_ok", "kftc_lost_reply",
	}
)

func anyAccount(dice *rand.Rand) string {
	if dice.IntN(8) == 0 {
		return oneOf(dice, oddAccounts...)
	}
	return oneOf(dice, usualAccounts...)
}

func anyAmount(dice *rand.Rand) int64 {
	return 1000 + dice.Int64N(50_000)
}

// sale is a payment that can be refunded.
type sale struct {
	id, account string
	amountMinor int64
}

// operate makes one operation of the mix.
func (t *torture) operate(ctx context.Context, dice *rand.Rand) {
	switch draw := dice.IntN(100); {
	case draw < 44:
		account, method := anyAccount(dice), oneOf(dice, "AUTOMATIC", "AUTOMATIC", "AUTOMATIC", "MANUAL")
		if strings.HasPrefix(account, "kftc") {
			method = "AUTOMATIC" // It has no authorizations.
		}
		t.pay(ctx, dice, account, t.box.Accounts[account].LinkID, method)
	case draw < 58:
		t.refund(ctx, dice)
	case draw < 68:
		t.payOut(ctx, dice)
	case draw < 82:
		t.transfer(ctx, dice, anyAccount(dice), anyAccount(dice))
	case draw < 84:
		// The money comes back, or cannot, and then operators repay it.
		t.transfer(ctx, dice, oneOf(dice, "ok_no_dedup", "no_deposits"), "closed")
	case draw < 96:
		t.payInterbank(ctx, dice)
	default:
		t.returnInterbank(ctx, dice)
	}
}

func (t *torture) pay(ctx context.Context, dice *rand.Rand, account, linkID, method string) {
	merchant, request := t.box.Merchants[0], checker.Request{AmountMinor: anyAmount(dice), Currency: t.box.Accounts[account].Currency, From: account}
	paid := t.create(ctx, dice, merchant.APIKey, "/v1/payment-intents", request, object{
		"merchant_id": merchant.ID, "order_ref": client.NewID(), "account_link_id": linkID, "currency": request.Currency, "capture_method": method,
	})
	if paid.Status == "SUCCEEDED" && paid.Currency == "KRW" {
		t.refundable.add(sale{paid.ID, account, paid.AmountMinor})
	}
}

// refund picks from so few payments that refunds race for what is left of one.
func (t *torture) refund(ctx context.Context, dice *rand.Rand) {
	if paid, ok := t.refundable.pick(dice); ok {
		request := checker.Request{AmountMinor: oneOf(dice, 0, paid.amountMinor/2, paid.amountMinor/3, paid.amountMinor/5), Currency: "KRW", To: paid.account}
		t.create(ctx, dice, t.box.Merchants[0].APIKey, "/v1/refunds", request, object{"payment_intent_id": paid.id})
	}
}

// payOut sometimes takes all that there is, so that refunds and payouts race for the last of the balance.
func (t *torture) payOut(ctx context.Context, dice *rand.Rand) {
	request := checker.Request{AmountMinor: anyAmount(dice), Currency: "KRW", To: payoutAccount}
	if dice.IntN(12) == 0 {
		request.AmountMinor = 0
	}
	t.create(ctx, dice, t.box.Merchants[0].APIKey, "/v1/payouts", request, object{"currency": "KRW"})
}

func (t *torture) transfer(ctx context.Context, dice *rand.Rand, from, to string) {
	if from == to {
		to = "merchant"
	}
	t.create(ctx, dice, t.box.Payer.AccessToken, "/v1/transfers", checker.Request{AmountMinor: anyAmount(dice), Currency: "KRW", From: from, To: to},
		object{"account_link_id": t.box.Accounts[from].LinkID, "payee": t.payee(to), "currency": "KRW"})
}

func (t *torture) payee(account string) object {
	return object{"institution": t.box.Accounts[account].Institution, "account_number": t.box.Accounts[account].AccountNumber}
}

// create sends a request until it is answered, and notes each answer. It returns one of them.
func (t *torture) create(ctx context.Context, dice *rand.Rand, token, path string, request checker.Request, body object) (made client.Movement) {
	request.Key = client.NewID()
	body["metadata"] = object{"key": request.Key}
	if request.AmountMinor != 0 {
		body["amount_minor"] = request.AmountMinor
	}
	var mu sync.Mutex
	t.maybeTwice(dice, func() {
		var answer client.Movement
		refusal := t.call(ctx, token, posting(path, request.Key, body), &answer)
		mu.Lock()
		defer mu.Unlock()
		if refusal != "" {
			request.Refusals = append(request.Refusals, refusal)
			return
		}
		made, request.IDs = answer, append(request.IDs, answer.ID)
		t.told(ctx, answer)
	})
	t.noteRequest(request)
	if regrets := dice.IntN(4) == 0; regrets && made.Status == "PROCESSING" && request.From != "" {
		t.cancel(ctx, made.ID)
	}
	return made
}

// maybeTwice now and then has an impatient client send again while its first try is still under way.
func (t *torture) maybeTwice(dice *rand.Rand, send func()) {
	var second sync.WaitGroup
	if after := time.Duration(dice.IntN(20)) * time.Millisecond; dice.IntN(10) == 0 {
		t.count(clientDuplicate)
		second.Go(func() { time.Sleep(after); send() })
	}
	send()
	second.Wait()
}
