package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/sandbox/client"
)

// participant is a bank of the benchmark's own: the sandbox's have the default rate limit.
type participant struct {
	client.Client
	ID, Username, Password string
}

func (b *bench) operator(ctx context.Context) (operator client.Client, err error) {
	operator.BaseURL = b.sandbox.APIURL
	operator.Token, err = operator.Login(ctx, b.sandbox.Operators[0].Username, b.sandbox.Operators[0].Password)
	return operator, err
}

func (b *bench) participants(ctx context.Context, count int, won int64) ([]participant, error) {
	operator, err := b.operator(ctx)
	banks := make([]participant, count)
	for i := 0; i < count && err == nil; i++ {
		bank := &banks[i]
		err = operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/participants", Body: map[string]string{"name": "Bench Bank"}}, bank)
		if bank.BaseURL = b.sandbox.APIURL; err == nil {
			bank.Token, err = bank.Login(ctx, bank.Username, bank.Password)
			err = errors.Join(err, operator.OpenSettlementAccount(ctx, bank.ID, map[string]any{"rate_limit": 10_000_000}, won))
		}
	}
	return banks, err
}

func (p participant) pay(ctx context.Context, to participant, won int64) (string, error) {
	report, err := p.Settle(ctx, client.Pacs008(client.NewID(), client.NewTransfer(p.ID, to.ID, won)))
	return report.Fates(), err
}

func (p participant) account(ctx context.Context) (balance, held int64, err error) {
	var accounts client.List[struct {
		Balance int64 `json:"balance_minor"`
		Held    int64 `json:"held_minor"`
	}]
	if err := p.Call(ctx, client.Request{Path: "/v1/rtgs/accounts"}, &accounts); err != nil {
		return 0, 0, err
	}
	return accounts.Data[0].Balance, accounts.Data[0].Held, nil
}

// interbank counts a single-transaction pacs.008 once it is ACCC, its workflow has closed, and both banks have their webhook.
func (b *bench) interbank(ctx context.Context) (*load, error) {
	banks, err := b.participants(ctx, 2, 999_999_999_999)
	var announced successes
	for i := 0; i < len(banks) && err == nil; i++ {
		_, err = banks[i].Receive(ctx, announced.note)
	}
	if err != nil {
		return nil, err
	}
	listed, err := b.closed(ctx, "InterbankTransaction")
	return &load{
		name: "pacs.008: gateway, ledger and two webhooks",
		one: func(ctx context.Context, n int64) error {
			fate, err := banks[n%2].pay(ctx, banks[1-n%2], 1000+n%50_000)
			if err == nil && fate != "ACCC" {
				err = fmt.Errorf("a message ended %s", fate)
			}
			return err
		},
		drained: func(ctx context.Context, total int64) error {
			if err := until(ctx, func() (bool, error) { return announced.of("ib") >= 2*total, nil }); err != nil {
				return err
			}
			return listed(ctx, total)
		},
	}, err
}

func (b *bench) measureInterbank(ctx context.Context) error {
	fmt.Println("\nInterbank")
	return errors.Join(b.randomTransfers(ctx), b.largeMessage(ctx, b.Transactions/10), b.largeMessage(ctx, b.Transactions))
}

// randomTransfers fails unless each balance is what the answers add up to.
func (b *bench) randomTransfers(ctx context.Context) error {
	const transfers, opening = 10_000, 100_000
	banks, err := b.participants(ctx, 5, opening)
	if err != nil {
		return err
	}
	told, short, began := make([]atomic.Int64, len(banks)), new(atomic.Int64), time.Now()
	senders, sending := errgroup.WithContext(ctx)
	senders.SetLimit(b.Clients)
	for range transfers {
		from, won := rand.IntN(len(banks)), 1+rand.Int64N(opening/5)
		to := (from + 1 + rand.IntN(len(banks)-1)) % len(banks)
		senders.Go(func() error {
			switch fate, err := banks[from].pay(sending, banks[to], won); fate {
			case "ACCC":
				told[from].Add(-won)
				told[to].Add(won)
			case "AM04":
				short.Add(1)
			default:
				return errors.Join(err, fmt.Errorf("a transfer ended %q", fate))
			}
			return nil
		})
	}
	if err := senders.Wait(); err != nil {
		return err
	}
	for i, bank := range banks {
		if balance, held, err := bank.account(ctx); err != nil || held != 0 || balance != opening+told[i].Load() {
			return errors.Join(err, fmt.Errorf("%s has %d with %d held, but was told %d", bank.ID, balance, held, opening+told[i].Load()))
		}
	}
	fmt.Printf("  %d random transfers among %d banks: %.1f s, %d short of funds, every balance as answered\n",
		transfers, len(banks), time.Since(began).Seconds(), short.Load())
	return nil
}

func (b *bench) largeMessage(ctx context.Context, count int64) error {
	banks, err := b.participants(ctx, 2, count)
	if err != nil {
		return err
	}
	transfers := make([]client.Transfer, count)
	for i := range transfers {
		transfers[i] = client.NewTransfer(banks[0].ID, banks[1].ID, 1)
	}
	peak, err := b.watchMemory()
	if err != nil {
		return err
	}
	message, began := client.Pacs008(client.NewID(), transfers...), time.Now()
	report, err := banks[0].Send(ctx, message)
	if err != nil || len(report.Transactions) != len(transfers) {
		return errors.Join(err, fmt.Errorf("%d transactions got %d statuses", count, len(report.Transactions)))
	}
	answered := time.Since(began)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	err = until(ctx, func() (bool, error) {
		time.Sleep(100 * time.Millisecond)
		balance, _, err := banks[1].account(ctx)
		return balance == 2*count, err
	})
	fmt.Printf("  One pacs.008 with %5d transactions (%.1f MB): answered in %.2f s, all settled in %.1f s, serve at most %d MB\n",
		count, float64(len(message))/1e6, answered.Seconds(), time.Since(began).Seconds(), peak())
	return err
}
