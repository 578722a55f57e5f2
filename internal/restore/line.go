package restore

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
)

// Line is a statement's line that no request explains, and that operators have not matched with a movement.
type Line struct {
	Item        id.Review          `json:"id"`
	Version     int                `json:"status_version"`
	Institution id.Institution     `json:"institution"`
	Reference   movement.Reference `json:"reference"`
	Flow        money.Minor        `json:"bank_minor"`
	Currency    money.Currency     `json:"-"`
	// Merchant is set where operators have posted it to one.
	Merchant id.Principal `json:"-"`
	Open     bool         `json:"-"`
}

// unmatchedLines returns those since the restore, however else they were resolved. A rule's charges are not among them.
func unmatchedLines(ctx context.Context, db *pgxpool.Pool) ([]Line, error) {
	rows, _ := db.Query(ctx, `
		SELECT i.id, i.status_version, i.institution_id, i.reference, i.bank_minor, i.currency, i.merchant_id, i.status = 'MANUAL_REVIEW'
		FROM restore_pauses p JOIN review_items i ON i.institution_id = p.scope AND i.day >= p.since::date - 2 AND i.opened_at >= p.since
		WHERE i.reason = 'EXTERNAL_ONLY' AND i.movement_id = '' AND i.status <> 'CLEARED' AND (i.status <> 'RESOLVED' OR i.resolution_id <> '')
		ORDER BY i.id`)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Line])
}

// mayBe reports whether the line could be the step that m has in hand. It errs towards yes: a payer may have
// turned to another bank, a capture may have been partial, and a payout or a refund of "all" was of another balance.
func (l Line) mayBe(m movement.Movement) bool {
	step, amount := m.Step, m.StepAmount().Minor
	if step == movement.Authorize {
		step = movement.Capture
	}
	flow := step.Flow(amount)
	switch {
	case l.Currency != m.Amount.Currency || flow == 0 || (l.Flow < 0) != (flow < 0) || (l.Merchant != "" && l.Merchant != m.Owner):
		return false
	case l.Institution != m.Institution:
		return l.Flow == flow && m.Mandate == "" && (m.Kind == movement.Payment || m.Kind == movement.Transfer)
	case !l.Open && l.Merchant == "": // Operators have said that it is no merchant's.
		return l.Flow == flow
	}
	return l.Flow == flow || m.Kind == movement.Payout || m.Kind == movement.Refund || (step == movement.Capture && m.Captured == 0 && l.Flow < flow)
}
