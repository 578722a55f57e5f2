package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	manyMerchants = 64
	// burstRate is the design's peak of payments and transfers together.
	burstRate = 1204
)

// condition is a way in which payments differ from the usual.
type condition struct {
	name      string
	merchants int
	metadata  map[string]string
	faults    bank.Faults
}

// payments is one load that goes through changing conditions. Each payment counts as in compareWorkflows.
type payments struct {
	*load
	condition
	shoppers []shopper
	stop     func()
}

func (b *bench) payments(ctx context.Context) (p *payments, err error) {
	p = &payments{}
	if p.shoppers, err = b.shoppers(ctx, manyMerchants); err != nil {
		return nil, err
	}
	var announced successes
	receivers := make([]*client.Receiver, len(p.shoppers))
	for i, s := range p.shoppers {
		if receivers[i], err = s.merchant.Receive(ctx, announced.note); err != nil {
			return nil, err
		}
	}
	p.stop = func() {
		for _, receiver := range receivers {
			_ = receiver.Close(ctx) // One that stays behind gets no more events.
		}
	}
	listed, err := b.closed(ctx, "Payment")
	p.load = &load{
		name: "payments",
		one: func(ctx context.Context, n int64) error {
			s := p.shoppers[int(n)%p.merchants]
			s.order.OrderRef, s.order.Metadata = client.NewID(), p.metadata
			return untilSucceeded(ctx, s.merchant, s.order.Create(s.order.OrderRef), nil)
		},
		drained: func(ctx context.Context, total int64) error {
			return errors.Join(until(ctx, func() (bool, error) { return announced.of("pi") >= total, nil }), listed(ctx, total))
		},
	}
	return p, err
}

func (b *bench) setFaults(ctx context.Context, faults bank.Faults) (err error) {
	for _, profile := range bank.Profiles {
		err = errors.Join(err, b.sandbox.Banks().Call(ctx, client.Request{Method: http.MethodPut, Path: "/control/institutions/" + profile.ID, Body: faults}, nil))
	}
	return err
}

// compareConditions runs the usual payments first and last, so that a drifting machine favours no row.
func (b *bench) compareConditions(ctx context.Context) error {
	p, err := b.payments(ctx)
	if err != nil {
		return err
	}
	defer p.stop()
	long := map[string]string{}
	for i := range 20 {
		long["key"+strconv.Itoa(i)] = strings.Repeat(client.NewID(), 19)
	}
	usual := condition{name: "one merchant, a bank that answers at once", merchants: 1}
	conditions := []condition{
		usual, usual,
		{"every bank takes 200 ms", 1, nil, bank.Faults{LatencyMS: 200}},
		{fmt.Sprint(manyMerchants, " merchants and payers at three banks"), manyMerchants, nil, bank.Faults{}},
		{"10 KB of metadata each", 1, long, bank.Faults{}},
		{"5% of bank calls fail or lose their reply", 1, nil, bank.Faults{ErrorRate: 0.025, DropReplyRate: 0.025}},
		usual,
	}
	measured := make([]measurement, len(conditions))
	for i, c := range conditions {
		p.condition = c
		if err := b.setFaults(ctx, c.faults); err != nil {
			return err
		}
		// Enough clients to keep the processors busy while the bank takes its time.
		if measured[i], err = p.run(ctx, 2*b.Clients, b.Duration*3/4); err != nil {
			return err
		}
	}
	baseline := measured[1].plus(measured[len(measured)-1]) // The first only warms up.
	printHeading(fmt.Sprintf("Payments under other conditions, %d at once", 2*b.Clients))
	printRow(usual.name, baseline, baseline)
	for i := 2; i < len(conditions)-1; i++ {
		printRow(conditions[i].name, measured[i], baseline)
	}
	return nil
}

// burst starts each request on time, however slow the answers are, and then waits until all have succeeded.
func (b *bench) burst(ctx context.Context) error {
	p, err := b.payments(ctx)
	if err != nil {
		return err
	}
	defer p.stop()
	length := b.Duration * 3 / 2
	count, began := int(length.Seconds()*burstRate), time.Now()
	answers := measurement{times: make([]time.Duration, count)}
	var requests errgroup.Group
	var refused atomic.Int64
	peak, err := b.watchMemory()
	if err != nil {
		return err
	}
	for n := range count {
		due := began.Add(time.Duration(n) * time.Second / burstRate)
		time.Sleep(time.Until(due))
		requests.Go(func() error {
			tries, err := p.shoppers[n%len(p.shoppers)].insist(ctx)
			if answers.times[n] = time.Since(due); tries > 1 {
				refused.Add(1)
			}
			return err
		})
	}
	if err := requests.Wait(); err != nil {
		return fmt.Errorf("a request was not accepted: %w", err)
	}
	fmt.Printf("\nBurst: %d payments in %s, all accepted within %.1f s, %d of them only when repeated after a 503; answers took %.0f ms at p50 and %.0f ms at p99\n",
		count, length, time.Since(began).Seconds(), refused.Load(), answers.milliseconds(50), answers.milliseconds(99))
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute)
	defer cancel()
	if err := p.drained(ctx, int64(count)); err != nil {
		return err
	}
	fmt.Printf("  All had succeeded, with their webhooks, after %.0f s. The peak memory of serve was %d MB\n", time.Since(began).Seconds(), peak())
	return nil
}

// insist pays, and repeats the request once a second while the answer is 503, for a minute at most.
func (s shopper) insist(ctx context.Context) (tries int, err error) {
	for s.order.OrderRef = rand.Text(); ; time.Sleep(time.Second) {
		tries++
		_, err = s.merchant.Pay(ctx, s.order)
		if response, ok := errors.AsType[*client.Response](err); !ok || response.Status != http.StatusServiceUnavailable || tries == 60 {
			return tries, err
		}
	}
}
