package console

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/interbank"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/internal/timeline"
)

const (
	// maxParticipants bounds the directory that a page holds. Beyond it, a bank shows by its id.
	maxParticipants = 2000
	// maxShownXML is how much of a message its page shows. The download has all of it.
	maxShownXML = 64 << 10
)

func (s *console) interbankRoutes() {
	s.get("/interbank", everyone, s.listInterbank)
	s.get("/interbank/:id", everyone, s.showTransaction)
	s.get("/messages/:id", everyone, s.showMessage)
	s.get("/camt053", everyone, s.downloadStatement)
	s.get("/send", participants, s.showSendForm)
	s.post("/send/preview", participants, s.previewTransfer, s.showSendForm)
	s.post("/send", participants, s.sendTransfer, s.showSendForm)

	again := s.onCaller(s.showCaller)
	s.post("/callers/:id/funding", operators, s.onCaller(s.fund), again)
	s.post("/callers/:id/suspension", operators, s.onCaller(s.setSuspended), again)
	s.post("/callers/:id/entry", admins, s.onCaller(s.register), again)
}

// viewer is whose interbank data the visitor sees. Only an operator may narrow that by the URL.
func (v *visit) viewer(asked string) id.Principal {
	if v.Caller.Kind == auth.Operator {
		return id.Principal(asked)
	}
	return v.Caller.ID
}

// readDirectory lets the page name banks.
func (s *console) readDirectory(v *visit) error {
	all, err := s.Participants.List(v.Ctx, page.Request{Limit: maxParticipants})
	v.Directory = all.Data
	return err
}

// Member returns a bank's entry, or else one that has the id for a name.
func (v *visit) Member(name any) participant.Participant {
	participantID := id.Principal(text(name))
	for _, p := range v.Directory {
		if p.ID == participantID {
			return p
		}
	}
	return participant.Participant{ID: participantID, Name: string(participantID)}
}

type settlement struct {
	participant.Participant
	Accounts []participant.SettlementAccount
}

func (s *console) listInterbank(v *visit) (err error) {
	if err := s.readDirectory(v); err != nil {
		return err
	}
	viewer, about := v.viewer(v.Query("participant")), struct {
		Balances []settlement
		// More says that there are banks beyond those with Balances.
		More bool
	}{}
	for _, p := range v.Directory {
		if viewer != interbank.Everyone && viewer != p.ID {
			continue
		}
		if about.More = len(about.Balances) == pageRows; about.More {
			break
		}
		accounts, err := s.Participants.Accounts(v.Ctx, p.ID)
		if err != nil {
			return err
		}
		about.Balances = append(about.Balances, settlement{p, accounts})
	}
	status := iso20022.Status(v.Query("status"))
	return table[interbank.InterbankTransaction]{
		name: "interbank-transactions",
		read: func(ctx context.Context, request page.Request) (page.List[interbank.InterbankTransaction], error) {
			return s.Interbank.List(ctx, viewer, status, request)
		},
		heading: "id,received_at,status,reason,amount,amount_minor,currency,sender_id,receiver_id,type,message_id,uetr,end_to_end_id",
		record: func(t interbank.InterbankTransaction) []string {
			return []string{
				string(t.ID), t.History[0].At.Format(time.RFC3339), string(t.Status), orEmpty(t.FailureCode), major(t.Minor, t.Currency), text(t.Minor),
				spreadsheet.Text(string(t.Currency)), string(t.Sender), orEmpty(t.Receiver), string(t.Type),
				spreadsheet.Text(t.MsgID), spreadsheet.Text(t.UETR), spreadsheet.Text(t.EndToEnd),
			}
		},
	}.serve(s, v, "interbank", about)
}

func orEmpty[Text ~string](optional *Text) string {
	if optional == nil {
		return ""
	}
	return string(*optional)
}

type transactionPage struct {
	interbank.InterbankTransaction
	Details iso20022.Details
	XML     string
	Returns []interbank.InterbankTransaction
	// Timeline has postings and webhooks only for an operator: they are both banks'.
	Timeline    timeline.Timeline
	WorkflowURL string
}

func (s *console) showTransaction(v *visit) error {
	viewer := v.viewer("")
	t, err := s.Interbank.Get(v.Ctx, viewer, id.Movement(v.Param("id")))
	if err != nil {
		return err
	}
	document, err := s.Interbank.Payment(v.Ctx, viewer, t.ID)
	if err != nil {
		return err
	}
	p := transactionPage{InterbankTransaction: t.View(), Details: iso20022.DetailsOf(document), XML: string(document)}
	if p.Returns, err = s.Interbank.ReturnsOf(v.Ctx, viewer, t.ID, 10*pageRows); err != nil {
		return err
	}
	p.Timeline = timeline.OfStatuses(p.History)
	if viewer == interbank.Everyone {
		if err := s.catchUp(v); err != nil {
			return err
		}
		if p.Timeline, err = s.timelines().Around(v.Ctx, string(t.ID), p.Timeline); err != nil {
			return err
		}
		if !t.PendingAt.IsZero() { // One that was rejected at once never had a workflow.
			p.WorkflowURL = s.workflowURL(string(t.ID))
		}
	}
	if err := s.readDirectory(v); err != nil {
		return err
	}
	return v.show("transaction", p)
}
