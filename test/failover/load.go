package main

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/test/torture/checker"
)

// clients bounds the requests under way. During an outage, all of them come to wait.
const clients = 48

// Most are at the bank that never deduplicates, because only there does a second send show.
var accounts = []string{"ok", "ok_other_bank", "ok_no_dedup", "ok_no_dedup", "ok_no_dedup", "lost_reply", "slow"}

// underLoad lets the faults happen. When it returns without an error, every request has its answer.
func (d *drill) underLoad(ctx context.Context) (all outcomes, err error) {
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	enough := make(chan struct{})
	turns := time.Tick(time.Second / time.Duration(d.Rate))
	for range clients {
		d.requests.Go(func() {
			for {
				select {
				case <-enough:
					return
				case <-turns:
					d.operate(ctx)
				}
			}
		})
	}
	for _, name := range d.Faults {
		var o outcome
		if o, err = d.suffer(ctx, name); err != nil {
			abandon()
			break
		}
		all = append(all, o)
	}
	close(enough)
	d.requests.Wait()
	return all, err
}

func (d *drill) operate(ctx context.Context) {
	account, won := accounts[rand.IntN(len(accounts))], 1000+rand.Int64N(50_000)
	switch draw := rand.IntN(10); {
	case draw < 6:
		paid := d.create(ctx, d.payment(account, won))
		if draw == 0 && paid.Status == "SUCCEEDED" {
			d.create(ctx, newOrder(d.box.Merchants[0].APIKey, "/v1/refunds", "", account, won, object{"payment_intent_id": paid.ID}))
		}
	case draw < 8:
		payee := d.box.Accounts["merchant"]
		d.create(ctx, newOrder(d.box.Payer.AccessToken, "/v1/transfers", account, "merchant", won, object{
			"account_link_id": d.box.Accounts[account].LinkID, "currency": "KRW",
			"payee": object{"institution": payee.Institution, "account_number": payee.AccountNumber},
		}))
	default:
		d.payInterbank(ctx, draw%2, won)
	}
}

// order is a request to the JSON API, and what the checker is to expect of it.
type order struct {
	token    string
	request  client.Request
	expected checker.Request
}

func newOrder(token, path, from, to string, won int64, body object) order {
	key := client.NewID()
	body["amount_minor"], body["metadata"] = won, object{"key": key}
	return order{
		token:    token,
		request:  client.Request{Method: http.MethodPost, Path: path, IdempotencyKey: key, Body: body},
		expected: checker.Request{Key: key, AmountMinor: won, Currency: "KRW", From: from, To: to},
	}
}

func (d *drill) payment(account string, won int64) order {
	merchant := d.box.Merchants[0]
	return newOrder(merchant.APIKey, "/v1/payment-intents", account, "", won, object{
		"merchant_id": merchant.ID, "order_ref": client.NewID(), "account_link_id": d.box.Accounts[account].LinkID, "currency": "KRW",
	})
}

func (d *drill) create(ctx context.Context, o order) client.Movement {
	return d.noteAnswer(o, d.insist(ctx, o.token, func() client.Request { return o.request }))
}

func (d *drill) noteAnswer(o order, response *client.Response) (made client.Movement) {
	if response == nil {
		return made
	}
	if err := json.Unmarshal(response.Body, &made); err != nil {
		d.complain("%s got %v", o.request.Path, response)
		return made
	}
	d.acknowledge(o.expected, sighting(made))
	return made
}

func (d *drill) acknowledge(request checker.Request, seen checker.Sighting) {
	request.IDs = []string{seen.ID}
	d.with(func() {
		d.clients.Requests, d.clients.Sightings = append(d.clients.Requests, request), append(d.clients.Sightings, seen)
	})
}

func (d *drill) payInterbank(ctx context.Context, sender int, won int64) {
	from, to := d.box.Participants[sender], d.box.Participants[1-sender]
	transfer := client.NewTransfer(from.ID, to.ID, won)
	message := client.Pacs008(client.NewID(), transfer)
	response := d.insist(ctx, d.participants[sender], func() client.Request { return client.Sending(message) })
	if response == nil {
		return
	}
	var report client.Pacs002
	if xml.Unmarshal(response.Body, &report) != nil || len(report.Transactions) != 1 {
		d.complain("a pacs.008 got %v", response)
		return
	}
	d.acknowledge(checker.Request{Key: transfer.TxID, AmountMinor: won, Currency: "KRW", From: from.CallerID, To: to.CallerID},
		checker.Sighting{ID: report.Transactions[0].ID, Status: report.Transactions[0].Status})
}
