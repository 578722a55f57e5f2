package sequencer_test

import (
	"math"
	"math/big"
	"reflect"
	"slices"

	"github.com/tallyline/tallyline/ledger"
)

// model is the ledger as an accountant would keep it: a list of postings, added up from the start for
// every question, in numbers that cannot overflow. It shares no logic with the real one.
type model []ledger.Posting

func (m model) find(key ledger.Key) (ledger.Posting, bool) {
	i := slices.IndexFunc(m, func(p ledger.Posting) bool { return p.Key == key })
	if i < 0 {
		return ledger.Posting{}, false
	}
	return m[i], true
}

func (m model) released(key ledger.Key) bool {
	return slices.ContainsFunc(m, func(p ledger.Posting) bool { return p.Releases == key })
}

func (m model) balance(account ledger.Account) (posted, held *big.Int) {
	posted, held = new(big.Int), new(big.Int)
	for _, p := range m {
		for _, leg := range p.Legs {
			if leg.Account == account {
				posted.Add(posted, big.NewInt(int64(leg.Amount)))
			}
		}
		if p.Hold.Account == account && !m.released(p.Key) {
			held.Add(held, big.NewInt(int64(p.Hold.Amount)))
		}
	}
	return posted, held
}

// post returns the list after p, and whether p was accepted.
func (m model) post(p ledger.Posting) (model, bool) {
	if existing, ok := m.find(p.Key); ok {
		return m, reflect.DeepEqual(existing, p)
	}
	if hold, _ := m.find(p.Releases); p.Releases != "" && (hold.Hold.Amount == 0 || m.released(p.Releases)) {
		return m, false
	}
	next := append(slices.Clone(m), p)
	if !balances(p) || !next.withinOriginal(p.Reverses) {
		return m, false
	}
	for _, account := range accounts {
		posted, held := next.balance(account)
		available := new(big.Int).Sub(posted, held)
		if !fits(posted) || !fits(held) || !fits(available) || (account.Kind == ledger.Merchant && available.Sign() < 0) {
			return m, false
		}
	}
	return next, true
}

func fits(n *big.Int) bool {
	return n.CmpAbs(big.NewInt(math.MaxInt64)) <= 0
}

func balances(p ledger.Posting) bool {
	for _, leg := range p.Legs {
		sum := new(big.Int)
		for _, other := range p.Legs {
			if other.Account.Currency == leg.Account.Currency {
				sum.Add(sum, big.NewInt(int64(other.Amount)))
			}
		}
		if sum.Sign() != 0 || leg.Amount == 0 {
			return false
		}
	}
	return true
}

// withinOriginal checks that on no account have reversals taken more than the original gave, or the reverse.
func (m model) withinOriginal(key ledger.Key) bool {
	if key == "" {
		return true
	}
	side := func(p ledger.Posting, account ledger.Account, sign int) *big.Int {
		sum := new(big.Int)
		for _, leg := range p.Legs {
			if amount := big.NewInt(int64(leg.Amount)); leg.Account == account && amount.Sign() == sign {
				sum.Add(sum, amount.Abs(amount))
			}
		}
		return sum
	}
	original, _ := m[:len(m)-1].find(key)
	for _, account := range accounts {
		for _, sign := range []int{1, -1} {
			left := side(original, account, sign)
			for _, p := range m {
				if p.Reverses == key {
					left.Sub(left, side(p, account, -sign))
				}
			}
			if left.Sign() < 0 {
				return false
			}
		}
	}
	return true
}
