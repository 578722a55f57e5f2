package ledger

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"time"
)

// Fault is a disagreement within the stored data, as opposed to a failure to read it.
type Fault struct {
	Detail string
}

func (f *Fault) Error() string { return f.Detail }

// Faultf returns a Fault.
func Faultf(format string, args ...any) error {
	return &Fault{Detail: fmt.Sprintf(format, args...)}
}

// summary is an account's balance, and the posting that last changed it.
type summary struct {
	Balance
	seq Seq
}

// replay rebuilds the ledger from its first posting. Its memory grows with accounts and open holds,
// not with the journal.
type replay struct {
	head      Head
	at        time.Time
	accounts  map[Account]summary
	openHolds map[Key]Leg
}

func newReplay() *replay {
	return &replay{
		head:      Head{Hash: make([]byte, sha256.Size)},
		accounts:  map[Account]summary{},
		openHolds: map[Key]Leg{},
	}
}

// apply checks the next record and advances past it.
func (r *replay) apply(next *record) error {
	if next.seq != r.head.Seq+1 {
		return missing(r.head.Seq + 1)
	}
	if err := r.check(next); err != nil {
		return Faultf("posting %d (%s): %v", next.seq, next.key, err)
	}
	r.head, r.at = Head{Seq: next.seq, Hash: next.hash}, next.at
	return nil
}

func missing(seq Seq) error {
	return Faultf("posting %d is missing, or has no entries", seq)
}

func (r *replay) check(next *record) error {
	if !bytes.Equal(next.chain(r.head.Hash), next.hash) {
		return Faultf("its hash does not match its contents and the posting before it")
	}
	if next.at.Before(r.at) {
		return Faultf("it is dated before the posting before it")
	}
	posting := next.posting()
	if err := posting.validate(); err != nil {
		return err
	}
	if err := r.checkHolds(next); err != nil {
		return err
	}
	if posting.holds() {
		r.openHolds[next.key] = posting.Hold
	}
	for _, e := range next.entries {
		after, err := r.accounts[e.account].plus(e.change)
		if err != nil {
			return err
		}
		if after != e.after {
			return Faultf("it leaves %s at %+v, but replay gives %+v", e.account, e.after, after)
		}
		r.accounts[e.account] = summary{after, next.seq}
	}
	for _, e := range next.entries {
		if r.accounts[e.account].Available() < 0 && !e.account.Kind.mayOverdraw() {
			return Faultf("it overdraws %s", e.account)
		}
	}
	return nil
}

// checkHolds requires that a record frees exactly the hold that it names, and places one at most.
func (r *replay) checkHolds(next *record) error {
	var freed []Leg
	placed := 0
	for _, e := range next.entries {
		if e.change.Held < 0 {
			freed = append(freed, Leg{e.account, -e.change.Held})
		} else if e.change.Held > 0 {
			placed++
		}
	}
	hold, open := r.openHolds[next.releases]
	delete(r.openHolds, next.releases)
	freesNothing := next.releases == "" && len(freed) == 0
	freesItsHold := open && len(freed) == 1 && freed[0] == hold
	if placed > 1 || (!freesNothing && !freesItsHold) {
		return Faultf("its entries do not match the holds that it places and releases")
	}
	return nil
}
