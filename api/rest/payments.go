package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/payment"
)

type paymentFilter struct {
	MovementFilter
	Status   movement.Status `query:"status" enum:"REQUIRES_PAYMENT_METHOD,REQUIRES_AUTH,PROCESSING,UNKNOWN,SUCCEEDED,FAILED,CANCELED"`
	OrderRef string          `query:"order_ref" maxLength:"128"`
}

func (s *server) paymentRoutes() {
	merchant := auth.Only(auth.Merchant)
	route(s, merchant, huma.Operation{
		Method: http.MethodPost, Path: "/v1/payment-intents", Summary: "Create a payment intent", DefaultStatus: http.StatusCreated,
		Description: "Answers 201 whatever the status: once the payment is settled or needs someone, or after three seconds.",
	}, func(ctx context.Context, c call, in *creation[payment.Request]) (*created[payment.Intent], error) {
		m, replayed, err := s.Payments.Create(ctx, c.caller.ID, in.IdempotencyKey, in.Body)
		if err != nil {
			return nil, err
		}
		return start(ctx, s, c, m, replayed, payment.View), nil
	})

	route(s, merchant, get("/v1/payment-intents/{id}", "Get a payment intent"),
		func(ctx context.Context, c call, in *one[id.Movement]) (*reply[payment.Intent], error) {
			m, err := s.Movements.Get(ctx, c.caller.ID, movement.Payment, in.ID)
			return answer(payment.View(m), err)
		})

	route(s, merchant, huma.Operation{
		Method: http.MethodGet, Path: "/v1/payment-intents", Summary: "List payment intents", Description: "Newest first.",
	}, func(ctx context.Context, c call, in *paymentFilter) (*reply[page.List[payment.Intent]], error) {
		filter := in.with(in.Status)
		filter.OrderRef = in.OrderRef
		return answer(movement.List(ctx, s.Movements, c.caller.ID, movement.Payment, filter, in.Request, payment.View))
	})
}
