package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// busy only tells when a check is worth its cost. What may stay UNKNOWN is for the checker to say.
const busy = `
	SELECT EXISTS (SELECT FROM movements WHERE due_at IS NOT NULL AND status <> 'UNKNOWN')
	    OR EXISTS (SELECT FROM rtgs_transactions WHERE due_at IS NOT NULL)
	    OR EXISTS (SELECT FROM deliveries WHERE due_at IS NOT NULL)
	    OR EXISTS (SELECT FROM bank_webhooks WHERE due_at IS NOT NULL)`

// settle waits for the product to come to rest. Its only help is the banks' statements: no workflow is woken or reset.
func (t *torture) settle(ctx context.Context) (checker.Verdict, error) {
	conn, err := pgx.Connect(ctx, t.box.DatabaseURL)
	if err != nil {
		return checker.Verdict{}, err
	}
	defer conn.Close(ctx)
	deadline := time.Now().Add(t.Settle)
	t.startReconciling(ctx, banksWithStatements()...)
	// A request that a bank is still holding back could yet move money.
	for wait := longestDelay; pause(ctx, wait); wait = time.Second {
		var working bool
		if err := conn.QueryRow(ctx, busy).Scan(&working); err != nil {
			return checker.Verdict{}, err
		}
		late := time.Now().After(deadline)
		if !late && (working || t.errands.Load() > 0) {
			continue
		}
		problems := t.reconcileAll(ctx, deadline.Add(recoveryTimeout))
		witnesses, err := t.witnesses(ctx, conn)
		if err != nil {
			return checker.Verdict{}, err
		}
		// Only these two rules are about time. A break of any other does not mend, and shows in the last check too.
		found := checker.Check(witnesses).Violations
		if !late && len(found[checker.Finished])+len(found[checker.Announced]) > 0 {
			continue
		}
		witnesses.Complaints = slices.Concat(witnesses.Complaints, problems, t.ownFindings(ctx))
		return checker.Check(witnesses), nil
	}
	return checker.Verdict{}, ctx.Err()
}

// noteOpening records what the sandbox had done before the run.
func (t *torture) noteOpening(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, t.box.DatabaseURL)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	before, err := checker.ReadDatabase(ctx, conn)
	t.note(func(c *checker.Clients) {
		c.FirstEvent, c.Funded = int64(len(before.Events)+1), map[string]int64{}
		for _, balance := range before.Balances {
			c.Funded[balance.Account] = balance.PostedMinor
		}
	})
	return err
}

func (t *torture) witnesses(ctx context.Context, conn *pgx.Conn) (w checker.Witnesses, err error) {
	// The clients come first, so that the database cannot be older than what they were told.
	t.note(func(c *checker.Clients) {
		w.Clients, w.Complaints = *c, t.complaints
		w.Captures, w.Cancels = maps.Clone(c.Captures), maps.Clone(c.Cancels)
	})
	var banks []string
	for _, profile := range bank.Profiles {
		banks = append(banks, profile.ID)
	}
	var failures [3]error
	w.Database, failures[0] = checker.ReadDatabase(ctx, conn)
	w.Banks, failures[1] = checker.ReadBanks(filepath.Join(t.box.Dir, "banks"), banks...)
	w.Faults, failures[2] = t.faults(ctx)
	return w, errors.Join(failures[:]...)
}

// alarming are a panic, a history that does not replay, an exit that we did not cause, and a write that only a constraint stopped.
var alarming = regexp.MustCompile(`panic|TMPRL1100|ended \(exit status|SQLSTATE 23|cannot go from|would need two postings`)

// ownFindings are what the product itself has noticed.
func (t *torture) ownFindings(ctx context.Context) (findings []string) {
	if output, err := t.box.Tallyline(ctx, "verify").CombinedOutput(); err != nil {
		findings = append(findings, "tallyline verify: "+strings.TrimSpace(string(output)))
	}
	for _, serve := range serves {
		log, err := os.ReadFile(t.logOf(serve))
		if err != nil {
			findings = append(findings, err.Error())
		}
		for line := range strings.Lines(string(log)) {
			if alarming.MatchString(line) && !t.reportsOurFreeze(serve, line) {
				findings = append(findings, serve+": "+strings.TrimSpace(line))
			}
		}
	}
	return findings
}

// reportsOurFreeze knows Temporal's deadlock detector, which takes a freeze in workflow code for a hang. The task is then retried.
func (t *torture) reportsOurFreeze(serve, line string) bool {
	var entry struct {
		Time time.Time `json:"@timestamp"`
	}
	return strings.Contains(line, "TMPRL1101") && json.Unmarshal([]byte(line), &entry) == nil && t.justThawed(serve, entry.Time)
}
