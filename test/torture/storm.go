package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

const (
	pollEvery   = 100 * time.Millisecond
	reportEvery = 30 * time.Second
	// The longest delay outlasts a request.
	longestDelay = requestTTL + 2*time.Second
	// One reset is tried for this many operations.
	operationsPerReset = 8
	// A busy Temporal takes seconds over each.
	resetters = 32
)

var badWeather = bank.Faults{
	LatencyMS: 5, ErrorRate: 0.01, DropRequestRate: 0.01, DropReplyRate: 0.02, DelayRate: 0.01, DelayMS: int(longestDelay.Milliseconds()),
	ExtraWebhookRate: 0.1, DropWebhookRate: 0.2, DuplicateWebhookRate: 0.3, ReorderWebhookRate: 0.3,
}

// storm runs the load and the faults. When it returns, every request has its answer and nothing is broken any more.
func (t *torture) storm(ctx context.Context) error {
	if err := t.setWeather(ctx, badWeather, bank.Profiles...); err != nil {
		return err
	}
	t.storming.Store(true)
	t.calmAt = time.Now().Add(t.Duration)
	// The end of the storm stops no actor in the middle of a turn.
	storm, end := context.WithCancel(ctx)
	defer end()
	var actors sync.WaitGroup
	cast := 0
	act := func(turns <-chan time.Time, turn func(context.Context, *rand.Rand)) {
		cast++
		dice := t.dice(cast)
		actors.Go(func() {
			for storm.Err() == nil {
				select {
				case <-storm.Done():
				case <-turns:
					turn(ctx, dice)
				}
			}
		})
	}
	operations := time.Tick(time.Second / time.Duration(t.Rate))
	for range clients {
		act(operations, t.operate)
	}
	resets := time.Tick(operationsPerReset * time.Second / time.Duration(t.Rate))
	for range resetters {
		act(resets, t.resetAny)
	}
	act(time.Tick(time.Second/2), t.endRun)
	act(time.Tick(1500*time.Millisecond), t.strike)
	act(time.Tick(4*time.Second), t.revokeMidPayment)
	act(time.Tick(2*time.Second), t.repay)
	act(time.Tick(15*time.Second), t.reconcileAny)
	act(time.Tick(20*time.Second), t.closeBank)
	act(time.Tick(reportEvery), func(context.Context, *rand.Rand) {
		so := t.counts()
		t.say("%d movements, %d kills, %d resets", so[acknowledged], so[killed], so[reset])
	})

	err := t.awaitEnough(ctx)
	end()
	actors.Wait()
	t.storming.Store(false)
	return errors.Join(err, t.setWeather(ctx, bank.Faults{}, bank.Profiles...))
}

// awaitEnough waits out the duration, and then for whatever has not fired enough. The checker reports what never did.
func (t *torture) awaitEnough(ctx context.Context) error {
	for wait := t.Duration; pause(ctx, wait); wait = time.Second {
		faults, err := t.faults(ctx)
		if err != nil || !slices.ContainsFunc(faults, checker.Fault.Short) || time.Since(t.calmAt) >= t.Overtime {
			return err
		}
	}
	return ctx.Err()
}

func (t *torture) setWeather(ctx context.Context, faults bank.Faults, banks ...bank.Profile) (err error) {
	for _, profile := range banks {
		err = errors.Join(err, t.box.Banks().Call(ctx, client.Request{Method: http.MethodPut, Path: "/control/institutions/" + profile.ID, Body: faults}, nil))
	}
	return err
}

func (t *torture) closeBank(ctx context.Context, dice *rand.Rand) {
	profile := oneOf(dice, bank.Profiles...)
	err := t.setWeather(ctx, bank.Faults{Down: true}, profile)
	pause(ctx, time.Second)
	if err := errors.Join(err, t.setWeather(ctx, badWeather, profile)); err != nil {
		t.complain("cannot close and open %s: %v", profile.ID, err)
		return
	}
	t.count(bankOutage)
}
