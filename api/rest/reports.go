package rest

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/api/web"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/report"
)

// ReportPeriod is exported so that huma can fill it in where it is embedded.
type ReportPeriod struct {
	Period string `query:"period" maxLength:"10" doc:"A business day such as 2027-01-31, or a month such as 2027-01. The open day by default."`
}

type reportOn struct {
	ID id.Principal `path:"id"`
	ReportPeriod
}

func (s *server) reportRoutes() {
	export := func(ctx context.Context, name, period string, write func(report.Books, context.Context, io.Writer) error) (*huma.StreamResponse, error) {
		books, err := report.Open(ctx, s.Calendar, period)
		return s.download(web.CSV, name+"-"+cmp.Or(period, string(books.LastDay))+".csv", func(ctx context.Context, out io.Writer) error {
			return write(books, ctx, out)
		}), err
	}
	for name, write := range report.Reports {
		route(s, auth.Operators(auth.RoleViewer), get("/v1/reports/"+name+".csv", "Export the "+strings.ReplaceAll(name, "-", " ")),
			func(ctx context.Context, _ call, in *ReportPeriod) (*huma.StreamResponse, error) {
				return export(ctx, name, in.Period, write)
			})
	}
	statement := func(ctx context.Context, merchant id.Principal, period string) (*huma.StreamResponse, error) {
		return export(ctx, "statement", period, func(books report.Books, ctx context.Context, out io.Writer) error {
			return books.MerchantStatement(ctx, out, merchant)
		})
	}
	route(s, auth.Only(auth.Merchant), get("/v1/balance/statement.csv", "Export your statement"),
		func(ctx context.Context, c call, in *ReportPeriod) (*huma.StreamResponse, error) {
			return statement(ctx, c.caller.ID, in.Period)
		})
	route(s, auth.Operators(auth.RoleViewer), get("/v1/merchants/{id}/statement.csv", "Export a merchant's statement"),
		func(ctx context.Context, c call, in *reportOn) (*huma.StreamResponse, error) {
			if _, err := s.reach(ctx, c, auth.Merchant, in.ID); err != nil {
				return nil, err
			}
			return statement(ctx, in.ID, in.Period)
		})
}
