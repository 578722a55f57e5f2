// Package workflows gives the order of each movement's steps and waits. A workflow decides nothing
// about money: the movement's row does, which is why resetting one is always safe.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
)

// Payment drives a payment intent until it has succeeded, failed or been canceled.
func Payment(ctx workflow.Context, paymentID id.Movement) (movement.Status, error) {
	r := newRun(ctx, paymentID)
	for r.goesOn() {
		if r.mustReread() {
			r.step(checkAccountLink)
		}
		if r.next(movement.NextSend) {
			r.step(authorize)
		}
		if r.next(movement.NextSend) {
			r.callBank(sendOnce)
		}
		if r.next(movement.NextAsk) {
			r.callBank(askBank)
		}
		r.settle()
		r.wait()
	}
	return r.outcome()
}
