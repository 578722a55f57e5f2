package provider

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"net/url"
	"time"

	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/secret"
)

// The messages of docs/bank-protocol.md.

const (
	maxReferenceLength = 64
	maxURLLength       = 2048
)

// pathByStep is where each step is sent. To a bank, a return is a credit like any other.
var pathByStep = map[movement.Step]string{
	movement.Debit: "/v1/debits", movement.Authorize: "/v1/authorizations", movement.Capture: "/v1/captures",
	movement.Void: "/v1/voids", movement.Credit: "/v1/credits", movement.Return: "/v1/credits",
}

type instruction struct {
	Reference     movement.Reference `json:"reference"`
	AccountNumber secret.Text        `json:"account_number,omitzero"`
	Authorization movement.Reference `json:"authorization_reference,omitzero"`
	AmountMinor   money.Minor        `json:"amount_minor"`
	Currency      money.Currency     `json:"currency"`
	ExpiresAt     time.Time          `json:"expires_at"`
	AccessToken   secret.Text        `json:"access_token,omitzero"`
	Confirm       bool               `json:"confirm_with_payer,omitzero"`
}

// report is what a bank says of a request, in a reply, to a query or in a webhook.
type report struct {
	Reference       movement.Reference `json:"reference"`
	Status          string             `json:"status"`
	AmountMinor     money.Minor        `json:"amount_minor"`
	Currency        money.Currency     `json:"currency"`
	DeclineCode     string             `json:"decline_code"`
	ConfirmationURL string             `json:"confirmation_url"`
	ObservedAt      time.Time          `json:"observed_at"`
}

var outcomes = map[string]movement.Outcome{
	"executed":       movement.Executed,
	"declined":       movement.Declined,
	"processing":     movement.Pending,
	"awaiting_payer": movement.AwaitingPayer,
	"not_found":      movement.NoRecord,
	"token_rejected": movement.TokenRejected,
}

var declineCodes = map[string]movement.FailureCode{
	"insufficient_funds": movement.InsufficientFunds,
	"account_closed":     movement.AccountClosed,
	"limit_exceeded":     movement.LimitExceeded,
	"payer_declined":     movement.PayerDeclined,
	"unknown_account":    movement.AccountNotFound,
	"expired":            movement.NotExecuted,
}

// readReport fills evidence in from a bank's message. Its errors quote nothing that the bank sent,
// because they are stored, and may pass through a workflow history.
func readReport(body []byte, evidence movement.Evidence) (movement.Evidence, error) {
	var r report
	if json.Unmarshal(body, &r) != nil {
		return evidence, errors.New("the message is not a JSON report")
	}
	outcome, known := outcomes[r.Status]
	switch {
	case !known:
		return evidence, errors.New("the report's status is not one that the protocol has")
	case !printable(string(r.Reference), maxReferenceLength):
		return evidence, errors.New("the report's reference is missing or malformed")
	case outcome.NamesAmount() && !r.Currency.Known():
		return evidence, errors.New("the report's currency is missing or unknown")
	case r.ObservedAt.Year() < 2000 || r.ObservedAt.Year() > 9000:
		return evidence, errors.New("the report's observed_at is missing or absurd")
	case outcome == movement.AwaitingPayer && !webURL(r.ConfirmationURL):
		return evidence, errors.New("the report's confirmation_url is not an http or https URL")
	}
	evidence.Outcome, evidence.Echo, evidence.ObservedAt = outcome, r.Reference, r.ObservedAt.UTC().Truncate(time.Microsecond)
	if outcome.NamesAmount() {
		evidence.Amount = money.Amount{Minor: r.AmountMinor, Currency: r.Currency}
	}
	if outcome == movement.Declined {
		evidence.Failure = cmp.Or(declineCodes[r.DeclineCode], movement.BankDeclined)
	}
	if outcome == movement.AwaitingPayer {
		evidence.ConfirmationURL = r.ConfirmationURL
	}
	return evidence, nil
}

// printable reports whether text is one to limit characters of visible ASCII.
func printable(text string, limit int) bool {
	for _, c := range text {
		if c <= ' ' || c > '~' {
			return false
		}
	}
	return text != "" && len(text) <= limit
}

func webURL(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && printable(text, maxURLLength) && (parsed.Scheme == "https" || parsed.Scheme == "http")
}
