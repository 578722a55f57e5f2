package activities

import (
	"context"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// SettleInterbank has the sequencer move a pending transaction's money. When it returns, that commit is durable.
func (a *Activities) SettleInterbank(ctx context.Context, transactionID id.Movement) (iso20022.Status, error) {
	t, err := a.Interbank.Settle(ctx, transactionID)
	return t.Status, fatalIfMissing(err)
}

// ConfirmFinal marks a posted transaction ACCC, and tells both banks.
func (a *Activities) ConfirmFinal(ctx context.Context, transactionID id.Movement) (iso20022.Status, error) {
	t, err := a.Interbank.Confirm(ctx, transactionID)
	return t.Status, fatalIfMissing(err)
}
