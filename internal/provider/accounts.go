package provider

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/secret"
)

// Consent is what the payer allowed at the bank.
type Consent struct {
	ID        string    `json:"consent_id"`
	Holder    string    `json:"holder_name"`
	ExpiresAt time.Time `json:"expires_at"`
	Scopes    []string  `json:"scopes"`
	Accounts  []Account `json:"accounts"`
}

// Account is one that the payer picked.
type Account struct {
	ID       string         `json:"id"`
	Name     string         `json:"name"`
	Number   secret.Text    `json:"number"`
	Currency money.Currency `json:"currency"`
}

// Transaction is a line of an account's history.
type Transaction struct {
	Reference   string         `json:"reference"`
	AmountMinor money.Minor    `json:"amount_minor" doc:"Negative for money out."`
	Currency    money.Currency `json:"currency"`
	Description string         `json:"description"`
	BookedAt    time.Time      `json:"booked_at"`
}

// Consent returns what an access token is good for.
func (b *Bank) Consent(ctx context.Context, token secret.Text) (Consent, error) {
	consent, err := read[Consent](ctx, b, token, "/v1/consent", nil)
	malformed := func(a Account) bool {
		return !printable(a.ID, maxReferenceLength) || !printable(string(a.Number), maxReferenceLength) ||
			!a.Currency.Known() || len(a.Name) > 200 || strings.ContainsRune(a.Name, 0)
	}
	if err == nil && (!printable(consent.ID, maxReferenceLength) || !consent.ExpiresAt.After(time.Now()) ||
		len(consent.Accounts) == 0 || slices.ContainsFunc(consent.Accounts, malformed)) {
		err = fmt.Errorf("%w: its consent is malformed, empty or expired", ErrUnavailable)
	}
	return consent, err
}

// Balance returns what an account can spend, by the bank's books.
func (b *Bank) Balance(ctx context.Context, token secret.Text, accountID string) (money.Minor, error) {
	answer, err := read[struct {
		Balance *money.Minor `json:"balance_minor"`
	}](ctx, b, token, "/v1/accounts/"+url.PathEscape(accountID)+"/balance", nil)
	if err != nil {
		return 0, err
	}
	if answer.Balance == nil {
		return 0, fmt.Errorf("%w: it names no balance", ErrUnavailable)
	}
	return *answer.Balance, nil
}

// Transactions returns a page of an account's history, newest first. The cursor is the bank's own.
func (b *Bank) Transactions(ctx context.Context, token secret.Text, accountID string, request page.Request) (page.List[Transaction], error) {
	query := url.Values{"limit": {strconv.Itoa(request.Limit)}, "cursor": {request.Cursor}}
	return read[page.List[Transaction]](ctx, b, token, "/v1/accounts/"+url.PathEscape(accountID)+"/transactions?"+query.Encode(), nil)
}

// Holder returns the name on an account, or "" if there is no such account.
func (b *Bank) Holder(ctx context.Context, accountNumber secret.Text) (string, error) {
	question, err := json.Marshal(map[string]secret.Text{"account_number": accountNumber})
	if err != nil {
		return "", err
	}
	answer, err := read[struct {
		Holder string `json:"holder_name"`
	}](ctx, b, b.ClientSecret, "/v1/payee-checks", question)
	return answer.Holder, err
}

// ErrBadRequest means that the bank found fault with what we passed on to it.
var ErrBadRequest = errors.New("the bank refused the request")

// read has permits of its own, so that home screens can never crowd out a payment.
func read[Answer any](ctx context.Context, b *Bank, token secret.Text, path string, question []byte) (Answer, error) {
	var answer Answer
	if !b.reads.take(ctx, SlowLane) {
		return answer, ErrUnavailable
	}
	defer b.reads.give()
	method := http.MethodGet
	if question != nil {
		method = http.MethodPost
	}
	body, err := b.connector.call(ctx, method, path, token, question)
	switch {
	case errors.Is(err, statusError(http.StatusUnauthorized)):
		return answer, ErrTokenRejected
	case errors.Is(err, statusError(http.StatusBadRequest)):
		return answer, ErrBadRequest
	case err != nil:
		return answer, fmt.Errorf("%w: %w", ErrUnavailable, err)
	case json.Unmarshal(body, &answer) != nil:
		return answer, fmt.Errorf("%w: it is not the JSON that the protocol describes", ErrUnavailable)
	}
	return answer, nil
}
