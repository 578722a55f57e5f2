package ledger

import (
	"bytes"
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// verifyPage bounds each read. A snapshot held open for long would slow the single writer down.
const verifyPage = 2000

// Report describes a journal that passed verification.
type Report struct {
	Head      Head
	Accounts  int
	OpenHolds int
}

// Verify replays the journal up to its present head, and compares chain, holds, reversals and balances.
// It returns the first disagreement as a *Fault. Postings may be added while it runs.
func Verify(ctx context.Context, db *pgxpool.Pool) (Report, error) {
	var head Head
	var stray *Seq
	err := db.QueryRow(ctx, `
		SELECT h.seq, h.hash, coalesce(
			(SELECT seq FROM postings WHERE seq > h.seq LIMIT 1),
			(SELECT seq FROM entries WHERE seq > h.seq LIMIT 1),
			(SELECT seq FROM entries WHERE seq < 1 LIMIT 1))
		FROM journal_head h`).Scan(&head.Seq, &head.Hash, &stray)
	if err != nil {
		return Report{}, err
	}
	if stray != nil {
		return Report{}, Faultf("posting %d lies outside the journal, whose head is at %d", *stray, head.Seq)
	}

	state := newReplay()
	for state.head.Seq < head.Seq {
		if err := replayThrough(ctx, db, state, min(state.head.Seq+verifyPage, head.Seq)); err != nil {
			return Report{}, err
		}
	}
	if !bytes.Equal(state.head.Hash, head.Hash) {
		return Report{}, Faultf("the journal's head does not carry the hash of posting %d", head.Seq)
	}
	report := Report{Head: head, Accounts: len(state.accounts), OpenHolds: len(state.openHolds)}
	return report, compareBalances(ctx, db, state)
}

func replayThrough(ctx context.Context, db *pgxpool.Pool, state *replay, last Seq) error {
	records, err := queryRecords(ctx, db, `WHERE p.seq > $1 AND p.seq <= $2`, state.head.Seq, last)
	if err != nil {
		return err
	}
	var originals []Key
	for _, r := range records {
		if err := state.apply(r); err != nil {
			return err
		}
		if r.reverses != "" {
			originals = append(originals, r.reverses)
		}
	}
	if state.head.Seq != last {
		return missing(state.head.Seq + 1)
	}
	return checkReversals(ctx, db, originals)
}

// checkReversals reads the originals again, which spares the replay from remembering every posting.
func checkReversals(ctx context.Context, db *pgxpool.Pool, originals []Key) error {
	if len(originals) == 0 {
		return nil
	}
	records, err := queryRecords(ctx, db, whereRelated, originals, []Key{}, originals)
	if err != nil {
		return err
	}
	book := NewBook()
	for _, r := range records {
		book.remember(r.posting())
	}
	for _, key := range originals {
		if err := checkReversal(book.postings[key], book.reversals[key]); err != nil {
			return Faultf("reversals of %s: %v", key, err)
		}
	}
	return nil
}

// compareBalances checks every stored balance against the replay, and uses the replay's accounts up.
func compareBalances(ctx context.Context, db *pgxpool.Pool, state *replay) error {
	for after, more := "", true; more; {
		rows, err := db.Query(ctx, `
			SELECT b.account, b.posted_minor, b.held_minor, b.seq,
			       coalesce(e.posted_after_minor, 0), coalesce(e.held_after_minor, 0), coalesce(e.seq, 0)
			FROM balances b LEFT JOIN LATERAL (
				-- As a range, which only entries_by_account can serve in this order.
				SELECT * FROM entries WHERE account BETWEEN b.account AND b.account
				ORDER BY account DESC, seq DESC, line DESC LIMIT 1) e ON true
			WHERE b.account > $1 ORDER BY b.account LIMIT $2`, after, verifyPage)
		if err != nil {
			return err
		}
		var account Account
		var stored, lastEntry summary
		targets := []any{&account, &stored.Posted, &stored.Held, &stored.seq, &lastEntry.Posted, &lastEntry.Held, &lastEntry.seq}
		read, err := pgx.ForEachRow(rows, targets, func() error {
			want := state.accounts[account]
			if lastEntry.seq > state.head.Seq {
				want = lastEntry // The account has moved on since the replay began.
			}
			if stored != want {
				return Faultf("balance of %s is %+v at posting %d, but the journal gives %+v at posting %d",
					account, stored.Balance, stored.seq, want.Balance, want.seq)
			}
			delete(state.accounts, account)
			after = account.String()
			return nil
		})
		if err != nil {
			return err
		}
		more = read.RowsAffected() == verifyPage
	}
	for account := range state.accounts {
		return Faultf("%s has entries but no balance", account)
	}
	return nil
}
