package main

import (
	"context"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/api/rest"
	"github.com/tallyline/tallyline/internal/accountlink"
	"github.com/tallyline/tallyline/internal/auth"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/payment"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/worker"
	"github.com/tallyline/tallyline/workflows/launch"
)

type serveCommand struct {
	databaseFlags
	keyFlags
	Listen                 string         `default:"127.0.0.1:8400" help:"Address of the HTTP API."`
	Role                   string         `default:"all" enum:"all,api,worker" help:"What this process does: all, api or worker. Together they are fastest."`
	TemporalAddress        string         `default:"127.0.0.1:7233" help:"Temporal's frontend."`
	TemporalNamespace      string         `default:"tallyline" help:"An existing Temporal namespace."`
	MovementDeadline       time.Duration  `default:"30m" help:"How long a movement may wait for its payer or its bank before it is given up."`
	WebhookAllowedNetworks []netip.Prefix `placeholder:"CIDR" help:"Private networks that webhooks may go to, over HTTP too."`
	ProfileListen          string         `placeholder:"ADDRESS" help:"Serve Go's profiler here, without authentication. Off by default."`
	LogLevel               slog.Level     `default:"info" help:"debug, info, warn or error."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	tuneGarbageCollector()
	keys, err := c.keyring()
	if err != nil {
		return err
	}
	db, err := c.open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	// The client is lazy, so that we start and take requests while Temporal is down.
	temporal, err := client.NewLazyClient(client.Options{
		HostPort: c.TemporalAddress, Namespace: c.TemporalNamespace, Logger: temporallog.NewStructuredLogger(log),
		// Our messages are a few ids. Compressing them costs both ends more than it saves.
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}},
	})
	if err != nil {
		return err
	}
	defer temporal.Close()
	seq := sequencer.Start(db, log)
	defer seq.Close()

	movements := movement.NewEngine(db, seq, rulebook)
	services := rest.Services{
		DB:        db,
		Directory: auth.NewDirectory(db),
		Movements: movements,
		Payments:  payment.Service{Engine: movements, Deadline: c.MovementDeadline},
		Banks:     provider.NewRegistry(db, keys),
		Endpoints: webhook.Endpoints{DB: db, Keys: keys, Guard: webhook.Guard{Allowed: c.WebhookAllowedNetworks}},
		Launcher:  launch.New(temporal, c.TemporalNamespace, log),
		Log:       log,
	}
	var listener net.Listener
	if c.Role != "worker" {
		if listener, err = new(net.ListenConfig).Listen(ctx, "tcp", c.Listen); err != nil {
			return err
		}
	}

	// The background outlives the API, so that the requests in hand at shutdown are still carried out.
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var loops sync.WaitGroup
	loop := func(run func(context.Context)) { loops.Go(func() { run(background) }) }
	loop(services.Launcher.Watch)
	if c.ProfileListen != "" {
		loop(func(ctx context.Context) { serveProfiles(ctx, c.ProfileListen, log) })
	}
	if c.Role != "api" {
		work := &worker.Worker{
			Client: temporal, Launcher: services.Launcher, Log: log,
			Activities: &activities.Activities{Movements: movements, Banks: services.Banks, Links: accountlink.NewStore(db, keys)},
		}
		services.WorkerStarted = work.Started
		loop(work.Run)
		loop(func(ctx context.Context) {
			webhook.NewDispatcher(services.Endpoints, log).Run(ctx, seq.EventsCommitted())
		})
	}

	log.InfoContext(ctx, "started", "role", c.Role, "listen", c.Listen)
	if listener == nil {
		<-ctx.Done()
	} else {
		err = api.Serve(ctx, listener, api.Handler(services), log)
	}
	services.Launcher.Wait()
	stopBackground()
	loops.Wait()
	return err
}
