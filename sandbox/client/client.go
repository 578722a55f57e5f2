// Package client is a small HTTP client, written from the API's documentation as a merchant would
// write it. The sandbox, the end-to-end tests and the benchmark share it.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"
)

var httpClient = &http.Client{
	Timeout:       30 * time.Second,
	Transport:     &http.Transport{MaxIdleConnsPerHost: 512, DisableCompression: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client calls one server as one caller.
type Client struct {
	BaseURL string
	// Token, if any, is sent as a bearer credential.
	Token string
}

// Request is one call. The method is GET by default. A body of []byte is sent as it is.
type Request struct {
	Method         string
	Path           string
	IdempotencyKey string
	Header         http.Header
	Body           any
}

// Response is an answer of any status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r *Response) Error() string {
	return fmt.Sprintf("HTTP %d: %s", r.Status, bytes.TrimSpace(r.Body))
}

// Do sends a request. Its error means that there was no answer.
func (c Client) Do(ctx context.Context, request Request) (*Response, error) {
	body, raw := request.Body.([]byte)
	if !raw && request.Body != nil {
		var err error
		if body, err = json.Marshal(request.Body); err != nil {
			return nil, err
		}
	}
	outgoing, err := http.NewRequestWithContext(ctx, cmp.Or(request.Method, http.MethodGet), c.BaseURL+request.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Content-Type", "application/json")
	if c.Token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+c.Token)
	}
	if request.IdempotencyKey != "" {
		outgoing.Header.Set("Idempotency-Key", request.IdempotencyKey)
	}
	maps.Copy(outgoing.Header, request.Header)
	incoming, err := httpClient.Do(outgoing)
	if err != nil {
		return nil, err
	}
	defer incoming.Body.Close()
	response := &Response{Status: incoming.StatusCode, Header: incoming.Header}
	response.Body, err = io.ReadAll(incoming.Body)
	return response, err
}

// Call sends a request and decodes its answer into result, unless that is nil. An answer other than
// 2xx is returned as a *Response error.
func (c Client) Call(ctx context.Context, request Request, result any) error {
	response, err := c.Do(ctx, request)
	switch {
	case err != nil:
		return err
	case response.Status/100 != 2:
		return response
	case result == nil:
		return nil
	}
	return json.Unmarshal(response.Body, result)
}
