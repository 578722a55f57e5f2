package console

import (
	"context"
	"slices"
	"time"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/internal/timeline"
)

func (s *console) reviewRoutes() {
	s.get("/review", viewers, s.showQueue)
	s.post("/institutions/:id/review-unknown", operators, s.reviewUnknown, s.showQueue)
	s.get("/review/:id", viewers, s.showItem)
	s.post("/review/:id/preview", operators, s.previewResolution, s.showItem)
	s.get("/bulk", operators, s.showBulk)
	s.post("/bulk/preview", operators, s.previewResolution, s.showBulk)
	s.get("/journal-entry", operators, s.showEntryForm)
	s.post("/journal-entry/preview", operators, s.previewResolution, s.showEntryForm)

	s.get("/resolutions", viewers, s.listResolutions)
	s.post("/resolutions", operators, s.propose, s.showQueue)
	s.get("/resolutions/:id", viewers, s.showResolution)
	s.post("/resolutions/:id/decision", operators, s.decide, s.showResolution)
}

// queue is what waits for operators, by institution.
type queue struct {
	Groups    []review.ReviewGroup
	Doubts    []digest.Doubt
	Proposals []review.Resolution
}

func (s *console) readQueue(v *visit) (q queue, err error) {
	if q.Groups, err = s.Reviews.Groups(v.Ctx); err != nil {
		return q, err
	}
	if q.Doubts, err = s.digest.Doubts(v.Ctx); err != nil {
		return q, err
	}
	proposals, err := s.Reviews.Resolutions(v.Ctx, review.Proposed, page.Request{Limit: pageRows})
	q.Proposals = proposals.Data
	return q, err
}

func (v *visit) itemFilter() review.Filter {
	return review.Filter{Institution: id.Institution(v.Request.FormValue("institution")), Reason: movement.ReviewReason(v.Request.FormValue("reason"))}
}

func (s *console) items(filter review.Filter) table[review.ReviewItem] {
	return table[review.ReviewItem]{
		name: "review-items",
		read: func(ctx context.Context, request page.Request) (page.List[review.ReviewItem], error) {
			return s.Reviews.List(ctx, filter, request)
		},
		heading: "id,opened_at,status,reason,institution,day,movement_id,reference,currency,in_doubt,ledger,bank,detail",
		record: func(i review.ReviewItem) []string {
			c := i.Currency
			return []string{
				string(i.ID), i.OpenedAt.Format(time.RFC3339), string(i.Status), string(i.Reason), string(i.Institution), string(i.Day), string(i.Movement),
				spreadsheet.Text(string(i.Reference)), string(c), major(i.Amount, c), major(i.Ledger, c), major(i.Bank, c), spreadsheet.Text(i.Detail),
			}
		},
	}
}

func (s *console) showQueue(v *visit) error {
	if err := s.catchUp(v); err != nil {
		return err
	}
	q, err := s.readQueue(v)
	if err != nil {
		return err
	}
	return s.items(v.itemFilter()).serve(s, v, "review", q)
}

func (s *console) reviewUnknown(v *visit) error {
	institution := id.Institution(v.Param("id"))
	if _, err := s.Reviews.OpenForUnknown(v.Ctx, v.Actor, institution); err != nil {
		return err
	}
	return v.SeeOther(root + "/bulk?reason=" + string(movement.StillUnknown) + "&institution=" + string(institution))
}

type itemPage struct {
	review.ReviewItem
	Run      id.Run
	Timeline timeline.Timeline
}

func (s *console) showItem(v *visit) error {
	item, err := s.Reviews.Get(v.Ctx, id.Review(v.Param("id")))
	if err != nil {
		return err
	}
	p := itemPage{ReviewItem: item}
	if item.Day != "" {
		p.Run = reconcile.RunID(item.Institution, item.Day)
	}
	if p.Timeline, err = s.timelines().Around(v.Ctx, string(item.ID), timeline.Timeline{{At: item.OpenedAt, Review: &item}}); err != nil {
		return err
	}
	return v.show("item", p)
}

type bulkPage struct {
	review.Filter
	Items []review.ReviewItem
	// Actions can each resolve at least one of them.
	Actions []review.Action
	// More says that others have to wait for a second resolution.
	More bool
}

func (s *console) showBulk(v *visit) error {
	p := bulkPage{Filter: v.itemFilter()}
	// Items that a proposal has claimed are open too, and must not crowd the others out.
	for request := (page.Request{Limit: review.MaxItems}); !p.More; {
		open, err := s.Reviews.List(v.Ctx, p.Filter, request)
		if err != nil {
			return err
		}
		p.Items = append(p.Items, slices.DeleteFunc(open.Data, func(i review.ReviewItem) bool { return i.Status != review.ManualReview })...)
		p.More, p.Items = len(p.Items) > review.MaxItems, p.Items[:min(len(p.Items), review.MaxItems)]
		if open.NextCursor == nil {
			break
		}
		request.Cursor = *open.NextCursor
	}
	for _, item := range p.Items {
		for _, action := range item.Actions {
			if action != review.MatchMovement && !slices.Contains(p.Actions, action) { // Each line has its own movement.
				p.Actions = append(p.Actions, action)
			}
		}
	}
	return v.show("bulk", p)
}

func (s *console) showEntryForm(v *visit) error {
	banks, err := s.Banks.List(v.Ctx)
	if err != nil {
		return err
	}
	return v.show("journal-entry", banks)
}
