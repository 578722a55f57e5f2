package workflows

import (
	"go.temporal.io/sdk/temporal"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
)

// These names are stored in histories, and operators see them in the Temporal UI.

// TaskQueue carries every workflow task, and so the fast lane.
const TaskQueue = "tallyline"

// WakeSignal makes a workflow read its row now. It carries nothing.
const WakeSignal = "Wake"

// BankQueue is an institution's slow lane.
func BankQueue(institution id.Institution) string {
	return TaskQueue + "-bank-" + string(institution)
}

// Types gives each kind of movement its workflow type.
var Types = map[movement.Kind]string{
	movement.Payment: "Payment", movement.Refund: "Refund", movement.Transfer: "Transfer", movement.Payout: "Payout",
}

// The search attributes.
var (
	MerchantKey    = temporal.NewSearchAttributeKeyKeyword("Merchant")
	OrderRefKey    = temporal.NewSearchAttributeKeyKeyword("OrderRef")
	InstitutionKey = temporal.NewSearchAttributeKeyKeyword("Institution")

	SearchKeys = []temporal.SearchAttributeKeyKeyword{MerchantKey, OrderRefKey, InstitutionKey}
)

// activityName is the name of a method of activities.Activities.
type activityName string

const (
	checkAccountLink activityName = "CheckAccountLink"
	checkDeadline    activityName = "CheckDeadline"
	authorize        activityName = "Authorize"
	sendOnce         activityName = "SendOnce"
	askBank          activityName = "AskBank"
	settle           activityName = "Settle"
)
