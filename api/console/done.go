package console

import (
	"cmp"
	"strings"

	"github.com/tallyline/tallyline/internal/audit"
)

// outcome names a message for the page after a form. Only the name travels in the URL, so a link cannot
// make the console say something else.
type outcome string

const (
	saved    outcome = "saved"
	refunded outcome = "refunded"
	captured outcome = "captured"
	canceled outcome = "canceled"
	checked  outcome = "checked"
	queued   outcome = "queued"
	imported outcome = "imported"
)

var outcomes = map[outcome]string{
	saved:    "Saved.",
	refunded: "The refund is recorded.",
	captured: "The capture is recorded.",
	canceled: "The cancellation is recorded.",
	checked:  "The workflow was woken to ask the bank. Each answer appears in the timeline.",
	imported: "The statement is stored.",
	queued:   "Queued for delivery.",
}

// Done is the message about the form that led here.
func (v *visit) Done() string {
	return outcomes[outcome(v.Query("done"))]
}

func (v *visit) finish(target string, with outcome) error {
	path, query, _ := strings.Cut(target, "?")
	return v.SeeOther(path + "?" + strings.TrimPrefix(query+"&done="+string(with), "&"))
}

// audited records an action for which the service, being also a merchant's, keeps no record of who asked.
// It returns the action's own error first.
func audited[Subject ~string](s *console, v *visit, action audit.Action, subject Subject, result error) error {
	return cmp.Or(result, audit.Record(v.Ctx, s.DB, v.Actor, action, subject, result))
}
