package movement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/ledger"
)

const verifyPage = 1000

// Verify checks that each movement's status agrees with its attempts and its postings, and that no
// posting up to head has lost its movement. It returns how many movements it checked.
func Verify(ctx context.Context, db *pgxpool.Pool, rules Rulebook, head ledger.Seq) (int, error) {
	checked := 0
	for after := id.Movement(""); ; {
		var batch []Movement
		// One short snapshot per page: a status and its posting commit together.
		err := pgx.BeginTxFunc(ctx, db, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly}, func(tx pgx.Tx) (err error) {
			batch, err = verifyAfter(ctx, tx, rules, after)
			return err
		})
		if err != nil {
			return 0, err
		}
		checked += len(batch)
		if len(batch) < verifyPage {
			return checked, findOrphanPosting(ctx, db, head)
		}
		after = batch[len(batch)-1].ID
	}
}

func verifyAfter(ctx context.Context, tx pgx.Tx, rules Rulebook, after id.Movement) ([]Movement, error) {
	rows, _ := tx.Query(ctx, selectMovements+`WHERE id > $1 ORDER BY id LIMIT $2`, after, verifyPage)
	batch, err := pgx.CollectRows(rows, scanMovement)
	if err != nil || len(batch) == 0 {
		return nil, err
	}
	ids := make([]id.Movement, len(batch))
	for i, m := range batch {
		ids[i] = m.ID
	}
	attempts := map[id.Movement][]Attempt{}
	queries := &pgx.Batch{}
	queueAttempts(queries, ids, func(of id.Movement, a Attempt) { attempts[of] = append(attempts[of], a) })
	if err := tx.SendBatch(ctx, queries).Close(); err != nil {
		return nil, err
	}
	// "0" is the character after "/", so the range covers every key of these movements.
	found, err := ledger.PostingsBetween(ctx, tx, ledger.Key(ids[0]+"/"), ledger.Key(ids[len(ids)-1]+"0"))
	if err != nil {
		return nil, err
	}
	postings := map[id.Movement][]ledger.Posting{}
	for _, posting := range found {
		of, _, _ := strings.Cut(string(posting.Key), "/")
		postings[id.Movement(of)] = append(postings[id.Movement(of)], posting)
	}
	for _, m := range batch {
		m.Attempts = attempts[m.ID]
		if err := verifyOne(rules[m.Kind], m, postings[m.ID]); err != nil {
			return nil, err
		}
	}
	return batch, verifyRefundTotals(ctx, tx, ids)
}

func verifyOne(rules Rules, m Movement, posted []ledger.Posting) error {
	if rules == nil {
		return ledger.Faultf("%s is of the unknown kind %q", m.ID, m.Kind)
	}
	attempt := m.Attempt()
	if !supports(attempt, m.Kind, m.Status) {
		return ledger.Faultf("%s is %s, but its attempt at the bank is %q", m.ID, m.Status, attempt.State)
	}
	if attempt.State != "" && (attempt.Amount != m.StepAmount() || attempt.Institution != m.Institution || !m.Reserved()) {
		return ledger.Faultf("%s (%s at %s, held: %t) does not match its attempt (%s at %s)",
			m.ID, m.Amount, m.Institution, m.Reserved(), attempt.Amount, attempt.Institution)
	}
	if slices.ContainsFunc(m.Attempts, func(a Attempt) bool { return (a.State == Done) == a.ExecutedAt.IsZero() }) {
		return ledger.Faultf("%s has an attempt whose time of execution does not match its state", m.ID)
	}
	if fault := inconsistency(m); fault != "" {
		return ledger.Faultf("%s is %s, but %s", m.ID, m.Status, fault)
	}
	expected := rules.Postings(m)
	for _, posting := range expected {
		if !slices.ContainsFunc(posted, posting.Equal) {
			return ledger.Faultf("%s is %s for %s, but posting %s is missing or differs", m.ID, m.Status, m.Amount, posting.Key)
		}
	}
	for _, posting := range posted {
		// The row no longer knows the account of an earlier try. Its hold is explained by its release.
		endedHold := len(posting.Legs) == 0 && slices.ContainsFunc(expected, func(p ledger.Posting) bool { return p.Releases == posting.Key })
		if !endedHold && !slices.ContainsFunc(expected, posting.Equal) {
			return ledger.Faultf("%s is %s, which does not explain posting %s", m.ID, m.Status, posting.Key)
		}
	}
	return nil
}

