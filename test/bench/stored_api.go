package main

import (
	"context"
	"fmt"
	"time"

	"github.com/tallyline/tallyline/sandbox/client"
)

// timed is one request to a stored product.
type timed struct {
	name string
	do   func(context.Context, *storedProduct) error
}

// apiRequests ask for pages so short that the smaller database can fill them too.
func (b *bench) apiRequests() []timed {
	const paid = "pi_0000000000000000000000000f"
	tenDaysAgo := time.Now().UTC().AddDate(0, 0, -10).Format(time.RFC3339)
	var requests []timed
	for _, path := range []string{
		"/v1/payment-intents", "/v1/payment-intents?status=FAILED&limit=5", "/v1/payment-intents?status=REFUNDED", "/v1/payment-intents?order_ref=order-15",
		"/v1/payment-intents?created_before=" + tenDaysAgo, "/v1/payment-intents?cursor=pi_00000000000000000000000104", "/v1/payment-intents/" + paid,
		"/v1/refunds?limit=3", "/v1/refunds?payment_intent_id=" + paid, "/v1/payouts?limit=3", "/v1/events", "/v1/events?cursor=500",
		"/v1/webhook-endpoints/we_1/deliveries", "/v1/balance", "/v1/balance/transactions", "/v1/balance/transactions?posted_before=" + tenDaysAgo,
	} {
		requests = append(requests, timed{path, func(ctx context.Context, p *storedProduct) error {
			return p.as(p.merchantKey).Call(ctx, client.Request{Path: path}, nil)
		}})
	}
	return append(requests,
		timed{"/v1/transfers", func(ctx context.Context, p *storedProduct) error {
			return p.as(p.payerToken).Call(ctx, client.Request{Path: "/v1/transfers"}, nil)
		}},
		timed{"a new payment, until it has succeeded", func(ctx context.Context, p *storedProduct) error {
			order := client.PaymentRequest{
				MerchantID: b.sandbox.Merchants[0].ID, OrderRef: client.NewID(), AccountLinkID: b.sandbox.Accounts["ok"].LinkID, AmountMinor: 1000, Currency: "KRW",
			}
			return untilSucceeded(ctx, p.as(b.sandbox.Merchants[0].APIKey), order.Create(order.OrderRef), nil)
		}})
}

func (p *storedProduct) as(token string) client.Client {
	return client.Client{BaseURL: p.BaseURL, Token: token}
}

// compareSizes times each request at both products in turns, so that a machine that speeds up or slows down favours neither.
func compareSizes(ctx context.Context, title string, products [2]*storedProduct, requests []timed) error {
	fmt.Printf("%-66s %12s %12s %10s\n", title+", p50 ms", "a thousand", "a million", "p50 ratio")
	var worst, slowest float64
	for _, request := range requests {
		var measured [2]measurement
		for turn := range 2 * loadsOfEachPage {
			began := time.Now()
			if err := request.do(ctx, products[turn%2]); err != nil {
				return fmt.Errorf("%s: %w", request.name, err)
			}
			measured[turn%2].times = append(measured[turn%2].times, time.Since(began))
		}
		few, many := measured[0].milliseconds(50), measured[1].milliseconds(50)
		worst, slowest = max(worst, many/few), max(slowest, many)
		fmt.Printf("  %-64.64s %12.2f %12.2f %9.2f×\n", request.name, few, many, many/few)
	}
	fmt.Printf("  %d requests; the highest ratio is %.2f×, and the slowest takes %.1f ms\n", len(requests), worst, slowest)
	return nil
}
