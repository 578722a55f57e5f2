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
	// FromStatement is a line of the bank's statement, and FromOperator the decision of two operators.
	FromStatement Source = "STATEMENT"
	FromOperator  Source = "OPERATOR"
)

// Outcome is what evidence says of a request.
type Outcome string

const (
	// Executed means that the money moved.
	Executed Outcome = "EXECUTED"
	// Declined means that the bank refused the request for good.
	Declined Outcome = "DECLINED"
	// Pending means that the bank is working on it.
	Pending Outcome = "PENDING"
	// AwaitingPayer means that the bank wants the payer's confirmation.
	AwaitingPayer Outcome = "AWAITING_PAYER"
	// NoRecord means that the bank does not know the reference.
	NoRecord Outcome = "NO_RECORD"
	// NoAnswer means that the call ended without a usable answer.
	NoAnswer Outcome = "NO_ANSWER"
	// NotSent means that the call failed before it had a connection.
	NotSent Outcome = "NOT_SENT"
	// TokenRejected means that the bank turned this send away at the door, and kept no record of it.
	TokenRejected Outcome = "TOKEN_REJECTED"
)

// NamesAmount reports whether the bank speaks of a request that it has on record.
func (o Outcome) NamesAmount() bool {
	return o == Declined || o.claimsRequest()
}

// claimsRequest reports whether the bank says that it has moved the money, or still may.
func (o Outcome) claimsRequest() bool {
	return o == Executed || o == Pending || o == AwaitingPayer
}

// Evidence is one observation about an attempt.
type Evidence struct {
	ID          id.Evidence    `json:"id"`
	Institution id.Institution `json:"institution"`
	Source      Source         `json:"source"`
	Outcome     Outcome        `json:"outcome"`
	// Reference is the request that the evidence is about, and Echo the one that the bank's answer named.
	Reference Reference    `json:"reference"`
	Echo      Reference    `json:"echo,omitempty"`
	Amount    money.Amount `json:"amount,omitzero"`
	// Sender stands in for Reference and Send, for a sender that never learned whether it had permission.
	Sender string `json:"sender,omitempty"`
	// Send is the attempt's count of sends when the call was made.
	Send            int         `json:"send,omitempty"`
	Failure         FailureCode `json:"failure,omitempty"`
	ConfirmationURL string      `json:"-"`
	// Detail says why there was no answer, in our own words.
	Detail string `json:"detail,omitempty"`
	// ObservedAt is by the bank's clock wherever the bank answered.
	ObservedAt time.Time `json:"observed_at"`
}

// QuotesBank reports whether the evidence holds text of the bank's own choosing, which may be a secret
// and must stay out of workflow histories.
func (e Evidence) QuotesBank() bool {
	return e.ConfirmationURL != "" || (e.Echo != "" && e.Echo != e.Reference)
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
	return v != Accepted && v != Stale && v != RefusedResend && v != WrongSource
}
