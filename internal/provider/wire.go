package provider

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/secret"
)

const maxReplyBytes = 1 << 20

// wire is the HTTP that every connector shares: one institution's pool, and the care that nothing is sent twice.
type wire struct {
	baseURL string
	client  *http.Client
	// downloads has no timeout, and connections of its own, so that a large file holds up no payment.
	downloads *http.Client
	// admitRead waits for one of the permits that keep home screens from crowding out payments.
	admitRead func(context.Context) (release func(answered bool), ok bool)
}

func newWire(i Institution, admitRead func(context.Context) (func(bool), bool)) *wire {
	// Go's HTTP/2 client repeats any request whose stream is reset with PROTOCOL_ERROR, which does not
	// promise that the first was left undone.
	var onlyHTTP1 http.Protocols
	onlyHTTP1.SetHTTP1(true)
	// Following a redirect would send the request a second time.
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	downloads := &http.Client{CheckRedirect: noRedirects, Transport: &http.Transport{Protocols: &onlyHTTP1, DisableKeepAlives: true, DisableCompression: true}}
	return &wire{baseURL: strings.TrimSuffix(i.BaseURL, "/"), admitRead: admitRead, downloads: downloads, client: &http.Client{
		Timeout:       i.Settings.timeout(),
		CheckRedirect: noRedirects,
		Transport: &http.Transport{
			Protocols: &onlyHTTP1, MaxConnsPerHost: i.Settings.Connections, MaxIdleConnsPerHost: i.Settings.Connections,
			// Below the usual server's, so that we rarely write to a connection that is being closed.
			IdleConnTimeout:    30 * time.Second,
			DisableCompression: true,
		},
	}}
}

// observer turns a reply into evidence.
type observer func(reply []byte, evidence movement.Evidence) (movement.Evidence, error)

// send posts a request that moves money. Its reference is in the body: with an Idempotency-Key header,
// net/http would resend it by itself whenever a reused connection died.
func send[Body any](ctx context.Context, w *wire, attempt movement.Attempt, path string, bearer secret.Text, body Body, read observer) movement.Evidence {
	encoded, err := json.Marshal(body)
	if err != nil {
		return notSent(attempt, "the request could not be encoded")
	}
	if time.Now().After(attempt.ExpiresAt) { // This process was frozen.
		return notSent(attempt, "the request had expired")
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	evidence := w.observe(ctx, newEvidence(movement.FromReply, attempt), path, bearer, encoded, read)
	if !connected.Load() {
		return notSent(attempt, "no connection to the bank")
	}
	return evidence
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

// observe makes one call. An error status is no answer: it may come from a proxy that knows nothing of
// what the bank did.
func (w *wire) observe(ctx context.Context, evidence movement.Evidence, path string, bearer secret.Text, body []byte, read observer) movement.Evidence {
	reply, err := w.call(ctx, path, bearer, body)
	if err == nil {
		evidence, err = read(reply, evidence)
	}
	if err != nil {
		evidence.Detail = err.Error()
	}
	return evidence
}

// read makes a call that moves no money: a GET, or a POST if there is a question.
func read[Answer any](ctx context.Context, w *wire, bearer secret.Text, path string, question []byte) (answer Answer, err error) {
	release, ok := w.admitRead(ctx)
	if !ok {
		return answer, ErrUnavailable
	}
	defer func() { release(!errors.Is(err, ErrUnavailable)) }()
	body, err := w.call(ctx, path, bearer, question)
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

// call posts body as JSON, or gets path if there is none.
func (w *wire) call(ctx context.Context, path string, bearer secret.Text, body []byte) ([]byte, error) {
	return w.do(ctx, path, body, http.Header{"Authorization": {"Bearer " + string(bearer)}, "Content-Type": {"application/json; charset=UTF-8"}})
}

// statusError is an HTTP status other than 200.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("HTTP status %d", int(e)) }

// do outlives its caller's cancellation: hanging up would turn an answer into doubt.
func (w *wire) do(ctx context.Context, path string, body []byte, header http.Header) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(context.WithoutCancel(ctx), method, w.baseURL+path, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the institution's URL is malformed")
	}
	request.Header = header
	response, err := w.client.Do(request)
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

func formHeader() http.Header {
	return http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
}
