package review

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// ResolutionStatus is where a resolution stands.
type ResolutionStatus string

// An approved resolution is applied at once. It stays Approved only if a crash comes between.
const (
	Proposed ResolutionStatus = "AWAITING_APPROVAL"
	Approved ResolutionStatus = "APPROVED"
	Applied  ResolutionStatus = "APPLIED"
	Rejected ResolutionStatus = "REJECTED"
)

// Resolution is a proposal, and what became of it.
type Resolution struct {
	ID         id.Resolution     `json:"id,omitempty"`
	Status     ResolutionStatus  `json:"status,omitempty" enum:"AWAITING_APPROVAL,APPROVED,APPLIED,REJECTED" doc:"A preview has none, and no id."`
	Request    ResolutionRequest `json:"request"`
	MovesMoney bool              `json:"moves_money" doc:"If so, a second operator has to approve."`
	Effects    []Effect          `json:"effects" nullable:"false" doc:"In the order of the items."`
	ProposedBy id.Principal      `json:"proposed_by,omitempty"`
	ProposedAt time.Time         `json:"proposed_at,omitzero"`
	DecidedBy  id.Principal      `json:"decided_by,omitempty"`
	DecidedAt  time.Time         `json:"decided_at,omitzero"`

	key string
}

// Service lists and resolves review items.
type Service struct {
	DB        *pgxpool.Pool
	Sequencer *sequencer.Sequencer
	Movements *movement.Engine
	Directory *auth.Directory
	Banks     *provider.Registry
	// Nudge tells a movement's workflow that its row has changed.
	Nudge func(context.Context, id.Movement) bool
	// Start starts a new movement's workflow.
	Start func(context.Context, movement.Movement) bool
}

type resolving = sequencer.Decision[Resolution]

// check refuses what can be refused without the lock.
func (s *Service) check(ctx context.Context, request ResolutionRequest) error {
	err := request.validate()
	if err == nil && request.Merchant != "" {
		_, err = s.Directory.Require(ctx, auth.Merchant, request.Merchant, "merchant_id")
	}
	if err == nil && request.Action == JournalEntry {
		_, err = s.Banks.Bank(ctx, request.Institution)
	}
	return err
}

// foresee fills a resolution's effects in, and returns the first item's problem too.
func (s *Service) foresee(b *sequencer.Batch, r Resolution) (_ Resolution, problem error) {
	r.MovesMoney, r.Effects = r.Request.Action != Dismiss, make([]Effect, len(r.Request.Items))
	if r.Request.Action == JournalEntry {
		r.Effects = []Effect{planEntry(r).Result}
	}
	for i, seen := range r.Request.Items {
		var planned plan
		var err error
		switch item, _ := sequencer.Use[items](b).byID.Get(b, seen.ID); {
		case item.ID == "":
			err = errNoItem
		case item.Version != seen.Version || item.Status != ManualReview:
			err = refusal.New(refusal.VersionChanged, "items", "%s is now %s at version %d", item.ID, item.Status, item.Version)
		default:
			planned, err = planning{s, b, r, item, id.NewRepayment()}.plan()
		}
		if r.Effects[i] = planned.Result; err != nil {
			r.Effects[i] = Effect{Item: seen.ID, Entries: []PreviewEntry{}, Problem: err.Error()}
			problem = cmp.Or(problem, err)
		}
	}
	return r, problem
}

// Preview says what a request would post, or for each item why it cannot. It changes nothing.
func (s *Service) Preview(ctx context.Context, request ResolutionRequest) (Resolution, error) {
	if err := s.check(ctx, request); err != nil {
		return Resolution{}, err
	}
	return sequencer.SubmitIfNeeded(ctx, s.Sequencer, func(b *sequencer.Batch) (resolving, error) {
		r, _ := s.foresee(b, Resolution{Request: request})
		return resolving{Result: r}, nil
	})
}

