package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

// compareWorkflows prints one table: the two empty workflows, and real payments.
func (b *bench) compareWorkflows(ctx context.Context, clients int, duration time.Duration) error {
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

	printHeading(fmt.Sprintf("Workflows, %d at once", clients))
	var baseline measurement
	payments := func(ctx context.Context) (*load, error) { return b.payments(ctx, &announced) }
	for i, prepare := range []func(context.Context) (*load, error){b.baseline, b.ceiling, payments} {
		work, err := prepare(ctx)
		if err != nil {
			return err
		}
		measured, err := work.measure(ctx, clients, duration)
		if err != nil {
			return err
		}
		if i == 0 {
			baseline = measured
		}
		printRow(work.name, measured, baseline)
	}
	return nil
}

// successes counts the movements whose success has arrived by webhook.
type successes struct {
	seen  sync.Map
	count atomic.Int64
}

func (s *successes) note(event client.Event) int {
	if event.Data.Status == "SUCCEEDED" {
		if _, again := s.seen.LoadOrStore(event.Data.ID, true); !again {
			s.count.Add(1)
		}
	}
	return http.StatusNoContent
}

// payments counts a payment once it has succeeded, its workflow has closed and its webhook has arrived.
func (b *bench) payments(ctx context.Context, announced *successes) (*load, error) {
	debitsBefore, err := b.bankMovements(ctx, "ok")
	if err != nil {
		return nil, err
	}
	listed, err := b.closed(ctx, "Payment")
	merchant, announcedBefore := b.sandbox.Merchant(0), announced.count.Load()
	return &load{
		name: "payments: API, bank, ledger and webhook",
		one: func(ctx context.Context, n int64) error {
			request := client.PaymentRequest{
				MerchantID: b.sandbox.Merchants[0].ID, OrderRef: rand.Text(), AccountLinkID: b.sandbox.Accounts["ok"].LinkID,
				AmountMinor: 1000 + n%50_000, Currency: "KRW",
			}
			for {
				// A repeat waits for the same payment again.
				payment, err := merchant.Pay(ctx, request)
				if err != nil || payment.Status == "SUCCEEDED" {
					return err
				}
				if payment.Fulfillment != "WAIT" {
					return fmt.Errorf("%s ended %s", payment.ID, payment.Status)
				}
			}
		},
		drained: func(ctx context.Context, total int64) error {
			if err := until(ctx, func() (bool, error) { return announced.count.Load()-announcedBefore >= total, nil }); err != nil {
				return err
			}
			return listed(ctx, total)
		},
		settled: func(ctx context.Context, total int64) error {
			debits, err := b.bankMovements(ctx, "ok")
			if err == nil && debits-debitsBefore != total {
				err = fmt.Errorf("%d payments made %d debits", total, debits-debitsBefore)
			}
			return err
		},
	}, err
}

func (b *bench) bankMovements(ctx context.Context, account string) (int64, error) {
	var books bank.Statement
	err := b.sandbox.Banks().Call(ctx, client.Request{Path: "/control/accounts/" + account}, &books)
	return int64(len(books.Movements)), err
}
