package ledger

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tallyline/tallyline/internal/money"
)

// maxLegs bounds one posting.
const maxLegs = 64

// The reasons for which the ledger refuses a posting, besides money.ErrOverflow.
var (
	ErrMalformed         = errors.New("malformed posting")
	ErrUnbalanced        = errors.New("posting does not balance")
	ErrKeyReused         = errors.New("key belongs to a different posting")
	ErrInsufficientFunds = errors.New("insufficient available balance")
	ErrNoOpenHold        = errors.New("no such open hold")
	ErrBadReversal       = errors.New("reversal exceeds what is left of its original")
)

// Key is a posting's business key. The journal holds each key once.
type Key string

// Leg is an amount on an account.
type Leg struct {
	Account Account
	Amount  money.Minor
}

// Debit takes amount from account.
func Debit(account Account, amount money.Minor) Leg { return Leg{account, -amount} }

// Credit gives amount to account.
func Credit(account Account, amount money.Minor) Leg { return Leg{account, amount} }

// Posting is one atomic change to the ledger. Its parts apply in the order of its fields, so one
// posting can capture a hold: it releases all of it and moves what was really spent.
type Posting struct {
	Key Key
	// Releases names the posting whose hold ends here.
	Releases Key
	// Legs sum to zero in each currency.
	Legs []Leg
	// Hold reserves a positive amount until another posting releases it.
	Hold Leg
	// Reverses names the posting that Legs undo, in whole or in part.
	Reverses Key
}

func (p Posting) holds() bool {
	return p.Hold != Leg{}
}

// Equal reports whether two postings ask for the same thing.
func (p Posting) Equal(q Posting) bool {
	return p.Key == q.Key && p.Releases == q.Releases && p.Reverses == q.Reverses && p.Hold == q.Hold &&
		slices.Equal(p.Legs, q.Legs)
}

// validate makes every check that needs nothing but the posting.
func (p Posting) validate() error {
	switch {
	case p.Key == "":
		return fmt.Errorf("%w: no key", ErrMalformed)
	case len(p.Legs) > maxLegs:
		return fmt.Errorf("%w: more than %d legs", ErrMalformed, maxLegs)
	case len(p.Legs) == 0 && (p.Reverses != "" || (p.Releases == "" && !p.holds())):
		return fmt.Errorf("%w: no legs", ErrMalformed)
	case p.holds() && (p.Hold.Amount <= 0 || !p.Hold.Account.valid()):
		return fmt.Errorf("%w: hold of %d on %s", ErrMalformed, p.Hold.Amount, p.Hold.Account)
	}
	sums := map[money.Currency]money.Minor{}
	for _, leg := range p.Legs {
		if leg.Amount == 0 || leg.Amount == math.MinInt64 || !leg.Account.valid() {
			return fmt.Errorf("%w: leg of %d on %s", ErrMalformed, leg.Amount, leg.Account)
		}
		sum, err := sums[leg.Account.Currency].Add(leg.Amount)
		if err != nil {
			return err
		}
		sums[leg.Account.Currency] = sum
	}
	for currency, sum := range sums {
		if sum != 0 {
			return fmt.Errorf("%w: %s is off by %d", ErrUnbalanced, currency, sum)
		}
	}
	return nil
}

// checkReversal allows reversals that, taken together, give back no more than the original moved on
// each side of each account.
func checkReversal(original Posting, reversals []Posting) error {
	type side struct {
		account Account
		credit  bool
	}
	left := map[side]money.Minor{}
	for _, leg := range original.Legs {
		at := side{leg.Account, leg.Amount > 0}
		sum, err := left[at].Add(magnitude(leg.Amount))
		if err != nil {
			return err
		}
		left[at] = sum
	}
	for _, reversal := range reversals {
		for _, leg := range reversal.Legs {
			at := side{leg.Account, leg.Amount < 0}
			if magnitude(leg.Amount) > left[at] {
				return fmt.Errorf("%w: %d on %s", ErrBadReversal, leg.Amount, leg.Account)
			}
			left[at] -= magnitude(leg.Amount)
		}
	}
	return nil
}

func magnitude(amount money.Minor) money.Minor {
	return max(amount, -amount)
}
