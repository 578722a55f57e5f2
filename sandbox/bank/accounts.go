package bank

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (b *Bank) consent(r *http.Request) (any, error) {
	grant, good := b.grants.use(bearer(r))
	if !good {
		return nil, statusError(http.StatusUnauthorized)
	}
	var accounts []map[string]string
	for _, name := range grant.Accounts {
		account, _ := accountNamed(name)
		accounts = append(accounts, map[string]string{"id": name, "name": name, "number": account.Number, "currency": account.Currency})
	}
	return map[string]any{"consent_id": grant.ID, "holder_name": grant.Holder, "expires_at": grant.ExpiresAt, "scopes": grant.Scopes, "accounts": accounts}, nil
}

func (b *Bank) permitted(r *http.Request, scope string) (Statement, error) {
	account, _ := accountNamed(r.PathValue("account"))
	if !b.grants.permits(bearer(r), scope, account) {
		return Statement{}, statusError(http.StatusUnauthorized)
	}
	return b.books.statement(account), nil
}

func (b *Bank) balance(r *http.Request) (any, error) {
	statement, err := b.permitted(r, "balance.read")
	return map[string]int64{"balance_minor": statement.BalanceMinor}, err
}

// transactions pages backwards. Its cursor is the number of movements still to come.
func (b *Bank) transactions(r *http.Request) (any, error) {
	statement, err := b.permitted(r, "transactions.read")
	if err != nil {
		return nil, err
	}
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	end := len(statement.Movements)
	if cursor := r.FormValue("cursor"); cursor != "" {
		if end, err = strconv.Atoi(cursor); err != nil || end < 0 || end > len(statement.Movements) {
			return nil, statusError(http.StatusBadRequest)
		}
	}
	start := max(0, end-max(limit, 1))
	page := map[string]any{"next_cursor": nil}
	if start > 0 {
		page["next_cursor"] = strconv.Itoa(start)
	}
	lines := []map[string]any{}
	for _, m := range slices.Backward(statement.Movements[start:end]) {
		lines = append(lines, map[string]any{
			"reference": m.Reference, "amount_minor": m.AmountMinor, "currency": statement.Currency, "description": "Tallyline", "booked_at": m.BookedAt,
		})
	}
	page["data"] = lines
	return page, nil
}
