package iso20022

import (
	"math/big"
	"strconv"

	"github.com/tallyline/tallyline/internal/money"
)

// writtenAmount is a decimal number as the message has it.
type writtenAmount struct {
	number   string
	currency money.Currency
}

func amountOf(n *node) writtenAmount {
	return writtenAmount{n.String(), money.Currency(n.currency())}
}

// exact is the number's value. The schema has passed it as a decimal.
func (a writtenAmount) exact() *big.Rat {
	value := new(big.Rat)
	value.SetString(a.number)
	return value
}

func (a writtenAmount) convert(element string) (money.Amount, *Rejection) {
	none := money.Amount{Currency: a.currency}
	if !a.currency.Known() {
		return none, Reject(InvalidCurrency, "%s/@Ccy: %s is not a current currency of ISO 4217", element, a.currency)
	}
	largest := money.Amount{Minor: money.MaxMovement, Currency: a.currency}
	value := a.exact()
	if value.Cmp(writtenAmount{number: largest.Major()}.exact()) > 0 {
		return none, Reject(AmountTooLarge, "%s: %s is above the maximum of %s", element, a.number, largest)
	}
	minor, err := a.currency.Parse(value.FloatString(maxDecimals))
	switch {
	case err != nil:
		return none, Reject(InvalidAmount, "%s: %s has more decimals than %s has", element, a.number, a.currency)
	case minor == 0:
		return none, Reject(ZeroAmount, "%s: the amount is zero", element)
	}
	return money.Amount{Minor: minor, Currency: a.currency}, nil
}

// maxDecimals is the schema's bound.
const maxDecimals = 5

// checkAmounts converts each transaction's amount, and makes the checks of count and totals that no schema can.
func (s *scanner) checkAmounts() *Rejection {
	p := profiles[s.Type.Family()]
	if p.amount == "" {
		return nil
	}
	if stated, _ := strconv.Atoi(s.group.value("NbOfTxs")); stated != len(s.Transactions) {
		return Reject(WrongCount, "NbOfTxs: it is %d, but the message has %d", stated, len(s.Transactions))
	}
	totalElement := "Ttl" + p.amount
	total, sum := amountOf(s.group.find(totalElement)), new(big.Rat)
	for i := range s.Transactions {
		t := &s.Transactions[i]
		if total.number != "" && total.currency != t.written.currency {
			return Reject(WrongControlSum, "%s: it is in %s, but %s is in %s", totalElement, total.currency, s.Element(i), t.written.currency)
		}
		sum.Add(sum, t.written.exact())
		var fault *Rejection
		if t.Amount, fault = t.written.convert(p.amount); fault != nil {
			t.Fault = fault
		}
	}
	for _, element := range []string{"CtrlSum", totalElement} {
		if stated := amountOf(s.group.find(element)); stated.number != "" && stated.exact().Cmp(sum) != 0 {
			decimals, _ := sum.FloatPrec()
			return Reject(WrongControlSum, "%s: it is %s, but the transactions add up to %s", element, stated.number, sum.FloatString(decimals))
		}
	}
	return nil
}
