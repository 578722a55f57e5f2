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

// measurement is the time that each unit took, and that all of them took.
type measurement struct {
	times   []time.Duration
	elapsed time.Duration
}

func (m measurement) plus(other measurement) measurement {
	return measurement{slices.Concat(m.times, other.times), m.elapsed + other.elapsed}
}

func (m measurement) perSecond() float64 {
	return float64(len(m.times)) / m.elapsed.Seconds()
}

func (m measurement) milliseconds(percentile int) float64 {
	return slices.Sorted(slices.Values(m.times))[len(m.times)*percentile/100].Seconds() * 1000
}

// measure warms the loads up, and then runs each for half the duration in order, and for half in reverse,
// so that a machine that speeds up or slows down favours none.
func measure(ctx context.Context, clients int, duration time.Duration, loads ...*load) ([]measurement, error) {
	for _, l := range loads {
		if _, err := l.run(ctx, clients, duration/8); err != nil {
			return nil, err
		}
	}
	measured := make([]measurement, len(loads))
	for turn := range 2 * len(loads) {
		i := min(turn, 2*len(loads)-1-turn)
		half, err := loads[i].run(ctx, clients, duration/2)
		if err != nil {
			return nil, err
		}
		measured[i] = measured[i].plus(half)
	}
	return measured, nil
}

func (l *load) run(ctx context.Context, clients int, duration time.Duration) (measurement, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+2*time.Minute)
	defer cancel()
	began := time.Now()
	return l.runWhile(ctx, clients, func() bool { return time.Since(began) < duration })
}

func (l *load) runWhile(ctx context.Context, clients int, more func() bool) (measurement, error) {
	began := time.Now()
	perClient := make([][]time.Duration, clients)
	group, groupCtx := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() error {
			for at := time.Now(); more(); at = time.Now() {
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
	return measurement{slices.Concat(perClient...), elapsed}, nil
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
	fmt.Printf("  %-50s %10.1f %9.1f %9.1f %10.2f× %9.2f×\n", name, m.perSecond(), m.milliseconds(50), m.milliseconds(99),
		m.perSecond()/baseline.perSecond(), m.milliseconds(50)/baseline.milliseconds(50))
}
