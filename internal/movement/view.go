package movement

import (
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/outbox"
)

// View is what the API and events show of every kind of movement.
type View struct {
	ID             id.Movement    `json:"id" doc:"Also the id of its Temporal workflow."`
	Object         Kind           `json:"object"`
	Status         Status         `json:"status"`
	StatusVersion  int            `json:"status_version" doc:"Grows with each change of status. Ignore news with a lower one."`
	AmountMinor    money.Minor    `json:"amount_minor"`
	Currency       money.Currency `json:"currency"`
	FailureCode    *FailureCode   `json:"failure_code"`
	FailureMessage *string        `json:"failure_message" doc:"Fit to show the payer."`
	NextAction     *NextAction    `json:"next_action" doc:"Null unless the payer has to act."`
	NextCheckAt    *time.Time     `json:"next_check_at" doc:"When Tallyline next looks at it unprompted. Null once it is final."`
	Metadata       Metadata       `json:"metadata"`
	CreatedAt      time.Time      `json:"created_at"`
	UpdatedAt      time.Time      `json:"updated_at" doc:"The last change of status."`
}

// NextAction tells the payer where to go, and why.
type NextAction struct {
	_      struct{}     `nullable:"true"`
	Reason ActionReason `json:"reason"`
	URL    *string      `json:"url"`
}

// View returns the public form of the movement.
func (m Movement) View() View {
	if !m.Status.Unpaid() && !m.AwaitsPayer() {
		m.Failure = "" // It waits there while a void or a return is on its way.
	}
	view := View{
		ID: m.ID, Object: m.Kind, Status: m.Status, StatusVersion: m.Version,
		AmountMinor: m.Amount.Minor, Currency: m.Amount.Currency,
		FailureCode: OrNull(m.Failure), FailureMessage: OrNull(m.Failure.Message()),
		NextCheckAt: OrNull(m.DueAt), Metadata: m.Metadata, CreatedAt: m.CreatedAt, UpdatedAt: m.UpdatedAt,
	}
	if m.Action.Reason != "" {
		view.NextAction = &NextAction{Reason: m.Action.Reason, URL: OrNull(m.Action.URL)}
	}
	if view.Metadata == nil {
		view.Metadata = Metadata{}
	}
	return view
}

// EventType names the event that reports the movement's present status.
func (m Movement) EventType() outbox.Type {
	return outbox.Type(string(m.Kind) + "." + strings.ToLower(string(m.Status)))
}

// OrNull turns the zero value into JSON's null.
func OrNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
