package bank

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"time"
)

// Control returns the routes with which tests read the banks' books and give them trouble.
// They answer even for a bank that is down.
func Control(banks []*Bank) *http.ServeMux {
	c := control{}
	for _, b := range banks {
		c[b.ID] = b
	}
	mux := http.NewServeMux()
	mux.Handle("GET /control/accounts/{name}", c.onAccount(func(_ *http.Request, b *Bank, account Account) (any, error) {
		return b.books.statement(account), nil
	}))
	mux.Handle("POST /control/accounts/{name}/top-up", c.onAccount(topUp))
	mux.Handle("GET /control/institutions/{institution}", c.onBank(func(_ *http.Request, b *Bank) (any, error) {
		return b.faults.Load(), nil
	}))
	mux.Handle("PUT /control/institutions/{institution}", c.onBank(setFaults))
	mux.Handle("GET /control/institutions/{institution}/calls", c.onBank(func(_ *http.Request, b *Bank) (any, error) {
		return b.calls.all(), nil
	}))
	mux.Handle("GET /control/institutions/{institution}/faults-fired", c.onBank(func(_ *http.Request, b *Bank) (any, error) {
		return b.fired.all(), nil
	}))
	mux.Handle("GET /control/institutions/{institution}/consents", c.onBank(func(_ *http.Request, b *Bank) (any, error) {
		return b.grants.all(), nil
	}))
	mux.Handle("POST /control/institutions/{institution}/consents/{consent}/{change}", c.onBank(changeConsent))
	const statement = "/control/institutions/{institution}/statements/{date}"
	mux.Handle("GET "+statement, c.onBank(func(r *http.Request, b *Bank) (any, error) { return b.serveStatement(r) }))
	mux.Handle("PUT "+statement+"/faults", c.onBank(plantFaults))
	mux.Handle("DELETE "+statement+"/faults", c.onBank(func(r *http.Request, b *Bank) (any, error) {
		return StatementFaults{}, b.SetStatementFaults(r.PathValue("date"), StatementFaults{})
	}))
	return mux
}

type control map[string]*Bank

func (c control) onAccount(handle func(*http.Request, *Bank, Account) (any, error)) http.Handler {
	return jsonHandler(func(r *http.Request) (any, error) {
		account, ok := accountNamed(r.PathValue("name"))
		if !ok {
			return nil, fmt.Errorf("%w: there is no such test account", statusError(http.StatusNotFound))
		}
		return handle(r, c[account.Bank], account)
	})
}

func (c control) onBank(handle func(*http.Request, *Bank) (any, error)) http.Handler {
	return jsonHandler(func(r *http.Request) (any, error) {
		b, ok := c[r.PathValue("institution")]
		if !ok {
			return nil, fmt.Errorf("%w: there is no such institution", statusError(http.StatusNotFound))
		}
		return handle(r, b)
	})
}

func topUp(r *http.Request, b *Bank, account Account) (any, error) {
	body, err := decode[struct {
		AmountMinor int64 `json:"amount_minor"`
	}](r)
	if err != nil {
		return nil, err
	}
	if body.AmountMinor == 0 || max(body.AmountMinor, -body.AmountMinor) > plenty {
		return nil, fmt.Errorf("%w: amount_minor must not be zero or beyond ±%d", statusError(http.StatusBadRequest), int64(plenty))
	}
	reference := topUpPrefix + rand.Text()
	_, err = b.books.update(reference, func(request, time.Time) request {
		line := request{Reference: reference, Operation: credit, Account: account.Name, AmountMinor: body.AmountMinor, Currency: account.Currency}
		if line.AmountMinor < 0 {
			line.Operation, line.AmountMinor = debit, -line.AmountMinor
		}
		return b.books.execute(line)
	})
	return b.books.statement(account), err
}

func setFaults(r *http.Request, b *Bank) (any, error) {
	faults, err := decode[Faults](r)
	if err != nil {
		return nil, err
	}
	if err := faults.validate(); err != nil {
		return nil, err
	}
	return faults, b.SetFaults(faults)
}

func plantFaults(r *http.Request, b *Bank) (any, error) {
	faults, err := decode[StatementFaults](r)
	if err != nil {
		return nil, err
	}
	return faults, b.SetStatementFaults(r.PathValue("date"), faults)
}

// changeConsent does what a payer or the bank can do to a consent without the product's knowledge.
func changeConsent(r *http.Request, b *Bank) (any, error) {
	change := r.PathValue("change")
	known := change == "revoke" || change == "revoke-silently" || change == "expire-tokens"
	grant, err := b.grants.update(r.PathValue("consent"), func(grant *Grant) bool {
		grant.AccessTokens, grant.Revoked = nil, grant.Revoked || change != "expire-tokens"
		return known
	})
	if !known || grant.ID == "" {
		return nil, fmt.Errorf("%w: name a consent, and revoke, revoke-silently or expire-tokens", statusError(http.StatusNotFound))
	}
	if change == "revoke" {
		go notify(b, map[string]string{"revoked_consent_id": grant.ID})
	}
	return grant, err
}
