// Command bench measures Tallyline beside its baselines, in one run, on a sandbox of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
	temporal "go.temporal.io/sdk/client"

	"github.com/tallyline/tallyline/test/harness"
)

type options struct {
	Duration     time.Duration `default:"20s" help:"How long each load runs."`
	Clients      int           `default:"32" help:"Concurrent clients of each workflow load."`
	Transactions int64         `default:"10000" help:"How many the largest pacs.008 has."`
	Only         []string      `default:"start,costs,workflows,latency,conditions,isolation,ledger,reads,interbank,burst,reconciliation,growth,stored" enum:"start,costs,workflows,latency,conditions,isolation,ledger,reads,interbank,burst,reconciliation,growth,stored" help:"The parts to run."`
}

type bench struct {
	options
	sandbox  *harness.Sandbox
	temporal temporal.Client
	made     []shopper
}

func main() {
	var flags options
	kong.Parse(&flags, kong.Name("bench")).FatalIfErrorf(run(flags))
}

func run(flags options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return flags.onSandbox(ctx, func(b *bench) error { return b.runParts(ctx) })
}

func (o options) onSandbox(ctx context.Context, use func(*bench) error) (err error) {
	dir, err := os.MkdirTemp(harness.Program(""), "bench-") // Not the temporary folder, which may be in memory.
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := &bench{options: o}
	if b.sandbox, err = harness.Start(ctx, dir); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.sandbox.Stop()) }()
	if b.temporal, err = b.sandbox.Temporal(); err != nil {
		return err
	}
	defer func() { b.temporal.Close() }()
	return use(b)
}

func (b *bench) runParts(ctx context.Context) error {
	fmt.Printf("%d cores, shared by the load, Tallyline, Temporal and PostgreSQL (fsync on); %s per load\n", runtime.NumCPU(), b.Duration)
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"start", b.restart},
		{"costs", b.compareCosts},
		{"workflows", func(ctx context.Context) error { return b.compareWorkflows(ctx, b.Clients, b.Duration) }},
		{"latency", func(ctx context.Context) error { return b.compareWorkflows(ctx, 1, b.Duration/4) }},
		{"conditions", b.compareConditions},
		{"isolation", b.compareIsolation},
		{"ledger", b.compareLedgers},
		{"reads", b.compareReads},
		{"interbank", b.measureInterbank},
		{"burst", b.burst},
		{"reconciliation", b.compareReconciliation},
		{"growth", b.measureGrowth},
		{"stored", b.compareStored},
	} {
		if slices.Contains(b.Only, part.name) {
			if err := part.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
	}
	verdict, err := b.sandbox.Tallyline(ctx, "verify").CombinedOutput()
	fmt.Printf("\ntallyline verify: %s", verdict)
	return err
}
