package main

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"google.golang.org/grpc"

	"github.com/tallyline/tallyline/activities"
	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/internal/approval"
	"github.com/tallyline/tallyline/internal/iso20022"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/restore"
	"github.com/tallyline/tallyline/internal/retention"
	"github.com/tallyline/tallyline/internal/webhook"
	"github.com/tallyline/tallyline/sequencer"
	"github.com/tallyline/tallyline/worker"
	"github.com/tallyline/tallyline/workflows/launch"
)

type serveCommand struct {
	storeFlags
	schemaFlags
	retention.Periods
	Listen                 string              `default:"127.0.0.1:8400" help:"Address of the HTTP API."`
	Role                   string              `default:"all" enum:"all,api,worker" help:"What this process does: all, api or worker. Together they are fastest."`
	TemporalAddress        string              `default:"127.0.0.1:7233" help:"Temporal's frontend."`
	TemporalNamespace      string              `default:"tallyline" help:"An existing Temporal namespace."`
	TemporalUIURL          string              `name:"temporal-ui-url" placeholder:"URL" help:"Where operators reach the Temporal UI, for links from the console."`
	MovementDeadline       time.Duration       `default:"30m" help:"How long a movement may wait for its payer or its bank before it is given up."`
	WebhookAllowedNetworks []netip.Prefix      `placeholder:"CIDR" help:"Private networks that webhooks may go to, over HTTP too."`
	PublicURL              string              `required:"" placeholder:"URL" help:"Where payers and banks reach this server, such as https://pay.example."`
	TrustedProxies         []string            `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For is believed."`
	LinkRedirectURIs       []string            `name:"link-redirect-uris" placeholder:"URI" help:"Where a link session may send the payer afterwards. App schemes work too."`
	ConsentWarning         time.Duration       `default:"168h" help:"How long before a consent expires its platform is told."`
	TokenLifetime          time.Duration       `default:"1h" help:"How long a login's access token lasts."`
	AuthenticatorDelay     time.Duration       `default:"24h" help:"How long after it is enrolled a payer's first authenticator counts as a step-up."`
	AuthorizationLifetime  time.Duration       `default:"144h" help:"How long an authorized payment may wait for its capture."`
	ReviewAfter            time.Duration       `default:"1h" help:"How long a movement may be UNKNOWN before it becomes a review item."`
	MaxBacklog             int                 `default:"50000" help:"How many movements at one bank, or transactions of one participant, may be overdue before new ones are refused."`
	CallerRate             int                 `default:"100" help:"Requests per second for a caller that has no limit of its own."`
	AddressRate            int                 `default:"10" help:"Logins and bank callbacks per second from one address."`
	StepUpAmount           approval.Thresholds `default:"KRW=1000000,*=100000" mapsep:"," help:"Debits from this many minor units up need a step-up. * is any other currency; 0 is never."`
	StepUpDailyTotal       approval.Thresholds `default:"KRW=3000000,*=300000" mapsep:"," help:"The same for a payer's total in a UTC day."`
	StepUpNewPayee         approval.Thresholds `default:"KRW=300000,*=30000" mapsep:"," help:"The same for a payee who has been paid less than that so far."`
	ProfileListen          string              `placeholder:"ADDRESS" help:"Serve Go's profiler here, without authentication. Off by default."`
	LogLevel               slog.Level          `default:"info" help:"debug, info, warn or error."`
}

// Validate is called by kong.
func (c *serveCommand) Validate() error {
	c.PublicURL = strings.TrimSuffix(c.PublicURL, "/")
	if parsed, err := url.Parse(c.PublicURL); c.PublicURL != "" && (err != nil || !provider.Confidential(c.PublicURL) || parsed.RequestURI() != "/") {
		return errors.New("--public-url must be an https URL, or an http URL on a loopback address, without a path")
	}
	if c.CallerRate < 1 || c.AddressRate < 1 || c.TokenLifetime <= 0 || c.MovementDeadline <= 0 || c.AuthorizationLifetime <= 0 {
		return errors.New("rates, lifetimes and --movement-deadline must be above zero")
	}
	if c.MaxBacklog < 1 {
		return errors.New("--max-backlog must be above zero")
	}
	return errors.Join(c.Check(), c.policy().Validate())
}

func (c *serveCommand) Run(ctx context.Context) error {
	log := slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel}))
	tuneGarbageCollector()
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
	// The client is lazy, so that we start and take requests while Temporal is down.
	lag := new(launch.Lag)
	temporal, err := client.NewLazyClient(client.Options{
		HostPort: c.TemporalAddress, Namespace: c.TemporalNamespace, Logger: temporallog.NewStructuredLogger(log),
		// Our messages are a few ids. Compressing them costs both ends more than it saves.
		ConnectionOptions: client.ConnectionOptions{GrpcCompression: &client.GrpcCompressionNone{}, DialOptions: []grpc.DialOption{lag.DialOption()}},
	})
	if err != nil {
		return err
	}
	defer temporal.Close()
	seq := sequencer.Start(db, log)
	defer seq.Close()

	all := c.wire(db, keys, seq, launch.New(temporal, c.TemporalNamespace, lag, log), reader, log)
	defer all.Links.Wait()
	work := &worker.Worker{
		Client: temporal, Launcher: all.Launcher, Directory: all.Directory, Payouts: all.Payouts, Inbox: all.Inbox, Reviews: all.Reviews, Retention: c.Periods, Log: log,
		Activities: &activities.Activities{Movements: all.Movements, Banks: all.Banks, Links: all.Links, Keys: keys, Interbank: all.Interbank, Reconciler: all.Reconciler},
	}
	if c.Role != "api" {
		all.WorkerStarted = work.Started
	}
	router, err := api.Router(all, c.TrustedProxies)
	if err != nil {
		return err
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
	loop(restores.Run)
	loop(all.Launcher.Watch)
	loop(func(ctx context.Context) { all.Banks.Watch(ctx, log) })
	if c.Role != "worker" {
		loop(all.Backlog.Watch)
	}
	if c.ProfileListen != "" {
		loop(func(ctx context.Context) { serveProfiles(ctx, c.ProfileListen, log) })
	}
	if c.Role != "api" {
		loop(work.Run)
		loop(func(ctx context.Context) {
			webhook.NewDispatcher(all.Endpoints, log).Run(ctx, seq.EventsCommitted())
		})
	}

	log.InfoContext(ctx, "started", "role", c.Role, "listen", c.Listen)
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
