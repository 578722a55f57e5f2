package main

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/mandate"
	"github.com/tallyline/tallyline/internal/money"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/refusal"
	"github.com/tallyline/tallyline/internal/secret"
)

type adminCommand struct {
	databaseFlags
	keyFlags

	SetInstitution setInstitution `cmd:"" help:"Add a bank that speaks the generic HTTP protocol, or replace its settings."`
	CreateMerchant createMerchant `cmd:"" help:"Create a merchant, and print its API key."`
	CreatePayer    createPayer    `cmd:"" help:"Create a payer."`
	ImportLink     importLink     `cmd:"" help:"Record a payer's consent for a bank account."`
	ImportMandate  importMandate  `cmd:"" help:"Record a payer's mandate for a merchant."`
}

// with runs an admin task and prints its result as JSON.
func with[Result any](ctx context.Context, c *adminCommand, task func(*pgxpool.Pool, *secret.Keyring) (Result, error)) error {
	keys, err := c.keyring()
	if err != nil {
		return err
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	result, err := task(db, keys)
	if err != nil {
		return err
	}
	return printJSON(result)
}

type made[ID ~string] struct {
	ID     ID          `json:"id"`
	APIKey secret.Text `json:"api_key,omitempty"`
}

type setInstitution struct {
	ID              id.Institution `arg:"" help:"A short name, such as first-bank."`
	Name            string         `required:"" help:"The name that payers know."`
	BaseURL         string         `required:"" help:"Where the bank's API is."`
	ClientSecret    secret.Text    `required:"" help:"Our credential at the bank."`
	WebhookSecret   secret.Text    `required:"" help:"The key with which the bank signs its webhooks (whsec_…)."`
	DeduplicatesFor time.Duration  `default:"0" help:"How long the bank answers a repeated reference without executing it again. With 0, nothing is ever resent."`
	EnforcesExpiry  bool           `help:"The bank never executes a request that arrives after its expires_at."`
	RequestTTL      time.Duration  `default:"10m" help:"How long a request is valid."`
	Timeout         time.Duration  `default:"5s" help:"How long one call may take."`
	Concurrency     int            `default:"64" help:"Sends in flight per process."`
}

func (a *setInstitution) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(db *pgxpool.Pool, keys *secret.Keyring) (made[id.Institution], error) {
		return made[id.Institution]{ID: a.ID}, provider.NewRegistry(db, keys).Set(ctx, provider.Institution{
			ID: a.ID, Name: a.Name, BaseURL: a.BaseURL, ClientSecret: a.ClientSecret, WebhookSecret: a.WebhookSecret, Concurrency: a.Concurrency,
			Terms: movement.Terms{DeduplicatesFor: a.DeduplicatesFor, EnforcesExpiry: a.EnforcesExpiry, RequestTTL: a.RequestTTL, Timeout: a.Timeout},
		})
	})
}

type createMerchant struct {
	Name string `arg:"" help:"The name that payers see."`
}

func (a *createMerchant) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(db *pgxpool.Pool, _ *secret.Keyring) (made[id.Principal], error) {
		merchant, key, err := auth.NewDirectory(db).CreateMerchant(ctx, a.Name)
		return made[id.Principal]{ID: merchant.ID, APIKey: key}, err
	})
}

type createPayer struct {
	Name string `arg:""`
}

func (a *createPayer) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(db *pgxpool.Pool, _ *secret.Keyring) (made[id.Principal], error) {
		payer, err := auth.NewDirectory(db).CreatePayer(ctx, a.Name)
		return made[id.Principal]{ID: payer.ID}, err
	})
}

type importLink struct {
	Payer         id.Principal        `required:""`
	Institution   id.Institution      `required:""`
	AccountNumber secret.Text         `required:""`
	Currency      money.Currency      `required:""`
	Scopes        []accountlink.Scope `required:"" enum:"balance.read,transactions.read,transfer.write"`
	ValidFor      time.Duration       `required:"" help:"How long the consent still runs."`
}

func (a *importLink) Run(ctx context.Context, admin *adminCommand) error {
	if !a.Currency.Known() {
		return refusal.Invalid("--currency", "must be an ISO 4217 code")
	}
	return with(ctx, admin, func(db *pgxpool.Pool, keys *secret.Keyring) (made[id.Link], error) {
		link := accountlink.Link{
			ID: id.NewLink(), Payer: a.Payer, Institution: a.Institution, Status: accountlink.Active,
			Scopes: a.Scopes, Currency: a.Currency, ConsentExpiresAt: time.Now().Add(a.ValidFor),
		}
		return made[id.Link]{ID: link.ID}, accountlink.NewStore(db, keys).Import(ctx, link, a.AccountNumber)
	})
}

type importMandate struct {
	Link           id.Link      `required:""`
	Merchant       id.Principal `required:""`
	MaxAmountMinor money.Minor  `required:"" help:"The largest payment that it covers."`
}

func (a *importMandate) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(db *pgxpool.Pool, _ *secret.Keyring) (made[id.Mandate], error) {
		granted := mandate.Mandate{ID: id.NewMandate(), Link: a.Link, Merchant: a.Merchant, MaxAmount: a.MaxAmountMinor}
		return made[id.Mandate]{ID: granted.ID}, mandate.Import(ctx, db, granted)
	})
}
