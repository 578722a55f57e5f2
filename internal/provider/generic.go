package provider

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"net/url"
	"strconv"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/secret"
)

// generic speaks docs/bank-protocol.md.
type generic struct {
	*wire
	clientID     string
	clientSecret secret.Text
}

func newGeneric(i Institution, w *wire) Connector {
	return &generic{w, i.ClientID, i.Secrets.Client}
}

func genericCapabilities(declared Capabilities) Capabilities {
	declared.PKCE = true
	return declared
}

func (*generic) NewReference() movement.Reference {
	return movement.Reference(id.Unique())
}

func (g *generic) Send(ctx context.Context, attempt movement.Attempt, party Party) movement.Evidence {
	return send(ctx, g.wire, attempt, pathByStep[attempt.Step], g.clientSecret, instruction{
		Reference: attempt.Reference, AmountMinor: attempt.Amount.Minor, Currency: attempt.Amount.Currency, ExpiresAt: attempt.ExpiresAt,
		AccountNumber: party.AccountNumber, AccessToken: party.Token, Confirm: party.MustConfirm, Authorization: party.Authorization,
	}, readReport)
}

func (g *generic) Query(ctx context.Context, attempt movement.Attempt) movement.Evidence {
	return g.observe(ctx, newEvidence(movement.FromQuery, attempt), "/v1/requests/"+string(attempt.Reference), g.clientSecret, nil, readReport)
}

func (g *generic) Holder(ctx context.Context, accountNumber secret.Text) (string, error) {
	question, err := json.Marshal(map[string]secret.Text{"account_number": accountNumber})
	if err != nil {
		return "", err
	}
	answer, err := read[struct {
		Holder string `json:"holder_name"`
	}](ctx, g.wire, g.clientSecret, "/v1/payee-checks", question)
	return answer.Holder, err
}

func (g *generic) Consent(ctx context.Context, tokens Tokens) (Consent, error) {
	consent, err := read[Consent](ctx, g.wire, tokens.Access, "/v1/consent", nil)
	if err != nil {
		return consent, err
	}
	return consent.checked()
}

func (g *generic) Balance(ctx context.Context, token secret.Text, accountID string) (money.Minor, error) {
	answer, err := read[struct {
		Balance *money.Minor `json:"balance_minor"`
	}](ctx, g.wire, token, "/v1/accounts/"+url.PathEscape(accountID)+"/balance", nil)
	if err != nil {
		return 0, err
	}
	if answer.Balance == nil {
		return 0, fmt.Errorf("%w: it names no balance", ErrUnavailable)
	}
	return *answer.Balance, nil
}

func (g *generic) Transactions(ctx context.Context, token secret.Text, accountID string, request page.Request) (page.List[Transaction], error) {
	query := url.Values{"limit": {strconv.Itoa(request.Limit)}, "cursor": {request.Cursor}}
	return read[page.List[Transaction]](ctx, g.wire, token, "/v1/accounts/"+url.PathEscape(accountID)+"/transactions?"+query.Encode(), nil)
}

func (*generic) Prepare(context.Context) error { return nil }
