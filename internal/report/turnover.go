package report

import (
	"context"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/ledger"
)

// postingsAtOnce keeps each snapshot short.
const postingsAtOnce = 20_000

// accountLine is one account's period. Credits are positive.
type accountLine struct {
	ledger.Account
	name                     string
	opening, debits, credits money.Minor
	entries                  int
}

func (l accountLine) closing() money.Minor {
	return l.opening - l.debits + l.credits
}

// turnover adds the period's entries up for the accounts whose ids start with prefix. Its memory grows with
// the accounts that moved, not with the journal.
func (b Books) turnover(ctx context.Context, prefix string) (map[ledger.Account]accountLine, error) {
	moved := map[ledger.Account]accountLine{}
	for from := b.First; from < b.Before; from += postingsAtOnce {
		rows, _ := b.db.Query(ctx, `
			SELECT account, -sum(least(amount_minor, 0))::bigint, sum(greatest(amount_minor, 0))::bigint, count(*)
			FROM (SELECT * FROM entries WHERE seq >= $1 AND seq < $2 OFFSET 0) e WHERE amount_minor <> 0 AND starts_with(account, $3) GROUP BY 1`,
			from, min(from+postingsAtOnce, b.Before), prefix)
		var more accountLine
		_, err := pgx.ForEachRow(rows, []any{&more.Account, &more.debits, &more.credits, &more.entries}, func() error {
			sum := moved[more.Account]
			moved[more.Account] = accountLine{debits: sum.debits + more.debits, credits: sum.credits + more.credits, entries: sum.entries + more.entries}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return moved, nil
}

// accounts returns the reader of those with that prefix that had a balance, or moved.
func (b Books) accounts(ctx context.Context, prefix string) (func(page.Request) (page.List[accountLine], error), error) {
	moved, err := b.turnover(ctx, prefix)
	return func(request page.Request) (page.List[accountLine], error) {
		rows, _ := b.db.Query(ctx, `
			SELECT b.account, coalesce((SELECT name FROM principals WHERE id = split_part(b.account, ':', 2)), ''), coalesce((
				SELECT posted_after_minor FROM entries WHERE (account, seq) < (b.account, $2) AND account >= b.account
				ORDER BY account DESC, seq DESC, line DESC LIMIT 1), 0)
			FROM balances b WHERE b.account > greatest($1, $4) AND b.account < $4 || '~' ORDER BY b.account LIMIT $3`,
			request.Cursor, b.First, request.Limit+1, prefix)
		found, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (l accountLine, err error) {
			err = row.Scan(&l.Account, &l.name, &l.opening)
			l.debits, l.credits, l.entries = moved[l.Account].debits, moved[l.Account].credits, moved[l.Account].entries
			return l, err
		})
		lines := page.Cut(found, request.Limit, accountLine.String)
		lines.Data = slices.DeleteFunc(lines.Data, func(l accountLine) bool { return l.opening == 0 && l.entries == 0 })
		return lines, err
	}, err
}

// sixColumns are the opening balance, the turnover and the closing balance, each as a debit and a credit.
type sixColumns [6]money.Minor

type trialLine struct {
	account, name string
	currency      money.Currency
	sixColumns
}

// TrialBalance lists every account, and then each currency's totals, in which debits equal credits.
func (b Books) TrialBalance(ctx context.Context, out io.Writer) error {
	accounts, err := b.accounts(ctx, "")
	if err != nil {
		return err
	}
	totals := map[money.Currency]sixColumns{}
	read := func(request page.Request) (page.List[trialLine], error) {
		found, err := accounts(request)
		lines := page.List[trialLine]{NextCursor: found.NextCursor}
		for _, l := range found.Data {
			six, total := sixColumns{max(-l.opening, 0), max(l.opening, 0), l.debits, l.credits, max(-l.closing(), 0), max(l.closing(), 0)}, totals[l.Currency]
			for i := range six {
				total[i] += six[i]
			}
			totals[l.Currency], lines.Data = total, append(lines.Data, trialLine{l.String(), l.name, l.Currency, six})
		}
		if found.NextCursor == nil {
			for _, currency := range slices.Sorted(maps.Keys(totals)) {
				lines.Data = append(lines.Data, trialLine{"total", "", currency, totals[currency]})
			}
		}
		return lines, err
	}
	return spreadsheet.Write(out, "account,name,currency,opening_debit,opening_credit,debits,credits,closing_debit,closing_credit", read, func(l trialLine) []string {
		record := []string{l.account, spreadsheet.Text(l.name), string(l.currency)}
		for _, amount := range l.sixColumns {
			record = append(record, major(amount, l.currency))
		}
		return record
	})
}

// FeeRevenue lists what each merchant has paid in fees.
func (b Books) FeeRevenue(ctx context.Context, out io.Writer) error {
	accounts, err := b.accounts(ctx, string(ledger.Fees)+":")
	if err != nil {
		return err
	}
	return spreadsheet.Write(out, "merchant_id,name,currency,payments,fees,fees_to_date", accounts, func(l accountLine) []string {
		return []string{l.Owner, spreadsheet.Text(l.name), string(l.Currency), strconv.Itoa(l.entries), major(l.credits-l.debits, l.Currency), major(l.closing(), l.Currency)}
	})
}
