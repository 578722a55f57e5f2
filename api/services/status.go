package services

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/refusal"
)

var statusByCode = map[refusal.Code]int{
	refusal.MalformedRequest:    http.StatusBadRequest,
	refusal.StaleTimestamp:      http.StatusBadRequest,
	refusal.SecondOperator:      http.StatusForbidden,
	refusal.VersionChanged:      http.StatusConflict,
	refusal.NonceReused:         http.StatusConflict,
	refusal.InvalidCallback:     http.StatusBadRequest,
	refusal.Unauthenticated:     http.StatusUnauthorized,
	refusal.Forbidden:           http.StatusForbidden,
	refusal.HolderMismatch:      http.StatusForbidden,
	refusal.OutcomeUnknown:      http.StatusConflict,
	refusal.NoPayoutAccount:     http.StatusConflict,
	refusal.InsufficientBalance: http.StatusConflict,
	refusal.AuthenticatorTooNew: http.StatusForbidden,
	refusal.WrongCode:           http.StatusForbidden,
	refusal.StepUpRequired:      http.StatusForbidden,
	refusal.NotFound:            http.StatusNotFound,
	refusal.AlreadyExists:       http.StatusConflict,
	refusal.IdempotencyConflict: http.StatusConflict,
	refusal.OrderHasPayment:     http.StatusConflict,
	refusal.LimitReached:        http.StatusConflict,
	refusal.LinkNotActive:       http.StatusConflict,
	refusal.WrongStatus:         http.StatusConflict,
	refusal.BodyTooLarge:        http.StatusRequestEntityTooLarge,
	refusal.RateLimited:         http.StatusTooManyRequests,
	refusal.Unavailable:         http.StatusServiceUnavailable,
	refusal.Overloaded:          http.StatusServiceUnavailable,
	refusal.Restoring:           http.StatusServiceUnavailable,
	refusal.BankUnavailable:     http.StatusServiceUnavailable,
}

// StatusOf is the one table from refusals to HTTP. A refusal of what was asked for is 422.
func StatusOf(code refusal.Code) int {
	return cmp.Or(statusByCode[code], http.StatusUnprocessableEntity)
}

// Seconds writes a duration as Retry-After wants it.
func Seconds(wait time.Duration) string {
	return strconv.Itoa(max(1, int(wait.Seconds())))
}
