package sandbox

import (
	"context"
	"fmt"
	"net/http"

	"github.com/tallyline/tallyline/sandbox/client"
	"github.com/tallyline/tallyline/sandbox/manifest"
)

const dayPayers = 4

type dayShop struct {
	client.Client
	id, orderPrefix string
	// typical is the price of an ordinary order, in won.
	typical int64
}

type dayPayer struct {
	client.Client
	// links are by test account.
	links map[string]string
}

// addReceivers gives the day's shops webhook endpoints that outlast the command: one that works, and one that is down.
func addReceivers(mux *http.ServeMux) *http.ServeMux {
	for name, status := range map[string]int{"up": http.StatusNoContent, "down": http.StatusServiceUnavailable} {
		mux.HandleFunc("POST /webhooks/"+name, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
	}
	return mux
}

func (d *day) open(ctx context.Context) error {
	token, err := d.as("").Login(ctx, d.Operators[0].Username, d.Operators[0].Password)
	if err != nil {
		return err
	}
	d.operator = d.as(token)
	for _, shop := range []struct {
		name, orderPrefix, receiver string
		typical, feePoints          int64
	}{
		{"Demo Grocer", "GR", "up", 38_000, 180},
		{"Demo Bookshop", "BK", "up", 21_000, 250},
		{"Demo Travel", "TR", "down", 190_000, 120},
	} {
		var key manifest.Key
		if err := post(ctx, d.operator, "/v1/merchants", object{"name": shop.name, "requests_per_second": 10_000}, &key); err != nil {
			return err
		}
		terms := object{"currency": "KRW", "fee_basis_points": shop.feePoints, "reserve_minor": 10 * shop.typical, "payout_account": d.account("merchant")}
		if err := post(ctx, d.operator, "/v1/merchants/"+key.ID+"/terms", terms, nil); err != nil {
			return err
		}
		if err := post(ctx, d.as(key.APIKey), "/v1/webhook-endpoints", object{"url": d.BankURL + "/webhooks/" + shop.receiver}, nil); err != nil {
			return err
		}
		d.shops = append(d.shops, dayShop{d.as(key.APIKey), key.ID, shop.orderPrefix, shop.typical})
	}
	for n := range dayPayers {
		if err := d.addPayer(ctx, n); err != nil {
			return err
		}
	}
	return nil
}

func (d *day) account(name string) object {
	return object{"institution": d.Accounts[name].Institution, "account_number": d.Accounts[name].AccountNumber}
}

func (d *day) addPayer(ctx context.Context, n int) error {
	var login manifest.Login
	platform := d.as(d.Platform.APIKey)
	if err := post(ctx, platform, "/v1/payers", object{"name": fmt.Sprintf("Demo Customer %d", n+1)}, &login); err != nil {
		return err
	}
	if err := post(ctx, platform, "/v1/payers/"+login.ID+"/tokens", nil, &login); err != nil {
		return err
	}
	payer := dayPayer{d.as(login.AccessToken), map[string]string{}}
	for _, used := range accountMix {
		linkID, err := payer.Link(ctx, d.Accounts[used.name].Institution, used.name)
		if err != nil {
			return err
		}
		payer.links[used.name] = linkID
		for _, shop := range d.shops {
			if err := post(ctx, payer.Client, "/v1/mandates", object{"account_link_id": linkID, "merchant_id": shop.id, "max_amount_minor": 900_000}, nil); err != nil {
				return err
			}
		}
	}
	d.payers = append(d.payers, payer)
	return nil
}
