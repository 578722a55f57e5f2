package rest

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/api/gateway"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/page"
)

// viewer is whose interbank data the caller sees.
func (c call) viewer() id.Principal {
	if c.caller.Kind == auth.Operator {
		return interbank.Everyone
	}
	return c.caller.ID
}

type transactionFilter struct {
	page.Request
	Status iso20022.Status `query:"status" enum:"RCVD,ACTC,PDNG,ACSP,ACCC,RJCT"`
}

// StatementDay is exported so that huma can fill it in where it is embedded.
type StatementDay struct {
	Day calendar.Day `query:"day" doc:"A business day, such as 2027-01-31. The open one by default."`
}

func (s *server) interbankRoutes() {
	parties, transaction := auth.Operators(auth.RoleViewer, auth.Participant), "/v1/rtgs/transactions/{id}"
	route(s, parties, get("/v1/rtgs/transactions", "List interbank transactions"),
		func(ctx context.Context, c call, in *transactionFilter) (*reply[page.List[interbank.InterbankTransaction]], error) {
			return answer(s.Interbank.List(ctx, c.viewer(), in.Status, in.Request))
		})
	route(s, parties, get(transaction, "Get an interbank transaction"),
		func(ctx context.Context, c call, in *one[id.Movement]) (*reply[interbank.InterbankTransaction], error) {
			t, err := s.Interbank.Get(ctx, c.viewer(), in.ID)
			return answer(t.View(), err)
		})
	documentRoute(s, parties, get(transaction+"/status", "Get a transaction's pacs.002"),
		func(ctx context.Context, out io.Writer, viewer id.Principal, transactionID id.Movement) error {
			t, err := s.Interbank.Get(ctx, viewer, transactionID)
			return cmp.Or(err, t.WriteStatus(out, time.Now()))
		})
	documentRoute(s, parties, get(transaction+"/notification", "Get a transaction's camt.054"), s.Interbank.WriteNotification)
	route(s, parties, get(gateway.Path+"/{id}/status", "Get a message's pacs.002"),
		func(ctx context.Context, c call, in *one[id.Message]) (*huma.StreamResponse, error) {
			m, err := s.Interbank.Message(ctx, c.viewer(), in.ID)
			if err != nil {
				return nil, err
			}
			report, err := s.Interbank.Report(ctx, m)
			return s.download(gateway.ContentType, string(in.ID)+".xml", report.Write), err
		})
	route(s, parties, get(transaction+"/payment", "Get a transaction as it was sent"),
		func(ctx context.Context, c call, in *one[id.Movement]) (*huma.StreamResponse, error) {
			document, err := s.Interbank.Payment(ctx, c.viewer(), in.ID)
			return s.stored(gateway.ContentType, string(in.ID)+".xml", document, err)
		})
	route(s, parties, get(gateway.Path+"/{id}", "Get a message as it was sent"),
		func(ctx context.Context, c call, in *one[id.Message]) (*huma.StreamResponse, error) {
			m, err := s.Interbank.Message(ctx, c.viewer(), in.ID)
			return s.download("application/xml", string(in.ID)+".xml", s.Interbank.Original(m)), err
		})
	route(s, auth.Only(auth.Participant), get("/v1/rtgs/statement", "Get your camt.053"),
		func(ctx context.Context, c call, in *StatementDay) (*huma.StreamResponse, error) {
			return s.statement(ctx, string(c.caller.ID), in.Day)
		})
}

// documentRoute serves a message of ours about one transaction.
func documentRoute(s *server, access auth.Access, op huma.Operation, write func(context.Context, io.Writer, id.Principal, id.Movement) error) {
	route(s, access, op, func(ctx context.Context, c call, in *one[id.Movement]) (*huma.StreamResponse, error) {
		var document bytes.Buffer
		err := write(ctx, &document, c.viewer(), in.ID)
		return s.stored(gateway.ContentType, string(in.ID)+".xml", document.Bytes(), err)
	})
}

func (s *server) statement(ctx context.Context, participant string, day calendar.Day) (*huma.StreamResponse, error) {
	statement, err := s.Interbank.Statement(ctx, participant, day)
	return s.download(gateway.ContentType, "camt.053-"+string(statement.Day)+".xml", statement.Write), err
}
