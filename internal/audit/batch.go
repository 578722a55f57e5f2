package audit

import (
	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

// Add is Record in the commit of a batch. Call it from a decision's Change.
func Add[Subject ~string](b *sequencer.Batch, actor Actor, action Action, subject Subject, refused refusal.Code) {
	sequencer.Use[added](b).rows.Add(actor.ID, actor.Address, action, subject, refused)
}

type added struct {
	rows database.Rows
}

func (*added) Load(*pgx.Batch) {}

func (a *added) Write(queries *pgx.Batch) {
	a.rows.Queue(queries, `
		INSERT INTO audit_log (actor_id, address, action, subject, refusal)
		SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[])`)
}
