package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// load is one kind of work.
type load struct {
	name string
	// one does the n-th unit of work, as far as its caller waits for it.
	one func(ctx context.Context, n int64) error
	// drained, if any, returns once all the work so far, total units, is wholly done. That time counts.
	drained func(ctx context.Context, total int64) error
	// settled, if any, waits until the system is idle again. That time does not count.
	settled func(ctx context.Context, total int64) error

	started atomic.Int64
}

type measurement struct {
	perSecond float64
	p50, p99  time.Duration
}

// measure warms the load up, and then runs it in closed loops.
func (l *load) measure(ctx context.Context, clients int, duration time.Duration) (measurement, error) {
	if _, err := l.run(ctx, clients, duration/6); err != nil {
		return measurement{}, err
	}
	return l.run(ctx, clients, duration)
}

func (l *load) run(ctx context.Context, clients int, duration time.Duration) (measurement, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+2*time.Minute)
	defer cancel()
	began := time.Now()
	perClient := make([][]time.Duration, clients)
	group, groupCtx := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() error {
			for at := time.Now(); at.Sub(began) < duration; at = time.Now() {
				if err := l.one(groupCtx, l.started.Add(1)); err != nil {
					return err
				}
				perClient[i] = append(perClient[i], time.Since(at))
			}
			return nil
		})
	}
	err := group.Wait()
	if err == nil && l.drained != nil {
		err = l.drained(ctx, l.started.Load())
	}
	elapsed := time.Since(began)
	if err == nil && l.settled != nil {
		err = l.settled(ctx, l.started.Load())
	}
	if err != nil {
		return measurement{}, fmt.Errorf("%s: %w", l.name, err)
	}
	times := slices.Sorted(slices.Values(slices.Concat(perClient...)))
	return measurement{float64(len(times)) / elapsed.Seconds(), times[len(times)/2], times[len(times)*99/100]}, nil
}

// until polls done until it is true.
func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func printHeading(title string) {
	fmt.Printf("\n%-52s %10s %9s %9s %11s %10s\n", title, "per second", "p50 ms", "p99 ms", "rate ratio", "p50 ratio")
}

func printRow(name string, m, baseline measurement) {
	milliseconds := func(d time.Duration) float64 { return d.Seconds() * 1000 }
	fmt.Printf("  %-50s %10.1f %9.1f %9.1f %10.2f× %9.2f×\n", name, m.perSecond, milliseconds(m.p50), milliseconds(m.p99),
		m.perSecond/baseline.perSecond, m.p50.Seconds()/baseline.p50.Seconds())
}
