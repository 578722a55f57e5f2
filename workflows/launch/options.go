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

// workflow is what it takes to start one. Its id is also its only input.
type workflow struct {
	id         string
	name       string
	attributes []temporal.SearchAttributeUpdate
}

func (w workflow) with(key temporal.SearchAttributeKeyKeyword, value string) workflow {
	if value != "" {
		w.attributes = append(w.attributes, key.ValueSet(value))
	}
	return w
}

func movementWorkflow(m movement.Movement) workflow {
	w := workflow{id: string(m.ID), name: workflows.Types[m.Kind]}.with(workflows.OrderRefKey, m.OrderRef).with(workflows.InstitutionKey, string(m.Institution))
	if m.Kind == movement.Transfer || m.Kind == movement.Repayment {
		return w
	}
	return w.with(workflows.MerchantKey, string(m.Owner))
}

func interbankWorkflow(t interbank.Transaction) workflow {
	return workflow{id: string(t.ID), name: workflows.InterbankType}.with(workflows.OrderRefKey, t.UETR).with(workflows.InstitutionKey, string(t.Sender))
}

func runWorkflow(runID id.Run) workflow {
	return workflow{id: string(runID), name: workflows.ReconcileType}
}

func (w workflow) options() client.StartWorkflowOptions {
	return client.StartWorkflowOptions{
		ID:                    w.id,
		TaskQueue:             workflows.TaskQueue,
		TypedSearchAttributes: temporal.NewSearchAttributes(w.attributes...),
		// This is how long a movement stalls when the process that has its task is killed.
		WorkflowTaskTimeout: 10 * time.Second,
	}
}
