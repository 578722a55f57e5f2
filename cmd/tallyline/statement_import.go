package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tallyline/tallyline/internal/audit"
	"github.com/tallyline/tallyline/internal/calendar"
	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/page"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/statement"
	"github.com/tallyline/tallyline/sequencer"
)

type statementCommand struct {
	Inspect inspectStatement `cmd:"" help:"Print what reconciliation reads from a file. Needs no server."`
	Import  importStatement  `cmd:"" help:"Reconcile a file as an institution's statement, and print the result."`
}

type importStatement struct {
	databaseFlags
	File        *os.File       `arg:"" help:"A camt.053, CSV or xlsx file, or - for standard input."`
	Institution id.Institution `required:"" placeholder:"ID" help:"The bank that it is from."`
	Day         calendar.Day   `placeholder:"YYYY-MM-DD" help:"The business day that the whole file is for. By default, that of its lines."`
	Split       bool           `help:"The file covers several business days, and each line belongs to that of its date."`
	AsOf        time.Time      `placeholder:"TIME" help:"RFC 3339: up to when the file is complete. By default what it says itself, or else now."`
	DryRun      bool           `help:"Match it, print what would follow, and keep nothing."`
	Wait        time.Duration  `default:"10m" help:"How long to wait for a worker to reconcile it. With 0 it is only stored."`
	layoutFlags
}

func (c *importStatement) Run(ctx context.Context) error {
	defer c.File.Close()
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	seq := sequencer.Start(db, slog.New(slog.DiscardHandler))
	defer seq.Close()
	service, shown := &reconcile.Service{DB: db, Sequencer: seq}, &progress{}
	defer shown.end()

	upload := reconcile.Upload{Day: c.Day, Split: c.Split, AsOf: c.AsOf, DryRun: c.DryRun, Progress: shown.show}
	if layout := c.layout(); layout != (statement.Layout{}) {
		upload.Layout = &layout
	}
	days, err := service.Import(ctx, audit.CommandLine, c.Institution, c.File, upload)
	if err != nil {
		return err
	}
	type result struct {
		reconcile.ImportedDay
		Reconciliation *reconcile.Reconciliation `json:"reconciliation,omitempty"`
	}
	results := make([]result, len(days))
	for i, day := range days {
		if results[i].ImportedDay = day; !c.DryRun && c.Wait > 0 && err == nil {
			results[i].Reconciliation, err = c.await(ctx, service, day, shown)
		}
	}
	shown.end()
	return errors.Join(printJSON(page.All(results)), err)
}

func (c *importStatement) await(ctx context.Context, service *reconcile.Service, day reconcile.ImportedDay, shown *progress) (*reconcile.Reconciliation, error) {
	for deadline := time.Now().Add(c.Wait); ; time.Sleep(100 * time.Millisecond) {
		shown.show("Reconciling "+string(day.Day), 0, -1)
		run, err := service.Get(ctx, day.Run)
		switch {
		case err != nil:
			return nil, err
		case run.Status != reconcile.Running && run.Refused(day.Statement):
			return &run, fmt.Errorf("%s was refused: %s", day.Day, run.Problem)
		case run.Status != reconcile.Running:
			return &run, nil
		case time.Now().After(deadline):
			return &run, fmt.Errorf("the file is stored, but no worker has reconciled %s within %s; is `tallyline serve` running?", day.Day, c.Wait)
		}
	}
}

// progress shows one bar for each pass over the file, where someone is watching.
type progress struct {
	doing string
	bar   *progressbar.ProgressBar
}

// show takes a size of -1 for a wait of unknown length. A bar that cannot be drawn stops nothing.
func (p *progress) show(doing string, read, size int64) {
	if doing != p.doing {
		p.end()
		p.doing, p.bar = doing, progressbar.NewOptions64(size,
			progressbar.OptionSetDescription(doing), progressbar.OptionSetWriter(os.Stderr), progressbar.OptionShowBytes(size > 0), progressbar.OptionShowCount(),
			progressbar.OptionThrottle(50*time.Millisecond), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))))
	}
	_ = p.bar.Set64(read)
}

func (p *progress) end() {
	if p.bar != nil {
		_ = p.bar.Clear()
		_ = p.bar.Exit()
		p.doing, p.bar = "", nil
	}
}
