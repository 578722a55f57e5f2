package movement

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/sequencer"
)

// ReviewReason says why a person is asked to look. A Verdict that casts doubt on the bank's books is one too.
type ReviewReason string

const (
	// StillUnknown is for a movement that has been UNKNOWN for too long. It goes away when the bank answers.
	StillUnknown ReviewReason = "MANUAL_REVIEW"
	// NotReturned is for money that is still with us, and owed to a payer.
	NotReturned ReviewReason = "RETURN_FAILED"
	// MayHaveLeft is for such money that a contradiction or a restore has put in doubt.
	MayHaveLeft ReviewReason = "DELIVERY_IN_DOUBT"
	// NotVoided is for an authorization that may still tie the payer's money up.
	NotVoided ReviewReason = "VOID_FAILED"
)

// reviewKey gives each reason one item for each movement. A doubt has one for each request.
func reviewKey(m Movement, reason ReviewReason) string {
	if reason == StillUnknown {
		return fmt.Sprint(m.ID, " ", reason, " ", m.Attempt().Reference)
	}
	return fmt.Sprint(m.ID, " ", reason)
}

// OpenReview asks for a person to look at a movement. Call it from a decision's Change.
func OpenReview(b *sequencer.Batch, m Movement, reason ReviewReason) {
	sequencer.Use[observations](b).open(newReview{Movement: m, about: m.Attempt(), reason: reason, openedAt: b.Now})
}

// OpenReviewOfOwed is OpenReview for a movement that has failed with a payer's money in transit.
func OpenReviewOfOwed(b *sequencer.Batch, m Movement) {
	if m.Failure == UnderReview || m.Failure == OutcomeForgotten {
		OpenReview(b, m, MayHaveLeft)
	} else {
		OpenReview(b, m, NotReturned)
	}
}

// ReviewUnknown opens a review item for each UNKNOWN movement whose request went to an institution before a
// time, and returns how many there are.
func (e *Engine) ReviewUnknown(ctx context.Context, institution id.Institution, sentBefore time.Time) (int, error) {
	rows, _ := e.db.Query(ctx, `SELECT id FROM movements WHERE due_at IS NOT NULL AND status || '' = 'UNKNOWN' AND institution_id = $1`, institution)
	doubtful, err := pgx.CollectRows(rows, pgx.RowTo[id.Movement])
	if err != nil {
		return 0, err
	}
	commands := make([]sequencer.Command[bool], len(doubtful))
	for i, movementID := range doubtful {
		commands[i] = func(b *sequencer.Batch) (opened sequencer.Decision[bool], _ error) {
			if m, _ := Get(b, movementID); m.Status == Unknown && m.Attempt().OpenedAt.Before(sentBefore) {
				opened.Result, opened.Change = true, func() { OpenReview(b, m, StillUnknown) }
			}
			return opened, nil
		}
	}
	opened, err := sequencer.SubmitAll(ctx, e.sequencer, commands...)
	return len(slices.DeleteFunc(opened, func(is bool) bool { return !is })), err
}
