// Package retention removes rows that nobody needs any more. No rule reaches the ledger, a movement or a
// record by which a repeat is recognised.
package retention

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/participant"
	"github.com/tallyline/tallyline/internal/vitals"
)

const (
	batchRows = 1000
	// ruleTime keeps one table's backlog from starving the others. The next round goes on with it.
	ruleTime = 5 * time.Second
	day      = 24 * time.Hour
)

// Periods are those that an operator can choose. Zero keeps the rows for good.
type Periods struct {
	KeepBankWebhooks time.Duration `default:"720h" help:"How long a bank's webhook is kept once it is applied. Its evidence stays. 0 is for good."`
	KeepDeliveries   time.Duration `default:"2160h" help:"How long the log of a delivered webhook is kept. Its event stays. 0 is for good."`
}

// Check refuses a period that would end within the days in which webhooks are still repeated.
func (p Periods) Check() error {
	for _, period := range []time.Duration{p.KeepBankWebhooks, p.KeepDeliveries} {
		if period != 0 && period < 4*day {
			return errors.New("--keep-bank-webhooks and --keep-deliveries must be 96h at least, or 0")
		}
	}
	return nil
}

// rule removes a table's rows that meet a condition, once their time is longer ago than keep.
type rule struct {
	table, only, time string
	// order follows an index, and puts old rows first.
	order string
	keep  time.Duration
}

func (p Periods) rules() []rule {
	rules := []rule{
		{"rtgs_nonces", "true", "used_at", "used_at", participant.NonceMemory},
		{"bank_calls", "true", "minute", "minute", 2 * vitals.Window},
		{"logouts", "true", "expires_at", "expires_at", time.Hour},
		{"link_sessions", "true", "expires_at", "expires_at", day},
		{"throttles", "true", "locked_until", "locked_until", day},
		{"spending", "scope LIKE '% ____-__-__'", "right(scope, 10)::date", "right(scope, 10)", 35 * day},
		{"bank_webhooks", "due_at IS NULL", "received_at", "id", p.KeepBankWebhooks},
		{"deliveries", "state = 'DELIVERED'", "tried_at", "event_seq", p.KeepDeliveries},
	}
	for _, w := range digest.Windows {
		only := fmt.Sprintf("grain = interval '%d seconds'", w.Grain/time.Second)
		rules = append(rules, rule{"digest_periods", only, "starts_at", "starts_at", time.Duration(w.Periods)*w.Grain + time.Hour})
	}
	return rules
}

// Apply removes what is due. Any number of processes may do that at once.
func (p Periods) Apply(ctx context.Context, db *pgxpool.Pool) (err error) {
	for _, r := range p.rules() {
		if r.keep == 0 {
			continue
		}
		if failure := r.apply(ctx, db); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", r.table, failure))
		}
	}
	return err
}

// apply reads only a batch of the oldest rows at a time, so it costs little when none is due. It waits for no lock.
func (r rule) apply(ctx context.Context, db *pgxpool.Pool) error {
	remove := fmt.Sprintf(`
		DELETE FROM %[1]s WHERE ctid = ANY(ARRAY(
			SELECT ctid FROM %[1]s WHERE ctid = ANY(ARRAY(SELECT ctid FROM %[1]s WHERE %[2]s ORDER BY %[4]s LIMIT %[5]d))
			AND CASE WHEN %[2]s THEN %[3]s < now() - $1::interval END FOR UPDATE SKIP LOCKED))`, r.table, r.only, r.time, r.order, batchRows)
	for until := time.Now().Add(ruleTime); time.Now().Before(until); {
		if removed, err := db.Exec(ctx, remove, r.keep); err != nil || removed.RowsAffected() < batchRows/2 {
			return err
		}
	}
	return nil
}
