package balance

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

// ofMerchant matches the balances of merchant $1. ";" is the character after ":".
const ofMerchant = `b.account > 'merchant:' || $1 || ':' AND b.account < 'merchant:' || $1 || ';'`

// Balance is a merchant's money in one currency.
type Balance struct {
	Currency    money.Currency `json:"currency"`
	Available   money.Minor    `json:"available_minor"`
	Held        money.Minor    `json:"held_minor" doc:"For refunds and payouts that are on their way."`
	UnderReview money.Minor    `json:"under_review_minor" doc:"What a bank has taken back, or its statement does not confirm. It is not available until operators have decided, and may exceed your balance."`
}

// List returns a merchant's balance in each currency that it has been paid in.
func List(ctx context.Context, db *pgxpool.Pool, merchant id.Principal) ([]Balance, error) {
	rows, _ := db.Query(ctx, `
		SELECT right(b.account, 3), greatest(0, b.posted_minor - b.held_minor - coalesce(d.held_minor, 0)), b.held_minor, coalesce(d.held_minor, 0)
		FROM balances b LEFT JOIN balances d ON d.account = 'doubt:' || $1 || right(b.account, 4) WHERE `+ofMerchant+` ORDER BY b.account`, merchant)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Balance])
}

// Line is one change of a merchant's balance.
type Line struct {
	ID           string         `json:"id"`
	Type         string         `json:"type" enum:"payment,fee,refund,payout,adjustment"`
	Amount       money.Minor    `json:"amount_minor" doc:"Negative for money out."`
	Currency     money.Currency `json:"currency"`
	BalanceAfter money.Minor    `json:"balance_after_minor" doc:"All of it, available or not."`
	MovementID   id.Movement    `json:"movement_id" doc:"For an adjustment, the id of the review item."`
	OrderRef     string         `json:"order_ref" doc:"Empty for a payout."`
	PostedAt     time.Time      `json:"posted_at"`
}

// Span selects lines by their place in the journal.
type Span struct {
	// Currency is empty for all.
	Currency money.Currency
	// From is inclusive. Before is exclusive, and zero for no end.
	From, Before ledger.Seq
	SkipPayouts  bool
}

// Between returns the span of a period. A zero time leaves that end open.
func Between(ctx context.Context, db *pgxpool.Pool, currency money.Currency, from, before time.Time) (span Span, err error) {
	if span.Currency = currency; currency != "" && !currency.Known() {
		return span, refusal.Invalid("currency", "must be an ISO 4217 code in capitals")
	}
	if !from.IsZero() {
		span.From, err = ledger.FirstAt(ctx, db, from)
	}
	if err == nil && !before.IsZero() {
		span.Before, err = ledger.FirstAt(ctx, db, before)
	}
	return span, err
}

// Lines returns a page of a merchant's statement, newest first.
func Lines(ctx context.Context, db *pgxpool.Pool, merchant id.Principal, span Span, request page.Request) (page.List[Line], error) {
	seq, line := span.Before, int16(0)
	if seq == 0 {
		seq = math.MaxInt64
	}
	if request.Cursor != "" {
		var at ledger.Seq
		if _, err := fmt.Sscanf(request.Cursor, "bt_%d_%d", &at, &line); err != nil || at >= seq {
			return page.List[Line]{}, page.ErrCursor
		}
		seq = at
	}
	rows, _ := db.Query(ctx, `
		SELECT 'bt_' || e.seq || '_' || e.line,
		       CASE WHEN e.kind <> 'payment_intent' THEN e.kind WHEN e.amount_minor > 0 THEN 'payment' ELSE 'fee' END,
		       e.amount_minor, right(b.account, 3), e.posted_after_minor, e.id, e.order_ref, e.posted_at
		FROM balances b, LATERAL (
			SELECT e.*, p.posted_at, split_part(p.key, '/', 1) AS id, coalesce(m.kind, 'adjustment') AS kind, coalesce(m.order_ref, '') AS order_ref
			FROM entries e JOIN postings p USING (seq) LEFT JOIN movements m ON m.id = split_part(p.key, '/', 1)
			WHERE (e.account, e.seq, e.line) < (b.account, $3, $4) AND (e.account, e.seq) >= (b.account, $5)
			  AND e.amount_minor <> 0 AND NOT ($6 AND starts_with(p.key, 'po_'))
			ORDER BY e.account DESC, e.seq DESC, e.line DESC LIMIT $7) e
		WHERE `+ofMerchant+` AND $2 IN ('', right(b.account, 3)) ORDER BY e.seq DESC, e.line DESC LIMIT $7`,
		merchant, span.Currency, seq, line, span.From, span.SkipPayouts, request.Limit+1)
	lines, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Line])
	return page.Cut(lines, request.Limit, func(l Line) string { return l.ID }), err
}
