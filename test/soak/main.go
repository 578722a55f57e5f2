// Command soak keeps a sandbox of its own under a steady load with faults, and fails unless the memory
// and the goroutines of `tallyline serve` stay flat.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/tallyline/tallyline/test/harness"
)

const samples = 40

type options struct {
	Duration time.Duration `default:"20m" help:"How long the load runs. Its first quarter is the warm-up."`
	Rate     int           `default:"15" help:"Movements per second."`
}

// Validate is called by kong.
func (o options) Validate() error {
	if o.Rate < 1 || o.Duration < samples*time.Second {
		return fmt.Errorf("--rate must be above zero, and --duration at least %ds", samples)
	}
	return nil
}

func main() {
	var flags options
	kong.Parse(&flags, kong.Name("soak")).FatalIfErrorf(run(flags))
}

func run(flags options) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	profiler := "127.0.0.1:" + strconv.Itoa(harness.FreePorts(ctx, 1))
	dir, err := os.MkdirTemp(harness.Program(""), "soak-") // Not the temporary folder, which may be in memory.
	if err := errors.Join(err, os.Setenv("TALLYLINE_PROFILE_LISTEN", profiler)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	sandbox, err := harness.Start(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, sandbox.Stop()) }()
	l, err := newLoad(ctx, sandbox)
	if err != nil {
		return err
	}
	defer l.temporal.Close()

	loaded, endLoad := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { l.run(ctx, loaded.Done(), flags.Rate) })
	taken, err := watch(ctx, l, "http://"+profiler, flags.Duration/samples)
	endLoad()
	running.Wait()
	if err != nil {
		return err
	}
	return errors.Join(judge(taken), l.finish(ctx))
}

// watch takes the samples, and changes the banks' troubles between them.
func watch(ctx context.Context, l *load, profilerURL string, every time.Duration) (taken []sample, err error) {
	fmt.Printf("%8s %10s %11s %14s %12s\n", "time", "movements", "goroutines", "live heap MiB", "resident MiB")
	ticks := time.NewTicker(every)
	defer ticks.Stop()
	for n := range samples {
		if err := l.trouble(ctx, n, every); err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticks.C:
		}
		s, err := takeSample(ctx, l.sandbox, profilerURL)
		if err != nil {
			return nil, err
		}
		if taken = append(taken, s); s.pid != taken[0].pid {
			return nil, errors.New("tallyline serve died, and was started again")
		}
		fmt.Printf("%8s %10d %11.0f %14.1f %12.1f\n", every*time.Duration(n+1), l.made.Load(), s.goroutines, s.heapMiB, s.residentMiB)
	}
	return taken, nil
}
