package main

import (
	"context"
	"log/slog"

	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/erasure"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/rekey"
	"github.com/tallyline/tallyline/internal/secret"
	"github.com/tallyline/tallyline/sequencer"
)

type adminCommand struct {
	storeFlags

	Create              createCaller        `cmd:"" help:"Create a caller, and print its secret."`
	List                listCallers         `cmd:"" help:"List the callers of one kind."`
	Disable             disableCaller       `cmd:"" help:"Shut a caller out, at once."`
	Enable              enableCaller        `cmd:"" help:"Let a caller in again."`
	ReplaceSecret       replaceSecret       `cmd:"" help:"Give a caller a new key or password, and end its tokens."`
	RemoveAuthenticator removeAuthenticator `cmd:"" help:"Remove a payer's authenticator and recovery codes."`
	Erase               erasePayer          `cmd:"" help:"Erase a payer's personal data, for good."`
	SetInstitution      setInstitution      `cmd:"" help:"Add a bank, or replace its address, credentials and capabilities."`
	Reseal              reseal              `cmd:"" help:"Seal every stored secret with the newest encryption key."`
	Restore             restoreCommand      `cmd:"" help:"Recover from a restore of the database."`
}

// with runs an admin task and prints its result as JSON.
func with[Result any](ctx context.Context, c *adminCommand, task func(*auth.Directory) (Result, error)) error {
	db, keys, err := c.openWithKeys(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	result, err := task(&auth.Directory{DB: db, Keys: keys})
	if err != nil {
		return err
	}
	return printJSON(result)
}

type kindArgument struct {
	Kind auth.Kind `arg:"" enum:"merchant,payer,participant,operator,platform" help:"merchant, payer, participant, operator or platform."`
}

type callerArgument struct {
	ID id.Principal `arg:"" help:"The caller's id."`
}

type passwordFlag struct {
	Password secret.Text `help:"For those who log in. One is chosen by default."`
}

type createCaller struct {
	kindArgument
	passwordFlag
	Name              string       `arg:"" help:"The name that others see."`
	Username          string       `help:"For those who log in. The id by default."`
	Role              auth.Role    `env:"-" help:"For an operator: viewer, operator or admin."`
	Platform          id.Principal `help:"For a payer: the platform that manages it."`
	RequestsPerSecond int          `help:"In place of the server's default."`
}

func (a *createCaller) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Credentials, error) {
		return d.Create(ctx, audit.CommandLine, a.Kind, auth.Profile{
			Name: a.Name, Username: a.Username, Password: a.Password, Role: a.Role, Platform: a.Platform, RequestsPerSecond: a.RequestsPerSecond,
		})
	})
}

type listCallers struct {
	kindArgument
	Cursor string `help:"The next_cursor of the page before."`
}

func (a *listCallers) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (page.List[auth.Principal], error) {
		return d.List(ctx, a.Kind, "", page.Request{Cursor: a.Cursor, Limit: 500})
	})
}

type disableCaller struct{ callerArgument }

func (a *disableCaller) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Principal, error) {
		return d.SetDisabled(ctx, audit.CommandLine, a.ID, true)
	})
}

type enableCaller struct{ callerArgument }

func (a *enableCaller) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Principal, error) {
		return d.SetDisabled(ctx, audit.CommandLine, a.ID, false)
	})
}

type replaceSecret struct {
	callerArgument
	passwordFlag
}

func (a *replaceSecret) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Credentials, error) {
		caller, err := d.Get(ctx, a.ID)
		if err != nil {
			return auth.Credentials{}, err
		}
		return d.ReplaceSecret(ctx, audit.CommandLine, caller, a.Password)
	})
}

type removeAuthenticator struct{ callerArgument }

func (a *removeAuthenticator) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Principal, error) {
		return d.RemoveAuthenticator(ctx, audit.CommandLine, a.ID)
	})
}

type erasePayer struct{ callerArgument }

func (a *erasePayer) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (auth.Principal, error) {
		seq := sequencer.Start(d.DB, slog.New(slog.DiscardHandler))
		defer seq.Close()
		return erasure.Erase(ctx, d, &accountlink.Service{DB: d.DB, Sequencer: seq}, audit.CommandLine, a.ID)
	})
}

type reseal struct{}

func (*reseal) Run(ctx context.Context, admin *adminCommand) error {
	return with(ctx, admin, func(d *auth.Directory) (map[string]int, error) {
		count, err := rekey.All(ctx, d.DB, d.Keys)
		if err == nil {
			err = audit.Record(ctx, d.DB, audit.CommandLine, "secrets.reseal", "", nil)
		}
		return map[string]int{"resealed": count}, err
	})
}
