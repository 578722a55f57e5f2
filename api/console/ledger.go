package console

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tallyline/tallyline/internal/balance"
	"github.com/tallyline/tallyline/internal/journal"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/spreadsheet"
	"github.com/tallyline/tallyline/ledger"
)

func (s *console) ledgerRoutes() {
	s.get("/accounts", viewers, s.listAccounts)
	s.get("/accounts/:id", viewers, s.showStatement)
	s.get("/journal", viewers, func(v *visit) error { return s.listEntries(v, "", "journal", nil) })
	s.get("/journal/:id", viewers, s.showPosting)
}

func (s *console) listAccounts(v *visit) error {
	if err := s.catchUp(v); err != nil {
		return err
	}
	books, err := s.digest.Ledger(v.Ctx)
	if err != nil {
		return err
	}
	return table[journal.Account]{
		name: "accounts",
		read: func(ctx context.Context, request page.Request) (page.List[journal.Account], error) {
			return journal.Accounts(ctx, s.DB, strings.TrimSpace(v.Query("prefix")), request)
		},
		heading: "account,owner,currency,posted,held,available",
		record: func(a journal.Account) []string {
			c := a.ID.Currency
			return []string{a.ID.String(), spreadsheet.Text(a.OwnerName), string(c), major(a.Posted, c), major(a.Held, c), major(a.Available(), c)}
		},
	}.serve(s, v, "accounts", books)
}

func (s *console) showStatement(v *visit) error {
	account, err := journal.GetAccount(v.Ctx, s.DB, v.Param("id"))
	if err != nil {
		return err
	}
	return s.listEntries(v, account.ID.String(), "statement", account)
}

func (s *console) listEntries(v *visit, accountID, name string, about any) error {
	from, before, err := v.period()
	if err != nil {
		return err
	}
	span, err := balance.Between(v.Ctx, s.DB, "", from, before)
	if err != nil {
		return err
	}
	return table[journal.Entry]{
		name: name,
		read: func(ctx context.Context, request page.Request) (page.List[journal.Entry], error) {
			return journal.Entries(ctx, s.DB, accountID, span, request)
		},
		heading: "posting,line,posted_at,key,account,currency,amount,hold,posted_after,held_after",
		record: func(e journal.Entry) []string {
			c := e.Account.Currency
			return []string{
				text(e.Seq), text(e.Line), e.PostedAt.Format(time.RFC3339), spreadsheet.Text(string(e.Key)), e.Account.String(), string(c),
				major(e.Amount, c), major(e.Hold, c), major(e.PostedAfter, c), major(e.HeldAfter, c),
			}
		},
	}.serve(s, v, name, about)
}

func (s *console) showPosting(v *visit) error {
	seq, _ := strconv.ParseInt(v.Param("id"), 10, 64) // What is no number names no posting.
	posting, err := journal.GetPosting(v.Ctx, s.DB, ledger.Seq(seq))
	if err != nil {
		return err
	}
	return v.show("posting", posting)
}
