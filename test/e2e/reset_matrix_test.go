package e2e

import (
	"fmt"
	"sync"
	"testing"
)

// behaviour is one test account's row of the matrix. Each cell has the final status, and then what the bank
// books on that account: "-" for a debit, "+" for a credit. A cell is empty where the operation cannot begin.
type behaviour struct {
	account string

	payment, capture, void, transferFrom, transferTo, refund, payout, repayment string
}

const (
	debited  = "SUCCEEDED -"
	credited = "SUCCEEDED +"
	failed   = "FAILED "
	voided   = "CANCELED "
)

// The accounts that are left out behave as "ok" does, and KFTC has no authorizations.
var behaviours = []behaviour{
	{"ok", debited, debited, voided, debited, credited, credited, credited, credited},
	{"ok_no_dedup", debited, debited, voided, "SUCCEEDED -+", "", credited, credited, credited},
	{"insufficient_funds", failed, failed, "", failed, "", "", "", ""},
	{"closed", failed, failed, "", failed, failed, "", failed, failed},
	{"no_deposits", "", "", "", "", failed, failed, failed, failed},
	{"requires_auth", debited, debited, "", debited, "", "", "", ""},
	{"slow", debited, debited, "", debited, credited, credited, credited, credited},
	{"lost_request", debited, debited, voided, debited, credited, credited, credited, credited},
	{"lost_reply", debited, debited, voided, debited, credited, credited, credited, credited},
	{"silent", debited, "", "", debited, credited, credited, credited, credited},
	{"kftc_ok", debited, "", "", "SUCCEEDED -+", "", credited, credited, credited},
	{"kftc_insufficient_funds", failed, "", "", failed, "", "", "", ""},
	{"kftc_slow", debited, "", "", "", credited, credited, "", ""},
	{"kftc_lost_reply", debited, "", "", "", credited, credited, "", ""},
}

// Each cell runs one movement undisturbed, to learn its stages, and resets that when it is closed. Then it
// holds a new movement at each stage, and resets it to its latest task; at the last stage, to every task.
// Others are terminated or canceled there.
func TestNoResetTerminateOrCancelChangesWhatAMovementDoes(t *testing.T) {
	t.Parallel()
	operators, before := [2]caller{{Client: admin(t)}, {Client: secondAdmin(t)}}, resets.Load()
	apart := startServe(t, "--role", "api")
	var rows concurrently
	for _, row := range behaviours {
		rows.run(t, row.account, func(t *testing.T) {
			r := newRig(t, operators, row)
			r.apart = apart
			var cells concurrently
			for _, op := range r.operations(row) {
				if op.want != "" {
					cells.run(t, op.name, func(t *testing.T) { r.runCell(t, op) })
				}
			}
			cells.Wait()
			r.audit(t)
		})
	}
	rows.Wait()
	t.Logf("%d movements and %d resets", trials.Load(), resets.Load()-before)
}

func (r *rig) runCell(t *testing.T, op operation) {
	stages := r.try(t, op, 0, nil)
	var all concurrently
	disturb := func(what disturbance, stage int) {
		all.run(t, fmt.Sprint(what.name, " at ", stage+1), func(t *testing.T) { r.try(t, op, stage+1, &what) })
	}
	for stage := range len(stages) - 1 {
		disturb(disturbance{resetting.name, workflow.resetLatest}, stage)
	}
	disturb(resetting, len(stages)-1)
	// Terminate and Cancel take turns, and each has at least one.
	for turn := range max(2, len(stages)) {
		disturb(endings[turn%2], turn%len(stages))
	}
	all.Wait()
}

// concurrently runs subtests that mostly wait, without taking the other tests' places as t.Parallel would.
type concurrently struct {
	sync.WaitGroup
}

func (c *concurrently) run(t *testing.T, name string, test func(*testing.T)) {
	c.Go(func() { t.Run(name, test) })
}
