package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/webhook"
)

// EndpointRequest registers a webhook endpoint.
type EndpointRequest struct {
	URL string `json:"url" maxLength:"2048" example:"https://shop.example/webhooks"`
}

func (s *server) eventRoutes() {
	recipients := auth.Only(auth.Merchant, auth.Platform)
	route(s, recipients, huma.Operation{
		Method: http.MethodGet, Path: "/v1/events", Summary: "List events",
		Description: "Oldest first. To follow the stream, pass the sequence of the last event that you saw as the cursor.",
	}, func(ctx context.Context, c call, in *page.Request) (*reply[page.List[outbox.Event]], error) {
		return answer(outbox.List(ctx, s.DB, c.caller.ID, *in))
	})

	route(s, recipients, create("/v1/webhook-endpoints", "Create a webhook endpoint"), func(ctx context.Context, c call, in *body[EndpointRequest]) (*reply[webhook.Endpoint], error) {
		return answer(s.Endpoints.Create(ctx, c.caller.ID, in.Body.URL))
	})

	route(s, recipients, get("/v1/webhook-endpoints", "List webhook endpoints"),
		func(ctx context.Context, c call, _ *none) (*reply[page.List[webhook.Endpoint]], error) {
			endpoints, err := s.Endpoints.List(ctx, c.caller.ID)
			return answer(page.All(endpoints), err)
		})

	route(s, recipients, huma.Operation{Method: http.MethodDelete, Path: "/v1/webhook-endpoints/{id}", Summary: "Delete a webhook endpoint"},
		func(ctx context.Context, c call, in *one[id.Endpoint]) (*none, error) {
			return &none{}, s.Endpoints.Delete(ctx, c.caller.ID, in.ID)
		})
}
