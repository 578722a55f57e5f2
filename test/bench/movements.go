package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

// compareWorkflows prints one table: the two empty workflows, and each kind of real movement.
func (b *bench) compareWorkflows(ctx context.Context, clients int, duration time.Duration) error {
	return b.withWorkflowLoads(ctx, func(loads []*load) error {
		peak, err := b.watchMemory()
		if err == nil {
			err = b.compare(ctx, "Workflows", clients, duration, loads...)
			fmt.Printf("  The peak memory of serve was %d MB\n", peak())
		}
		return err
	})
}

// withWorkflowLoads passes the baseline, the ceiling, payments, and then the other kinds.
func (b *bench) withWorkflowLoads(ctx context.Context, use func([]*load) error) error {
	worker, err := b.startEmptyWorker()
	if err != nil {
		return err
	}
	defer worker.Stop()
	var announced successes
	receiver, err := b.sandbox.Merchant(0).Receive(ctx, announced.note)
	if err != nil {
		return err
	}
	defer receiver.Close(ctx)
	platformReceiver, err := client.Client{BaseURL: b.sandbox.APIURL, Token: b.sandbox.Platform.APIKey}.Receive(ctx, announced.noteTransfer)
	if err != nil {
		return err
	}
	defer platformReceiver.Close(ctx)

	var loads []*load
	preparers := []func(context.Context) (*load, error){b.baseline, b.ceiling}
	for _, kind := range b.movementKinds() {
		preparers = append(preparers, func(ctx context.Context) (*load, error) { return b.movements(ctx, kind, &announced) })
	}
	preparers = append(preparers, b.interbank)
	for _, prepare := range preparers {
		work, err := prepare(ctx)
		if err != nil {
			return err
		}
		loads = append(loads, work)
	}
	return use(loads)
}

// successes counts, by the prefix of their ids, the movements whose success has arrived by webhook.
type successes struct {
	mu    sync.Mutex
	seen  map[string]bool
	count map[string]int64
}

func (s *successes) note(event client.Event) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen, s.count = map[string]bool{}, map[string]int64{}
	}
	if seen := event.Data.ID + event.Type; (event.Data.Status == "SUCCEEDED" || event.Data.Status == "ACCC") && !s.seen[seen] {
		s.seen[seen] = true
		s.count[event.Data.ID[:2]]++
	}
	return http.StatusNoContent
}

// noteTransfer is for the platform, which also hears of the payments that the merchant must hear of.
func (s *successes) noteTransfer(event client.Event) int {
	if event.Type == "transfer.succeeded" {
		s.note(event)
	}
	return http.StatusNoContent
}

func (s *successes) of(prefix string) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.count[prefix]
}

type movementKind struct {
	workflow, prefix, path string
	caller                 client.Client
	// account shows one line in its bank's books for each movement.
	account string
	body    func(n int64) any
	// succeeded, if any, gets each id.
	succeeded func(string)
}

func (b *bench) movementKinds() []movementKind {
	box, merchant := b.sandbox, b.sandbox.Merchant(0)
	var mu sync.Mutex
	var paid []string
	return []movementKind{
		{"Payment", "pi", "payment-intents", merchant, "ok", func(n int64) any {
			return client.PaymentRequest{
				MerchantID: box.Merchants[0].ID, OrderRef: rand.Text(), AccountLinkID: box.Accounts["ok"].LinkID, AmountMinor: 1000 + n%50_000, Currency: "KRW",
			}
		}, func(id string) { mu.Lock(); defer mu.Unlock(); paid = append(paid, id) }},
		{"Refund", "re", "refunds", merchant, "ok", func(n int64) any {
			mu.Lock()
			defer mu.Unlock()
			return map[string]any{"payment_intent_id": paid[n%int64(len(paid))], "amount_minor": 10}
		}, nil},
		{"Payout", "po", "payouts", merchant, "merchant", func(int64) any { return map[string]any{"currency": "KRW", "amount_minor": 10} }, nil},
		{"Transfer", "tr", "transfers", client.Client{BaseURL: box.APIURL, Token: box.Payer.AccessToken}, "ok_no_dedup", func(n int64) any {
			payee := box.Accounts["ok_no_dedup"]
			return map[string]any{
				"account_link_id": box.Accounts["ok_other_bank"].LinkID, "amount_minor": 1000 + n%50_000, "currency": "KRW",
				"payee": map[string]string{"institution": payee.Institution, "account_number": payee.AccountNumber},
			}
		}, nil},
	}
}

// movements counts one once it has succeeded, its workflow has closed and its webhook has arrived.
func (b *bench) movements(ctx context.Context, kind movementKind, announced *successes) (*load, error) {
	bookedBefore, err := b.bankMovements(ctx, kind)
	if err != nil {
		return nil, err
	}
	listed, err := b.closed(ctx, kind.workflow)
	return &load{
		name: kind.path + ": API, bank, ledger and webhook",
		one: func(ctx context.Context, n int64) error {
			request := client.Request{Method: http.MethodPost, Path: "/v1/" + kind.path, IdempotencyKey: rand.Text(), Body: kind.body(n)}
			return untilSucceeded(ctx, kind.caller, request, kind.succeeded)
		},
		drained: func(ctx context.Context, total int64) error {
			if err := until(ctx, func() (bool, error) { return announced.of(kind.prefix) >= total, nil }); err != nil {
				return err
			}
			return listed(ctx, total)
		},
		settled: func(ctx context.Context, total int64) error {
			booked, err := b.bankMovements(ctx, kind)
			if err == nil && booked-bookedBefore != total {
				err = fmt.Errorf("%d movements made %d lines in the bank's books", total, booked-bookedBefore)
			}
			return err
		},
	}, err
}

// bankMovements counts debits for payments, and credits for all others.
func (b *bench) bankMovements(ctx context.Context, kind movementKind) (count int64, err error) {
	var books bank.Statement
	err = b.sandbox.Banks().Call(ctx, client.Request{Path: "/control/accounts/" + kind.account}, &books)
	for _, line := range books.Movements {
		if (line.AmountMinor < 0) == (kind.workflow == "Payment") {
			count++
		}
	}
	return count, err
}

// untilSucceeded repeats a request, which waits for the same movement again. succeeded, if any, gets its id.
func untilSucceeded(ctx context.Context, caller client.Client, request client.Request, succeeded func(string)) error {
	var m client.Movement
	for m.Status != "SUCCEEDED" {
		if err := caller.Call(ctx, request, &m); err != nil {
			return err
		}
		if m.FailureCode != "" {
			return fmt.Errorf("%s ended %s", m.ID, m.FailureCode)
		}
	}
	if succeeded != nil {
		succeeded(m.ID)
	}
	return nil
}
