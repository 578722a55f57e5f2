package main

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/torture/checker"
)

var wantedOutcomes = []string{"payment_intent paid", "refund paid", "transfer paid", "pacs.008 paid"}

func (d *drill) readBanks() ([]checker.BankLine, error) {
	var banks []string
	for _, profile := range bank.Profiles {
		banks = append(banks, profile.ID)
	}
	return checker.ReadBanks(d.path("sandbox/banks"), banks...)
}

// judge waits for the product to come to rest, unaided.
func (d *drill) judge(ctx context.Context, all outcomes) (checker.Verdict, error) {
	d.say("repeating %d unanswered payments, and waiting for all movements to finish", len(d.unanswered))
	var repeats errgroup.Group
	repeats.SetLimit(clients / 2)
	for _, o := range d.unanswered {
		repeats.Go(func() error { d.create(ctx, o); return ctx.Err() })
	}
	if err := repeats.Wait(); err != nil {
		return checker.Verdict{}, err
	}
	for giveUpAt := time.Now().Add(d.Settle); ; {
		verdict, err := d.check(ctx, all)
		if err != nil {
			return verdict, err
		}
		// Only these two rules are about time. A break of any other shows in the last check too.
		if len(verdict.Violations[checker.Finished])+len(verdict.Violations[checker.Announced]) == 0 || time.Now().After(giveUpAt) {
			break
		}
		sleep(ctx, 2*time.Second)
	}
	d.compareCopies(ctx)
	d.readLogs()
	return d.check(ctx, all)
}

func (d *drill) check(ctx context.Context, all outcomes) (checker.Verdict, error) {
	var w checker.Witnesses
	d.with(func() {
		w.Clients, w.Complaints = d.clients, d.complaints
		w.Faults = []checker.Fault{{Name: "faults of centres", Fired: len(all)}, {Name: "client repeats after no answer or a 503", Fired: d.repeats}}
		if slices.Contains(d.Faults, "two") {
			w.Faults = append(w.Faults, checker.Fault{Name: "request to a centre that is alone", Fired: d.refusals})
		}
	})
	var databaseErr, banksErr error
	w.Database, databaseErr = d.readDatabase(ctx)
	w.Banks, banksErr = d.readBanks()
	verdict := checker.Check(w)

	// The checker wants the torture run's whole mix. This run has its own.
	delete(verdict.Violations, checker.Exercised)
	missed := func(what string) {
		verdict.Violations[checker.Exercised] = append(verdict.Violations[checker.Exercised], "none: "+what)
	}
	for _, f := range w.Faults {
		if f.Short() {
			missed(f.Name)
		}
	}
	for _, outcome := range wantedOutcomes {
		if verdict.Outcomes[outcome] == 0 {
			missed(outcome)
		}
	}
	return verdict, errors.Join(databaseErr, banksErr)
}

var agreement = regexp.MustCompile(`all 3 copies agree at posting [1-9].*`)

// compareCopies has `tallyline verify` replay each centre's copy.
func (d *drill) compareCopies(ctx context.Context) {
	output, err := d.box.Tallyline(ctx, "verify").CombinedOutput()
	if err != nil || !agreement.Match(output) {
		d.complain("tallyline verify: %s", output)
		return
	}
	d.say("%s", agreement.Find(output))
}

// alarming are a panic, a history that does not replay, and a write that only a constraint stopped.
var alarming = regexp.MustCompile(`panic|TMPRL1100|SQLSTATE 23|cannot go from`)

func (d *drill) readLogs() {
	for _, c := range d.centers {
		log, err := os.ReadFile(c.path("serve.log"))
		if err != nil {
			d.complain("%v", err)
		}
		for line := range strings.Lines(string(log)) {
			if alarming.MatchString(line) {
				d.complain("%s: %s", c.name, line)
			}
		}
	}
}
