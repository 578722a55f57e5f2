package launch

import (
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/workflows"
)

// Workflow is what it takes to start one. Its id is also its only input.
type Workflow struct {
	ID         string
	name       string
	attributes []temporal.SearchAttributeUpdate
}

func (w Workflow) with(key temporal.SearchAttributeKeyKeyword, value string) Workflow {
	if value != "" {
		w.attributes = append(w.attributes, key.ValueSet(value))
	}
	return w
}

// OfMovement is a movement's workflow.
func OfMovement(m movement.Movement) Workflow {
	w := Workflow{ID: string(m.ID), name: workflows.Types[m.Kind]}.with(workflows.OrderRefKey, m.OrderRef).with(workflows.InstitutionKey, string(m.Institution))
	if m.Kind == movement.Transfer || m.Kind == movement.Repayment {
		return w
	}
	return w.with(workflows.MerchantKey, string(m.Owner))
}

// OfTransaction is an interbank transaction's workflow.
func OfTransaction(t interbank.Transaction) Workflow {
	return Workflow{ID: string(t.ID), name: workflows.InterbankType}.with(workflows.OrderRefKey, t.UETR).with(workflows.InstitutionKey, string(t.Sender))
}

// OfRun is a reconciliation run's workflow.
func OfRun(runID id.Run) Workflow {
	return Workflow{ID: string(runID), name: workflows.ReconcileType}
}

func (w Workflow) options() client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                    w.ID,
		TaskQueue:             workflows.TaskQueue,
		TypedSearchAttributes: temporal.NewSearchAttributes(w.attributes...),
		// This is how long a movement stalls when the process that has its task is killed.
		WorkflowTaskTimeout: 10 * time.Second,
	}
}
