package main

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"go.temporal.io/api/common/v1"
	"go.temporal.io/api/workflowservice/v1"

	"github.com/tallyline/tallyline/sandbox/client"
)

// Their number is prime, so that each account meets each operation.
var accounts = []string{
	"ok", "ok_other_bank", "ok_no_dedup", "ok", "slow", "ok_other_bank", "ok", "lost_reply", "ok_no_dedup", "ok", "insufficient_funds", "ok_other_bank", "lost_request",
}

type object = map[string]any

// mix is every kind of request that moves money.
type mix struct {
	*load
	shop, payer, participant client.Client
	// lastPaid is a payment that succeeded, for a refund or a reset.
	lastPaid atomic.Pointer[string]
}

func newMix(ctx context.Context, l *load) (m *mix, err error) {
	box := l.sandbox
	m = &mix{load: l, shop: box.Merchant(0), payer: client.Client{BaseURL: box.APIURL, Token: box.Payer.AccessToken}, participant: client.Client{BaseURL: box.APIURL}}
	m.participant.Token, err = m.participant.Login(ctx, box.Participants[0].Username, box.Participants[0].Password)
	return m, err
}

// one makes the n-th movement.
func (m *mix) one(ctx context.Context, n int) error {
	box, paid := m.sandbox, m.lastPaid.Load()
	from, payee := box.Accounts[accounts[n%len(accounts)]], box.Accounts["merchant"]
	m.made.Add(1)
	switch turn := n % 10; {
	case turn == 0:
		_, err := m.participant.Send(ctx, client.Pacs008(client.NewID(), client.NewTransfer(box.Participants[0].ID, box.Participants[1].ID, 10)))
		return err
	case turn == 2 || turn == 7:
		return post(ctx, m.payer, "/v1/transfers", object{
			"account_link_id": from.LinkID, "amount_minor": 500, "currency": "KRW",
			"payee": object{"institution": payee.Institution, "account_number": payee.AccountNumber},
		})
	case turn == 4 && paid != nil:
		return post(ctx, m.shop, "/v1/refunds", object{"payment_intent_id": *paid, "amount_minor": 1})
	case turn == 8 && paid != nil:
		err := post(ctx, m.shop, "/v1/payouts", object{"currency": "KRW", "amount_minor": 1})
		if n%50 == 8 {
			err = errors.Join(err, m.reset(ctx, *paid))
		}
		return err
	}
	payment, err := m.shop.Pay(ctx, client.PaymentRequest{
		MerchantID: box.Merchants[0].ID, OrderRef: client.NewID(), AccountLinkID: from.LinkID, AmountMinor: 10_000, Currency: "KRW",
	})
	if payment.Status == "SUCCEEDED" {
		m.lastPaid.Store(&payment.ID)
	}
	return err
}

func post(ctx context.Context, caller client.Client, path string, body object) error {
	return caller.Call(ctx, client.Request{Method: http.MethodPost, Path: path, IdempotencyKey: client.NewID(), Body: body}, nil)
}

// reset takes a closed workflow back to its first task, which is the fourth event however it was started.
func (m *mix) reset(ctx context.Context, workflowID string) error {
	if err := m.temporal.GetWorkflow(ctx, workflowID, "").Get(ctx, nil); err != nil {
		return err
	}
	_, err := m.temporal.ResetWorkflowExecution(ctx, &workflowservice.ResetWorkflowExecutionRequest{
		Namespace: m.sandbox.TemporalNamespace, WorkflowExecution: &common.WorkflowExecution{WorkflowId: workflowID},
		WorkflowTaskFinishEventId: 4, Reason: "soak", RequestId: client.NewID(),
	})
	return err
}
