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

type oneEndpoint struct {
	ID id.Endpoint `path:"id"`
}

func (s *server) eventRoutes() {
	route(s, auth.Merchant, huma.Operation{
		Method: http.MethodGet, Path: "/v1/events", Summary: "List events",
		Description: "Oldest first. To follow the stream, pass the sequence of the last event that you saw as the cursor.",
	}, func(ctx context.Context, c call, in *page.Request) (*reply[page.List[outbox.Event]], error) {
		return answer(outbox.List(ctx, s.DB, c.caller.ID, *in))
	})

	route(s, auth.Merchant, huma.Operation{
		Method: http.MethodPost, Path: "/v1/webhook-endpoints", Summary: "Create a webhook endpoint", DefaultStatus: http.StatusCreated,
	}, func(ctx context.Context, c call, in *struct{ Body EndpointRequest }) (*reply[webhook.Endpoint], error) {
		return answer(s.Endpoints.Create(ctx, c.caller.ID, in.Body.URL))
	})

	route(s, auth.Merchant, huma.Operation{Method: http.MethodGet, Path: "/v1/webhook-endpoints", Summary: "List webhook endpoints"},
		func(ctx context.Context, c call, _ *struct{}) (*reply[page.List[webhook.Endpoint]], error) {
			endpoints, err := s.Endpoints.List(ctx, c.caller.ID)
			return answer(page.All(endpoints), err)
		})

	route(s, auth.Merchant, huma.Operation{Method: http.MethodDelete, Path: "/v1/webhook-endpoints/{id}", Summary: "Delete a webhook endpoint"},
		func(ctx context.Context, c call, in *oneEndpoint) (*struct{}, error) {
			return &struct{}{}, s.Endpoints.Delete(ctx, c.caller.ID, in.ID)
		})
}
