// Package ledger is the append-only, double-entry journal: accounts, postings, holds, the hash chain
// and their verification. Only the sequencer writes to it.
package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tallyline/tallyline/internal/money"
)

// Kind is an account's place in the chart of accounts.
type Kind string

const (
	// Bank is our own money at an institution. It is an asset, so money coming in debits it.
	Bank Kind = "bank"
	// Merchant is what we owe a merchant.
	Merchant Kind = "merchant"
	// Payer stands for a linked bank account. Its holds are the debits in flight there.
	Payer Kind = "payer"
	// Transit is what we owe a payer: money of a transfer that has left one bank and not reached the next.
	Transit Kind = "transit"
	// Fees is what we have earned from a merchant.
	Fees Kind = "fees"
	// Participant is a participant bank's settlement account.
	Participant Kind = "participant"
	// Central is the money that backs all settlement accounts. It is an asset, so funding one debits it.
	Central Kind = "central"
	// Doubt has no money. Its holds are what a merchant may not take out while a review is open.
	Doubt Kind = "doubt"
	// Charges is what an institution has cost us.
	Charges Kind = "charges"
	// Interest is what it has paid us.
	Interest Kind = "interest"
	// Capital is what we have funded our account there with.
	Capital Kind = "capital"
	// WriteOffs are the differences there that operators have made our own gain or loss.
	WriteOffs Kind = "writeoffs"
)

// owed are the kinds that hold someone else's money, or our fees. They never go below zero.
var owed = []Kind{Merchant, Transit, Fees, Participant}

// Kinds lists every kind.
var Kinds = slices.Concat(owed, []Kind{Bank, Payer, Central, Doubt, Charges, Interest, Capital, WriteOffs})

func (k Kind) mayOverdraw() bool {
	return !slices.Contains(owed, k)
}

// Account holds one currency for one owner. It exists from its first entry on.
type Account struct {
	Kind     Kind
	Owner    string
	Currency money.Currency
}

// String is the account's id in the database, such as "merchant:mer_1:KRW".
func (a Account) String() string {
	return string(a.Kind) + ":" + a.Owner + ":" + string(a.Currency)
}

// Scan implements sql.Scanner, and reads what String wrote.
func (a *Account) Scan(source any) error {
	text, _ := source.(string)
	kind, rest, _ := strings.Cut(text, ":")
	owner, currency, ok := strings.Cut(rest, ":")
	if !ok {
		return fmt.Errorf("%q is not an account id", source)
	}
	*a = Account{Kind: Kind(kind), Owner: owner, Currency: money.Currency(currency)}
	return nil
}

func (a Account) valid() bool {
	return slices.Contains(Kinds, a.Kind) && a.Owner != "" && !strings.Contains(a.Owner, ":") && a.Currency.Known()
}

// Balance is an account's state. Credits count as positive.
type Balance struct {
	Posted money.Minor
	Held   money.Minor
}

// Available is what may still be spent.
func (b Balance) Available() money.Minor {
	return b.Posted - b.Held
}

// plus returns the balance after a change, provided that Available stays exact as well.
func (b Balance) plus(change Balance) (Balance, error) {
	posted, err := b.Posted.Add(change.Posted)
	if err != nil {
		return b, err
	}
	held, err := b.Held.Add(change.Held)
	if err != nil {
		return b, err
	}
	if _, err := posted.Add(-held); err != nil {
		return b, err
	}
	return Balance{Posted: posted, Held: held}, nil
}
