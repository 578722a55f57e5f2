package main

import (
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

// fickleAccount is used by nothing else, so that its revocations starve no other operation.
const fickleAccount = "ok_usd"

// revokeMidPayment links the account again, starts payments from it, and withdraws the consent under them.
func (t *torture) revokeMidPayment(ctx context.Context, dice *rand.Rand) {
	payer := client.Client{BaseURL: t.box.APIURL, Token: t.box.Payer.AccessToken}
	institution := t.box.Accounts[fickleAccount].Institution
	linkID, err := payer.Link(ctx, institution, fickleAccount)
	if err != nil {
		return // Another fault has hit the payer's browser. The next turn tries again.
	}
	// A mandate that is still there from the last turn serves as well.
	t.call(ctx, payer.Token, posting("/v1/mandates", "", object{"account_link_id": linkID, "merchant_id": t.box.Merchants[0].ID, "max_amount_minor": 99_999}), nil)

	var payments sync.WaitGroup
	defer payments.Wait()
	var unanswered atomic.Int64
	for range 4 {
		own := rand.New(rand.NewPCG(dice.Uint64(), 0))
		unanswered.Add(1)
		payments.Go(func() {
			defer unanswered.Add(-1)
			t.pay(ctx, own, fickleAccount, linkID, oneOf(own, "AUTOMATIC", "MANUAL"))
		})
		pause(ctx, time.Duration(dice.IntN(8))*time.Millisecond)
	}
	var revoked bool
	if how := oneOf(dice, "revoke", "revoke-silently", ""); how == "" {
		revoked = t.call(ctx, payer.Token, client.Request{Method: http.MethodDelete, Path: "/v1/account-links/" + linkID}, nil) == ""
	} else {
		revoked = t.revokeAtBank(ctx, institution, how)
	}
	if revoked && unanswered.Load() > 0 {
		t.count(consentRevoked)
	}
}

func (t *torture) revokeAtBank(ctx context.Context, institution, how string) (revoked bool) {
	path := "/control/institutions/" + institution + "/consents"
	var grants []bank.Grant
	err := t.box.Banks().Call(ctx, client.Request{Path: path}, &grants)
	for _, grant := range grants {
		if err == nil && !grant.Revoked && slices.Contains(grant.Accounts, fickleAccount) {
			err, revoked = t.box.Banks().Call(ctx, posting(path+"/"+grant.ID+"/"+how, "", nil), nil), true
		}
	}
	if err != nil {
		t.complain("cannot revoke a consent: %v", err)
	}
	return revoked
}
