// Command tallyline-sandbox runs Tallyline with all that it needs, and simulated banks, on loopback.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/tallyline/tallyline/sandbox"
	"github.com/tallyline/tallyline/sandbox/temporalserver"
)

// version is set by the linker, in `make dist`, `make install` and the Dockerfile.
var version = "development"

type cli struct {
	Version kong.VersionFlag `help:"Print the version."`

	Up       sandbox.Options        `cmd:"" default:"withargs" help:"Start the sandbox. This is the default."`
	Day      sandbox.DayOptions     `cmd:"" help:"Fill a running sandbox with a day of business, faults included, through the API."`
	Banks    sandbox.BanksOptions   `cmd:"" help:"Run only the simulated banks, for a Tallyline that you run yourself."`
	Temporal temporalserver.Options `cmd:"" hidden:""`
}

// Help is called by kong.
func (cli) Help() string {
	return sandbox.Options{}.Help() + "\n\n`tallyline-sandbox up --help` has the other flags."
}

func main() {
	command := kong.Parse(&cli{}, kong.Name("tallyline-sandbox"), kong.Vars{"version": "tallyline-sandbox " + version},
		kong.HelpOptions{Compact: true, WrapUpperBound: 120},
		kong.Description("Runs Tallyline with PostgreSQL, Temporal and simulated banks, on loopback."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}
