package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/workflows/launch"
)

const sweepEvery = time.Second

// sweeps are apart for each bank and each sender, so that a sick bank or a large message delays nobody else.
func (w *Worker) sweeps() []func(context.Context) {
	lineFormed := w.Launcher.Line.Attend()
	return []func(context.Context){
		func(ctx context.Context) { forEachParty(ctx, w.Log, lineFormed, w.banksToSweep, w.sweepOfBank) },
		func(ctx context.Context) {
			forEachParty(ctx, w.Log, nil, w.Activities.Interbank.OverdueSenders, w.sweepOfSender)
		},
		w.sweepRuns,
	}
}

// forEachParty runs the sweep of each party that has overdue rows, unless that is still running.
func forEachParty[Party comparable](ctx context.Context, log *slog.Logger, now <-chan struct{},
	overdue func(context.Context) ([]Party, error), sweepOf func(Party) func(context.Context),
) {
	var running sync.WaitGroup
	defer running.Wait()
	idle := map[Party]chan func(context.Context){}
	for {
		select {
		case <-ctx.Done():
			return
		case <-now:
		case <-time.After(sweepEvery):
		}
		parties, err := overdue(ctx)
		if err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "sweep incomplete", "error", err)
		}
		for _, party := range parties {
			if idle[party] == nil {
				idle[party] = make(chan func(context.Context), 1)
				idle[party] <- sweepOf(party)
			}
			select {
			case sweep := <-idle[party]:
				done := idle[party]
				running.Go(func() { sweep(ctx); done <- sweep })
			default:
			}
		}
	}
}

func (w *Worker) banksToSweep(ctx context.Context) ([]id.Institution, error) {
	banks, err := w.Activities.Movements.OverdueBanks(ctx, signalAfter)
	return append(banks, w.Launcher.Line.Banks()...), err
}

// sweepOfBank makes new movements wait in line for as long as older ones do.
func (w *Worker) sweepOfBank(bank id.Institution) func(context.Context) {
	line := &w.Launcher.Line
	overdueBy := func(grace time.Duration) pager[movement.Movement] {
		return func(ctx context.Context, after movement.Movement, limit int) ([]movement.Movement, error) {
			return w.Activities.Movements.Overdue(ctx, bank, grace, after, limit)
		}
	}
	s := &sweeper[movement.Movement]{
		describe: func(m movement.Movement) (launch.Workflow, time.Time) { return launch.OfMovement(m), m.DueAt },
		capacity: func(ctx context.Context) int { return w.freePermits(ctx, bank) },
		crowded:  func() { line.Form(bank) },
		giveUp:   w.Activities.Movements.GiveUpIfLate,
		launcher: w.Launcher, log: w.Log,
	}
	return func(ctx context.Context) {
		if !line.At(bank) {
			s.sweep(ctx, overdueBy(signalAfter))
		}
		for line.At(bank) {
			if s.sweep(ctx, overdueBy(0)) {
				line.End(bank)
				s.sweep(ctx, overdueBy(0)) // For those who joined it meanwhile.
			}
			if !pause(ctx, refillEvery) {
				return
			}
		}
	}
}

// freePermits keeps a line out of its bank's slow lane, which costs more, and which later movements overtake.
func (w *Worker) freePermits(ctx context.Context, institution id.Institution) int {
	bank, err := w.Activities.Banks.Bank(ctx, institution)
	if err != nil {
		return window // The payer has chosen no bank yet, or the workflows will report the error.
	}
	return bank.FreePermits()
}

func (w *Worker) sweepOfSender(sender id.Principal) func(context.Context) {
	overdue := func(ctx context.Context, after interbank.Transaction, limit int) ([]interbank.Transaction, error) {
		return w.Activities.Interbank.Overdue(ctx, sender, after, limit)
	}
	s := &sweeper[interbank.Transaction]{
		describe: func(t interbank.Transaction) (launch.Workflow, time.Time) { return launch.OfTransaction(t), t.DueAt },
		launcher: w.Launcher, log: w.Log,
	}
	return func(ctx context.Context) {
		for more := true; more; {
			more = !s.sweep(ctx, overdue) && pause(ctx, refillEvery)
		}
	}
}

func (w *Worker) sweepRuns(ctx context.Context) {
	s := &sweeper[reconcile.Run]{
		describe: func(r reconcile.Run) (launch.Workflow, time.Time) { return launch.OfRun(r.ID), r.DueAt },
		launcher: w.Launcher, log: w.Log,
	}
	for pause(ctx, sweepEvery) {
		s.sweep(ctx, w.Activities.Reconciler.Overdue)
	}
}
