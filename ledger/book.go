package ledger

import (
	"fmt"
	"slices"
	"time"
)

// Book is the part of the ledger that one batch touches, held in memory while the batch has the
// journal's lock. Its life is Want, Load, Post, Write.
type Book struct {
	// Head is set by the lock's holder before Post, and moves with each posting.
	Head Head

	wantedAccounts  wanted[Account]
	wantedKeys      wanted[Key]
	wantedReleases  wanted[Key]
	wantedReversals wanted[Key]

	balances  map[Account]Balance
	postings  map[Key]Posting
	released  map[Key]bool
	reversals map[Key][]Posting
	added     []*record
}

// NewBook returns a book that has loaded nothing.
func NewBook() *Book {
	return &Book{
		balances:  map[Account]Balance{},
		postings:  map[Key]Posting{},
		released:  map[Key]bool{},
		reversals: map[Key][]Posting{},
	}
}

// Want asks the next Load for all that posting p depends on. The account of a hold that p releases is
// known only once that hold is loaded, so call Want again after each Load.
func (b *Book) Want(p Posting) {
	b.wantedKeys.add(p.Key)
	for _, leg := range p.Legs {
		b.wantedAccounts.add(leg.Account)
	}
	if p.holds() {
		b.wantedAccounts.add(p.Hold.Account)
	}
	if p.Releases != "" {
		b.wantedKeys.add(p.Releases)
		b.wantedReleases.add(p.Releases)
		if held := b.postings[p.Releases]; held.holds() {
			b.wantedAccounts.add(held.Hold.Account)
		}
	}
	if p.Reverses != "" {
		b.wantedKeys.add(p.Reverses)
		b.wantedReversals.add(p.Reverses)
	}
}

// Balance returns an account's balance, and whether it has been loaded. If not, the next Load does that.
func (b *Book) Balance(account Account) (Balance, bool) {
	b.wantedAccounts.add(account)
	return b.balances[account], !slices.Contains(b.wantedAccounts.pending, account)
}

// Post applies p whole, or refuses it and changes nothing. Posting the same thing again succeeds
// and changes nothing. It panics if p was not wanted: a balance that was never read is not zero.
func (b *Book) Post(p Posting, at time.Time) error {
	if err := p.validate(); err != nil {
		return err
	}
	if !b.wantedKeys.has(p.Key) || (p.Releases != "" && !b.wantedReleases.has(p.Releases)) ||
		(p.Reverses != "" && !b.wantedReversals.has(p.Reverses)) {
		panic(fmt.Sprintf("ledger: posting %s was not loaded", p.Key))
	}
	if existing, ok := b.postings[p.Key]; ok {
		if !existing.Equal(p) {
			return fmt.Errorf("%w: %s", ErrKeyReused, p.Key)
		}
		return nil
	}
	entries, err := b.entriesOf(p)
	if err != nil {
		return err
	}
	if err := b.price(entries); err != nil {
		return err
	}

	added := &record{seq: b.Head.Seq + 1, key: p.Key, releases: p.Releases, reverses: p.Reverses, at: at, entries: entries}
	added.hash = added.chain(b.Head.Hash)
	b.Head = Head{Seq: added.seq, Hash: added.hash}
	b.added = append(b.added, added)
	for _, e := range entries {
		b.balances[e.account] = e.after
	}
	b.remember(p)
	return nil
}

func (b *Book) remember(p Posting) {
	if _, known := b.postings[p.Key]; known {
		return
	}
	b.postings[p.Key] = p
	if p.Releases != "" {
		b.released[p.Releases] = true
	}
	if p.Reverses != "" {
		b.reversals[p.Reverses] = append(b.reversals[p.Reverses], p)
	}
}

// entriesOf checks what p points at, and lays out its lines.
func (b *Book) entriesOf(p Posting) ([]entry, error) {
	entries := make([]entry, 0, len(p.Legs)+1)
	if p.Releases != "" {
		held := b.postings[p.Releases]
		if !held.holds() || b.released[p.Releases] {
			return nil, fmt.Errorf("%w: %s", ErrNoOpenHold, p.Releases)
		}
		entries = append(entries, entry{account: held.Hold.Account, change: Balance{Held: -held.Hold.Amount}})
	}
	if p.Reverses != "" {
		if err := checkReversal(b.postings[p.Reverses], append(slices.Clip(b.reversals[p.Reverses]), p)); err != nil {
			return nil, err
		}
	}
	for _, leg := range p.Legs {
		entries = append(entries, entry{account: leg.Account, change: Balance{Posted: leg.Amount}})
	}
	if p.holds() {
		entries = append(entries, entry{account: p.Hold.Account, change: Balance{Held: p.Hold.Amount}})
	}
	return entries, nil
}

// price fills in the balance after each entry, and refuses an overflow or an overdraft.
func (b *Book) price(entries []entry) error {
	running := map[Account]Balance{}
	for i, e := range entries {
		if !b.wantedAccounts.has(e.account) {
			panic(fmt.Sprintf("ledger: account %s was not loaded", e.account))
		}
		before, seen := running[e.account]
		if !seen {
			before = b.balances[e.account]
		}
		after, err := before.plus(e.change)
		if err != nil {
			return fmt.Errorf("%s: %w", e.account, err)
		}
		entries[i].after, running[e.account] = after, after
	}
	for account, balance := range running {
		if balance.Available() < 0 && !account.Kind.mayOverdraw() {
			return fmt.Errorf("%w: %s is short by %d", ErrInsufficientFunds, account, -balance.Available())
		}
	}
	return nil
}
