package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

const (
	recoveryTimeout = time.Minute
	// A kill can stall a movement for 35 seconds. Ending them early spends that time under the other faults.
	lastKillBeforeCalm = 15 * time.Second
)

// blow is a fault of a process or a connection. Its function reports whether it landed.
type blow struct {
	fault  fault
	weight int
	kills  bool
	deal   func(*torture, context.Context, *rand.Rand) (bool, error)
}

// Those that stop all work for seconds are rare.
var blows = []blow{
	{killServe, 26, true, func(t *torture, ctx context.Context, dice *rand.Rand) (bool, error) {
		return true, t.crash(ctx, oneOf(dice, firstServe, firstServe, secondServe), syscall.SIGKILL)
	}},
	{killLocked, 8, true, (*torture).killHoldingLock},
	{killOpened, 10, true, (*torture).killBeforeSending},
	{crashTemporal, 1, true, func(t *torture, ctx context.Context, _ *rand.Rand) (bool, error) {
		return true, t.crash(ctx, "temporal", syscall.SIGKILL)
	}},
	{crashPostgres, 1, true, func(t *torture, ctx context.Context, _ *rand.Rand) (bool, error) {
		return true, t.crash(ctx, "postgres", syscall.SIGQUIT) // Its own way to crash with all its backends.
	}},
	{freezeServe, 3, false, func(t *torture, ctx context.Context, dice *rand.Rand) (bool, error) {
		return true, t.whileFrozen(oneOf(dice, serves...), func() { pause(ctx, time.Duration(500+dice.IntN(3000))*time.Millisecond) })
	}},
	{freezeLocked, 2, false, (*torture).freezeHoldingLock},
	{freezeOpened, 2, false, (*torture).freezeBeforeSending},
	{cutBeforeCommit, 12, false, (*torture).cutBeforeCommit},
	{cutAfterCommit, 16, false, (*torture).cutAfterCommit},
}

// strike deals one blow, and waits until every process is back.
func (t *torture) strike(ctx context.Context, dice *rand.Rand) {
	b := t.nextBlow(dice)
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	landed, err := b.deal(t, ctx, dice)
	if err := errors.Join(err, t.awaitServes(ctx)); err != nil {
		t.complain("after %q: %v", b.fault, err)
	} else if landed {
		t.count(b.fault)
	}
}

// nextBlow deals each kind once, the kills first, and goes by weight after that.
func (t *torture) nextBlow(dice *rand.Rand) blow {
	fired := t.counts()
	mayKill := time.Until(t.calmAt) > lastKillBeforeCalm || fired[killed] < t.Kills
	var newKills, newOthers, weighted []blow
	for _, b := range blows {
		switch {
		case fired[b.fault] == 0 && b.kills:
			newKills = append(newKills, b)
		case fired[b.fault] == 0:
			newOthers = append(newOthers, b)
		case mayKill || !b.kills:
			for range b.weight {
				weighted = append(weighted, b)
			}
		}
	}
	for _, choice := range [][]blow{newKills, newOthers} {
		if len(choice) > 0 {
			return oneOf(dice, choice...)
		}
	}
	return oneOf(dice, weighted...)
}

// crash ends a child, and waits until its supervisor has started another.
func (t *torture) crash(ctx context.Context, child string, signal syscall.Signal) error {
	victim, err := t.box.PID(child)
	if err != nil {
		return err
	}
	if err := syscall.Kill(victim, signal); err != nil {
		return err
	}
	for pause(ctx, pollEvery) {
		if pid, err := t.box.PID(child); err == nil && pid != victim {
			t.count(killed)
			return nil
		}
	}
	return fmt.Errorf("%s was not started again", child)
}

func (t *torture) whileFrozen(child string, meanwhile func()) error {
	pid, err := t.box.PID(child)
	if err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGSTOP); err != nil {
		return err
	}
	meanwhile()
	t.noteThaw(child)
	return syscall.Kill(pid, syscall.SIGCONT)
}

// awaitServes waits until Temporal answers, and both serves reach it and the database.
func (t *torture) awaitServes(ctx context.Context) error {
	for _, serve := range serves {
		for {
			var ready struct{ Temporal bool }
			_, err := t.temporal.CheckHealth(ctx, nil)
			if err = errors.Join(err, client.Client{BaseURL: t.urls[serve]}.Call(ctx, client.Request{Path: "/readyz"}, &ready)); err == nil && ready.Temporal {
				break
			}
			if !pause(ctx, pollEvery) {
				return errors.Join(fmt.Errorf("%s is not ready", serve), err)
			}
		}
	}
	return nil
}
