package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

type object = map[string]any

// record is all that the clients have seen.
type record struct {
	mu         sync.Mutex
	clients    checker.Clients
	complaints []string
	// unanswered are the probes' payments that may or may not have been recorded.
	unanswered []order
	// repeats counts the requests that were sent again, and refusals the probes of a centre that was alone.
	repeats, refusals int
}

func (r *record) with(use func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	use()
}

func (r *record) complain(format string, args ...any) {
	r.with(func() { r.complaints = append(r.complaints, fmt.Sprintf(format, args...)) })
}

func sighting(m client.Movement) checker.Sighting {
	return checker.Sighting{ID: m.ID, Status: m.Status, Version: m.StatusVersion}
}

// prepareClients logs them in and gives each a webhook endpoint. The banks get slow enough for a fault to catch calls in flight.
func (d *drill) prepareClients(ctx context.Context) error {
	api := client.Client{BaseURL: d.box.APIURL}
	operator, err := api.Login(ctx, d.box.Operators[0].Username, d.box.Operators[0].Password)
	tokens := map[string]string{d.box.Merchants[0].ID: d.box.Merchants[0].APIKey, d.box.Platform.ID: d.box.Platform.APIKey}
	for i, p := range d.box.Participants {
		token, loginErr := api.Login(ctx, p.Username, p.Password)
		d.participants[i], tokens[p.CallerID] = token, token
		err = errors.Join(err, loginErr, client.Client{BaseURL: api.BaseURL, Token: operator}.Call(ctx,
			client.Request{Method: http.MethodPost, Path: "/v1/rtgs/participants/" + p.CallerID, Body: object{"rate_limit": 10_000}}, nil))
	}
	for _, profile := range bank.Profiles {
		err = errors.Join(err, d.box.Banks().Call(ctx,
			client.Request{Method: http.MethodPut, Path: "/control/institutions/" + profile.ID, Body: bank.Faults{LatencyMS: 300}}, nil))
	}
	for recipient, token := range tokens {
		// The receivers end with this process.
		_, receiveErr := client.Client{BaseURL: api.BaseURL, Token: token}.Receive(ctx, func(e client.Event) int {
			got := checker.Webhook{Sighting: sighting(e.Data), Recipient: recipient, EventID: e.ID, Digest: sha256.Sum256(e.Body)}
			d.with(func() { d.clients.Webhooks = append(d.clients.Webhooks, got) })
			return http.StatusNoContent
		})
		err = errors.Join(err, receiveErr)
		d.with(func() { d.clients.Subscribers = append(d.clients.Subscribers, recipient) })
	}
	opening, readErr := d.readDatabase(ctx)
	d.with(func() {
		d.clients.FirstEvent, d.clients.Funded = int64(len(opening.Events))+1, map[string]int64{}
		for _, b := range opening.Balances {
			d.clients.Funded[b.Account] = b.PostedMinor
		}
	})
	return errors.Join(err, readErr)
}

func (d *drill) readDatabase(ctx context.Context) (checker.Database, error) {
	conn, err := pgx.Connect(ctx, d.box.DatabaseURL)
	if err != nil {
		return checker.Database{}, err
	}
	defer conn.Close(ctx)
	return checker.ReadDatabase(ctx, conn)
}

// insist repeats a request, at any centre, until it has an answer other than 503. It returns nil, and complains,
// unless that is a success.
func (d *drill) insist(ctx context.Context, token string, request func() client.Request) *client.Response {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	for {
		try, cancel := context.WithTimeout(ctx, 15*time.Second)
		response, err := client.Client{BaseURL: d.anyCenter().at(servePort).BaseURL, Token: token}.Do(try, request())
		cancel()
		switch {
		case err == nil && response.Status/100 == 2:
			return response
		case err == nil && response.Status != http.StatusServiceUnavailable:
			d.complain("%s got %v", request().Path, response)
			return nil
		case !sleep(ctx, time.Second):
			d.complain("%s never got an answer", request().Path)
			return nil
		}
		d.with(func() { d.repeats++ })
	}
}
