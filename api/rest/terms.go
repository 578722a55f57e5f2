package rest

import (
	"context"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/terms"
)

func (s *server) termsRoutes() {
	list := func(ctx context.Context, merchant id.Principal) (*reply[page.List[terms.Terms]], error) {
		all, err := s.Payouts.Terms.List(ctx, merchant)
		return answer(page.All(all), err)
	}
	route(s, auth.Only(auth.Merchant), get("/v1/terms", "List your terms"), func(ctx context.Context, c call, _ *none) (*reply[page.List[terms.Terms]], error) {
		return list(ctx, c.caller.ID)
	})

	route(s, auth.Operators(auth.RoleViewer), get("/v1/merchants/{id}/terms", "List a merchant's terms"),
		func(ctx context.Context, c call, in *one[id.Principal]) (*reply[page.List[terms.Terms]], error) {
			if _, err := s.reach(ctx, c, auth.Merchant, in.ID); err != nil {
				return nil, err
			}
			return list(ctx, in.ID)
		})

	route(s, auth.Operators(auth.RoleOperator), post("/v1/merchants/{id}/terms", "Amend a merchant's terms"),
		onCaller(s, auth.Merchant, func(ctx context.Context, c call, merchant auth.Principal, in terms.Amendment) (terms.Terms, error) {
			return s.Payouts.Terms.Amend(ctx, c.actor, merchant.ID, in)
		}))
}
