package workflows

import (
	"go.temporal.io/sdk/workflow"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/iso20022"
)

// Interbank posts a transaction between two participants, and calls it final once that is durable.
// If the run fails, the row is still due, and the sweeper starts another.
func Interbank(ctx workflow.Context, transactionID id.Movement) (status iso20022.Status, err error) {
	ctx = untilDatabaseAnswers(ctx)
	defer forgetSignals(workflow.GetSignalChannel(ctx, WakeSignal))

	err = workflow.ExecuteLocalActivity(ctx, string(settleInterbank), transactionID).Get(ctx, &status)
	if err == nil && status == iso20022.Posted {
		err = workflow.ExecuteLocalActivity(ctx, string(confirmFinal), transactionID).Get(ctx, &status)
	}
	return status, err
}
