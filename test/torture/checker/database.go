package checker

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

// Database is one snapshot of the product's tables.
type Database struct {
	Movements []Movement
	Attempts  []Attempt
	Entries   []Entry
	Balances  []Balance
	Events    []Event
	// Reviews are the items that are open.
	Reviews []Review
	Notices []Notice
}

// Attempt says whose a bank reference is.
type Attempt struct{ Movement, Bank, Reference string }

// Entry is a line of the posting with that Seq and Key.
type Entry struct {
	Seq                    int64
	Key, Account           string
	AmountMinor, HoldMinor int64
}

// Balance is the ledger's own summary of an account.
type Balance struct {
	Account                string
	PostedMinor, HeldMinor int64
}

// Event is a row of the outbox.
type Event struct {
	Seq           int64
	ID, Recipient string
	Digest        []byte
}

// Review is an item that waits for a person.
type Review struct{ Movement, Reason string }

// Notice is a piece of evidence that came by a bank's webhook.
type Notice struct{ Reference, Outcome string }

// ReadDatabase takes the snapshot.
func ReadDatabase(ctx context.Context, conn *pgx.Conn) (d Database, err error) {
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) error {
		return errors.Join(
			read(ctx, tx, &d.Movements, `
				SELECT id, coalesce(metadata->>'key', metadata->>'review_item', ''), kind, owner_id, status, step, failure_code,
					status_version, amount_minor, fee_minor, currency, payment_id, refunded_minor FROM movements
				UNION ALL
				SELECT id, tx_id, left(type, 8), sender_id, status, '', reason,
					status_version, amount_minor, 0, currency, original_id, returned_minor FROM rtgs_transactions`),
			read(ctx, tx, &d.Attempts, `SELECT movement_id, institution_id, reference FROM attempts ORDER BY opened_at`),
			read(ctx, tx, &d.Entries, `SELECT seq, key, account, amount_minor, hold_minor FROM postings JOIN entries USING (seq) ORDER BY seq, line`),
			read(ctx, tx, &d.Balances, `SELECT account, posted_minor, held_minor FROM balances`),
			read(ctx, tx, &d.Events, `SELECT seq, id, recipient_id, sha256(convert_to(body, 'UTF8')) FROM events ORDER BY seq`),
			read(ctx, tx, &d.Reviews, `SELECT movement_id, reason FROM review_items WHERE status NOT IN ('RESOLVED', 'CLEARED')`),
			read(ctx, tx, &d.Notices, `SELECT reference, outcome FROM evidence WHERE source = 'WEBHOOK'`))
	})
	return d, err
}

func read[Row any](ctx context.Context, tx pgx.Tx, into *[]Row, sql string) (err error) {
	rows, _ := tx.Query(ctx, sql)
	*into, err = pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
	return err
}
