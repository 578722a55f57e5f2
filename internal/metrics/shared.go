package metrics

import (
	"context"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/tallyline/tallyline/internal/digest"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/reconcile"
	"github.com/tallyline/tallyline/internal/review"
	"github.com/tallyline/tallyline/internal/webhook"
)

const (
	// readTimeout is within Prometheus's default of ten seconds, so that a database that hangs loses no other metric.
	readTimeout = 8 * time.Second
	partTimeout = 2 * time.Second
)

var (
	databaseUp = gauge("tallyline_database_up", "Whether this process reaches the database.")
	partUp     = gauge("tallyline_shared_metrics_up", "Whether this process could read a part of the shared metrics. If not, they are left out.", "part")
)

// Shared reads the database at each scrape, one short query at a time, and never writes.
// What it cannot read it leaves out, because a zero would say that all is well. It must not be copied.
type Shared struct {
	DB         *pgxpool.Pool
	Banks      *provider.Registry
	Reviews    *review.Service
	Reconciler *reconcile.Service
	Log        *slog.Logger

	reading singleflight.Group
}

func (s *Shared) digest() digest.Digest { return digest.Digest{DB: s.DB} }

func (s *Shared) endpoints() webhook.Endpoints { return webhook.Endpoints{DB: s.DB} }

// Describe implements prometheus.Collector. It promises no series, since any may be missing.
func (*Shared) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. Scrapes that overlap share one reading, and so one connection.
func (s *Shared) Collect(to chan<- prometheus.Metric) {
	read, _, _ := s.reading.Do("", func() (any, error) { return s.read(), nil })
	for _, part := range read.([]samples) {
		for at, value := range part {
			to <- prometheus.MustNewConstMetric(at.desc, prometheus.GaugeValue, value, at.labels[:at.labelCount]...)
		}
	}
}

func (s *Shared) read() []samples {
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	health := samples{}
	read := []samples{health}
	readPart := func(name string, fill func(context.Context, samples) error) bool {
		ctx, cancel := context.WithTimeout(ctx, partTimeout)
		defer cancel()
		part := samples{}
		if err := fill(ctx, part); err != nil {
			s.Log.WarnContext(ctx, "cannot read metrics", "part", name, "error", err)
			return false
		}
		read = append(read, part)
		return true
	}
	reachable := readPart("database", func(ctx context.Context, _ samples) error { return s.DB.Ping(ctx) })
	health.add(databaseUp, oneIf(reachable))
	for _, part := range []struct {
		name string
		fill func(context.Context, samples) error
	}{
		{"ledger", s.readLedger},
		{"banks", s.readBanks},
		{"movements", s.readMovements},
		{"queues", s.readQueues},
		{"webhooks", s.readWebhooks},
		{"reconciliation", s.readReconciliation},
	} {
		health.add(partUp, oneIf(reachable && readPart(part.name, part.fill)), part.name)
	}
	return read
}
