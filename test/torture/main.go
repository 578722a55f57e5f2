// Command torture moves money through two serve processes while everything around them fails, lets it all
// settle, and has an independent checker judge the result. It aims only at a sandbox of its own, on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tallyline/tallyline/test/harness"
)

type options struct {
	Seed      uint64        `default:"1" help:"Chooses the operations and the faults. Timing is not repeatable."`
	Duration  time.Duration `default:"60s" help:"How long the faults last, at least."`
	Movements int           `help:"Go on until this many movements were acknowledged."`
	Kills     int           `help:"Go on until this many processes were killed."`
	Resets    int           `help:"Go on until this many workflows were reset."`
	Overtime  time.Duration `default:"2m" help:"How much longer it may take to reach those, and for every fault to fire."`
	Settle    time.Duration `default:"6m" help:"How long it may take to come to rest afterwards. The longest wait between two queries is five minutes."`
	Rate      int           `default:"40" help:"Operations per second, at most."`
	Keep      bool          `help:"Keep the sandbox's data and logs. They are always kept after a failure."`
}

// Validate is called by kong.
func (o options) Validate() error {
	if o.Rate < 1 || o.Rate > 10_000 || o.Duration <= 0 || o.Settle <= 0 || o.Overtime < 0 {
		return errors.New("--rate must be from 1 to 10000, --duration and --settle above zero, and --overtime not below")
	}
	return nil
}

func main() {
	var flags options
	kong.Parse(&flags, kong.Name("torture")).FatalIfErrorf(run(flags))
}

// spareTime is for starting, and for the check. With it, the whole run has a deadline.
const spareTime = 4 * time.Minute

func run(flags options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, flags.Duration+flags.Overtime+flags.Settle+spareTime)
	defer cancel()
	dir, err := os.MkdirTemp(harness.Program(""), "torture-") // Not the temporary folder, which may be in memory.
	if err != nil {
		return err
	}
	t := &torture{options: flags, record: newRecord(), began: time.Now()}
	defer func() {
		cancel()
		if err = errors.Join(err, t.stop()); err != nil || flags.Keep {
			fmt.Println("The data and the logs are in", dir)
		} else {
			err = os.RemoveAll(dir)
		}
	}()
	if err := t.start(ctx, dir); err != nil {
		return err
	}
	t.say("seed %d: the faults begin", flags.Seed)
	if err := t.storm(ctx); err != nil {
		return err
	}
	t.say("the faults have stopped")
	verdict, err := t.settle(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n", verdict)
	if !verdict.Passed() {
		return fmt.Errorf("seed %d broke %d rules", flags.Seed, len(verdict.Violations))
	}
	t.say("seed %d: no violation", flags.Seed)
	return nil
}
