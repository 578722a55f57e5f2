// Package erasure removes what identifies a payer. Amounts, times and ids stay, so the ledger stays whole.
package erasure

import (
	"cmp"
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/refusal"
)

const action = "payer.erase"

// Erase cannot be undone. It can be repeated, which also finishes one that was cut short.
func Erase(ctx context.Context, directory *auth.Directory, links *accountlink.Service, actor audit.Actor, payerID id.Principal) (auth.Principal, error) {
	db := directory.DB
	payer, err := directory.Get(ctx, payerID)
	if err == nil && payer.Kind != auth.Payer {
		err = refusal.Invalid("id", "is a %s; only a payer can be erased", payer.Kind)
	}
	if err != nil {
		return auth.Principal{}, err
	}
	for _, step := range []func() error{
		func() error { return checkSettled(ctx, db, payerID) },
		func() error {
			_, err := directory.SetDisabled(ctx, actor, payerID, true)
			return err
		},
		func() error { return links.RevokeAll(ctx, payerID) },
		func() error {
			return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error { return eraseAccounts(ctx, tx, payerID) })
		},
		func() error {
			return pgx.BeginFunc(ctx, db, func(tx pgx.Tx) error {
				return cmp.Or(eraseTraces(ctx, tx, payerID), directory.ForgetFailures(ctx, tx, payer), audit.Record(ctx, tx, actor, action, payerID, nil))
			})
		},
	} {
		if err := step(); err != nil {
			return auth.Principal{}, cmp.Or(audit.Record(ctx, db, actor, action, payerID, err), err)
		}
	}
	return directory.Get(ctx, payerID)
}

// querier is a pool or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

// checkSettled refuses while the payer's account may still be needed.
func checkSettled(ctx context.Context, db querier, payer id.Principal) error {
	var cause *string
	err := db.QueryRow(ctx, `
		SELECT coalesce(
			(SELECT id || ' is ' || status FROM movements WHERE due_at IS NOT NULL AND payer_id = $1 LIMIT 1),
			(SELECT 'review item ' || id || ' is open' FROM review_items i
			 WHERE status IN ('MANUAL_REVIEW', 'AWAITING_APPROVAL') AND (SELECT payer_id FROM movements WHERE id = i.movement_id) = $1 LIMIT 1),
			(SELECT 'a restore is not reconciled yet' FROM restore_pauses WHERE lifted_at IS NULL
			 AND scope IN (SELECT institution_id FROM account_links WHERE payer_id = $1) LIMIT 1))`, payer).Scan(&cause)
	if err == nil && cause != nil {
		err = refusal.New(refusal.WrongStatus, "id", "the payer's money may still move: %s", *cause)
	}
	return err
}

// eraseAccounts is brief, because it is the single writer: no refund can begin between its check and its change.
func eraseAccounts(ctx context.Context, tx pgx.Tx, payer id.Principal) error {
	if _, err := tx.Exec(ctx, `SET LOCAL idle_in_transaction_session_timeout = '4s'; SELECT FROM journal_head FOR UPDATE`); err != nil {
		return err
	}
	if err := checkSettled(ctx, tx, payer); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, `
		UPDATE account_links SET name = '', masked_number = '', sealed_account_number = NULL, bank_account_id = id WHERE payer_id = $1`, payer)
	return err
}
