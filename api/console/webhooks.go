package console

import (
	"bytes"
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/outbox"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
)

func (s *console) webhookRoutes() {
	s.get("/webhooks", viewers, s.listUndelivered)
	s.get("/events/:id", viewers, s.showEvent)
	s.get("/endpoints/:id", viewers, s.showEndpoint)
	s.post("/endpoints/:id/resend", operators, s.resend, s.showEndpoint)
}

func (s *console) listUndelivered(v *visit) error {
	dead := v.Query("state") != string(webhook.Pending)
	endpoints, err := s.Endpoints.WithDeadLetters(v.Ctx)
	if err != nil {
		return err
	}
	return table[webhook.Letter]{
		name: "undelivered-events",
		read: func(ctx context.Context, request page.Request) (page.List[webhook.Letter], error) {
			return s.Endpoints.Undelivered(ctx, dead, request)
		},
		heading: "event_id,created_at,type,object_id,state,attempts,endpoint_id,url,owner_id",
		record: func(l webhook.Letter) []string {
			return []string{
				string(l.EventID), l.CreatedAt.Format(time.RFC3339), string(l.Type), l.Object, string(l.State), strconv.Itoa(l.Attempts),
				string(l.Endpoint), spreadsheet.Text(l.URL), string(l.Owner),
			}
		},
	}.serve(s, v, "webhooks", endpoints)
}

func (s *console) showEvent(v *visit) (err error) {
	var p struct {
		outbox.Addressed
		Body    bytes.Buffer
		Letters []webhook.Letter
	}
	if p.Addressed, err = outbox.Find(v.Ctx, s.DB, id.Event(v.Param("id"))); err != nil {
		return err
	}
	encoder := json.NewEncoder(&p.Body)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(p.Event); err != nil {
		return err
	}
	if p.Letters, err = s.Endpoints.LettersOf(v.Ctx, []sequencer.EventSeq{p.Event.Sequence}); err != nil {
		return err
	}
	return v.show("event", &p)
}

func (s *console) showEndpoint(v *visit) error {
	endpoint, err := s.Endpoints.Standing(v.Ctx, id.Endpoint(v.Param("id")))
	if err != nil {
		return err
	}
	log, err := s.Endpoints.Deliveries(v.Ctx, endpoint.Owner, endpoint.ID, false, v.paging())
	if err != nil {
		return err
	}
	return v.show("endpoint", tablePage[webhook.Delivery]{log, endpoint})
}

// resend queues one event, or without one all of the endpoint's dead letters.
func (s *console) resend(v *visit) error {
	endpoint, err := s.Endpoints.Standing(v.Ctx, id.Endpoint(v.Param("id")))
	if err != nil {
		return err
	}
	eventID := id.Event(v.Field("event"))
	if eventID == "" {
		_, err = s.Endpoints.Resend(v.Ctx, endpoint.Owner, endpoint.ID, "")
		err = audited(s, v, "webhook.replay_dead_letters", endpoint.ID, err)
	} else if event, missing := outbox.Find(v.Ctx, s.DB, eventID); missing != nil {
		return missing
	} else {
		_, err = s.Endpoints.Resend(v.Ctx, endpoint.Owner, endpoint.ID, eventID)
		err = audited(s, v, "webhook.resend", event.Object, err)
	}
	if err != nil {
		return err
	}
	return v.finish(v.Varied("done", ""), queued)
}
