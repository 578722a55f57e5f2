package movement

import (
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
)

// Source is how evidence reached us.
type Source string

// The sources of evidence.
const (
	FromReply   Source = "REPLY"
	FromQuery   Source = "QUERY"
	FromWebhook Source = "WEBHOOK"
)

// Outcome is what evidence says of a request.
type Outcome string

const (
	// Executed: the money moved.
	Executed Outcome = "EXECUTED"
	// Declined: the bank refused the request for good.
	Declined Outcome = "DECLINED"
	// Pending: the bank is working on it.
	Pending Outcome = "PENDING"
	// AwaitingPayer: the bank wants the payer's confirmation.
	AwaitingPayer Outcome = "AWAITING_PAYER"
	// NoRecord: the bank does not know the reference.
	NoRecord Outcome = "NO_RECORD"
	// NoAnswer: the call ended without a usable answer.
	NoAnswer Outcome = "NO_ANSWER"
	// NotSent: the call failed before it had a connection.
	NotSent Outcome = "NOT_SENT"
)

// Evidence is one observation about an attempt. It passes through workflow histories, so it holds
// nothing about the account or its holder.
type Evidence struct {
	ID          id.Evidence    `json:"id"`
	Institution id.Institution `json:"institution"`
	Source      Source         `json:"source"`
	Outcome     Outcome        `json:"outcome"`
	// Reference is the request that the evidence is about, and Echo the one that the bank's answer named.
	Reference Reference    `json:"reference"`
	Echo      Reference    `json:"echo,omitempty"`
	Amount    money.Amount `json:"amount,omitzero"`
	// Send is the attempt's count of sends when the call was made.
	Send            int         `json:"send,omitempty"`
	Failure         FailureCode `json:"failure,omitempty"`
	ConfirmationURL string      `json:"confirmation_url,omitempty"`
	// Detail says why there was no answer, in our own words.
	Detail string `json:"detail,omitempty"`
	// ObservedAt is by the bank's clock wherever the bank answered.
	ObservedAt time.Time `json:"observed_at"`
}

// Verdict says whether evidence was believed, or why not.
type Verdict string

// The verdicts are stored with the evidence.
const (
	Accepted         Verdict = "ACCEPTED"
	WrongSource      Verdict = "WRONG_SOURCE"
	WrongReference   Verdict = "WRONG_REFERENCE"
	WrongAmount      Verdict = "WRONG_AMOUNT"
	WrongCurrency    Verdict = "WRONG_CURRENCY"
	ImplausibleTime  Verdict = "IMPLAUSIBLE_TIME"
	Stale            Verdict = "STALE"
	RefusedResend    Verdict = "REFUSED_RESEND"
	ContradictsBank  Verdict = "CONTRADICTS_EARLIER_ANSWER"
	ContradictsFinal Verdict = "CONTRADICTS_FINAL_STATUS"
)

// needsReview reports whether the bank's books may now differ from ours.
func (v Verdict) needsReview() bool {
	return v == WrongAmount || v == WrongCurrency || v == ContradictsBank || v == ContradictsFinal
}
