// Package refusal is how every concept says no to a caller: a stable code, the offending field and
// a sentence that names the cause.
package refusal

import (
	"errors"
	"fmt"
	"time"
)

// Code is the part of a refusal that programs match on.
type Code string

// The codes are public: docs/api.md lists those that the API answers with.
const (
	MalformedRequest    Code = "MALFORMED_REQUEST"
	InvalidField        Code = "INVALID_FIELD"
	BodyTooLarge        Code = "BODY_TOO_LARGE"
	Unauthenticated     Code = "UNAUTHENTICATED"
	Forbidden           Code = "FORBIDDEN"
	RateLimited         Code = "RATE_LIMITED"
	WrongCode           Code = "WRONG_CODE"
	StepUpRequired      Code = "STEP_UP_REQUIRED"
	InvalidCallback     Code = "INVALID_CALLBACK"
	HolderMismatch      Code = "HOLDER_MISMATCH"
	InsufficientBalance Code = "INSUFFICIENT_BALANCE"
	AmountTooLarge      Code = "AMOUNT_TOO_LARGE"
	OutcomeUnknown      Code = "OUTCOME_UNKNOWN"
	NoPayoutAccount     Code = "NO_PAYOUT_ACCOUNT"
	AuthenticatorTooNew Code = "AUTHENTICATOR_TOO_NEW"
	Unsupported         Code = "UNSUPPORTED_BY_BANK"
	LinkNotActive       Code = "LINK_NOT_ACTIVE"
	WrongStatus         Code = "WRONG_STATUS"
	BankUnavailable     Code = "BANK_UNAVAILABLE"
	NotFound            Code = "NOT_FOUND"
	AlreadyExists       Code = "ALREADY_EXISTS"
	IdempotencyConflict Code = "IDEMPOTENCY_CONFLICT"
	OrderHasPayment     Code = "ORDER_HAS_PAYMENT"
	CurrencyMismatch    Code = "CURRENCY_MISMATCH"
	LimitReached        Code = "LIMIT_REACHED"
	StaleTimestamp      Code = "STALE_TIMESTAMP"
	SecondOperator      Code = "NEEDS_SECOND_OPERATOR"
	VersionChanged      Code = "VERSION_CHANGED"
	Unavailable         Code = "UNAVAILABLE"
	Overloaded          Code = "OVERLOADED"
	Restoring           Code = "RESTORING"
	NonceReused         Code = "NONCE_REUSED"
)

// Error is a refusal. Its text is safe to show to the caller.
type Error struct {
	Code   Code
	Field  string
	Detail string
	// RetryAfter is set where waiting helps.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Field == "" {
		return e.Detail
	}
	return e.Field + ": " + e.Detail
}

// New returns a refusal. The field is empty when no single one is at fault.
func New(code Code, field, format string, args ...any) error {
	return &Error{Code: code, Field: field, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses the value of one field.
func Invalid(field, format string, args ...any) error {
	return New(InvalidField, field, format, args...)
}

// TooSoon refuses a caller until wait has passed.
func TooSoon(wait time.Duration, why string) error {
	wait = (wait + time.Second - 1).Truncate(time.Second)
	return &Error{Code: RateLimited, Detail: fmt.Sprintf("%s; try again in %s", why, wait), RetryAfter: wait}
}

// Is reports whether err is a refusal with this code.
func Is(err error, code Code) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Code == code
}
