// Package timeline puts all that is recorded about a movement in order of time.
package timeline

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/journal"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/webhook"
)

// Moment is one thing that happened. One field besides At is set.
type Moment struct {
	At       time.Time
	Link     *accountlink.Link
	Mandate  *mandate.Mandate
	Created  bool
	Approval *approval.Given
	Attempt  *movement.Attempt
	Evidence *Evidence
	Change   *Change
	Reached  iso20022.Status
	Review   *review.ReviewItem
	Posting  journal.Posting
	Letter   *webhook.Letter
	Action   *audit.Named
}

// Evidence is an observation, and those right after it that said the same.
type Evidence struct {
	movement.Observation
	Times  int
	LastAt time.Time
}

// Change is a new version of the movement.
type Change struct {
	Status  movement.Status      `json:"status"`
	Version int                  `json:"status_version"`
	Failure movement.FailureCode `json:"failure_code"`
	Step    movement.Step        `json:"step"`
	// Events told of it.
	Events []id.Event `json:"-"`
}

// Timeline is in order of time.
type Timeline []Moment

// sorted keeps what one commit wrote in the order in which it was added: cause, then effect.
func (t Timeline) sorted() Timeline {
	slices.SortStableFunc(t, func(a, b Moment) int { return a.At.Compare(b.At) })
	return t
}

// OpenReviews returns the review items that still need someone.
func (t Timeline) OpenReviews() (open []*review.ReviewItem) {
	for _, moment := range t {
		if moment.Review != nil && moment.Review.Status.Open() {
			open = append(open, moment.Review)
		}
	}
	return open
}

// OfStatuses is the timeline of an interbank transaction, as its two banks may see it.
func OfStatuses(history []interbank.StatusTime) (t Timeline) {
	for _, step := range history {
		t = append(t, Moment{At: step.At, Reached: step.Status})
	}
	return t
}

// ofEvidence folds repeats: a bank that is down for a day says the same thing hundreds of times.
func ofEvidence(observations []movement.Observation) (t Timeline) {
	var last *Evidence
	for _, o := range observations {
		if last != nil && saysTheSame(last.Observation, o) {
			last.Times, last.LastAt = last.Times+1, o.RecordedAt
			continue
		}
		last = &Evidence{Observation: o, Times: 1, LastAt: o.RecordedAt}
		t = append(t, Moment{At: o.RecordedAt, Evidence: last})
	}
	return t
}

func saysTheSame(a, b movement.Observation) bool {
	return a.Source == b.Source && a.Outcome == b.Outcome && a.Verdict == b.Verdict && a.Reference == b.Reference &&
		equal(a.Detail, b.Detail) && equal(a.Amount, b.Amount)
}

func equal[T comparable](a, b *T) bool {
	return a == b || (a != nil && b != nil && *a == *b)
}

// ofChanges reads the statuses from the events that reported them. A transfer whose payer has no
// platform makes none, and shows only its present status.
func ofChanges(m movement.Movement, events []outbox.Addressed) (t Timeline, err error) {
	last := &Change{}
	for _, e := range events {
		var change Change
		if err := json.Unmarshal(e.Event.Data, &change); err != nil {
			return nil, err
		}
		if change.Version != last.Version {
			last = &change
			t = append(t, Moment{At: e.Event.Timestamp, Change: last})
		}
		last.Events = append(last.Events, e.Event.ID)
	}
	if last.Version < m.Version {
		t = append(t, Moment{At: m.UpdatedAt, Change: &Change{Status: m.Status, Version: m.Version}})
	}
	return t, nil
}
