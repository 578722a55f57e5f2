package rest

import (
	"context"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/payee"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/payout"
	"github.com/tallyline/tallyline/internal/refund"
	"github.com/tallyline/tallyline/internal/transfer"
)

type paymentFilter struct {
	MovementFilter
	OrderRef string `query:"order_ref" maxLength:"128"`
}

func (f paymentFilter) filter() (movement.Filter, page.Request) {
	filter, request := f.MovementFilter.filter()
	filter.OrderRef = f.OrderRef
	return filter, request
}

type refundFilter struct {
	MovementFilter
	Payment id.Movement `query:"payment_intent_id"`
}

func (f refundFilter) filter() (movement.Filter, page.Request) {
	filter, request := f.MovementFilter.filter()
	filter.Payment = f.Payment
	return filter, request
}

type capture struct {
	Keyed
	ID   id.Movement `path:"id"`
	Body *payment.CaptureRequest
}

// PayeeName is the answer of a payee check.
type PayeeName struct {
	HolderName string `json:"holder_name"`
}

func (s *server) moneyRoutes() {
	serve[paymentFilter](s, resource[payment.Request, payment.Intent]{
		kind: movement.Payment, owner: auth.Merchant, path: "/v1/payment-intents", name: "payment intent",
		create: s.Payments.Create, view: payment.View, cancel: s.Payments.Cancel,
	})
	serve[refundFilter](s, resource[refund.RefundRequest, refund.Refund]{
		kind: movement.Refund, owner: auth.Merchant, path: "/v1/refunds", name: "refund", create: s.Refunds.Create, view: refund.View,
	})
	serve[MovementFilter](s, resource[payout.PayoutRequest, payout.Payout]{
		kind: movement.Payout, owner: auth.Merchant, path: "/v1/payouts", name: "payout", create: s.Payouts.Create, view: payout.View,
	})
	serve[MovementFilter](s, resource[transfer.TransferRequest, transfer.Transfer]{
		kind: movement.Transfer, owner: auth.Payer, path: "/v1/transfers", name: "transfer",
		create: s.Transfers.Create, view: transfer.View, cancel: s.Transfers.Cancel,
	})

	route(s, auth.Only(auth.Merchant), post("/v1/payment-intents/{id}/capture", "Capture a payment intent"),
		func(ctx context.Context, c call, in *capture) (*outcome[payment.Intent], error) {
			m, replayed, err := s.Payments.Capture(ctx, c.caller.ID, in.IdempotencyKey, in.ID, orZero(in.Body))
			if err != nil {
				return nil, err
			}
			return await(ctx, s, c, m, replayed, payment.View, s.Nudging(m)), nil
		})

	route(s, auth.Only(auth.Payer), post("/v1/payee-checks", "Check a payee"),
		func(ctx context.Context, _ call, in *body[payee.BankAccount]) (*reply[PayeeName], error) {
			holder, err := in.Body.Holder(ctx, s.Banks, "")
			return answer(PayeeName{holder}, err)
		})
}
