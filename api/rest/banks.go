package rest

import (
	"context"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
)

type bankWebhook struct {
	Institution id.Institution `path:"institution"`
	RawBody     []byte         `contentType:"application/json"`
}

func (s *server) bankRoutes() {
	report := post("/v1/bank-webhooks/{institution}", "Report on a request")
	report.Description = "For banks. The Standard Webhooks signature is the credential. The answer comes once the report is stored."
	report.SkipValidateBody = true // The signature is checked first, on the raw bytes.
	route(s, anyone, report, func(ctx context.Context, c call, in *bankWebhook) (*none, error) {
		return &none{}, s.Inbox.Receive(ctx, in.Institution, c.header, in.RawBody)
	})

	route(s, auth.Only(auth.Kinds...), get("/v1/institutions", "List institutions"),
		func(ctx context.Context, _ call, _ *none) (*reply[page.List[provider.Listing]], error) {
			institutions, err := s.Banks.List(ctx)
			return answer(page.All(institutions), err)
		})

	route(s, auth.Operators(auth.RoleViewer), get("/v1/institutions/{id}/settings", "Get an institution's settings"),
		func(ctx context.Context, _ call, in *one[id.Institution]) (*reply[provider.Settings], error) {
			bank, err := s.Banks.Bank(ctx, in.ID)
			if err != nil {
				return nil, err
			}
			return answer(bank.Settings, nil)
		})

	route(s, auth.Operators(auth.RoleOperator), post("/v1/institutions/{id}/settings", "Change an institution's settings"),
		func(ctx context.Context, c call, in *action[id.Institution, provider.SettingsChange]) (*reply[provider.Settings], error) {
			return answer(s.Banks.Change(ctx, c.actor, in.ID, orZero(in.Body)))
		})

	route(s, auth.Operators(auth.RoleViewer), get("/v1/movements/{id}/evidence", "List a movement's evidence"),
		func(ctx context.Context, _ call, in *pageOf[id.Movement]) (*reply[page.List[movement.Observation]], error) {
			return answer(s.Movements.Evidence(ctx, in.ID, in.Request))
		})
}
