// Package checker judges a torture run. It compares four witnesses: what clients were told, the webhooks that
// they received, the banks' own books and the database. It imports nothing of the product, and has its rules from the docs.
package checker

import "fmt"

// Rule is one promise that is checked.
type Rule string

// The rules, in the order of the report.
const (
	ExistsOnce   Rule = "every acknowledged request exists once, and no other"
	MovedOnce    Rule = "no bank movement is doubled, missing or unexplained"
	FinalStands  Rule = "no final status ever changed"
	LedgerAgrees Rule = "the ledger agrees with the banks and the statuses"
	NoOverdraft  Rule = "no overdraft, and no orphan hold"
	HeardOnce    Rule = "a bank's webhook counts once"
	Announced    Rule = "every event was delivered, and every outcome has one"
	Finished     Rule = "nothing is unfinished, or in review while there is proof"
	NoComplaint  Rule = "verify, reconciliation and the logs report nothing"
	Exercised    Rule = "every intended fault fired, and every operation succeeded"
)

// Rules lists them all.
var Rules = []Rule{ExistsOnce, MovedOnce, FinalStands, LedgerAgrees, NoOverdraft, HeardOnce, Announced, Finished, NoComplaint, Exercised}

// Witnesses is all that is known of a run.
type Witnesses struct {
	Clients
	Banks    []BankLine
	Database Database
	Faults   []Fault
	// Complaints are what the run itself saw go wrong.
	Complaints []string
}

// Fault is an intended fault, and how often it was seen to happen.
type Fault struct {
	Name          string
	Fired, Wanted int
}

// Short reports whether it has fired less than was wanted, or never.
func (f Fault) Short() bool {
	return f.Fired < max(f.Wanted, 1)
}

// Verdict is the result of a check.
type Verdict struct {
	Violations map[Rule][]string
	// Outcomes counts the movements by kind, status and failure code.
	Outcomes map[string]int
	Faults   []Fault

	Movements, BankLines, Postings, Events int
}

// Passed reports whether every rule held.
func (v Verdict) Passed() bool {
	return len(v.Violations) == 0
}

type check struct {
	Witnesses
	Verdict
	byID     map[string]Movement
	requests map[string]Request
	// lines has each movement's lines in the banks' books.
	lines map[string][]BankLine
}

// Check applies every rule.
func Check(w Witnesses) Verdict {
	c := &check{Witnesses: w, byID: map[string]Movement{}, requests: map[string]Request{}, lines: map[string][]BankLine{}}
	c.Verdict = Verdict{
		Violations: map[Rule][]string{}, Outcomes: map[string]int{}, Faults: w.Faults,
		Movements: len(w.Database.Movements), BankLines: len(w.Banks), Events: len(w.Database.Events),
	}
	for _, m := range w.Database.Movements {
		c.byID[m.ID] = m
		c.Outcomes[m.outcome()]++
	}
	for _, r := range w.Requests {
		c.requests[r.Key] = r
	}
	c.checkRequests()
	c.checkBanks()
	c.checkHistories()
	c.checkWebhooks()
	c.checkLedger()
	c.checkFinished()
	c.checkExercised()
	for _, complaint := range w.Complaints {
		c.fail(NoComplaint, "%s", complaint)
	}
	return c.Verdict
}

func (c *check) fail(rule Rule, format string, args ...any) {
	c.Violations[rule] = append(c.Violations[rule], fmt.Sprintf(format, args...))
}

// wantedOutcomes keep a run in which little worked from passing.
var wantedOutcomes = []string{
	"payment_intent paid", "payment_intent paid (capture)", "payment_intent CANCELED (void) CANCELED_ON_REQUEST", "refund paid", "payout paid",
	"transfer paid", "transfer FAILED (return) ACCOUNT_CLOSED", "repayment paid", "pacs.008 paid", "pacs.004 paid",
}

func (c *check) checkExercised() {
	for _, f := range c.Witnesses.Faults {
		if f.Short() {
			c.fail(Exercised, "%s: %d of %d", f.Name, f.Fired, max(f.Wanted, 1))
		}
	}
	for _, outcome := range wantedOutcomes {
		if c.Outcomes[outcome] == 0 {
			c.fail(Exercised, "no movement ended as %q", outcome)
		}
	}
}
