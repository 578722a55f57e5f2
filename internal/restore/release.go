package restore

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/sequencer"
)

const (
	releaseBatch   = 5000
	releasesAtOnce = 64
	// owedDeadline is how long, at least, a step that we owe may wait for its bank once it is released.
	owedDeadline = time.Hour
)

// Release decides the held movements whose banks have been resumed, and passes each to changed.
func Release(ctx context.Context, db *pgxpool.Pool, engine *movement.Engine, changed func(id.Movement)) error {
	// A checkout, or one from the backup, may have gone to any bank since, unless a mandate ties it to its own.
	rows, _ := db.Query(ctx, `
		SELECT id, created_at < (SELECT max(noticed_at) FROM restores) FROM movements m
		WHERE quarantined AND due_at IS NOT NULL
		  AND NOT EXISTS (SELECT FROM attempts a WHERE (a.movement_id, a.try, a.step, a.round) = (m.id, m.try, m.step, m.round))
		  AND NOT EXISTS (SELECT FROM restore_pauses p WHERE p.lifted_at IS NULL AND p.scope <> $1 AND (
			p.scope IN (m.institution_id, m.payee_institution_id) OR m.kind IN ('refund', 'payout') OR
			(m.kind = 'transfer' AND p.scope IN (SELECT institution_id FROM attempts WHERE movement_id = m.id AND step = 'debit')) OR
			(m.mandate_id = '' AND (m.kind = 'payment_intent' OR m.created_at < p.noticed_at))))
		LIMIT $2`, pause.Gateway, releaseBatch)
	free, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
		ID         id.Movement
		FromBackup bool
	}])
	if err != nil || len(free) == 0 {
		return err
	}
	lines, err := unmatchedLines(ctx, db)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(releasesAtOnce)
	for _, held := range free {
		group.Go(func() error {
			_, err := engine.Update(ctx, held.ID, func(b *sequencer.Batch, m movement.Movement) (movement.Movement, func(), error) {
				if !m.Held() || m.PausedBy(pause.Of(b)) {
					return m, nil, nil
				}
				return released(m, held.FromBackup, lines, b.Now), nil, nil
			})
			changed(held.ID)
			return err
		})
	}
	return group.Wait()
}

// released returns what a held movement becomes, now that the statements have shown all that was executed.
func released(m movement.Movement, fromBackup bool, lines []Line, now time.Time) movement.Movement {
	if slices.ContainsFunc(lines, func(l Line) bool { return l.mayBe(m) }) {
		return givenUp(m, now)
	}
	m.Quarantined, m.DueAt, m.Waits = false, now, 0
	switch asked := m.Step.NeedsConsent() || m.Kind == movement.Refund || m.Kind == movement.Payout; {
	case asked && fromBackup: // Its owner may have canceled it, or been told that it failed.
		return m.Fail(movement.Failed, movement.NotExecuted)
	case m.Status.NeedsSomeone():
		m.DueAt = m.ExpiresAt
	case !asked && m.ExpiresAt.Before(now.Add(owedDeadline)):
		m.ExpiresAt = now.Add(owedDeadline)
	}
	return m
}

// givenUp ends a held movement with no claim about its money. What may still be reserved is voided first.
func givenUp(m movement.Movement, now time.Time) movement.Movement {
	m.Quarantined = false
	if m.Step == movement.Capture || m.Step == movement.Void {
		m.Failure, m.Captured = movement.OutcomeForgotten, 0
		return m.Begin(movement.Void, now, now.Add(owedDeadline))
	}
	return m.Fail(movement.Failed, movement.OutcomeForgotten)
}

// GiveUp ends a held movement unsent, so that the balance which it holds can pay for a forgotten one.
func GiveUp(ctx context.Context, engine *movement.Engine, operator audit.Actor, movementID id.Movement) (movement.Movement, error) {
	return engine.Update(ctx, movementID, func(b *sequencer.Batch, m movement.Movement) (movement.Movement, func(), error) {
		switch {
		case m.Failure == movement.OutcomeForgotten:
			return m, nil, nil
		case !m.Held():
			return m, nil, refusal.New(refusal.WrongStatus, "", "%s is %s, and not held by a restore", m.ID, m.Status)
		}
		return givenUp(m, b.Now), func() { audit.Add(b, operator, "restore.give_up", m.ID, "") }, nil
	})
}
