package client

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Event is the body of a webhook.
type Event struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Sequence int64    `json:"sequence"`
	Data     Movement `json:"data"`
	// Body is all of it, as it arrived.
	Body []byte `json:"-"`
}

// Receiver is a webhook endpoint on loopback.
type Receiver struct {
	EndpointID string
	owner      Client
	server     *http.Server
}

// Receive registers an endpoint. Each event whose signature the Standard Webhooks reference library
// accepts goes to handle, which returns the HTTP status to answer with.
func (c Client) Receive(ctx context.Context, handle func(Event) int) (*Receiver, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	var endpoint struct{ ID, Secret string }
	err = c.Call(ctx, Request{
		Method: http.MethodPost, Path: "/v1/webhook-endpoints", Body: map[string]string{"url": "http://" + listener.Addr().String()},
	}, &endpoint)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	verifier, err := standardwebhooks.NewWebhook(endpoint.Secret)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event Event
		body, err := io.ReadAll(r.Body)
		if err != nil || verifier.Verify(body, r.Header) != nil || json.Unmarshal(body, &event) != nil {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		event.Body = body
		w.WriteHeader(handle(event))
	})}
	go server.Serve(listener) //nolint:errcheck // It ends only by Close.
	return &Receiver{EndpointID: endpoint.ID, owner: c, server: server}, nil
}

// Close deletes the endpoint and stops listening.
func (r *Receiver) Close(ctx context.Context) error {
	err := r.owner.Call(context.WithoutCancel(ctx), Request{Method: http.MethodDelete, Path: "/v1/webhook-endpoints/" + r.EndpointID}, nil)
	return errors.Join(err, r.server.Close())
}
