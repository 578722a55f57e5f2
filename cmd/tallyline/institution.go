package main

import (
	"context"
	"time"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/secret"
)

type setInstitution struct {
	ID            id.Institution    `arg:"" help:"A short name, such as first-bank."`
	Name          string            `required:"" help:"The name that payers know."`
	Protocol      provider.Protocol `default:"GENERIC" enum:"GENERIC,KFTC_OPEN_BANKING" help:"GENERIC or KFTC_OPEN_BANKING."`
	BaseURL       string            `required:"" placeholder:"URL" help:"Where the bank's API is."`
	ClientID      string            `default:"tallyline" help:"Our OAuth client id at the bank."`
	ClientSecret  secret.Text       `required:"" placeholder:"SECRET" help:"Our credential at the bank."`
	WebhookSecret secret.Text       `placeholder:"SECRET" help:"The key with which the bank signs its webhooks (whsec_…), if it sends any."`
	RequestTTL    time.Duration     `default:"10m" help:"How long a request is valid."`

	DeduplicatesFor   time.Duration `group:"What the bank does" default:"0" help:"How long the bank answers a repeated reference without executing it again. With 0, nothing is ever resent."`
	EnforcesExpiry    bool          `group:"What the bank does" help:"The bank never executes a request that arrives after its expires_at."`
	Authorizes        bool          `group:"What the bank does" help:"The bank can reserve money, for a later capture."`
	ConfirmsWithPayer bool          `group:"What the bank does" help:"The bank asks the payer before a debit, when we ask it to."`
	StatementFormat   string        `group:"What the bank does" default:"" placeholder:"FORMAT" enum:",camt.053,csv,xlsx" help:"The bank serves daily statements, as camt.053, csv or xlsx."`

	KFTC struct {
		Code        string                          `help:"Our 10-character institution code."`
		Name        string                          `help:"Our name on account holders' statements."`
		Account     secret.Text                     `placeholder:"NUMBER" help:"Our contracted account: three digits of bank code, then its number."`
		PassPhrase  secret.Text                     `placeholder:"SECRET" help:"For deposits."`
		ConsentDays int                             `default:"365" help:"How long a consent lasts."`
		Declines    map[string]movement.FailureCode `mapsep:"," placeholder:"CODE=FAILURE,..." help:"Further bank_rsp_code values that mean that no money moved, each with its failure code."`
	} `embed:"" prefix:"kftc-" group:"KFTC contract"`
}

func (a *setInstitution) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (provider.Listing, error) {
		banks := provider.NewRegistry(d.DB, d.Keys)
		err := banks.Set(ctx, audit.CommandLine, provider.Institution{
			ID: a.ID, Name: a.Name, Protocol: a.Protocol, BaseURL: a.BaseURL, ClientID: a.ClientID, RequestTTL: a.RequestTTL,
			Secrets: provider.Secrets{Client: a.ClientSecret, Webhook: a.WebhookSecret, KFTC: provider.KFTCContract(a.KFTC)},
			Capabilities: provider.Capabilities{
				DeduplicatesFor: a.DeduplicatesFor, EnforcesExpiry: a.EnforcesExpiry, Authorizes: a.Authorizes,
				ConfirmsWithPayer: a.ConfirmsWithPayer, StatementFormat: a.StatementFormat,
			},
		})
		if err != nil {
			return provider.Listing{}, err
		}
		all, err := banks.List(ctx)
		return all.Get(a.ID), err
	})
}
