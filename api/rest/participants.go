package rest

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/participant"
)

type funding struct {
	Keyed
	ID   string `path:"id"`
	Body interbank.FundingRequest
}

type statementOf struct {
	ID string `path:"id"`
	StatementDay
}

// BusinessCalendar is the calendar that holds from a day on.
type BusinessCalendar struct {
	calendar.Calendar
	From    calendar.Day `json:"from" doc:"Days before this one go by an earlier calendar."`
	OpenDay calendar.Day `json:"open_day"`
}

type settlementAccounts = reply[page.List[participant.SettlementAccount]]

// participantRoutes take a participant's id, its member id or its BIC alike.
func (s *server) participantRoutes() {
	viewers, entry := auth.Operators(auth.RoleViewer), "/v1/rtgs/participants/{id}"
	accounts := func(ctx context.Context, name string) (*settlementAccounts, error) {
		p, err := s.Participants.Get(ctx, name)
		if err != nil {
			return nil, err
		}
		all, err := s.Participants.Accounts(ctx, p.ID)
		return answer(page.All(all), err)
	}
	route(s, auth.Only(auth.Participant), get("/v1/rtgs/accounts", "List your settlement accounts"),
		func(ctx context.Context, c call, _ *none) (*settlementAccounts, error) {
			return accounts(ctx, string(c.caller.ID))
		})
	route(s, viewers, get(entry+"/accounts", "List a participant's settlement accounts"),
		func(ctx context.Context, _ call, in *one[string]) (*settlementAccounts, error) {
			return accounts(ctx, in.ID)
		})
	route(s, viewers, get(entry+"/statement", "Get a participant's camt.053"),
		func(ctx context.Context, _ call, in *statementOf) (*huma.StreamResponse, error) {
			return s.statement(ctx, in.ID, in.Day)
		})

	members := auth.Operators(auth.RoleViewer, auth.Participant)
	route(s, members, get("/v1/rtgs/participants", "List the directory"),
		func(ctx context.Context, _ call, in *page.Request) (*reply[page.List[participant.Participant]], error) {
			return answer(s.Participants.List(ctx, *in))
		})
	route(s, members, get(entry, "Look a participant up"), func(ctx context.Context, _ call, in *one[string]) (*reply[participant.Participant], error) {
		return answer(s.Participants.Get(ctx, in.ID))
	})
	route(s, auth.Operators(auth.RoleAdmin), post(entry, "Change a participant's entry"),
		func(ctx context.Context, c call, in *action[string, participant.Registration]) (*reply[participant.Participant], error) {
			return answer(s.Participants.Register(ctx, c.actor, in.ID, orZero(in.Body)))
		})
	for verb, summary := range map[string]string{"suspend": "Suspend a participant", "resume": "Resume a participant"} {
		route(s, auth.Operators(auth.RoleOperator), post(entry+"/"+verb, summary),
			func(ctx context.Context, c call, in *action[string, Empty]) (*reply[participant.Participant], error) {
				return answer(s.Participants.SetSuspended(ctx, c.actor, in.ID, verb == "suspend"))
			})
	}
	for direction, op := range map[interbank.Direction]huma.Operation{
		interbank.Fund: create(entry+"/fund", "Fund a settlement account"), interbank.Defund: create(entry+"/defund", "Defund a settlement account"),
	} {
		route(s, auth.Operators(auth.RoleOperator), op, func(ctx context.Context, c call, in *funding) (*outcome[interbank.Funding], error) {
			posted, replayed, err := s.Interbank.Fund(ctx, c.actor, in.IdempotencyKey, in.ID, direction, in.Body)
			return outcomeOf(posted, replayed), err
		})
	}

	route(s, members, get("/v1/calendar", "Get the business calendar"), func(ctx context.Context, c call, _ *none) (*reply[BusinessCalendar], error) {
		days, err := s.Calendar.Get(ctx)
		return answer(BusinessCalendar{days, days.From(), days.At(c.arrivedAt)}, err)
	})
	route(s, auth.Operators(auth.RoleAdmin), post("/v1/calendar", "Replace the business calendar"),
		func(ctx context.Context, c call, in *body[calendar.Calendar]) (*reply[BusinessCalendar], error) {
			days, err := s.Calendar.Set(ctx, c.actor, in.Body)
			return answer(BusinessCalendar{days, days.From(), days.At(c.arrivedAt)}, err)
		})
}
