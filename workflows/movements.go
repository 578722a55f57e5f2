// Package workflows gives the order of each movement's steps and waits. A workflow decides nothing
// about money: the movement's row does, which is why resetting one is always safe.
package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
)

// Payment debits the payer, or authorizes and then waits for a capture or a void.
func Payment(ctx workflow.Context, paymentID id.Movement) (movement.Status, error) {
	return fromPayer(newRun(ctx, paymentID))
}

// Transfer debits the payer and credits the payee. If that is refused, it returns the money.
func Transfer(ctx workflow.Context, transferID id.Movement) (movement.Status, error) {
	return fromPayer(newRun(ctx, transferID))
}

// Refund pays the payer from the merchant's balance.
func Refund(ctx workflow.Context, refundID id.Movement) (movement.Status, error) {
	return fromBalance(newRun(ctx, refundID))
}

// Payout pays the merchant from its balance.
func Payout(ctx workflow.Context, payoutID id.Movement) (movement.Status, error) {
	return fromBalance(newRun(ctx, payoutID))
}

// Repayment pays a payer what operators found to be owed.
func Repayment(ctx workflow.Context, repaymentID id.Movement) (movement.Status, error) {
	return fromBalance(newRun(ctx, repaymentID))
}

func fromPayer(r *run) (movement.Status, error) {
	for r.goesOn() {
		if r.mustReread() {
			r.step(checkAccountLink)
		}
		if r.next(movement.NextSend) && r.progress.Step.NeedsConsent() {
			r.step(authorize)
		}
		r.exchange()
	}
	return r.outcome()
}

func fromBalance(r *run) (movement.Status, error) {
	for r.goesOn() {
		if r.mustReread() {
			r.step(checkDeadline)
		}
		r.exchange()
	}
	return r.outcome()
}
