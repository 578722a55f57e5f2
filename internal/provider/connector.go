package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/secret"
)

const maxReplyBytes = 1 << 20

// connector speaks the generic HTTP protocol to one institution.
type connector struct {
	institution Institution
	client      *http.Client
}

func newConnector(institution Institution) *connector {
	// Go's HTTP/2 client repeats any request whose stream is reset with PROTOCOL_ERROR, which does not
	// promise that the first was left undone.
	var onlyHTTP1 http.Protocols
	onlyHTTP1.SetHTTP1(true)
	return &connector{institution: institution, client: &http.Client{
		Timeout: institution.Terms.Timeout,
		// Following a redirect would send the request a second time.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Protocols:           &onlyHTTP1,
			MaxIdleConnsPerHost: 2 * institution.Concurrency,
			// Below the usual server's, so that we rarely write to a connection that is being closed.
			IdleConnTimeout:    30 * time.Second,
			DisableCompression: true,
		},
	}}
}

// send carries its reference in the body. With an Idempotency-Key header, net/http would resend the
// POST by itself whenever a reused connection died, and a bank that does not deduplicate would pay twice.
func (c *connector) send(ctx context.Context, attempt movement.Attempt, party Party) movement.Evidence {
	evidence := newEvidence(movement.FromReply, attempt)
	body, err := json.Marshal(instruction{
		Reference: attempt.Reference, AccountNumber: party.AccountNumber, AccessToken: party.Token, Confirm: party.MustConfirm,
		Authorization: party.Authorization,
		AmountMinor:   attempt.Amount.Minor, Currency: attempt.Amount.Currency, ExpiresAt: attempt.ExpiresAt,
	})
	if err != nil {
		return notSent(attempt, "the request could not be encoded")
	}
	if time.Now().After(attempt.ExpiresAt) { // This process was frozen.
		return notSent(attempt, "the request had expired")
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	evidence = c.observe(ctx, evidence, http.MethodPost, pathByStep[attempt.Step], body)
	if !connected.Load() {
		return notSent(attempt, "no connection to the bank")
	}
	return evidence
}

func (c *connector) query(ctx context.Context, attempt movement.Attempt) movement.Evidence {
	return c.observe(ctx, newEvidence(movement.FromQuery, attempt), http.MethodGet, "/v1/requests/"+string(attempt.Reference), nil)
}

// notSent is the report of a permission's holder that it has not sent the request, and never will.
func notSent(attempt movement.Attempt, why string) movement.Evidence {
	evidence := newEvidence(movement.FromReply, attempt)
	evidence.Outcome, evidence.Detail = movement.NotSent, why
	return evidence
}

func newEvidence(source movement.Source, attempt movement.Attempt) movement.Evidence {
	return movement.Evidence{
		ID: id.NewEvidence(), Institution: attempt.Institution, Source: source, Outcome: movement.NoAnswer,
		Reference: attempt.Reference, Send: attempt.Sends, ObservedAt: time.Now().UTC(),
	}
}

// observe makes one call. Only a well-formed report is an answer: an error status may come from a
// proxy that knows nothing of what the bank did.
func (c *connector) observe(ctx context.Context, evidence movement.Evidence, method, path string, body []byte) movement.Evidence {
	reply, err := c.call(ctx, method, path, c.institution.ClientSecret, body)
	if err == nil {
		evidence, err = readReport(reply, evidence)
	}
	if err != nil {
		evidence.Detail = err.Error()
	}
	return evidence
}

// call outlives its caller's cancellation: hanging up would turn an answer into doubt.
func (c *connector) call(ctx context.Context, method, path string, bearer secret.Text, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(context.WithoutCancel(ctx), method, strings.TrimSuffix(c.institution.BaseURL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the institution's URL is malformed")
	}
	request.Header.Set("Authorization", "Bearer "+string(bearer))
	request.Header.Set("Content-Type", "application/json")
	return c.do(request)
}

// statusError is an HTTP status other than 200.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("HTTP status %d", int(e)) }

func (c *connector) do(request *http.Request) ([]byte, error) {
	response, err := c.client.Do(request)
	if err != nil {
		return nil, describe(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	if err != nil {
		return nil, describe(err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	return reply, nil
}

// describe replaces a transport error, which may quote the bank's bytes, with words of our own.
func describe(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("the call timed out")
	}
	return errors.New("the connection failed")
}
