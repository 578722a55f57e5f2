package bank

import (
	"net/http"
	"time"
)

const slowTakes = 2 * time.Second

type instruction struct {
	Reference     string    `json:"reference"`
	AccountNumber string    `json:"account_number"`
	Authorization string    `json:"authorization_reference"`
	AmountMinor   int64     `json:"amount_minor"`
	Currency      string    `json:"currency"`
	ExpiresAt     time.Time `json:"expires_at"`
	AccessToken   string    `json:"access_token"`
	Confirm       bool      `json:"confirm_with_payer"`
}

type report struct {
	Reference       string    `json:"reference"`
	Status          status    `json:"status"`
	AmountMinor     int64     `json:"amount_minor,omitempty"`
	Currency        string    `json:"currency,omitempty"`
	DeclineCode     string    `json:"decline_code,omitempty"`
	ConfirmationURL string    `json:"confirmation_url,omitempty"`
	ObservedAt      time.Time `json:"observed_at"`
}

func (b *Bank) reportOn(r request) report {
	answer := report{
		Reference: r.Reference, Status: r.Status, AmountMinor: r.AmountMinor,
		Currency: r.Currency, DeclineCode: r.DeclineCode, ObservedAt: r.At,
	}
	if r.Status == awaitingPayer {
		answer.ConfirmationURL = b.URL() + "/confirm/" + r.Reference
	}
	return answer
}

func (b *Bank) instruct(op operation) apiHandler {
	return func(r *http.Request) (any, error) { return b.perform(op, r) }
}

func (b *Bank) numbered(number string) Account {
	account, _ := findAccount(func(a Account) bool { return a.Bank == b.ID && a.Number == number })
	return account
}

func (b *Bank) checkPayee(r *http.Request) (any, error) {
	in, err := decode[instruction](r)
	answer := map[string]string{}
	if account := b.numbered(in.AccountNumber); account.Name != "" {
		answer["holder_name"] = "Holder of " + account.Name
	}
	return answer, err
}

func (b *Bank) perform(op operation, httpRequest *http.Request) (any, error) {
	in, err := decode[instruction](httpRequest)
	if err != nil {
		return nil, err
	}
	if in.Reference == "" || in.AmountMinor <= 0 {
		return nil, statusError(http.StatusBadRequest)
	}
	account, claims := b.numbered(in.AccountNumber), op == debit || op == authorize
	if op == capture || op == void {
		account, _ = accountNamed(b.books.accountOf(in.Authorization))
	}
	if account.quirk == losesRequest {
		if _, seen := b.dropped.LoadOrStore(in.Reference, true); !seen {
			hangUp()
		}
	}
	if claims && !b.grants.permits(in.AccessToken, "transfer.write", account) {
		return report{Reference: in.Reference, Status: "token_rejected", ObservedAt: time.Now()}, nil
	}
	if in.Confirm && b.ConfirmsWithPayer {
		account.quirk = asksPayer
	}
	repeated := false
	answer, err := b.books.update(in.Reference, func(onRecord request, now time.Time) request {
		if repeated = onRecord.Status != notFound; repeated && b.Deduplicates {
			return onRecord
		}
		return b.decide(account, now, request{
			Reference: in.Reference, Account: account.Name, Operation: op, Authorization: in.Authorization, AmountMinor: in.AmountMinor, Currency: in.Currency, ExpiresAt: in.ExpiresAt,
		})
	})
	b.afterSend(account, answer)
	if err == nil && !repeated && !answer.open() && b.strikes("extra_webhook", b.faults.Load().ExtraWebhookRate) {
		go b.announce(answer)
	}
	return b.reportOn(answer), err
}

func (b *Bank) afterSend(account Account, answer request) {
	if account.quirk == losesReply || account.quirk == silent {
		hangUp()
	}
	if answer.Status == processing {
		go b.finishLater(answer.Reference)
	}
}

func (b *Bank) decide(account Account, now time.Time, r request) request {
	switch {
	case now.After(r.ExpiresAt):
		return r.decline("expired")
	case account.Name == "":
		return r.decline("unknown_account")
	case account.Currency != r.Currency:
		return r.decline("wrong_currency")
	case r.Operation == capture && r.AmountMinor > b.capturable(r.Authorization):
		return r.decline("not_authorized")
	case account.quirk == closed || (account.quirk == refusesDeposits && r.Operation == credit):
		return r.decline("account_closed")
	case account.quirk == slow:
		r.Status = processing
	case account.quirk == asksPayer && (r.Operation == debit || r.Operation == authorize):
		r.Status = awaitingPayer
	default:
		return b.books.execute(r)
	}
	return r
}

// capturable is what an authorization still covers. A bank that does not deduplicate honours one again
// and again, so that a double send shows.
func (b *Bank) capturable(reference string) int64 {
	if authorization := b.books.requests[reference]; !b.Deduplicates && authorization.Status == executed {
		return authorization.AmountMinor
	}
	return b.books.authorized[reference]
}

func (b *Bank) query(httpRequest *http.Request) (any, error) {
	answer, err := b.books.update(httpRequest.PathValue("reference"), expireUnconfirmed)
	if account, _ := accountNamed(answer.Account); account.quirk == silent {
		return nil, statusError(http.StatusInternalServerError)
	}
	return b.reportOn(answer), err
}

func expireUnconfirmed(r request, now time.Time) request {
	if r.Status == awaitingPayer && now.After(r.ExpiresAt) {
		return r.decline("expired")
	}
	return r
}

func (b *Bank) finishLater(reference string) {
	select {
	case <-b.background.Done():
	case <-time.After(slowTakes):
		// If the books cannot be written, the request stays in progress until the next start.
		_, _ = b.finish(reference, processing, b.books.execute)
	}
}

// finish concludes a request that is still in the given state, and tells the product.
func (b *Bank) finish(reference string, from status, conclude func(request) request) (request, error) {
	changed := false
	answer, err := b.books.update(reference, func(onRecord request, now time.Time) request {
		current := expireUnconfirmed(onRecord, now)
		if current.Status == from {
			current = conclude(current)
		}
		changed = onRecord.open() && !current.open()
		return current
	})
	if err == nil && changed && !b.KFTC {
		go b.announce(answer)
	}
	return answer, err
}
