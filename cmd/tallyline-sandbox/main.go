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

type cli struct {
	Up       sandbox.Options        `cmd:"" default:"withargs" help:"Start the sandbox. This is the default."`
	Day      sandbox.DayOptions     `cmd:"" help:"Fill a running sandbox with a day of business, faults included, through the API."`
	Temporal temporalserver.Options `cmd:"" hidden:""`
}

func main() {
	command := kong.Parse(&cli{}, kong.Name("tallyline-sandbox"),
		kong.Description("Runs Tallyline with PostgreSQL, Temporal and simulated banks, on loopback."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	command.BindTo(ctx, (*context.Context)(nil))
	err := command.Run()
	stop()
	command.FatalIfErrorf(err)
}
