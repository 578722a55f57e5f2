package movement

import "slices"

// Status is where a movement stands, as its owner sees it.
type Status string

// The statuses are public: docs/integration.md says what each means.
const (
	RequiresPaymentMethod Status = "REQUIRES_PAYMENT_METHOD"
	RequiresAuth          Status = "REQUIRES_AUTH"
	Processing            Status = "PROCESSING"
	Authorized            Status = "AUTHORIZED"
	Captured              Status = "CAPTURED"
	Unknown               Status = "UNKNOWN"
	Succeeded             Status = "SUCCEEDED"
	Failed                Status = "FAILED"
	Canceled              Status = "CANCELED"
	RefundPending         Status = "REFUND_PENDING"
	PartiallyRefunded     Status = "PARTIALLY_REFUNDED"
	Refunded              Status = "REFUNDED"
	RefundFailed          Status = "REFUND_FAILED"
)

// legalMoves lists the statuses that may follow each. A new movement comes from "".
var legalMoves = map[Status][]Status{
	"":                    {RequiresPaymentMethod, RequiresAuth, Processing, Failed},
	RequiresPaymentMethod: {Processing, Failed, Canceled},
	RequiresAuth:          {RequiresPaymentMethod, Processing, Authorized, Unknown, Succeeded, Failed, Canceled},
	Processing:            {RequiresPaymentMethod, RequiresAuth, Authorized, Unknown, Succeeded, Failed, Canceled},
	Unknown:               {RequiresPaymentMethod, RequiresAuth, Processing, Authorized, Captured, Succeeded, Failed, Canceled},
	Authorized:            {Captured, Processing},
	Captured:              {Processing, Unknown, Succeeded, Failed},
	Succeeded:             {RefundPending},
	RefundPending:         {PartiallyRefunded, Refunded, RefundFailed},
	PartiallyRefunded:     {RefundPending},
	RefundFailed:          {RefundPending},
}

func (s Status) mayBecome(next Status) bool {
	return slices.Contains(legalMoves[s], next)
}

// Final reports whether the outcome is settled for good. A refund is a movement of its own.
func (s Status) Final() bool {
	return s.Paid() || s.Unpaid()
}

// Paid reports whether the money arrived, whatever has been refunded since.
func (s Status) Paid() bool {
	return s == Succeeded || s == RefundPending || s == PartiallyRefunded || s == Refunded || s == RefundFailed
}

// Unpaid reports whether it is certain that the money did not and will not arrive.
func (s Status) Unpaid() bool {
	return s == Failed || s == Canceled
}

// NeedsSomeone reports whether only a person can take the movement further.
func (s Status) NeedsSomeone() bool {
	return s == RequiresPaymentMethod || s == RequiresAuth || s == Authorized
}

// ActionReason says why a person has to act.
type ActionReason string

// The reasons are public.
const (
	ChooseAccount    ActionReason = "CHOOSE_ACCOUNT"
	NoMandate        ActionReason = "NO_MANDATE"
	AboveMandate     ActionReason = "ABOVE_MANDATE_LIMIT"
	LargeAmount      ActionReason = "LARGE_AMOUNT"
	DailyTotal       ActionReason = "DAILY_TOTAL"
	NewPayee         ActionReason = "NEW_PAYEE"
	TryAnother       ActionReason = "TRY_ANOTHER_ACCOUNT"
	BankConfirmation ActionReason = "BANK_CONFIRMATION"
)

// Action is what the payer has to do, and where.
type Action struct {
	Reason ActionReason
	URL    string
}

// Become returns a copy with another status, and without the action that the old one asked for.
func (m Movement) Become(status Status) Movement {
	m.Status, m.Action = status, Action{}
	return m
}

// Fail returns a copy that has ended unpaid.
func (m Movement) Fail(status Status, code FailureCode) Movement {
	m = m.Become(status)
	m.Failure = code
	return m
}