// inconsistency checks the steps before the one in hand, and the refund totals.
func inconsistency(m Movement) string {
	executed := map[Step]int{}
	for _, attempt := range m.Attempts {
		if attempt.State == Done {
			executed[attempt.Step]++
		}
	}
	moved, refunded := executed[Debit]+executed[Capture], m.Status.Paid() && m.Status != Succeeded
	switch {
	case m.Kind == Payment && (moved == 1) != m.Status.Paid(), moved > 1, executed[Credit]+executed[Return] > 1:
		return fmt.Sprint("its executed requests are ", executed)
	case (m.Step == Capture || m.Step == Void) && executed[Authorize] != 1, m.Kind == Transfer && m.Step != Debit && moved != 1:
		return "its first step was not executed"
	case m.Kind == Transfer && m.Step != Debit && m.Status.Unpaid() && (executed[Return] == 1) == m.Failure.MoneyInDoubt():
		return "its failure code does not match its return"
	case (m.Status == RefundPending) != (m.Refunding > 0), (m.Status == Refunded) != (m.Refunded == m.StepAmount().Minor),
		!refunded && m.Refunded != 0, m.Status == PartiallyRefunded && m.Refunded == 0:
		return fmt.Sprintf("%d is refunded and %d on its way", m.Refunded, m.Refunding)
	}
	return ""
}

// supports reports whether a movement can have this status with this attempt in hand.
func supports(attempt Attempt, kind Kind, status Status) bool {
	// A void, and the return of a transfer, are steps that undo.
	undoes := attempt.Step == Void || (attempt.Step == Return && kind == Transfer)
	switch state := attempt.State; {
	case state == Done && !undoes:
		return status.Paid()
	case state.Concluded():
		return status.Unpaid()
	case state.NothingSent():
		return !status.Paid() && status != Unknown
	}
	return !status.Final()
}

// verifyRefundTotals compares what each payment says of its refunds with the refunds themselves.
func verifyRefundTotals(ctx context.Context, tx pgx.Tx, ids []id.Movement) error {
	var wrong *id.Movement
	err := tx.QueryRow(ctx, `
		SELECT min(p.id::text) FROM movements p, LATERAL (
			SELECT coalesce(sum(amount_minor) FILTER (WHERE status = 'SUCCEEDED'), 0) AS done,
			       coalesce(sum(amount_minor) FILTER (WHERE due_at IS NOT NULL), 0) AS pending
			FROM movements WHERE payment_id = p.id AND payment_id <> '') r
		WHERE p.id = ANY($1) AND (p.refunded_minor, p.refunding_minor) <> (r.done, r.pending)`, ids).Scan(&wrong)
	if err == nil && wrong != nil {
		err = ledger.Faultf("the refunded amounts of %s differ from its refunds", *wrong)
	}
	return err
}

func findOrphanPosting(ctx context.Context, db *pgxpool.Pool, head ledger.Seq) error {
	const page = 20 * verifyPage
	for after := ledger.Seq(0); after < head; after += page {
		var orphan *ledger.Key
		err := db.QueryRow(ctx, `
			SELECT min(key) FROM postings p
			WHERE seq > $1 AND seq <= $2 AND key ~ '^(pi|re|tr|po|rp)_[0-9a-z]{26}/'
			  AND NOT EXISTS (SELECT FROM movements WHERE id = split_part(p.key, '/', 1))`, after, after+page).Scan(&orphan)
		if err != nil {
			return err
		}
		if orphan != nil {
			return ledger.Faultf("posting %s belongs to no movement", *orphan)
		}
	}
	return nil
}
