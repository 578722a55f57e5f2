package rest

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
)

func (s *server) linkRoutes() {
	payer := auth.Only(auth.Payer)
	route(s, payer, create("/v1/account-link-sessions", "Start linking accounts"),
		func(ctx context.Context, c call, in *body[accountlink.SessionRequest]) (*reply[accountlink.Session], error) {
			return answer(s.Links.Start(ctx, c.caller, in.Body))
		})

	route(s, payer, get("/v1/account-link-sessions/{id}", "Get a link session"),
		func(ctx context.Context, c call, in *one[id.LinkSession]) (*reply[accountlink.Session], error) {
			return answer(s.Links.Session(ctx, c.caller.ID, in.ID))
		})

	route(s, payer, get("/v1/account-links", "List account links"),
		func(ctx context.Context, c call, _ *none) (*reply[page.List[accountlink.LinkedAccount]], error) {
			accounts, err := s.Links.List(ctx, c.caller.ID)
			return answer(page.All(accounts), err)
		})

	route(s, payer, get("/v1/account-links/{id}", "Get an account link"),
		func(ctx context.Context, c call, in *one[id.Link]) (*reply[accountlink.LinkedAccount], error) {
			return answer(s.Links.Read(ctx, c.caller.ID, in.ID))
		})

	route(s, payer, huma.Operation{Method: http.MethodDelete, Path: "/v1/account-links/{id}", Summary: "Revoke an account link"},
		func(ctx context.Context, c call, in *one[id.Link]) (*none, error) {
			return &none{}, s.Links.Revoke(ctx, c.caller.ID, in.ID)
		})

	route(s, payer, get("/v1/account-links/{id}/transactions", "List an account's transactions"),
		func(ctx context.Context, c call, in *pageOf[id.Link]) (*reply[page.List[provider.Transaction]], error) {
			return answer(s.Links.Transactions(ctx, c.caller.ID, in.ID, in.Request))
		})
}
