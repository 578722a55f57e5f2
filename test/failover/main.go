// Command failover runs three centres on loopback, takes them away under load, and has the torture run's checker judge
// the result. It aims only at servers that it has started itself.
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
)

type options struct {
	Faults []faultName   `default:"writer,switchover,two" enum:"writer,switchover,two,standby,freeze" help:"What happens, in order: ${enum}."`
	Rate   int           `default:"10" help:"Operations per second, at most."`
	Settle time.Duration `default:"6m" help:"How long it may take to come to rest afterwards."`
	Keep   bool          `help:"Keep the data and the logs. They are always kept after a failure."`
}

// Validate is called by kong.
func (o options) Validate() error {
	if o.Rate < 1 || o.Rate > 1000 || o.Settle <= 0 {
		return errors.New("--rate must be from 1 to 1000, and --settle above zero")
	}
	return nil
}

func main() {
	var flags options
	command := kong.Parse(&flags, kong.Name("failover"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := flags.run(ctx)
	stop()
	command.FatalIfErrorf(err)
}

func (o options) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(2+2*len(o.Faults))*patience+o.Settle)
	// The temporary folder, because the user that PostgreSQL runs as may not reach the checkout.
	dir, err := os.MkdirTemp("", "tallyline-failover-")
	if err != nil {
		cancel()
		return err
	}
	d := &drill{options: o, dir: dir, began: time.Now()}
	defer func() {
		cancel()
		d.stop()
		if err != nil || o.Keep {
			fmt.Println("The data and the logs are in", dir)
		} else {
			err = os.RemoveAll(dir)
		}
	}()
	if err := d.start(ctx); err != nil {
		return err
	}
	outcomes, err := d.underLoad(ctx)
	fmt.Printf("\n%s\n", outcomes)
	if err != nil {
		return err
	}
	verdict, err := d.judge(ctx, outcomes)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n", verdict)
	if !verdict.Passed() {
		return fmt.Errorf("%d rules were broken", len(verdict.Violations))
	}
	d.say("no violation")
	return nil
}
