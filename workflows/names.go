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

// SendQueue is an institution's slow lane for sends.
func SendQueue(institution id.Institution) string {
	return TaskQueue + "-sends-" + string(institution)
}

// QueryQueue is its slow lane for status queries, which thus never wait behind a backlog of sends.
func QueryQueue(institution id.Institution) string {
	return TaskQueue + "-queries-" + string(institution)
}

// Types gives each kind of movement its workflow type.
var Types = map[movement.Kind]string{
	movement.Payment: "Payment", movement.Refund: "Refund", movement.Transfer: "Transfer", movement.Payout: "Payout",
	movement.Repayment: "Repayment",
}

// The other workflow types.
const (
	InterbankType = "InterbankTransaction"
	CloseDayType  = "CloseDay"
	ReconcileType = "Reconcile"
)

// These queues carry reconciliation's heavy steps.
const (
	MatchingQueue     = TaskQueue + "-matching"
	VerificationQueue = TaskQueue + "-verification"
)

// ScheduleID names the schedule that closes an institution's days.
func ScheduleID(institution id.Institution) string {
	return "close-day-" + string(institution)
}

// The search attributes.
var (
	MerchantKey    = temporal.NewSearchAttributeKeyKeyword("Merchant")
	OrderRefKey    = temporal.NewSearchAttributeKeyKeyword("OrderRef")
	InstitutionKey = temporal.NewSearchAttributeKeyKeyword("Institution")
	StatusKey      = temporal.NewSearchAttributeKeyKeyword("MovementStatus")

	SearchKeys = []temporal.SearchAttributeKeyKeyword{MerchantKey, OrderRefKey, InstitutionKey, StatusKey}
)

// activityName is the name of a method of activities.Activities.
type activityName string

const (
	checkAccountLink activityName = "CheckAccountLink"
	checkDeadline    activityName = "CheckDeadline"
	authorize        activityName = "Authorize"
	checkBank        activityName = "CheckBank"
	sendOnce         activityName = "SendOnce"
	askBank          activityName = "AskBank"
	settle           activityName = "Settle"
	settleInterbank  activityName = "SettleInterbank"
	confirmFinal     activityName = "ConfirmFinal"

	openDays          activityName = "OpenDays"
	readRun           activityName = "ReadRun"
	fetchStatement    activityName = "FetchStatement"
	matchStatement    activityName = "MatchStatement"
	reviewDifferences activityName = "ReviewDifferences"
	verifyLedger      activityName = "VerifyLedger"
)
