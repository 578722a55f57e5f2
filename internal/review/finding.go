package review

import (
	"cmp"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/ledger"
	"github.com/tallyline/tallyline/sequencer"
)

// Finding is reconciliation's present word on one matter. Its Reason is empty where the two books agree.
type Finding struct {
	Key Key `json:"-"`
	Facts
	// BookTo is set where a rule books the difference, with nobody asked.
	BookTo ledger.Kind `json:"booked_by_rule_to,omitempty"`
}

// Record is the decision that brings a matter's item into line with a finding. The same finding again
// changes nothing, and leaves a resolved item resolved. If the matter needs an item and has none, that gets newID.
func Record(b *sequencer.Batch, f Finding, newID id.Review) (d sequencer.Decision[struct{}]) {
	set := sequencer.Use[items](b)
	before, known := set.withKey(b, f.Key)
	item := before
	if !known {
		item = ReviewItem{ID: newID, key: f.Key, OpenedAt: b.Now}
	}
	item.Facts = f.Facts
	item.Merchant = cmp.Or(f.Merchant, before.Merchant)
	if f.Reason == "" && item.gap() != 0 {
		// What was posted for it has lost its ground, as when a corrected statement drops a line.
		item.Reason, item.Detail = InternalOnly, "The statements no longer show the difference that was booked for this item."
	}
	sameAmounts := known && f.Ledger == before.Ledger && f.Bank == before.Bank
	if gap := item.gap(); gap != 0 {
		item.Amount = max(gap, -gap)
	}
	agreed := item.Reason == "" || (item.gap() == 0 && item.Adjusted != 0)

	switch {
	case !before.Status.Open() && agreed && (sameAmounts || (item.Reason == "" && before.Status != Resolved)),
		sameAmounts && (before.Status == Resolved || (before.Status.Open() && item.Facts == before.Facts)):
		return d
	case f.BookTo != "" && item.gap() != 0:
		booked, legs := item.adjusting(account(f.BookTo, f.Institution, f.Currency))
		booked.Resolution = ""
		if item, d.Posting = booked.become(Resolved, b.Now, legs...); item.Adjusted == 0 && before.postings == 1 && before.Resolution == "" {
			d.Posting.Reverses = before.postingKey()
		}
	case agreed:
		item.Reason = before.Reason
		item, d.Posting = item.become(Cleared, b.Now)
	default:
		item, d.Posting = item.become(ManualReview, b.Now) // A proposal that waits was about other facts.
	}
	d.Change = func() { set.put(item) }
	return d
}

// Withdraw is the decision for a matter that cannot be judged until another statement is in. An open item
// is cleared, because the statement that it rested on no longer stands.
func Withdraw(b *sequencer.Batch, key Key) (d sequencer.Decision[struct{}]) {
	set := sequencer.Use[items](b)
	if item, _ := set.withKey(b, key); item.Status.Open() {
		item, d.Posting = item.become(Cleared, b.Now)
		d.Change = func() { set.put(item) }
	}
	return d
}
