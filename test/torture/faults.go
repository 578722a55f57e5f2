package main

import (
	"context"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// fault is a row of the report. It is counted only once it is seen to have happened.
type fault string

const (
	killServe       fault = "kill -9 of serve, at any moment"
	killLocked      fault = "kill -9 of serve, holding the head lock mid-pipeline"
	killOpened      fault = "kill -9 of serve, between opening an attempt and sending"
	freezeServe     fault = "SIGSTOP of serve, at any moment"
	freezeLocked    fault = "SIGSTOP of serve, holding the head lock mid-pipeline"
	freezeOpened    fault = "SIGSTOP of serve, between opening an attempt and sending"
	crashTemporal   fault = "kill -9 of Temporal"
	crashPostgres   fault = "crash of PostgreSQL"
	cutBeforeCommit fault = "connection cut before COMMIT"
	cutAfterCommit  fault = "connection cut after COMMIT, before its answer"
	resetRunning    fault = "reset of a running workflow"
	resetClosed     fault = "reset of a closed workflow"
	terminated      fault = "termination of a running workflow"
	runCanceled     fault = "cancellation of a running workflow"
	consentRevoked  fault = "consent revoked mid-payment"
	reconciling     fault = "reconciliation started under load"
	repaid          fault = "repayment approved under load"
	bankOutage      fault = "bank down"
	webhookRefused  fault = "our webhook refused by its receiver"
	clientDuplicate fault = "client sends twice at once"
	clientRetry     fault = "client repeats after no answer, a 5xx or a 429"

	acknowledged fault = "total of movements acknowledged"
	killed       fault = "total of processes killed"
	reset        fault = "total of resets"
)

var ownFaults = []fault{
	killServe, killLocked, killOpened, freezeServe, freezeLocked, freezeOpened, crashTemporal, crashPostgres, cutBeforeCommit, cutAfterCommit,
	resetRunning, resetClosed, terminated, runCanceled, consentRevoked, reconciling, repaid, webhookRefused, clientDuplicate, clientRetry, bankOutage,
}

// bankFaults are counted by the banks, under these names.
var bankFaults = []string{"error", "drop_request", "drop_reply", "delay", "extra_webhook", "drop_webhook", "duplicate_webhook", "reorder_webhook"}

// faults returns every intended fault with its count so far, and then the totals.
func (t *torture) faults(ctx context.Context) (all []checker.Fault, err error) {
	own, atBanks := t.counts(), map[string]int{}
	for _, profile := range bank.Profiles {
		var fired map[string]int
		if err := t.box.Banks().Call(ctx, client.Request{Path: "/control/institutions/" + profile.ID + "/faults-fired"}, &fired); err != nil {
			return nil, err
		}
		for name, count := range fired {
			atBanks[name] += count
		}
	}
	for _, f := range ownFaults {
		all = append(all, checker.Fault{Name: string(f), Fired: own[f]})
	}
	for _, name := range bankFaults {
		all = append(all, checker.Fault{Name: "bank: " + name, Fired: atBanks[name]})
	}
	return append(all,
		checker.Fault{Name: string(acknowledged), Fired: own[acknowledged], Wanted: t.Movements},
		checker.Fault{Name: string(killed), Fired: own[killed], Wanted: t.Kills},
		checker.Fault{Name: string(reset), Fired: own[reset], Wanted: t.Resets}), nil
}
