package rest

import (
	"context"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/reconcile"
)

// RunRequest names a business day at an institution.
type RunRequest struct {
	Institution id.Institution `json:"institution"`
	Day         calendar.Day   `json:"day,omitempty" doc:"The open one by default."`
}

type runPage struct {
	reconcile.RunFilter
	page.Request
}

type upload struct {
	ID id.Institution `path:"id"`
	reconcile.Upload
}

func (s *server) reconciliationRoutes() {
	viewers, operators := auth.Operators(auth.RoleViewer), auth.Operators(auth.RoleOperator)
	route(s, viewers, get("/v1/institutions/{id}/reconciliation", "Get an institution's reconciliation settings"),
		func(ctx context.Context, _ call, in *one[id.Institution]) (*reply[reconcile.ReconciliationSettings], error) {
			return answer(s.Reconciler.Settings(ctx, in.ID))
		})
	// Rules move money with nobody asked, so they are for an admin to set.
	route(s, auth.Operators(auth.RoleAdmin), post("/v1/institutions/{id}/reconciliation", "Change an institution's reconciliation settings"),
		func(ctx context.Context, c call, in *action[id.Institution, reconcile.ReconciliationChange]) (*reply[reconcile.ReconciliationSettings], error) {
			return answer(s.Reconciler.Change(ctx, c.actor, in.ID, orZero(in.Body)))
		})
	route(s, operators, uploading(post("/v1/institutions/{id}/statements", "Import a statement")),
		func(ctx context.Context, c call, in *upload) (*reply[page.List[reconcile.ImportedDay]], error) {
			days, err := s.Reconciler.Import(ctx, c.actor, in.ID, c.file, in.Upload)
			return answer(page.All(days), err)
		})
	route(s, viewers, get("/v1/statements/{id}/file", "Get a statement's original"),
		func(ctx context.Context, _ call, in *one[id.Statement]) (*huma.StreamResponse, error) {
			st, err := s.Reconciler.Statement(ctx, in.ID)
			return s.download("application/octet-stream", string(st.ID), func(ctx context.Context, out io.Writer) error {
				return s.Reconciler.WriteOriginal(ctx, st, out)
			}), err
		})
	route(s, operators, post("/v1/reconciliations", "Reconcile a day now"), func(ctx context.Context, c call, in *body[RunRequest]) (*reply[reconcile.Reconciliation], error) {
		return answer(s.Reconciler.Start(ctx, c.actor, in.Body.Institution, in.Body.Day))
	})
	route(s, viewers, get("/v1/reconciliations", "List reconciliation runs"),
		func(ctx context.Context, _ call, in *runPage) (*reply[page.List[reconcile.Reconciliation]], error) {
			return answer(s.Reconciler.List(ctx, in.RunFilter, in.Request))
		})
	route(s, viewers, get("/v1/reconciliations/{id}", "Get a reconciliation run"),
		func(ctx context.Context, _ call, in *one[id.Run]) (*reply[reconcile.Reconciliation], error) {
			return answer(s.Reconciler.Get(ctx, in.ID))
		})
}
