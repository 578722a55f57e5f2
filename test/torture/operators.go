package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

type resolution struct {
	ID, Status string
	Effects    []struct {
		Problem   string
		Repayment string `json:"repayment_id"`
	}
}

// repay has two operators send money that could not be returned to another account of its payer.
func (t *torture) repay(ctx context.Context, _ *rand.Rand) {
	var items client.List[struct {
		ID, Currency string
		Version      int   `json:"status_version"`
		AmountMinor  int64 `json:"amount_minor"`
	}]
	refusal := t.call(ctx, t.operators[0], client.Request{Path: "/v1/review-items?reason=RETURN_FAILED&limit=3"}, &items)
	for _, item := range items.Data {
		var r resolution
		if refusal = t.call(ctx, t.operators[0], posting("/v1/resolutions", item.ID, object{
			"action": "REPAY_PAYER", "items": []object{{"id": item.ID, "status_version": item.Version}},
			"account_link_id": t.box.Accounts[payoutAccount].LinkID, "note": "The payer has named another account.",
		}), &r); refusal != "" {
			break
		}
		refusal = t.call(ctx, t.operators[1], posting("/v1/resolutions/"+r.ID+"/approve", "", nil), &r)
		for refusal == "" && r.Status != "APPLIED" && pause(ctx, pollEvery) {
			refusal = t.call(ctx, t.operators[1], client.Request{Path: "/v1/resolutions/" + r.ID}, &r)
		}
		if refusal += r.Effects[0].Problem; refusal != "" {
			break
		}
		t.noteRequest(checker.Request{Key: item.ID, AmountMinor: item.AmountMinor, Currency: item.Currency, To: payoutAccount, IDs: []string{r.Effects[0].Repayment}})
		t.unfinished.add(r.Effects[0].Repayment)
		t.count(repaid)
	}
	if refusal != "" {
		t.complain("a repayment was refused: %s", refusal)
	}
}

type reconciliation struct {
	ID, Status string
	Proofs     []struct {
		Currency string
		Holds    bool
	}
}

func banksWithStatements() (ids []string) {
	for _, profile := range bank.Profiles {
		if profile.StatementFormat != "" {
			ids = append(ids, profile.ID)
		}
	}
	return ids
}

func (t *torture) reconcileAny(ctx context.Context, dice *rand.Rand) {
	for _, id := range t.startReconciling(ctx, oneOf(dice, banksWithStatements()...)) {
		t.unfinished.add(id)
		t.count(reconciling)
	}
}

// startReconciling covers the day so far, and the days before if the run has crossed midnight.
func (t *torture) startReconciling(ctx context.Context, institutions ...string) (runIDs []string) {
	const oneDay = 24 * time.Hour
	for day := t.began.UTC().Truncate(oneDay); day.Before(time.Now()); day = day.Add(oneDay) {
		for _, institution := range institutions {
			var run reconciliation
			if refusal := t.call(ctx, t.operators[0], posting("/v1/reconciliations", "", object{"institution": institution, "day": day.Format(time.DateOnly)}), &run); refusal != "" {
				t.complain("reconciling %s was refused with %s", institution, refusal)
				continue
			}
			runIDs = append(runIDs, run.ID)
		}
	}
	return runIDs
}

// reconcileAll compares fresh statements of all banks, and returns what the product finds wrong with them.
func (t *torture) reconcileAll(ctx context.Context, deadline time.Time) (problems []string) {
	for _, id := range t.startReconciling(ctx, banksWithStatements()...) {
		var run reconciliation
		for t.call(ctx, t.operators[0], client.Request{Path: "/v1/reconciliations/" + id}, &run) == "" && !run.compared() && time.Now().Before(deadline) {
			pause(ctx, pollEvery)
		}
		if !run.compared() || len(run.Proofs) == 0 {
			problems = append(problems, fmt.Sprintf("%s is %s, with %d proofs", id, run.Status, len(run.Proofs)))
		}
		for _, proof := range run.Proofs {
			if !proof.Holds {
				problems = append(problems, fmt.Sprintf("the proof of %s does not hold in %s", id, proof.Currency))
			}
		}
	}
	return problems
}

func (r reconciliation) compared() bool {
	return slices.Contains([]string{"PARTIAL", "RECONCILED"}, r.Status)
}
