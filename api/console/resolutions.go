package console

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/ledger"
)

// readResolution takes only the fields that belong to the action: the form has them all.
func readResolution(f *form) review.ResolutionRequest {
	request := review.ResolutionRequest{Action: review.Action(f.required("action")), Note: f.required("note")}
	for _, seen := range f.v.Request.PostForm["item"] {
		itemID, version, _ := strings.Cut(seen, " ")
		number, _ := strconv.Atoi(version) // No item is at version 0, so what cannot be read is refused as stale.
		request.Items = append(request.Items, review.Seen{ID: id.Review(itemID), Version: number})
	}
	switch request.Action {
	case review.CreditMerchant, review.DebitMerchant:
		request.Merchant = id.Principal(f.text("merchant"))
	case review.RepayPayer:
		request.Link = id.Link(f.text("link"))
	case review.MatchMovement:
		request.Link = id.Link(f.text("link"))
		for i := range request.Items {
			request.Items[i].Movement = id.Movement(f.required("movement"))
		}
	case review.Book:
		request.Account = ledger.Kind(f.text("account"))
	case review.JournalEntry:
		amount := f.money()
		request.Account, request.Institution = ledger.Kind(f.text("account")), id.Institution(f.text("bank"))
		if request.Amount, request.Currency = amount.Minor, amount.Currency; f.required("direction") != "in" {
			request.Amount = -amount.Minor
		}
	}
	return request
}

type resolutionPage struct {
	review.Resolution
	// Totals are what all of its effects post together.
	Totals []review.PreviewEntry
	// Feasible are the items that have no problem.
	Feasible          []review.Seen
	Problems          int
	Proposer, Decider auth.Principal
}

func summarize(r review.Resolution) resolutionPage {
	p := resolutionPage{Resolution: r}
	for position, effect := range r.Effects {
		if effect.Problem != "" {
			p.Problems++
			continue
		}
		if position < len(r.Request.Items) {
			p.Feasible = append(p.Feasible, r.Request.Items[position])
		}
		for _, entry := range effect.Entries {
			if i := slices.IndexFunc(p.Totals, func(total review.PreviewEntry) bool { return total.Account == entry.Account }); i >= 0 {
				p.Totals[i].Minor += entry.Minor
			} else {
				p.Totals = append(p.Totals, entry)
			}
		}
	}
	return p
}

func (s *console) previewResolution(v *visit) error {
	f := &form{v: v}
	request := readResolution(f)
	if err := validate(f, request); err != nil {
		return err
	}
	preview, err := s.Reviews.Preview(v.Ctx, request)
	if err != nil {
		return err
	}
	v.Request.PostForm.Del("item") // The page passes on only those that are feasible.
	return v.show("resolution", summarize(preview))
}

func (s *console) propose(v *visit) error {
	f := &form{v: v}
	request, key := readResolution(f), f.key()
	if err := validate(f, request); err != nil {
		return err
	}
	proposed, _, err := s.Reviews.Propose(v.Ctx, v.Actor, key, request)
	if err != nil {
		return err
	}
	return v.SeeOther(href(proposed.ID))
}

func (s *console) decide(v *visit) error {
	f := &form{v: v}
	decision := f.text("decision")
	if decision != "approve" && decision != "reject" {
		f.refuse("decision", "must be approve or reject")
		return f.fault
	}
	decided, err := s.Reviews.Decide(v.Ctx, v.Actor, id.Resolution(v.Param("id")), decision == "approve")
	if err != nil {
		return err
	}
	return v.SeeOther(href(decided.ID))
}

func (s *console) showResolution(v *visit) error {
	r, err := s.Reviews.Resolution(v.Ctx, id.Resolution(v.Param("id")))
	if err != nil {
		return err
	}
	p := summarize(r)
	if p.Proposer, err = s.Directory.Get(v.Ctx, r.ProposedBy); err == nil && r.DecidedBy != "" {
		p.Decider, err = s.Directory.Get(v.Ctx, r.DecidedBy)
	}
	if err != nil {
		return err
	}
	return v.show("resolution", p)
}

func (s *console) listResolutions(v *visit) error {
	return table[review.Resolution]{
		name: "resolutions",
		read: func(ctx context.Context, request page.Request) (page.List[review.Resolution], error) {
			return s.Reviews.Resolutions(ctx, review.ResolutionStatus(v.Query("status")), request)
		},
		heading: "id,proposed_at,status,action,items,proposed_by,decided_by,note",
		record: func(r review.Resolution) []string {
			return []string{
				string(r.ID), r.ProposedAt.Format(time.RFC3339), string(r.Status), string(r.Request.Action), strconv.Itoa(len(r.Request.Items)),
				string(r.ProposedBy), string(r.DecidedBy), spreadsheet.Text(r.Request.Note),
			}
		},
	}.serve(s, v, "resolutions", nil)
}
