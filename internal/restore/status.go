package restore

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
)

// linesShown bounds the lines that are listed for one movement.
const linesShown = 10

// Status is all that still waits after a restore.
type Status struct {
	Pauses    []Pause   `json:"paused"`
	Movements []Waiting `json:"movements"`
	// Transactions are decided when the gateway is resumed, whatever became of them in the forgotten time.
	Transactions []Undecided `json:"interbank_transactions"`
}

// Undecided is an interbank transaction that the paused gateway has yet to settle or reject.
type Undecided struct {
	ID       id.Movement  `json:"id"`
	UETR     string       `json:"uetr"`
	Sender   id.Principal `json:"sender_id"`
	Receiver id.Principal `json:"receiver_id"`
	money.Amount
}

// Waiting is a quarantined movement, with the open lines that could be its step in hand.
type Waiting struct {
	ID          id.Movement     `json:"id"`
	Owner       id.Principal    `json:"owner_id"`
	OrderRef    string          `json:"order_ref,omitempty"`
	Status      movement.Status `json:"status"`
	Step        movement.Step   `json:"step"`
	Institution id.Institution  `json:"institution"`
	money.Amount
	Lines []Line `json:"possible_lines"`
}

// Read returns the status. A restore that no `serve` has met yet is noticed here.
func (w *Watch) Read(ctx context.Context, db *pgxpool.Pool) (s Status, err error) {
	if err := w.check(ctx, db); err != nil {
		return s, err
	}
	err = pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		s.Pauses, err = pauses(ctx, tx)
		for i := 0; i < len(s.Pauses) && err == nil; i++ {
			if err = s.Pauses[i].examine(ctx, tx); s.Pauses[i].Scope == pause.Gateway {
				s.Pauses[i].Lacks = "your agreement with the participants on their balances"
			}
		}
		return err
	})
	if err != nil {
		return s, err
	}
	undecided, _ := db.Query(ctx, `
		SELECT id, uetr, sender_id, receiver_id, amount_minor, currency FROM rtgs_transactions
		WHERE due_at IS NOT NULL AND status = 'PDNG' AND EXISTS (SELECT FROM restore_pauses WHERE scope = $1 AND lifted_at IS NULL) ORDER BY id`, pause.Gateway)
	if s.Transactions, err = pgx.CollectRows(undecided, pgx.RowToStructByPos[Undecided]); err != nil {
		return s, err
	}
	lines, err := unmatchedLines(ctx, db)
	if err != nil {
		return s, err
	}
	rows, _ := db.Query(ctx, `
		SELECT id, kind, owner_id, order_ref, status, step, institution_id, amount_minor, currency, captured_minor, mandate_id
		FROM movements WHERE quarantined AND due_at IS NOT NULL ORDER BY id`)
	s.Movements, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (Waiting, error) {
		var m movement.Movement
		err := row.Scan(&m.ID, &m.Kind, &m.Owner, &m.OrderRef, &m.Status, &m.Step, &m.Institution, &m.Amount.Minor, &m.Amount.Currency, &m.Captured, &m.Mandate)
		waiting := Waiting{m.ID, m.Owner, m.OrderRef, m.Status, m.Step, m.Institution, m.StepAmount(), []Line{}}
		for _, line := range lines {
			if line.Open && len(waiting.Lines) < linesShown && line.mayBe(m) {
				waiting.Lines = append(waiting.Lines, line)
			}
		}
		return waiting, err
	})
	return s, err
}
