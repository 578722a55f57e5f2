package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	// offeredPerBank is payments per second, started on time however slow the answers are.
	offeredPerBank = 10
	sickAccount    = "ok_other_bank"
)

var isolationAccounts = []string{"ok", sickAccount, "ok_no_dedup"}

// compareIsolation times payments at two banks while the third is healthy, and while it hangs on every call.
func (b *bench) compareIsolation(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 3*b.Duration+5*time.Minute)
	defer cancel()
	if _, _, err := b.offer(ctx, b.Duration/8); err != nil {
		return err
	}
	healthy, _, err := b.offer(ctx, b.Duration)
	if err != nil {
		return err
	}
	debits := movementKind{workflow: "Payment", account: sickAccount}
	before, err := b.bankMovements(ctx, debits)
	if err := errors.Join(err, b.afflict(ctx, bank.Faults{LatencyMS: 10_000})); err != nil {
		return err
	}
	troubled, backlog, err := b.offer(ctx, b.Duration)
	if err := errors.Join(err, b.afflict(ctx, bank.Faults{})); err != nil {
		return err
	}
	recovered := time.Now()
	for _, paymentID := range backlog {
		if err := until(ctx, func() (bool, error) {
			var m client.Movement
			err := b.sandbox.Merchant(0).Call(ctx, client.Request{Path: "/v1/payment-intents/" + paymentID}, &m)
			if m.FailureCode != "" {
				err = fmt.Errorf("%s ended %s", m.ID, m.FailureCode)
			}
			return m.Status == "SUCCEEDED", err
		}); err != nil {
			return err
		}
	}
	drained := time.Since(recovered)
	after, err := b.bankMovements(ctx, debits)

	fmt.Printf("\n%-52s %10s %9s %9s\n", fmt.Sprintf("Two banks, at %d payments a second to each of three", offeredPerBank), "p50 ms", "p95 ms", "p95 ratio")
	for i, m := range []measurement{healthy, troubled} {
		fmt.Printf("  %-50s %10.1f %9.1f %8.2f×\n", []string{"the third is healthy", "the third hangs on every call"}[i],
			m.milliseconds(50), m.milliseconds(95), m.milliseconds(95)/healthy.milliseconds(95))
	}
	fmt.Printf("  its %d payments drained in %.1f s, with %d debits\n", len(backlog), drained.Seconds(), after-before)
	if err == nil && after-before != int64(len(backlog)) {
		err = errors.New("the backlog did not make one debit each")
	}
	return err
}

func (b *bench) afflict(ctx context.Context, faults bank.Faults) error {
	return b.sandbox.Banks().Call(ctx, client.Request{
		Method: http.MethodPut, Path: "/control/institutions/" + b.sandbox.Accounts[sickAccount].Institution, Body: faults,
	}, nil)
}

// offer returns the times of the other banks' payments, each from when it was due, and the ids of the sick bank's.
func (b *bench) offer(ctx context.Context, duration time.Duration) (others measurement, sick []string, err error) {
	var mu sync.Mutex
	var group errgroup.Group
	began, gap := time.Now(), time.Second/time.Duration(offeredPerBank*len(isolationAccounts))
	for n := range int(duration / gap) {
		due, account := began.Add(time.Duration(n)*gap), isolationAccounts[n%len(isolationAccounts)]
		time.Sleep(time.Until(due))
		group.Go(func() error {
			m, err := b.sandbox.Merchant(0).Pay(ctx, client.PaymentRequest{
				MerchantID: b.sandbox.Merchants[0].ID, OrderRef: rand.Text(), AccountLinkID: b.sandbox.Accounts[account].LinkID, AmountMinor: 1000, Currency: "KRW",
			})
			mu.Lock()
			defer mu.Unlock()
			if account == sickAccount {
				sick = append(sick, m.ID)
				return err
			}
			others.times = append(others.times, time.Since(due))
			if err == nil && m.Status != "SUCCEEDED" {
				err = fmt.Errorf("a payment at a healthy bank was answered %s", m.Status)
			}
			return err
		})
	}
	err = group.Wait()
	return others, sick, err
}
