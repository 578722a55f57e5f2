package checker

import (
	"maps"
	"slices"
	"testing"
)

// honest is a run of one payment of 100, with a fee of 1, about which all witnesses agree.
func honest() Witnesses {
	const bank, merchant, fees, payer = "bank:cedar:KRW", "merchant:mer_1:KRW", "fees:mer_1:KRW", "payer:al_1:KRW"
	succeeded, digest := Sighting{"pi_1", "SUCCEEDED", 2}, [32]byte{1}
	return Witnesses{
		Requests:    []Request{{Key: "k", AmountMinor: 100, Currency: "KRW", From: "ok", IDs: []string{"pi_1", "pi_1"}}},
		Sightings:   []Sighting{{"pi_1", "PROCESSING", 1}, succeeded},
		Webhooks:    []Webhook{{succeeded, "mer_1", "evt_1", digest}, {succeeded, "mer_1", "evt_1", digest}},
		Subscribers: []string{"mer_1"},
		Banks:       []BankLine{{"cedar", "R1", "debit", "ok", "executed", 100, "KRW"}},
		Database: Database{
			Movements: []Movement{{
				ID: "pi_1", Key: "k", Kind: "payment_intent", Owner: "mer_1", Status: "SUCCEEDED", Step: "debit", Version: 2, AmountMinor: 100, FeeMinor: 1, Currency: "KRW",
			}},
			Attempts: []Attempt{{"pi_1", "cedar", "R1"}},
			Entries: []Entry{
				{1, "pi_1/hold", payer, 0, 100},
				{2, "pi_1/settle", payer, 0, -100},
				{2, "pi_1/settle", bank, -100, 0},
				{2, "pi_1/settle", merchant, 99, 0},
				{2, "pi_1/settle", fees, 1, 0},
			},
			Balances: []Balance{{merchant, 99, 0}},
			Events:   []Event{{1, "evt_1", "mer_1", digest[:]}},
			Notices:  []Notice{{"R1", "EXECUTED"}},
		},
		Faults: []Fault{{Name: "kill", Fired: 1}},
	}
}

// inDoubtAt leaves the payment UNKNOWN and in review, at a bank that has no record of it.
func inDoubtAt(bank string) func(*Witnesses) {
	return func(w *Witnesses) {
		d := &w.Database
		w.Sightings, w.Webhooks, w.Banks, d.Events, d.Balances, d.Entries = nil, nil, nil, nil, nil, d.Entries[:1]
		d.Movements[0].Status, d.Attempts[0].Bank, d.Reviews = "UNKNOWN", bank, []Review{{"pi_1", "MANUAL_REVIEW"}}
	}
}

func TestEachRuleCatchesItsLie(t *testing.T) {
	for _, tc := range []struct {
		name   string
		tamper func(*Witnesses)
		broken []Rule
	}{
		{"none", func(*Witnesses) {}, nil},
		{"lost request", func(w *Witnesses) { w.Requests = append(w.Requests, Request{Key: "lost", IDs: []string{"pi_2"}}) }, []Rule{ExistsOnce}},
		{"two ids for one key", func(w *Witnesses) { w.Requests[0].IDs[1] = "pi_2" }, []Rule{ExistsOnce}},
		{"made though refused", func(w *Witnesses) { w.Requests[0].IDs = nil }, []Rule{ExistsOnce}},
		{"another amount", func(w *Witnesses) { w.Requests[0].AmountMinor++ }, []Rule{ExistsOnce}},
		{"retry refused", func(w *Witnesses) { w.Requests[0].Refusals = []string{"IDEMPOTENCY_CONFLICT"} }, []Rule{ExistsOnce}},
		{"double debit", func(w *Witnesses) { w.Banks = append(w.Banks, w.Banks[0]) }, []Rule{MovedOnce, LedgerAgrees}},
		{"no debit", func(w *Witnesses) { w.Banks[0].Status = "declined" }, []Rule{MovedOnce, LedgerAgrees}},
		{"unexplained debit", func(w *Witnesses) { w.Banks[0].Reference = "R2" }, []Rule{MovedOnce}},
		{"another account", func(w *Witnesses) { w.Banks[0].Account = "slow" }, []Rule{MovedOnce}},
		{"revived failure", func(w *Witnesses) { w.Sightings[0].Status = "FAILED" }, []Rule{FinalStands}},
		{"lost commit", func(w *Witnesses) { w.Sightings[0].Version = 3 }, []Rule{FinalStands}},
		{"paid though canceled", func(w *Witnesses) { w.Cancels = map[string]bool{"pi_1": true} }, []Rule{FinalStands}},
		{"wrong summary", func(w *Witnesses) { w.Database.Balances[0].PostedMinor++ }, []Rule{LedgerAgrees}},
		{"orphan hold", func(w *Witnesses) { w.Database.Entries[1].HoldMinor++ }, []Rule{NoOverdraft}},
		{"passing overdraft", func(w *Witnesses) {
			w.Database.Entries[0].Account, w.Database.Entries[1].Account = "merchant:mer_1:KRW", "merchant:mer_1:KRW"
		}, []Rule{NoOverdraft}},
		{"authorization left open", func(w *Witnesses) {
			w.Banks = append(w.Banks, BankLine{"cedar", "R1", "authorize", "ok", "executed", 100, "KRW"})
		}, []Rule{NoOverdraft}},
		{"webhook applied twice", func(w *Witnesses) { w.Database.Notices = slices.Repeat(w.Database.Notices, 2) }, []Rule{HeardOnce}},
		{"event undelivered", func(w *Witnesses) { w.Webhooks = nil }, []Rule{Announced}},
		{"event not in the outbox", func(w *Witnesses) { w.Database.Events = nil }, []Rule{Announced}},
		{"needless review", func(w *Witnesses) { w.Database.Reviews = []Review{{"pi_1", "MANUAL_REVIEW"}} }, []Rule{Finished}},
		{"doubt that a query could end", inDoubtAt("cedar"), []Rule{Finished}},
		{"doubt that nothing could end", inDoubtAt(bankWithoutExpiry), nil},
		{"such a doubt without review", func(w *Witnesses) { inDoubtAt(bankWithoutExpiry)(w); w.Database.Reviews = nil }, []Rule{Finished}},
		{"complaint", func(w *Witnesses) { w.Complaints = []string{"panic"} }, []Rule{NoComplaint}},
	} {
		w := honest()
		tc.tamper(&w)
		found := Check(w).Violations
		delete(found, Exercised) // One payment is no mix.
		if !slices.Equal(slices.Sorted(maps.Keys(found)), slices.Sorted(slices.Values(tc.broken))) {
			t.Errorf("%s: want %q broken, got %q", tc.name, tc.broken, found)
		}
	}
}

func TestAFaultThatNeverFiredFailsTheRun(t *testing.T) {
	w := honest()
	w.Faults = []Fault{{"kill", 1, 0}, {"freeze", 0, 0}, {"resets", 9, 10}}
	found := Check(w).Violations[Exercised]
	if want := []string{"freeze: 0 of 1", "resets: 9 of 10"}; len(found) < 2 || !slices.Equal(found[:2], want) {
		t.Errorf("want %q first, got %q", want, found)
	}
}
