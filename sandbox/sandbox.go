// Package sandbox runs the whole system on one machine: PostgreSQL, Temporal, simulated banks and
// `tallyline serve`. It uses the product only through its commands and its API.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tallyline/tallyline/sandbox/bank"
	"github.com/tallyline/tallyline/sandbox/manifest"
	"github.com/tallyline/tallyline/sandbox/postgres"
	"github.com/tallyline/tallyline/sandbox/process"
)

// Each service's port, as an offset from the first.
const (
	apiPort        = 0
	temporalUIPort = 1
	controlPort    = 2
	shopPort       = 3
	metricsPort    = 4
	postgresPort   = 5
	firstBankPort  = 10
	temporalPort   = 20 // And the three after it.
	portsUsed      = 24
)

const (
	namespace    = "tallyline"
	databaseName = "tallyline"
	startTimeout = 2 * time.Minute
)

// Options are the sandbox's flags.
type Options struct {
	Data      string `default:".sandbox" type:"path" placeholder:"DIR" help:"Where the data is kept between runs."`
	Port      int    `default:"8400" help:"The first of 200 loopback ports to use."`
	Fresh     bool   `help:"Wipe the data first."`
	Demo      bool   `help:"Make one payment through the API, and show it."`
	Tallyline string `type:"path" placeholder:"FILE" help:"The tallyline program. By default, the one beside this one."`

	RequestTTL time.Duration `placeholder:"DURATION" help:"How long a request to any bank is valid, in place of each bank's own time."`
}

type sandbox struct {
	Options
	self     string
	state    state
	manifest manifest.Manifest
	cluster  *postgres.Cluster
	banks    []*bank.Bank
	cleanups []func()
	// banksHost is where the banks listen, if not on loopback alone.
	banksHost string
}

// Run starts everything, and stops it again when ctx ends.
func (o Options) Run(ctx context.Context) error {
	s := &sandbox{Options: o}
	defer s.cleanUp()
	err := runSteps(ctx, []step{
		{"Opening " + o.Data, s.prepare},
		{"Starting PostgreSQL", s.startPostgres},
		{"Starting the simulated banks", s.startBanks},
		{"Starting Temporal and its UI", s.startTemporal},
		{"Starting tallyline serve", s.startServe},
		{"Loading the demo data", s.seed},
		{"Starting the demo shop", s.startShop},
	})
	if err != nil || ctx.Err() != nil {
		return err
	}
	if o.Demo {
		if err := s.demonstrate(ctx); err != nil && ctx.Err() == nil {
			fmt.Println("The demonstration payment did not finish:", err)
		}
	}
	if err := s.publish(); err != nil {
		return err
	}
	s.printWelcome()
	<-ctx.Done()
	fmt.Println("Stopping…")
	return nil
}

type step struct {
	doing string
	run   func(context.Context) error
}

// runSteps says what it does. An interrupt ends it without an error.
func runSteps(ctx context.Context, steps []step) error {
	for _, step := range steps {
		fmt.Println(step.doing + "…")
		if err := step.run(ctx); ctx.Err() != nil {
			return nil //nolint:nilerr // The step failed because it was interrupted.
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *sandbox) onExit(cleanup func()) {
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *sandbox) cleanUp() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *sandbox) address(offset int) string {
	return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port+offset))
}

func (s *sandbox) url(offset int) string {
	return "http://" + s.address(offset)
}

func (s *sandbox) path(name string) string {
	return filepath.Join(s.Data, name)
}

func (s *sandbox) findPrograms() (err error) {
	if s.self, err = os.Executable(); err != nil {
		return err
	}
	if s.Tallyline == "" {
		s.Tallyline = filepath.Join(filepath.Dir(s.self), "tallyline")
	}
	if _, err := os.Stat(s.Tallyline); err != nil {
		return fmt.Errorf("cannot find the tallyline program (keep it beside this one, or pass --tallyline): %w", err)
	}
	return nil
}

func (s *sandbox) prepare(ctx context.Context) error {
	if err := s.findPrograms(); err != nil {
		return err
	}
	if s.Port < 1 || s.Port > 65535-199 {
		return errors.New("--port must be from 1 to 65336")
	}
	if err := s.lockData(); err != nil {
		return err
	}
	for offset := range portsUsed {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.address(offset))
		if err != nil {
			return fmt.Errorf("port %d is not free; choose others with --port: %w", s.Port+offset, err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return s.loadState()
}

func (s *sandbox) startPostgres(ctx context.Context) (err error) {
	if s.cluster, err = postgres.Start(ctx, s.Data, s.Port+postgresPort, s.state.DatabasePassword); err != nil {
		return err
	}
	s.onExit(s.cluster.Stop)
	s.manifest = manifest.Manifest{
		APIURL: s.url(apiPort), ConsoleURL: s.url(apiPort) + "/console", ShopURL: s.url(shopPort), BankURL: s.url(controlPort), TemporalUIURL: s.url(temporalUIPort),
		MetricsURL: s.url(metricsPort) + "/metrics", TemporalAddress: s.address(temporalPort), TemporalNamespace: namespace,
		DatabaseURL: s.cluster.URL(databaseName), ServePIDFile: s.path("serve.pid"), ServeEnv: s.serveEnv(),
	}
	return s.cluster.EnsureDatabase(ctx, databaseName)
}

func (s *sandbox) startBanks(ctx context.Context) error {
	if err := os.MkdirAll(s.path("banks"), 0o700); err != nil {
		return err
	}
	s.manifest.BankWebhookSecrets = map[string]string{}
	for i, profile := range bank.Profiles {
		opened, err := bank.Open(s.path("banks"), bank.Config{
			Profile: profile, Today: time.Now, Address: s.address(firstBankPort + i), Listen: s.banksAddress(firstBankPort + i),
			ClientSecret: s.state.derive("client " + profile.ID), WebhookSecret: "whsec_" + s.state.derive("webhook "+profile.ID),
			CallbackURL: s.manifest.APIURL + "/pay/link-callback", WebhookURL: s.manifest.APIURL + "/v1/bank-webhooks/" + profile.ID,
		})
		if err != nil {
			return err
		}
		s.banks = append(s.banks, opened)
		s.manifest.BankWebhookSecrets[profile.ID] = opened.WebhookSecret
		s.onExit(func() { _ = opened.Close() }) // All that it acknowledged is on disk already.
	}
	return s.serveHTTP(ctx, s.banksAddress(controlPort), addReceivers(bank.Control(s.banks)))
}

func (s *sandbox) serveHTTP(ctx context.Context, address string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 5 * time.Second}
	go server.Serve(listener) //nolint:errcheck // It ends only by Close.
	s.onExit(func() { _ = server.Close() })
	return nil
}

func (s *sandbox) publish() error {
	content, err := json.MarshalIndent(s.manifest, "", "  ")
	if err != nil {
		return err
	}
	s.onExit(func() { _ = os.Remove(s.path(manifest.FileName)) })
	return process.WriteFile(s.path(manifest.FileName), append(content, '\n'))
}
