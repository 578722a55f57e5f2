package accountlink

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

const (
	freshFor = time.Minute
	// refreshPause keeps a busy account from having its bank asked on every look.
	refreshPause = 2 * time.Second
)

// Freshness says whether a balance can be trusted to be current.
type Freshness string

// A balance is fresh for a minute, unless we have debited the account since.
const (
	Fresh Freshness = "FRESH"
	Stale Freshness = "STALE"
)

// AccountBalance is what the bank last said. The amounts are null until it first has.
type AccountBalance struct {
	_         struct{}     `nullable:"true"`
	Amount    *money.Minor `json:"amount_minor"`
	Spendable *money.Minor `json:"spendable_minor" doc:"The amount, less our debits that are in flight or newer than it."`
	AsOf      *time.Time   `json:"as_of"`
	Status    Freshness    `json:"status" enum:"FRESH,STALE"`
}

// LinkedAccount is a line of the home screen.
type LinkedAccount struct {
	Link
	Balance *AccountBalance `json:"balance" doc:"Null without the scope balance.read, and once the link is revoked."`
}

// joinDebits adds what we have debited or are debiting (spending.OnLink), and the part of it that is in
// flight (the holds on the link's ledger account).
const (
	joinDebits = ` LEFT JOIN spending s ON s.scope = l.id LEFT JOIN balances h ON h.account = 'payer:' || l.id || ':' || l.currency `
	committed  = `coalesce(s.total_minor, 0)`
	debited    = `(` + committed + ` - coalesce(h.held_minor, 0))`
)

type homeRow struct {
	Link
	Amount, Spendable *money.Minor
	AsOf              *time.Time
	Fresh, MayRefresh bool
}

func (s *Service) homeRows(ctx context.Context, payers []id.Principal) (map[id.Principal][]homeRow, error) {
	rows, _ := s.DB.Query(ctx, `
		SELECT `+linkColumns+`, b.balance_minor, b.balance_minor - (`+committed+` - b.debited_minor), b.as_of,
		       coalesce(b.as_of > now() - $2::interval AND b.debited_minor = `+debited+`, false), coalesce(b.refresh_after < now(), true)`+
		fromLinks+`LEFT JOIN link_balances b ON b.link_id = l.id`+joinDebits+`WHERE l.payer_id = ANY($1) ORDER BY l.created_at, l.id`, payers, freshFor)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[homeRow])
	byPayer := make(map[id.Principal][]homeRow, len(payers))
	for _, row := range found {
		byPayer[row.Payer] = append(byPayer[row.Payer], row)
	}
	return byPayer, err
}

// List returns a payer's links from what is stored. It never waits for a bank: a stale balance is
// refreshed in the background.
func (s *Service) List(ctx context.Context, payer id.Principal) ([]LinkedAccount, error) {
	found, err := s.homes.Get(ctx, payer, s.homeRows)
	accounts, now := make([]LinkedAccount, len(found)), time.Now()
	for i, row := range found {
		row.Status = row.StatusAt(now)
		accounts[i].Link = row.Link
		if row.Status == Revoked || !slices.Contains(row.Scopes, ReadBalance) {
			continue
		}
		accounts[i].Balance = &AccountBalance{Amount: row.Amount, Spendable: row.Spendable, AsOf: row.AsOf, Status: Stale}
		if row.Fresh {
			accounts[i].Balance.Status = Fresh
		} else if row.MayRefresh {
			s.refreshBalanceSoon(ctx, row.Link)
		}
	}
	return accounts, err
}

// Read returns one line of List.
func (s *Service) Read(ctx context.Context, payer id.Principal, linkID id.Link) (LinkedAccount, error) {
	accounts, err := s.List(ctx, payer)
	if i := slices.IndexFunc(accounts, func(a LinkedAccount) bool { return a.ID == linkID }); i >= 0 {
		return accounts[i], err
	}
	if err == nil {
		err = errNoLink
	}
	return LinkedAccount{}, err
}

func (s *Service) refreshBalanceSoon(ctx context.Context, link Link) {
	if link.Hindrance(ReadBalance, time.Now()) != "" {
		return
	}
	if _, running := s.balanceRefreshes.LoadOrStore(link.ID, true); running {
		return
	}
	s.background.Go(func() {
		defer s.balanceRefreshes.Delete(link.ID)
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshLease)
		defer cancel()
		if err := s.refreshBalance(ctx, link); err != nil && !errors.Is(err, ErrConsentGone) {
			s.Log.WarnContext(ctx, "cannot refresh a balance", "link", link.ID, "error", err)
		}
	})
}

// refreshBalance notes our debits before it asks. One that lands during the call is then subtracted
// twice until the next refresh, which errs on the safe side. After a failure the lease is the pause.
func (s *Service) refreshBalance(ctx context.Context, link Link) error {
	var debitedBefore money.Minor
	var askedAt time.Time
	err := s.DB.QueryRow(ctx, `
		INSERT INTO link_balances AS b (link_id, refresh_after) VALUES ($1, now() + $2)
		ON CONFLICT (link_id) DO UPDATE SET refresh_after = excluded.refresh_after WHERE b.refresh_after < now()
		RETURNING now(), (SELECT `+debited+` FROM account_links l`+joinDebits+`WHERE l.id = b.link_id)`, link.ID, refreshLease).
		Scan(&askedAt, &debitedBefore)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil // Another process has the lease.
	}
	if err != nil {
		return err
	}
	balance, err := withAccess(ctx, s, link, func(bank *provider.Bank, token secret.Text) (money.Minor, error) {
		return bank.Balance(ctx, token, link.BankAccountID)
	})
	if err != nil {
		return err
	}
	_, err = s.DB.Exec(ctx, `
		UPDATE link_balances SET balance_minor = $2, as_of = $3, debited_minor = $4, refresh_after = now() + $5 WHERE link_id = $1`,
		link.ID, balance, askedAt, debitedBefore, refreshPause)
	return err
}

// Transactions asks the bank for a page of the account's history.
func (s *Service) Transactions(ctx context.Context, payer id.Principal, linkID id.Link, request page.Request) (history page.List[provider.Transaction], err error) {
	link, err := s.owned(ctx, payer, linkID)
	if err != nil {
		return history, err
	}
	if !slices.Contains(link.Scopes, ReadTransactions) {
		return history, refusal.New(refusal.Forbidden, "id", "the payer has not given this link the scope %s", ReadTransactions)
	}
	history, err = withAccess(ctx, s, link, func(bank *provider.Bank, token secret.Text) (page.List[provider.Transaction], error) {
		return bank.Transactions(ctx, token, link.BankAccountID, request)
	})
	switch {
	case errors.Is(err, ErrConsentGone):
		err = refusal.New(refusal.LinkNotActive, "id", "the link is not active; link the account again")
	case errors.Is(err, provider.ErrBadRequest):
		err = refusal.Invalid("cursor", "must be the next_cursor of an earlier page")
	case errors.Is(err, provider.ErrUnavailable):
		err = refusal.New(refusal.BankUnavailable, "", "%v", err)
	}
	history.Data = page.All(history.Data).Data
	return history, err
}
