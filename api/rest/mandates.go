package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/page"
)

func (s *server) mandateRoutes() {
	parties := auth.Only(auth.Payer, auth.Merchant)
	route(s, auth.Only(auth.Payer), create("/v1/mandates", "Grant a mandate"),
		func(ctx context.Context, c call, in *body[approval.MandateRequest]) (*reply[mandate.Mandate], error) {
			return answer(s.Approvals.GrantMandate(ctx, c.caller.ID, in.Body))
		})

	route(s, parties, get("/v1/mandates", "List mandates"),
		func(ctx context.Context, c call, in *page.Request) (*reply[page.List[mandate.Mandate]], error) {
			return answer(mandate.List(ctx, s.DB, c.caller, *in))
		})

	route(s, parties, huma.Operation{Method: http.MethodDelete, Path: "/v1/mandates/{id}", Summary: "Revoke a mandate"},
		func(ctx context.Context, c call, in *one[id.Mandate]) (*none, error) {
			return &none{}, s.Approvals.RevokeMandate(ctx, c.caller.ID, in.ID)
		})
}
