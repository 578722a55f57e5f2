package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	temporal "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/harness"
)

const settleWithin = 2 * time.Minute

// load makes movements at a steady rate, however long each takes.
type load struct {
	sandbox  *harness.Sandbox
	temporal temporal.Client

	made, webhooks, failed atomic.Int64
}

func newLoad(ctx context.Context, sandbox *harness.Sandbox) (l *load, err error) {
	l = &load{sandbox: sandbox}
	_, err = sandbox.Merchant(0).Receive(ctx, func(client.Event) int {
		if l.webhooks.Add(1)%50 == 0 {
			return http.StatusInternalServerError
		}
		return http.StatusNoContent
	})
	if err == nil {
		l.temporal, err = sandbox.Temporal()
	}
	return l, err
}

func (l *load) run(ctx context.Context, end <-chan struct{}, rate int) {
	var running sync.WaitGroup
	defer running.Wait()
	mix, err := newMix(ctx, l)
	if err != nil {
		l.fail(err)
		return
	}
	ticks := time.NewTicker(time.Second / time.Duration(rate))
	defer ticks.Stop()
	for n := 0; ; n++ {
		select {
		case <-end:
			return
		case <-ticks.C:
			running.Go(func() {
				if err := mix.one(ctx, n); err != nil && ctx.Err() == nil {
					l.fail(err)
				}
			})
		}
	}
}

func (l *load) fail(err error) {
	if l.failed.Add(1) <= 10 {
		fmt.Println("a request failed:", err)
	}
}

// trouble has every bank lose some calls, and begins each fifth interval with an outage of one.
func (l *load) trouble(ctx context.Context, interval int, length time.Duration) error {
	flaky := bank.Faults{LatencyMS: 20, ErrorRate: 0.005, DropRequestRate: 0.005, DropReplyRate: 0.02, TokenLifetimeS: 120}
	if interval%5 == 2 {
		if err := l.setFaults(ctx, bank.Faults{Down: true}, "birch"); err != nil {
			return err
		}
		time.Sleep(length / 4)
	}
	return l.setFaults(ctx, flaky, "aspen", "birch", "cedar")
}

func (l *load) setFaults(ctx context.Context, faults bank.Faults, institutions ...string) (err error) {
	for _, institution := range institutions {
		err = errors.Join(err, l.sandbox.Banks().Call(ctx, client.Request{Method: http.MethodPut, Path: "/control/institutions/" + institution, Body: faults}, nil))
	}
	return err
}

// finish shows that the load was real work: all of it ends, and the ledger agrees.
func (l *load) finish(ctx context.Context) error {
	db, err := pgx.Connect(ctx, l.sandbox.DatabaseURL)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	err = l.setFaults(ctx, bank.Faults{}, "aspen", "birch", "cedar")
	var unfinished int
	var statuses string
	for deadline := time.Now().Add(settleWithin); err == nil; time.Sleep(time.Second) {
		err = db.QueryRow(ctx, `
			SELECT sum(due), string_agg(total || ' ' || status, ', ' ORDER BY total DESC) FROM (
				SELECT status, count(*) AS total, count(due_at) AS due
				FROM (SELECT status, due_at FROM movements UNION ALL SELECT status, due_at FROM rtgs_transactions) m GROUP BY status) s`).Scan(&unfinished, &statuses)
		if unfinished == 0 || time.Now().After(deadline) {
			break
		}
	}
	verdict, unverified := l.sandbox.Tallyline(ctx, "verify").CombinedOutput()
	fmt.Printf("\n%s\n%d webhooks received\ntallyline verify: %s", statuses, l.webhooks.Load(), verdict)
	if unfinished > 0 || l.failed.Load() > 0 {
		err = errors.Join(err, fmt.Errorf("%d movements are unfinished, and %d requests failed", unfinished, l.failed.Load()))
	}
	return errors.Join(err, unverified)
}
