package timeline

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/journal"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/webhook"
)

// mostObservations covers two months of queries at their longest wait.
var mostObservations = page.Request{Limit: 20_000}

// Reader gathers timelines.
type Reader struct {
	DB        *pgxpool.Pool
	Movements *movement.Engine
	Links     *accountlink.Service
	Endpoints webhook.Endpoints
	Reviews   *review.Service
}

// Of returns the timeline of a movement that was read with its attempts.
func (r Reader) Of(ctx context.Context, m movement.Movement) (Timeline, error) {
	own, err := gather(ctx, m, r.consent, r.bank, r.changes, r.reviews)
	if err != nil {
		return nil, err
	}
	return r.Around(ctx, string(m.ID), own)
}

// Around adds to the moments of anything that moves money its postings, its webhooks and what operators did.
func (r Reader) Around(ctx context.Context, objectID string, own Timeline) (Timeline, error) {
	around, err := gather(ctx, objectID, r.postings, r.letters, r.actions)
	return slices.Concat(own, around).sorted(), err
}

func gather[Subject any](ctx context.Context, subject Subject, parts ...func(context.Context, Subject) (Timeline, error)) (t Timeline, err error) {
	for _, part := range parts {
		moments, err := part(ctx, subject)
		if err != nil {
			return nil, err
		}
		t = append(t, moments...)
	}
	return t, nil
}

func (r Reader) consent(ctx context.Context, m movement.Movement) (Timeline, error) {
	t := Timeline{{At: m.CreatedAt, Created: true}}
	if m.Link == "" || m.Kind == movement.Refund {
		return t, nil
	}
	approvals, err := approval.History(ctx, r.DB, m.ID)
	if err != nil {
		return nil, err
	}
	for _, given := range approvals {
		t = append(t, Moment{At: given.At, Approval: &given})
	}
	links, err := r.Links.Stored(ctx, m.Payer)
	for _, link := range links {
		if link.ID == m.Link || slices.ContainsFunc(approvals, func(a approval.Given) bool { return a.Link == link.ID }) {
			t = append(t, Moment{At: link.CreatedAt, Link: &link})
		}
	}
	if err != nil || m.Mandate == "" {
		return t, err
	}
	granted, err := mandate.Read(ctx, r.DB, m.Owner, m.Mandate)
	return append(t, Moment{At: granted.CreatedAt, Mandate: &granted}), err
}

func (r Reader) bank(ctx context.Context, m movement.Movement) (t Timeline, err error) {
	for _, attempt := range m.Attempts {
		t = append(t, Moment{At: attempt.OpenedAt, Attempt: &attempt})
	}
	observed, err := r.Movements.Evidence(ctx, m.ID, mostObservations)
	return append(t, ofEvidence(observed.Data)...), err
}

func (r Reader) changes(ctx context.Context, m movement.Movement) (Timeline, error) {
	numbers, err := digest.Digest{DB: r.DB}.EventsAbout(ctx, string(m.ID))
	if err != nil {
		return nil, err
	}
	events, err := outbox.At(ctx, r.DB, numbers)
	if err != nil {
		return nil, err
	}
	return ofChanges(m, events)
}

func (r Reader) reviews(ctx context.Context, m movement.Movement) (t Timeline, err error) {
	items, err := r.Reviews.List(ctx, review.Filter{Movement: m.ID}, page.Request{Limit: 500})
	for _, item := range items.Data {
		t = append(t, Moment{At: item.OpenedAt, Review: &item})
	}
	return t, err
}

func (r Reader) letters(ctx context.Context, objectID string) (t Timeline, err error) {
	numbers, err := digest.Digest{DB: r.DB}.EventsAbout(ctx, objectID)
	if err != nil {
		return nil, err
	}
	letters, err := r.Endpoints.LettersOf(ctx, numbers)
	for _, letter := range letters {
		moment := Moment{At: letter.CreatedAt, Letter: &letter}
		if letter.TriedAt != nil {
			moment.At = *letter.TriedAt
		}
		t = append(t, moment)
	}
	return t, err
}

func (r Reader) postings(ctx context.Context, objectID string) (t Timeline, err error) {
	postings, err := journal.PostingsFor(ctx, r.DB, objectID)
	for _, posting := range postings {
		t = append(t, Moment{At: posting[0].PostedAt, Posting: posting})
	}
	return t, err
}

func (r Reader) actions(ctx context.Context, objectID string) (t Timeline, err error) {
	entries, err := audit.ListNamed(ctx, r.DB, objectID, page.Request{Limit: 500})
	for _, entry := range entries.Data {
		t = append(t, Moment{At: entry.At, Action: &entry})
	}
	return t, err
}
