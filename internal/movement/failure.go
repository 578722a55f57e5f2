package movement

import (
	"maps"
	"slices"
)

// FailureCode is the stable reason for which no money moved.
type FailureCode string

// The codes are public: docs/integration.md lists them.
const (
	InsufficientFunds    FailureCode = "INSUFFICIENT_FUNDS"
	AccountClosed        FailureCode = "ACCOUNT_CLOSED"
	LimitExceeded        FailureCode = "LIMIT_EXCEEDED"
	PayerDeclined        FailureCode = "PAYER_DECLINED"
	BankDeclined         FailureCode = "BANK_DECLINED"
	AccountNotFound      FailureCode = "ACCOUNT_NOT_FOUND"
	MerchantDisabled     FailureCode = "MERCHANT_DISABLED"
	CanceledOnRequest    FailureCode = "CANCELED_ON_REQUEST"
	AuthorizationExpired FailureCode = "AUTHORIZATION_EXPIRED"
	ReturnFailed         FailureCode = "RETURN_FAILED"
	UnderReview          FailureCode = "UNDER_REVIEW"
	OutcomeForgotten     FailureCode = "OUTCOME_FORGOTTEN"
	NotExecuted          FailureCode = "NOT_EXECUTED"
	NeverSent            FailureCode = "NEVER_SENT"
	Expired              FailureCode = "EXPIRED"
	LinkRevoked          FailureCode = "LINK_REVOKED"
	LinkReauthRequired   FailureCode = "LINK_REAUTH_REQUIRED"
	LinkScopeMissing     FailureCode = "LINK_SCOPE_MISSING"
	MandateRevoked       FailureCode = "MANDATE_REVOKED"
)

var failureMessages = map[FailureCode]string{
	InsufficientFunds:    "The account does not have enough money.",
	AccountClosed:        "The bank account is closed.",
	LimitExceeded:        "The amount is above a limit that the bank has set for this account.",
	PayerDeclined:        "The payer declined.",
	BankDeclined:         "The bank declined the request.",
	AccountNotFound:      "There is no such bank account.",
	MerchantDisabled:     "This shop cannot take payments at present.",
	CanceledOnRequest:    "It was canceled on request.",
	AuthorizationExpired: "The reserved amount was not collected in time, and was released.",
	ReturnFailed:         "The money could be neither delivered nor returned. It is safe with us, and a person will look into it.",
	UnderReview:          "The bank has changed its answer about an earlier request, and we are checking. Do not pay again.",
	OutcomeForgotten:     "We have lost some records, and the money may have moved. Check your account before you pay again.",
	NotExecuted:          "The bank did not carry out the request in time. No money moved.",
	NeverSent:            "The bank could not be reached in time. No money moved.",
	Expired:              "It was not approved in time. No money moved.",
	LinkRevoked:          "The bank account is no longer linked.",
	LinkReauthRequired:   "Permission to use the bank account has expired. Link it again.",
	LinkScopeMissing:     "The bank account was linked without permission to pay from it.",
	MandateRevoked:       "The permission to charge this account was withdrawn.",
}

// MoneyInDoubt reports the failures after which the payer may be out of pocket until a person has acted.
func (c FailureCode) MoneyInDoubt() bool {
	return c == ReturnFailed || c == UnderReview || c == OutcomeForgotten
}

// Message is a sentence fit to show the payer.
func (c FailureCode) Message() string {
	return failureMessages[c]
}

// FailureCodes lists every code.
func FailureCodes() []FailureCode {
	return slices.Sorted(maps.Keys(failureMessages))
}
