package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"sync"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/logging"
	"github.com/tallyline/tallyline/internal/restore"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/worker"
	"github.com/tallyline/tallyline/workflows/launch"
)

func (c *serveCommand) Run(ctx context.Context) error {
	log := logging.New(os.Stderr, c.LogLevel, c.Center)
	slog.SetDefault(log) // For libraries that log by themselves.
	reader, err := iso20022.NewReader(c.ISOSchemaDir)
	if err != nil {
		return err
	}
	db, keys, err := c.openWithKeys(ctx)
	if err != nil {
		return err
	}
	restores := &restore.Watch{Log: log}
	if db, err = restores.Guard(ctx, db); err != nil {
		return err
	}
	defer db.Close()
	seq := sequencer.Start(db, log)
	defer seq.Close()
	lag := &launch.Lag{Crowded: seq.Crowded}
	temporal, err := c.temporalClient(log, lag.DialOption())
	if err != nil {
		return err
	}
	defer temporal.Close()

	all := c.wire(db, keys, seq, launch.New(temporal, c.TemporalNamespace, lag, log), reader, log)
	defer all.Links.Wait()
	if err := c.joinCenters(c.DatabaseURL, &all); err != nil {
		return err
	}
	monitor, err := c.startMonitor(ctx, &all, seq)
	if err != nil {
		return err
	}
	work := &worker.Worker{
		Client: temporal, Launcher: all.Launcher, DB: db, Payouts: all.Payouts, Inbox: all.Inbox, Reviews: all.Reviews, Retention: c.Periods, Log: log,
		Activities: &activities.Activities{Movements: all.Movements, Banks: all.Banks, Links: all.Links, Keys: keys, Interbank: all.Interbank, Reconciler: all.Reconciler},
	}
	if c.Role != "api" {
		all.WorkerStarted = work.Started
	}
	router, err := api.Router(all, c.TrustedProxies, c.TLSClientPaths...)
	if err != nil {
		return err
	}
	var listener net.Listener
	if c.Role != "worker" {
		if listener, err = c.listen(ctx, log); err != nil {
			return err
		}
	}

	// The background outlives the API, so that the requests in hand at shutdown are still carried out.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	loop := func(run func(context.Context)) { loops.Go(func() { run(background) }) }
	loop(restores.Run)
	loop(all.Launcher.Watch)
	loop(func(ctx context.Context) { all.Quorum.Watch(ctx, log) })
	loop(monitor.serve)
	loop(paceGarbageCollector)
	loop(func(ctx context.Context) { all.Banks.Watch(ctx, log) })
	if c.Role != "worker" {
		loop(all.Backlog.Watch)
	}
	if c.ProfileListen != "" {
		loop(func(ctx context.Context) { serveProfiles(ctx, c.ProfileListen, log) })
	}
	if c.Role != "api" {
		loop(work.Run)
		dispatcher := webhook.NewDispatcher(all.Endpoints, log)
		dispatcher.OnTry(monitor.Tried)
		loop(func(ctx context.Context) { dispatcher.Run(ctx, seq.EventsCommitted()) })
	}

	log.InfoContext(ctx, "started", "role", c.Role, "listen", c.Listen, "version", version)
	if listener == nil {
		<-ctx.Done()
	} else {
		err = api.Serve(ctx, listener, router, log)
	}
	all.Launcher.Close()
	stopBackground()
	loops.Wait()
	return err
}
