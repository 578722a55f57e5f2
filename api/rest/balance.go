package rest

import (
	"context"
	"io"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
)

// Period is exported so that huma can fill it in where it is embedded.
type Period struct {
	Currency     money.Currency `query:"currency"`
	PostedFrom   time.Time      `query:"posted_from" doc:"RFC 3339, inclusive."`
	PostedBefore time.Time      `query:"posted_before" doc:"RFC 3339, exclusive."`
}

type statementPage struct {
	Period
	page.Request
}

func (s *server) balanceRoutes() {
	merchant := auth.Only(auth.Merchant)
	route(s, merchant, get("/v1/balance", "Get the balance"), func(ctx context.Context, c call, _ *none) (*reply[page.List[balance.Balance]], error) {
		balances, err := balance.List(ctx, s.DB, c.caller.ID)
		return answer(page.All(balances), err)
	})

	route(s, merchant, get("/v1/balance/transactions", "List balance transactions"),
		func(ctx context.Context, c call, in *statementPage) (*reply[page.List[balance.Line]], error) {
			span, err := balance.Between(ctx, s.DB, in.Currency, in.PostedFrom, in.PostedBefore)
			if err != nil {
				return nil, err
			}
			return answer(balance.Lines(ctx, s.DB, c.caller.ID, span, in.Request))
		})

	route(s, merchant, get("/v1/balance/transactions.csv", "Export balance transactions"),
		func(ctx context.Context, c call, in *Period) (*huma.StreamResponse, error) {
			span, err := balance.Between(ctx, s.DB, in.Currency, in.PostedFrom, in.PostedBefore)
			return s.download(web.CSV, "balance-transactions.csv", func(ctx context.Context, out io.Writer) error {
				return balance.Export(out, func(request page.Request) (page.List[balance.Line], error) {
					return balance.Lines(ctx, s.DB, c.caller.ID, span, request)
				})
			}), err
		})

	route(s, merchant, get("/v1/payouts/{id}/items", "List a payout's items"),
		func(ctx context.Context, c call, in *pageOf[id.Movement]) (*reply[page.List[balance.Line]], error) {
			return answer(s.Payouts.Items(ctx, c.caller.ID, in.ID, in.Request))
		})
}
