package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/sandbox/client"
)

// compareReads asks for other rows, as other callers, all the time.
func (b *bench) compareReads(ctx context.Context) error {
	shoppers, err := b.shoppers(ctx, 64)
	if err != nil {
		return err
	}
	payments := make([]string, 8*len(shoppers))
	for i := range payments {
		paid, err := shoppers[i%len(shoppers)].pay(ctx)
		if payments[i] = paid.ID; err != nil {
			return err
		}
	}
	bare, stop, err := b.startBareHandler(ctx)
	if err != nil {
		return err
	}
	defer stop()
	reading := func(name string, request func(i int) (client.Client, string)) *load {
		return &load{name: name, one: func(ctx context.Context, n int64) error {
			caller, path := request(int(n) % len(payments))
			return caller.Call(ctx, client.Request{Path: path}, nil)
		}}
	}
	return b.compare(ctx, "Reads", 4*b.Clients, b.Duration/2,
		reading("baseline: gin and pgx, one row, no login", func(i int) (client.Client, string) { return bare, "/" + payments[i] }),
		reading("payment lookup", func(i int) (client.Client, string) {
			return shoppers[i%len(shoppers)].merchant, "/v1/payment-intents/" + payments[i]
		}),
		reading("home screen", func(i int) (client.Client, string) { return shoppers[i%len(shoppers)].payer, "/v1/account-links" }))
}

// compare prints a table of loads, of which the first is the baseline.
func (b *bench) compare(ctx context.Context, title string, clients int, duration time.Duration, loads ...*load) error {
	measured, err := measure(ctx, clients, duration, loads...)
	printHeading(fmt.Sprintf("%s, %d at once", title, clients))
	for i, m := range measured {
		printRow(loads[i].name, m, measured[0])
	}
	return err
}

func (b *bench) startBareHandler(ctx context.Context) (_ client.Client, stop func(), _ error) {
	db, err := database.Open(ctx, b.sandbox.DatabaseURL)
	listener, listenErr := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err := errors.Join(err, listenErr); err != nil {
		return client.Client{}, nil, err
	}
	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	router.GET("/:id", func(c *gin.Context) {
		var row struct {
			ID, Status, Currency, OrderRef string
			AmountMinor                    int64
			CreatedAt                      time.Time
		}
		err := db.QueryRow(c.Request.Context(), `SELECT id, status, currency, order_ref, amount_minor, created_at FROM movements WHERE id = $1`, c.Param("id")).
			Scan(&row.ID, &row.Status, &row.Currency, &row.OrderRef, &row.AmountMinor, &row.CreatedAt)
		c.JSON(map[bool]int{true: http.StatusOK, false: http.StatusInternalServerError}[err == nil], row)
	})
	server := &http.Server{Handler: router, ReadHeaderTimeout: 5 * time.Second}
	go server.Serve(listener) //nolint:errcheck // It ends only by Close.
	return client.Client{BaseURL: "http://" + listener.Addr().String()}, func() { _ = server.Close(); db.Close() }, nil
}

// shopper is a payer with one link, and a merchant of its own with a mandate on that.
type shopper struct {
	payer, merchant client.Client
	order           client.PaymentRequest
}

// shoppers are spread over the three generic banks. They are made once.
func (b *bench) shoppers(ctx context.Context, count int) ([]shopper, error) {
	operator, err := b.operator(ctx)
	for len(b.made) < count && err == nil {
		var merchant, payer struct {
			ID, Username, Password string
			APIKey                 string `json:"api_key"`
		}
		profile := map[string]any{"name": "Bench", "requests_per_second": 1_000_000}
		err = errors.Join(operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/merchants", Body: profile}, &merchant),
			operator.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/payers", Body: profile}, &payer))
		s := shopper{
			payer: client.Client{BaseURL: operator.BaseURL}, merchant: client.Client{BaseURL: operator.BaseURL, Token: merchant.APIKey},
			order: client.PaymentRequest{MerchantID: merchant.ID, AmountMinor: 12_900, Currency: "KRW"},
		}
		if err == nil {
			s.payer.Token, err = s.payer.Login(ctx, payer.Username, payer.Password)
		}
		if account := []string{"ok", "ok_other_bank", "ok_no_dedup"}[len(b.made)%3]; err == nil {
			s.order.AccountLinkID, err = s.payer.Link(ctx, b.sandbox.Accounts[account].Institution, account)
		}
		if err == nil {
			err = s.payer.Call(ctx, client.Request{Method: http.MethodPost, Path: "/v1/mandates", Body: map[string]any{
				"account_link_id": s.order.AccountLinkID, "merchant_id": merchant.ID, "max_amount_minor": 999_999,
			}}, nil)
			b.made = append(b.made, s)
		}
	}
	return b.made[:min(count, len(b.made))], err
}

// pay returns the first answer.
func (s shopper) pay(ctx context.Context) (client.Movement, error) {
	s.order.OrderRef = rand.Text()
	return s.merchant.Pay(ctx, s.order)
}
