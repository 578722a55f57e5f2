package movement

import "slices"

// Status is where a movement stands, as its owner sees it.
type Status string

// The statuses are public: docs/api.md says what each means.
const (
	RequiresPaymentMethod Status = "REQUIRES_PAYMENT_METHOD"
	RequiresAuth          Status = "REQUIRES_AUTH"
	Processing            Status = "PROCESSING"
	Unknown               Status = "UNKNOWN"
	Succeeded             Status = "SUCCEEDED"
	Failed                Status = "FAILED"
	Canceled              Status = "CANCELED"
)

// legalMoves lists the statuses that may follow each. A new movement comes from "".
var legalMoves = map[Status][]Status{
	"":                    {RequiresPaymentMethod, RequiresAuth, Processing, Failed},
	RequiresPaymentMethod: {Processing, Canceled},
	RequiresAuth:          {RequiresPaymentMethod, Processing, Succeeded, Failed, Canceled},
	Processing:            {RequiresPaymentMethod, RequiresAuth, Unknown, Succeeded, Failed},
	Unknown:               {RequiresPaymentMethod, Processing, RequiresAuth, Succeeded, Failed},
}

func (s Status) mayBecome(next Status) bool {
	return slices.Contains(legalMoves[s], next)
}

// Final reports whether the outcome is settled for good.
func (s Status) Final() bool {
	return s == Succeeded || s.Unpaid()
}

// Unpaid reports whether it is certain that the money did not and will not move.
func (s Status) Unpaid() bool {
	return s == Failed || s == Canceled
}

// NeedsSomeone reports whether only a person can take the movement further.
func (s Status) NeedsSomeone() bool {
	return s == RequiresPaymentMethod || s == RequiresAuth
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
