package approval

import (
	"cmp"
	"fmt"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/spending"
	"github.com/tallyline/tallyline/sequencer"
)

// Thresholds are amounts by currency. The key "*" stands for every other currency, and zero turns a rule off.
type Thresholds map[money.Currency]money.Minor

func (t Thresholds) of(currency money.Currency) money.Minor {
	if threshold, ok := t[currency]; ok {
		return threshold
	}
	return t["*"]
}

// Policy says which debits need a second proof that it is the payer who approves.
type Policy struct {
	// Amount flags a debit of this much or more.
	Amount Thresholds
	// DailyTotal flags a debit that takes the payer's total for the UTC day to this much or more.
	DailyTotal Thresholds
	// NewPayee flags a debit of this much or more, for a payee who has been paid less than that so far.
	NewPayee Thresholds
}

// Validate catches a misspelt currency, which would silently get the threshold of "*".
func (p Policy) Validate() error {
	for _, thresholds := range []Thresholds{p.Amount, p.DailyTotal, p.NewPayee} {
		for currency, threshold := range thresholds {
			if (currency != "*" && !currency.Known()) || threshold < 0 {
				return fmt.Errorf("step-up threshold %s=%d: want an ISO 4217 code or *, and minor units from 0 up", currency, threshold)
			}
		}
	}
	return nil
}

// Flag says why m's payer has to step up, or returns "".
func (p Policy) Flag(b *sequencer.Batch, m movement.Movement) movement.ActionReason {
	amount, currency := m.Amount.Minor, m.Amount.Currency
	if limit := p.Amount.of(currency); limit > 0 && amount >= limit {
		return movement.LargeAmount
	}
	if limit := p.DailyTotal.of(currency); limit > 0 && spending.Total(b, spending.ByPayer(m.Payer, currency, b.Now))+amount >= limit {
		return movement.DailyTotal
	}
	// Neither a mandate nor a token payment makes a payee known: a password is enough for both.
	if limit := p.NewPayee.of(currency); limit > 0 && amount >= limit && spending.Total(b, payeeScope(m)) < limit {
		return movement.NewPayee
	}
	return ""
}

func payeeScope(m movement.Movement) spending.Scope {
	return spending.ToPayee(m.Payer, m.Amount.Currency, cmp.Or(m.Payee.Fingerprint, string(m.Owner)))
}
