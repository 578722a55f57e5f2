// Package journal reads the ledger for people, a page at a time: accounts, their statements, and postings.
package journal

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/ledger"
)

const selectAccounts = `
	SELECT account, posted_minor, held_minor, coalesce(
		(SELECT name FROM principals WHERE id = split_part(account, ':', 2)),
		(SELECT name FROM institutions WHERE id = split_part(account, ':', 2)),
		(SELECT name || ' ' || masked_number FROM account_links WHERE id = split_part(account, ':', 2)), '')
	FROM balances `

// Account is an account with its balance.
type Account struct {
	ID ledger.Account
	ledger.Balance
	OwnerName string
}

// Accounts lists the accounts whose ids start with prefix, in order of id.
func Accounts(ctx context.Context, db *pgxpool.Pool, prefix string, request page.Request) (page.List[Account], error) {
	// "~" comes after every character of an id.
	rows, _ := db.Query(ctx, selectAccounts+`WHERE account >= $1 AND account < $1 || '~' AND account > $2 ORDER BY account LIMIT $3`,
		prefix, request.Cursor, request.Limit+1)
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Account])
	return page.Cut(found, request.Limit, func(a Account) string { return a.ID.String() }), err
}

// AccountsOf returns all accounts of one kind and owner: one for each currency.
func AccountsOf[Owner ~string](ctx context.Context, db *pgxpool.Pool, kind ledger.Kind, owner Owner) ([]Account, error) {
	const currencies = 200
	found, err := Accounts(ctx, db, string(kind)+":"+string(owner)+":", page.Request{Limit: currencies})
	return found.Data, err
}

// GetAccount returns an account that has had an entry.
func GetAccount(ctx context.Context, db *pgxpool.Pool, accountID string) (Account, error) {
	rows, _ := db.Query(ctx, selectAccounts+`WHERE account = $1`, accountID)
	account, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[Account])
	if errors.Is(err, pgx.ErrNoRows) {
		err = refusal.New(refusal.NotFound, "id", "there is no such account; one exists from its first entry on")
	}
	return account, err
}
