package rest

import (
	"context"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/repayment"
	"github.com/tallyline/tallyline/internal/review"
)

type itemPage struct {
	review.Filter
	page.Request
}

type resolutionPage struct {
	Status review.ResolutionStatus `query:"status" enum:"AWAITING_APPROVAL,APPROVED,APPLIED,REJECTED"`
	page.Request
}

// InReview counts an institution's UNKNOWN movements, each of which now has a review item.
type InReview struct {
	Count int `json:"count"`
}

func (s *server) reviewRoutes() {
	viewers, operators := auth.Operators(auth.RoleViewer), auth.Operators(auth.RoleOperator)
	route(s, viewers, get("/v1/review-items", "List review items"), func(ctx context.Context, _ call, in *itemPage) (*reply[page.List[review.ReviewItem]], error) {
		return answer(s.Reviews.List(ctx, in.Filter, in.Request))
	})
	route(s, viewers, get("/v1/review-items/{id}", "Get a review item"), func(ctx context.Context, _ call, in *one[id.Review]) (*reply[review.ReviewItem], error) {
		return answer(s.Reviews.Get(ctx, in.ID))
	})
	route(s, viewers, get("/v1/review-groups", "Sum the open review items up"), func(ctx context.Context, _ call, _ *none) (*reply[page.List[review.ReviewGroup]], error) {
		groups, err := s.Reviews.Groups(ctx)
		return answer(page.All(groups), err)
	})
	route(s, operators, post("/v1/institutions/{id}/review-unknown", "Open a review item for each UNKNOWN movement"),
		func(ctx context.Context, c call, in *action[id.Institution, Empty]) (*reply[InReview], error) {
			count, err := s.Reviews.OpenForUnknown(ctx, c.actor, in.ID)
			return answer(InReview{count}, err)
		})

	route(s, viewers, post("/v1/resolution-previews", "Preview a resolution"), func(ctx context.Context, _ call, in *body[review.ResolutionRequest]) (*reply[review.Resolution], error) {
		return answer(s.Reviews.Preview(ctx, in.Body))
	})
	route(s, operators, create("/v1/resolutions", "Propose a resolution"), func(ctx context.Context, c call, in *creation[review.ResolutionRequest]) (*outcome[review.Resolution], error) {
		proposed, replayed, err := s.Reviews.Propose(ctx, c.actor, in.IdempotencyKey, in.Body)
		return outcomeOf(proposed, replayed), err
	})
	for verb, summary := range map[string]string{"approve": "Approve a resolution", "reject": "Reject a resolution"} {
		route(s, operators, post("/v1/resolutions/{id}/"+verb, summary), func(ctx context.Context, c call, in *action[id.Resolution, Empty]) (*reply[review.Resolution], error) {
			return answer(s.Reviews.Decide(ctx, c.actor, in.ID, verb == "approve"))
		})
	}
	route(s, viewers, get("/v1/resolutions", "List resolutions"), func(ctx context.Context, _ call, in *resolutionPage) (*reply[page.List[review.Resolution]], error) {
		return answer(s.Reviews.Resolutions(ctx, in.Status, in.Request))
	})
	route(s, viewers, get("/v1/resolutions/{id}", "Get a resolution"), func(ctx context.Context, _ call, in *one[id.Resolution]) (*reply[review.Resolution], error) {
		return answer(s.Reviews.Resolution(ctx, in.ID))
	})
	route(s, viewers, get("/v1/repayments/{id}", "Get a repayment"), func(ctx context.Context, _ call, in *one[id.Movement]) (*reply[repayment.Repayment], error) {
		m, err := s.Movements.Read(ctx, in.ID)
		if err == nil && m.Kind != movement.Repayment {
			err = refusal.New(refusal.NotFound, "id", "there is no such repayment")
		}
		return answer(repayment.View(m), err)
	})
}
