package iso20022

import (
	"fmt"
	"strings"
)

// Reason is a code from ISO's external list of status reasons.
type Reason string

// The reasons for which we reject. Meanings explains each.
const (
	InvalidFormat       Reason = "FF01"
	ZeroAmount          Reason = "AM01"
	AmountTooLarge      Reason = "AM02"
	CurrencyNotAllowed  Reason = "AM03"
	InsufficientFunds   Reason = "AM04"
	Duplicate           Reason = "AM05"
	WrongAmount         Reason = "AM09"
	WrongControlSum     Reason = "AM10"
	InvalidCurrency     Reason = "AM11"
	InvalidAmount       Reason = "AM12"
	WrongCount          Reason = "AM18"
	AccountBlocked      Reason = "AC06"
	Forbidden           Reason = "AG01"
	DebtorBankUnknown   Reason = "DNOR"
	CreditorBankUnknown Reason = "CNOR"
	DebtorBankInvalid   Reason = "RC03"
	CreditorBankInvalid Reason = "RC04"
	InvalidDate         Reason = "DT01"
	AfterCutOff         Reason = "TM01"
	NoOriginal          Reason = "NOOR"
)

// Meanings says when we give each reason.
var Meanings = map[Reason]string{
	InvalidFormat:       "The message breaks the schema or a limit, or its header contradicts it.",
	ZeroAmount:          "The amount is zero.",
	AmountTooLarge:      "The amount is above the maximum.",
	CurrencyNotAllowed:  "One of the two banks has no account in the currency, or a return is in another than its original.",
	InsufficientFunds:   "The sender's available balance is too low.",
	Duplicate:           "The sender has used the id before, for other content.",
	WrongAmount:         "The return is above what is left of its original.",
	WrongControlSum:     "A total differs from the sum of the transactions.",
	InvalidCurrency:     "The currency is not a current one of ISO 4217.",
	InvalidAmount:       "The amount is finer than the currency's minor unit.",
	WrongCount:          "NbOfTxs differs from the number of transactions.",
	AccountBlocked:      "One of the two banks is suspended.",
	Forbidden:           "The sender names another participant as payer, pays itself, or pays a bank that only sends.",
	DebtorBankUnknown:   "The paying bank is not a participant.",
	CreditorBankUnknown: "The receiving bank is not a participant.",
	DebtorBankInvalid:   "The paying bank has no identifier, or its identifiers contradict each other.",
	CreditorBankInvalid: "The receiving bank has no identifier, or its identifiers contradict each other.",
	InvalidDate:         "The settlement date is not the open business day.",
	AfterCutOff:         "The cut-off of the settlement date has passed.",
	NoOriginal:          "No single transaction has the original's ids.",
}

const maxDetailRunes = 420

// Rejection is why a message or a transaction is refused. Its Detail starts with the element at fault.
type Rejection struct {
	Reason Reason `json:"code"`
	Detail string `json:"detail"`
	// Unreadable says that there is no message to refer to, so that the answer is an admi.002.
	Unreadable bool `json:"-"`
}

func (r *Rejection) Error() string {
	return string(r.Reason) + " " + r.Detail
}

// Reject returns a rejection. Its text may quote the sender, so it is bounded and made fit to store.
func Reject(reason Reason, format string, args ...any) *Rejection {
	detail := strings.ToValidUTF8(strings.ReplaceAll(fmt.Sprintf(format, args...), "\x00", ""), "?")
	return &Rejection{Reason: reason, Detail: Shorten(detail, maxDetailRunes)}
}

func unreadable(format string, args ...any) *Rejection {
	rejection := Reject(InvalidFormat, format, args...)
	rejection.Unreadable = true
	return rejection
}
