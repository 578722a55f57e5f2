package console

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/internal/timeline"
)

// movementLists names the list of each kind, and the one of all kinds.
var movementLists = map[movement.Kind]string{
	movement.Payment: "payments", movement.Refund: "refunds", movement.Transfer: "transfers", movement.Payout: "payouts",
	movement.Repayment: "repayments", "": "movements",
}

func (s *console) movementRoutes() {
	for kind, name := range movementLists {
		s.get("/"+name, viewers, func(v *visit) error { return s.listMovements(v, kind) })
	}
	s.get("/movements/:id", viewers, s.showMovement)
	s.get("/movements/:id/refund", operators, s.onMovement(showRefundForm))
	s.post("/movements/:id/refund/preview", operators, s.onMovement(previewRefund), s.onMovement(showRefundForm))
	s.post("/movements/:id/refund", operators, s.onMovement(s.refund), s.onMovement(showRefundForm))
	s.post("/movements/:id/capture", operators, s.onMovement(s.capture), s.showMovement)
	s.post("/movements/:id/cancel", operators, s.onMovement(s.cancel), s.showMovement)
	s.post("/movements/:id/check", operators, s.onMovement(s.askBank), s.showMovement)
}

func (s *console) onMovement(handle func(*visit, movement.Movement) error) handler {
	return func(v *visit) error {
		m, err := s.Movements.Read(v.Ctx, id.Movement(v.Param("id")))
		if err != nil {
			return err
		}
		return handle(v, m)
	}
}

// catchUp brings the digest up to date. Only one that is very far behind stays so, and the page says that.
func (s *console) catchUp(v *visit) (err error) {
	v.Behind, err = s.digest.Step(v.Ctx)
	return err
}

type movementFilters struct {
	Name     string
	Statuses []digest.StatusCount
	Banks    provider.Listings
}

func (s *console) listMovements(v *visit, kind movement.Kind) (err error) {
	filter := digest.Filter{
		Kind: kind, Status: movement.Status(v.Query("status")), Institution: id.Institution(v.Query("institution")),
		Currency: money.Currency(strings.ToUpper(strings.TrimSpace(v.Query("currency")))), Owner: id.Principal(strings.TrimSpace(v.Query("owner"))),
	}
	if filter.From, filter.Before, err = v.period(); err != nil {
		return err
	}
	if err := s.catchUp(v); err != nil {
		return err
	}
	about := movementFilters{Name: movementLists[kind]}
	if about.Statuses, err = s.digest.Counts(v.Ctx, kind); err != nil {
		return err
	}
	if about.Banks, err = s.Banks.List(v.Ctx); err != nil {
		return err
	}
	return table[digest.Row]{
		name: about.Name,
		read: func(ctx context.Context, request page.Request) (page.List[digest.Row], error) {
			return s.digest.List(ctx, filter, request)
		},
		heading: "id,created_at,kind,status,amount,amount_minor,currency,order_ref,payment_id,owner_id,owner,institution,failure_code",
		record: func(r digest.Row) []string {
			return []string{
				string(r.ID), r.CreatedAt.Format(time.RFC3339), string(r.Kind), string(r.Status), r.Major(), strconv.FormatInt(int64(r.Minor), 10),
				string(r.Currency), spreadsheet.Text(r.OrderRef), string(r.Payment), string(r.Owner), spreadsheet.Text(r.OwnerName),
				string(r.Institution), string(r.Failure),
			}
		},
	}.serve(s, v, "movements", about)
}

type movementPage struct {
	movement.Movement
	List     string
	Parties  []auth.Principal
	Next     movement.Next
	Timeline timeline.Timeline
	Refunds  []digest.Row
	// Fulfillment is what a payment's shop has been told.
	Fulfillment payment.Fulfillment
	Refundable  money.Minor
	Cancelable  bool
	// WorkflowURL is empty unless the server knows where the Temporal UI is.
	WorkflowURL string
}

func (s *console) showMovement(v *visit) error {
	m, err := s.Movements.Read(v.Ctx, id.Movement(v.Param("id")))
	if err != nil {
		return err
	}
	// After the read, so that the timeline has all that led to the status shown.
	if err := s.catchUp(v); err != nil {
		return err
	}
	p := movementPage{
		Movement: m, List: movementLists[m.Kind], Next: m.Progress(time.Now()).Next, Cancelable: cancelable(m), WorkflowURL: s.workflowURL(string(m.ID)),
	}
	if p.Timeline, err = s.timelines().Of(v.Ctx, m); err != nil {
		return err
	}
	for _, party := range slices.Compact([]id.Principal{m.Owner, m.Payer}) {
		if party == "" {
			continue
		}
		caller, err := s.Directory.Get(v.Ctx, party)
		if err != nil {
			return err
		}
		p.Parties = append(p.Parties, caller)
	}
	if m.Kind == movement.Payment {
		p.Fulfillment, p.Refundable = payment.View(m).Fulfillment, payment.Refundable(m)
		if p.Refunds, err = s.digest.Refunds(v.Ctx, m.ID); err != nil {
			return err
		}
	}
	return v.show("movement", p)
}

func (s *console) timelines() timeline.Reader {
	return timeline.Reader{DB: s.DB, Movements: s.Movements, Links: s.Links, Endpoints: s.Endpoints, Reviews: s.Reviews}
}

func (s *console) workflowURL(workflowID string) string {
	if s.TemporalUIURL == "" {
		return ""
	}
	return strings.TrimSuffix(s.TemporalUIURL, "/") + "/namespaces/" + url.PathEscape(s.TemporalNamespace) + "/workflows/" + url.PathEscape(workflowID)
}
