package checker

import "strings"

const paid = "paid"

// Movement is a payment, refund, payout, transfer, repayment or interbank transaction, as the database has it.
type Movement struct {
	ID, Key, Kind, Owner  string
	Status, Step, Failure string
	Version               int
	AmountMinor, FeeMinor int64
	Currency              string
	// Payment is the one that a refund or a return gives back. RefundedMinor is the sum of those, on the payment.
	Payment       string
	RefundedMinor int64
}

// fate is the same for all the statuses of a payment that succeeded, whatever has been refunded since.
func fate(status string) string {
	if status == "SUCCEEDED" || status == "ACCC" || strings.Contains(status, "REFUND") {
		return paid
	}
	return status
}

func final(status string) bool {
	return fate(status) == paid || status == "FAILED" || status == "CANCELED" || status == "RJCT"
}

func (m Movement) paid() bool {
	return fate(m.Status) == paid
}

// stuck reports a transfer whose money has left the payer, and has gone neither on nor back.
func (m Movement) stuck() bool {
	return m.Kind == "transfer" && m.Step != "debit" && (!final(m.Status) || m.Failure == "RETURN_FAILED")
}

func (m Movement) outcome() string {
	words := []string{m.Kind, fate(m.Status)}
	if m.Step == "capture" || m.Step == "void" || (m.Kind == "transfer" && m.Step == "return") {
		words = append(words, "("+m.Step+")")
	}
	if m.Failure != "" {
		words = append(words, m.Failure)
	}
	return strings.Join(words, " ")
}

// taken is what a payment that succeeded takes from its payer: of an authorization, what the merchant asked for.
func (c *check) taken(m Movement) int64 {
	if m.Step == "capture" {
		return c.Captures[m.ID]
	}
	return m.AmountMinor
}
