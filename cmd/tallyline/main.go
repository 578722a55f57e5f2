// Command tallyline is the product: its server, and the commands that operators run beside it.
package main

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// version is set by the linker, in `make dist`, `make install` and the Dockerfile.
var version = "development"

type cli struct {
	Version kong.VersionFlag `env:"-" help:"Print the version."`

	Serve     serveCommand     `cmd:"" help:"Run the API and the worker."`
	Migrate   migrateCommand   `cmd:"" help:"Bring the database schema and the Temporal namespace up to date."`
	Verify    verifyCommand    `cmd:"" help:"Replay the journal, and check chain, balances, holds and statuses."`
	Message   messageCommand   `cmd:"" help:"Work with ISO 20022 messages. Needs no server."`
	Statement statementCommand `cmd:"" help:"Work with banks' statements."`
	Admin     adminCommand     `cmd:"" help:"Manage institutions and callers."`
}

func main() {
	command := kong.Parse(&cli{}, options()...)
	command.FatalIfErrorf(run(command))
}

func options() []kong.Option {
	return []kong.Option{
		kong.Name("tallyline"), kong.Description("Tallyline moves money between bank accounts exactly once."),
		kong.DefaultEnvars("TALLYLINE"),
		kong.Vars{"version": "tallyline " + version},
		kong.HelpOptions{Compact: true, WrapUpperBound: 120},
		kong.PostBuild(addExamples),
	}
}

func run(command *kong.Context) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	command.BindTo(ctx, (*context.Context)(nil))
	return command.Run()
}

func printJSON[Value any](value Value) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