// Propose records a request, once for each of an operator's keys, or refuses all of it. One that moves no
// money is applied at once. Any other waits for a second operator, and keeps its items from other proposals.
func (s *Service) Propose(ctx context.Context, operator audit.Actor, key string, request ResolutionRequest) (r Resolution, replayed bool, err error) {
	if err := cmp.Or(request.requireNote(), s.check(ctx, request)); err != nil {
		return r, false, err
	}
	if len(request.Items) == 0 {
		request.Items = nil // As it reads back.
	}
	proposal := Resolution{ID: id.NewResolution(), Status: Proposed, Request: request, ProposedBy: operator.ID, key: string(operator.ID) + " " + key}
	r, err = sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (resolving, error) {
		set := sequencer.Use[resolutions](b)
		r, problem := s.foresee(b, proposal)
		switch earlier, used := set.withKey(b, proposal.key); {
		case used && !reflect.DeepEqual(earlier.Request, request):
			return resolving{}, refusal.New(refusal.IdempotencyConflict, "Idempotency-Key", "this key was used for a different request, about %s", earlier.ID)
		case used:
			return resolving{Result: earlier}, nil
		case problem != nil:
			return resolving{}, problem
		}
		if r.ProposedAt = b.Now; !r.MovesMoney {
			r.Status, r.DecidedBy, r.DecidedAt = Approved, operator.ID, b.Now
		}
		return resolving{Result: r, Change: func() {
			set.put(r)
			for _, seen := range request.Items {
				claim(b, sequencer.Use[items](b).byID.Peek(seen.ID), r.ID, AwaitingApproval)
			}
			audit.Add(b, operator, "resolution.propose", r.ID, "")
		}}, nil
	})
	if err != nil {
		return r, false, err
	}
	replayed = r.ID != proposal.ID
	r, err = s.apply(ctx, r)
	return r, replayed, err
}

// claim moves an item between its two open statuses, which leaves its hold as it is.
func claim(b *sequencer.Batch, item ReviewItem, by id.Resolution, status Status) {
	item.Status, item.Version, item.UpdatedAt, item.Resolution = status, item.Version+1, b.Now, by
	sequencer.Use[items](b).put(item)
}

// claimed returns an item if it still waits for this resolution. New facts take it away.
func claimed(b *sequencer.Batch, itemID id.Review, by id.Resolution) (ReviewItem, bool) {
	item, _ := sequencer.Use[items](b).byID.Get(b, itemID)
	return item, item.Status == AwaitingApproval && item.Resolution == by
}

// Decide approves or rejects a proposal. Its proposer can only reject it. Deciding the same again changes nothing.
func (s *Service) Decide(ctx context.Context, operator audit.Actor, resolutionID id.Resolution, approve bool) (Resolution, error) {
	r, err := sequencer.Submit(ctx, s.Sequencer, func(b *sequencer.Batch) (resolving, error) {
		set := sequencer.Use[resolutions](b)
		r, known := set.byID.Get(b, resolutionID)
		switch {
		case !known:
			return resolving{}, errNoResolution
		case approve && r.MovesMoney && operator.ID == r.ProposedBy:
			return resolving{}, refusal.New(refusal.SecondOperator, "Authorization", "you proposed this, so another operator has to approve it")
		case r.Status != Proposed && approve == (r.Status == Rejected):
			return resolving{}, refusal.New(refusal.WrongStatus, "id", "it is %s already", r.Status)
		case r.Status != Proposed:
			return resolving{Result: r}, nil
		}
		r.Status, r.DecidedBy, r.DecidedAt = map[bool]ResolutionStatus{true: Approved, false: Rejected}[approve], operator.ID, b.Now
		var freed []ReviewItem
		for _, seen := range r.Request.Items {
			if item, waits := claimed(b, seen.ID, r.ID); waits && !approve {
				freed = append(freed, item)
			}
		}
		return resolving{Result: r, Change: func() {
			set.put(r)
			for _, item := range freed {
				claim(b, item, r.ID, ManualReview)
			}
			audit.Add(b, operator, map[bool]audit.Action{true: "resolution.approve", false: "resolution.reject"}[approve], r.ID, "")
		}}, nil
	})
	if err != nil {
		return r, err
	}
	return s.apply(ctx, r)
}

// OpenForUnknown gives each UNKNOWN movement at an institution its item now, so that they can be resolved together.
func (s *Service) OpenForUnknown(ctx context.Context, operator audit.Actor, institution id.Institution) (int, error) {
	if _, err := s.Banks.Bank(ctx, institution); err != nil {
		return 0, err
	}
	if err := audit.Record(ctx, s.DB, operator, "institution.review_unknown", institution, nil); err != nil {
		return 0, err
	}
	return s.Movements.ReviewUnknown(ctx, institution, time.Now())
}
