package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tallyline/tallyline/api"
	"github.com/tallyline/tallyline/api/services"
	"github.com/tallyline/tallyline/internal/metrics"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/sequencer"
)

type monitoringFlags struct {
	MetricsListen string `placeholder:"ADDRESS" help:"Serve Prometheus metrics here at /metrics, without authentication. Off by default."`
}

// monitor is a process's metrics and their listener, which is nil if nobody has asked for them.
type monitor struct {
	*metrics.Process
	registry *prometheus.Registry
	listener net.Listener
	log      *slog.Logger
}

// startMonitor hooks into the services, and so comes before they are used or copied.
func (c *serveCommand) startMonitor(ctx context.Context, all *services.Services, seq *sequencer.Sequencer) (m monitor, err error) {
	m = monitor{registry: prometheus.NewRegistry(), log: all.Log}
	m.Process = metrics.NewProcess(m.registry, metrics.Identity{Role: c.Role, Center: c.Center, MaxBacklog: c.MaxBacklog, TemporalUp: all.Launcher.Connected})
	m.registry.MustRegister(&metrics.Shared{DB: all.DB, Banks: all.Banks, Reviews: all.Reviews, Reconciler: all.Reconciler, Log: all.Log})
	metrics.WatchCenters(ctx, m.registry, all.Centers)
	seq.OnCommit(m.Committed)
	all.Banks.OnCall(m.Called)
	all.Answered, all.Inbox.Observer = m.Answered, m.Process
	all.Movements.OnChange(func(change movement.Change) {
		m.Changed(change)
		if change.Announces() {
			all.Log.LogAttrs(ctx, slog.LevelInfo, "movement changed", describe(change)...)
		}
	})
	if c.MetricsListen != "" {
		if m.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", c.MetricsListen); err != nil {
			return m, fmt.Errorf("--metrics-listen: %w", err)
		}
	}
	return m, nil
}

// describe leaves out amounts and all that a caller wrote.
func describe(change movement.Change) []slog.Attr {
	m := change.After
	attrs := []slog.Attr{
		slog.String("movement_id", string(m.ID)), slog.String("kind", string(m.Kind)), slog.String("status", string(m.Status)),
		slog.String("previous_status", string(change.Before.Status)), slog.Int("status_version", m.Version),
		slog.String("step", string(m.Step)), slog.String("institution", string(m.Institution)),
	}
	if m.Failure != "" {
		attrs = append(attrs, slog.String("failure_code", string(m.Failure)))
	}
	return attrs
}

// serve answers scrapes until ctx ends.
func (m monitor) serve(ctx context.Context) {
	if m.listener == nil {
		return
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{
		ErrorLog: slog.NewLogLogger(m.log.Handler(), slog.LevelWarn), ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 8,
	}))
	if err := api.Serve(ctx, m.listener, routes, m.log); err != nil {
		m.log.ErrorContext(ctx, "cannot serve metrics", "error", err)
	}
}
