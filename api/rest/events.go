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

// ResendRequest names one event. Without it, all dead letters are resent.
type ResendRequest struct {
	EventID id.Event `json:"event_id,omitempty" minLength:"1"`
}

// Resent says how many deliveries were queued.
type Resent struct {
	Queued int64 `json:"queued"`
}

type deliveryLog struct {
	ID id.Endpoint `path:"id"`
	page.Request
	Dead bool `query:"dead" doc:"Only dead letters."`
}

func (s *server) eventRoutes() {
	recipients := auth.Only(auth.Merchant, auth.Platform, auth.Participant)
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

	route(s, recipients, post("/v1/webhook-endpoints/{id}/rotate-secret", "Rotate a webhook endpoint's secret"),
		func(ctx context.Context, c call, in *action[id.Endpoint, Empty]) (*reply[webhook.Endpoint], error) {
			return answer(s.Endpoints.RotateSecret(ctx, c.caller.ID, in.ID))
		})

	route(s, recipients, get("/v1/webhook-endpoints/{id}/deliveries", "List deliveries"),
		func(ctx context.Context, c call, in *deliveryLog) (*reply[page.List[webhook.Delivery]], error) {
			return answer(s.Endpoints.Deliveries(ctx, c.caller.ID, in.ID, in.Dead, in.Request))
		})

	route(s, recipients, post("/v1/webhook-endpoints/{id}/resend", "Resend events"),
		func(ctx context.Context, c call, in *action[id.Endpoint, ResendRequest]) (*reply[Resent], error) {
			queued, err := s.Endpoints.Resend(ctx, c.caller.ID, in.ID, orZero(in.Body).EventID)
			return answer(Resent{queued}, err)
		})

	route(s, recipients, huma.Operation{Method: http.MethodDelete, Path: "/v1/webhook-endpoints/{id}", Summary: "Delete a webhook endpoint"},
		func(ctx context.Context, c call, in *one[id.Endpoint]) (*none, error) {
			return &none{}, s.Endpoints.Delete(ctx, c.caller.ID, in.ID)
		})
}
