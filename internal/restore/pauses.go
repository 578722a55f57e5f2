package restore

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/pause"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/refusal"
)

// Pause is a bank, or the gateway, that waits after a restore.
type Pause struct {
	Scope id.Institution `json:"scope"`
	Since time.Time      `json:"forgotten_since"`
	// Lacks is empty once it can be resumed.
	Lacks string `json:"waits_for"`

	gap reconcile.Gap
	// fetch says that its statements have not been asked for yet, or not since the gap ended.
	fetch bool
}

// pauses returns those in force. A forgotten request can be executed until it expires, and be booked a little to
// either side of that.
func pauses(ctx context.Context, tx pgx.Tx) ([]Pause, error) {
	rows, _ := tx.Query(ctx, `
		SELECT scope, since, since - margin, until, fetched_at IS NULL OR (fetched_at < until AND until < now())
		FROM restore_pauses LEFT JOIN institutions i ON i.id = scope LEFT JOIN reconciliation_settings r ON r.institution_id = scope,
			LATERAL (SELECT coalesce((r.settings ->> 'carry_over_seconds')::integer, 0) * interval '1 second' AS margin) m,
			LATERAL (SELECT noticed_at + coalesce(i.request_ttl, '0') + margin AS until) u
		WHERE lifted_at IS NULL ORDER BY scope`)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (p Pause, _ error) {
		err := row.Scan(&p.Scope, &p.Since, &p.gap.From, &p.gap.Until, &p.fetch)
		p.gap.Institution = p.Scope
		return p, err
	})
}

// Resume lifts an institution's pause, if its statements cover the gap and every difference has been dealt with.
// The gateway has no statement, so its pause is lifted on the operator's word.
func Resume(ctx context.Context, db *pgxpool.Pool, operator audit.Actor, scope id.Institution) error {
	const action = "restore.resume"
	err := pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
		// A restore that is declared meanwhile must find the pause either lifted or untouched.
		lifted, err := tx.Exec(ctx, `SELECT FROM restore_pauses WHERE scope = $1 AND lifted_at IS NULL FOR UPDATE`, scope)
		if err != nil {
			return err
		}
		if lifted.RowsAffected() == 0 {
			return refusal.New(refusal.WrongStatus, "", "no restore has %s paused", scope)
		}
		all, err := pauses(ctx, tx)
		if err != nil {
			return err
		}
		p := all[slices.IndexFunc(all, func(p Pause) bool { return p.Scope == scope })]
		if err := p.examine(ctx, tx); err != nil {
			return err
		}
		if p.Lacks != "" {
			return refusal.New(refusal.WrongStatus, "", "%s stays paused: %s", scope, p.Lacks)
		}
		if _, err := tx.Exec(ctx, `UPDATE restore_pauses SET lifted_at = clock_timestamp() WHERE scope = $1`, scope); err != nil {
			return err
		}
		return audit.Record(ctx, tx, operator, action, scope, nil)
	})
	if refusal.Is(err, refusal.WrongStatus) {
		return errors.Join(err, audit.Record(ctx, db, operator, action, scope, err))
	}
	return err
}

func (p *Pause) examine(ctx context.Context, tx pgx.Tx) (err error) {
	if p.Scope != pause.Gateway {
		p.Lacks, err = reconcile.GapLacks(ctx, tx, p.gap)
	}
	return err
}

// Reconcile keeps the reconciliation of each paused bank's gap going.
func Reconcile(ctx context.Context, reconciler *reconcile.Service) error {
	var all []Pause
	err := pgx.BeginFunc(ctx, reconciler.DB, func(tx pgx.Tx) (err error) {
		all, err = pauses(ctx, tx)
		return err
	})
	for _, p := range all {
		if p.Scope != pause.Gateway {
			err = errors.Join(err, p.fetchStatements(ctx, reconciler), reconciler.MatchGapAgain(ctx, p.gap))
		}
	}
	return err
}

func (p Pause) fetchStatements(ctx context.Context, reconciler *reconcile.Service) error {
	if !p.fetch {
		return nil
	}
	began := time.Now()
	if err := reconciler.StartGap(ctx, p.gap); err != nil {
		return err
	}
	_, err := reconciler.DB.Exec(ctx, `UPDATE restore_pauses SET fetched_at = $2 WHERE scope = $1`, p.Scope, began)
	return err
}
