// Package metrics is what Prometheus reads. Process counts what one process does, so its series are summed
// over processes. Shared reads the database, so every process gives the same, and its series must never be summed.
//
// No label takes a value that a caller chose: only routes, statuses, currencies and the operators' own institutions.
package metrics

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tallyline/tallyline/internal/id"
	"github.com/tallyline/tallyline/internal/inbox"
	"github.com/tallyline/tallyline/internal/movement"
	"github.com/tallyline/tallyline/internal/provider"
	"github.com/tallyline/tallyline/internal/webhook"
)

// The alert rules name some of these bounds: 3 of calls, and 5 and 60 of waits.
var (
	callSeconds   = []float64{.005, .025, .1, .25, .5, 1, 2, 3, 5, 15}
	waitSeconds   = []float64{.025, .1, .25, 1, 5, 15, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600}
	commitSeconds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5}
)

// Identity is what a process says of itself.
type Identity struct {
	Role, Center string
	MaxBacklog   int
	// TemporalUp is asked at each scrape.
	TemporalUp func() bool
}

// Process counts in memory. Its methods are the observers that the other packages take.
type Process struct {
	answers, statuses, batches, commits, calls, outgoingLag, incomingLag *histogram

	callErrors, tries, incoming *prometheus.CounterVec
	repeats                     prometheus.Counter
}

// NewProcess registers a process's metrics, with those of the Go runtime.
func NewProcess(registry prometheus.Registerer, self Identity) *Process {
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	in := promauto.With(registry)
	in.NewGauge(prometheus.GaugeOpts{
		Name: "tallyline_process_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"role": self.Role, "center": self.Center},
	}).Set(1)
	in.NewGauge(prometheus.GaugeOpts{Name: "tallyline_backlog_limit", Help: "This process's --max-backlog."}).Set(float64(self.MaxBacklog))
	in.NewGaugeFunc(prometheus.GaugeOpts{Name: "tallyline_temporal_up", Help: "Whether this process reaches Temporal."},
		func() float64 { return oneIf(self.TemporalUp()) })
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return in.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	p := &Process{
		answers:     newHistogram(in, "tallyline_http_answer_seconds", "Time to answer a request.", callSeconds, "route", "code"),
		statuses:    newHistogram(in, "tallyline_status_seconds", "Time that a movement had a status at one step, counted when it moves on.", waitSeconds, "kind", "status"),
		batches:     newHistogram(in, "tallyline_batch_commands", "Commands in one commit of the sequencer.", prometheus.ExponentialBuckets(1, 2, 11)),
		commits:     newHistogram(in, "tallyline_batch_seconds", "Time of one commit of the sequencer, with its wait for the lock.", commitSeconds),
		calls:       newHistogram(in, "tallyline_bank_call_seconds", "Time of a call to a bank, answered or not.", callSeconds, "institution", "call"),
		callErrors:  counter("tallyline_bank_errors_total", "Calls to a bank that got no usable answer. A decline is an answer.", "institution", "call"),
		outgoingLag: newHistogram(in, "tallyline_webhook_lag_seconds", "Time from queueing an event until an endpoint took it.", waitSeconds),
		tries:       counter("tallyline_webhook_tries_total", "Tries at delivering an event.", "result"),
		repeats:     counter("tallyline_webhook_duplicates_total", "Tries after the first, each of which an endpoint may see as a duplicate.").WithLabelValues(),
		incomingLag: newHistogram(in, "tallyline_bank_webhook_lag_seconds", "Time from a bank's observation until its webhook was applied.", waitSeconds, "institution"),
		incoming:    counter("tallyline_bank_webhooks_total", "Webhooks that banks sent.", "institution", "result"),
	}
	// A rate misses the first count of a series that did not begin at zero.
	for _, result := range tryResults {
		p.tries.WithLabelValues(result)
	}
	p.outgoingLag.series.WithLabelValues()
	return p
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Answer is how one HTTP request ended.
type Answer struct {
	// Route is a method and a pattern, never a path that a client wrote.
	Route  string
	Status int
	Took   time.Duration
}

// Answered counts an HTTP answer.
func (p *Process) Answered(a Answer) {
	p.answers.observe(a.Took.Seconds(), a.Route, strconv.Itoa(a.Status))
}

// Changed counts the time that a movement had the status, or was at the step, that it has left.
func (p *Process) Changed(c movement.Change) {
	if c.Before.Status != "" {
		p.statuses.observe(c.After.UpdatedAt.Sub(c.Before.UpdatedAt).Seconds(), string(c.After.Kind), string(c.Before.Status))
	}
}

// Committed counts a batch.
func (p *Process) Committed(commands int, took time.Duration) {
	p.batches.observe(float64(commands))
	p.commits.observe(took.Seconds())
}

// Called counts a call to a bank.
func (p *Process) Called(c provider.Call) {
	p.calls.observe(c.Took.Seconds(), string(c.Institution), string(c.Purpose))
	if failures := p.callErrors.WithLabelValues(string(c.Institution), string(c.Purpose)); !c.Answered {
		failures.Inc()
	}
}

var tryResults = map[webhook.State]string{webhook.Delivered: "delivered", webhook.Pending: "failed", webhook.Dead: "dead"}

// Tried counts a try at delivering an event.
func (p *Process) Tried(t webhook.Try) {
	p.tries.WithLabelValues(tryResults[t.State]).Inc()
	if t.Repeat {
		p.repeats.Inc()
	}
	if t.State == webhook.Delivered {
		p.outgoingLag.observe(max(t.Lag, 0).Seconds())
	}
}

// Received counts a bank's webhook.
func (p *Process) Received(institution id.Institution, result inbox.Result) {
	for _, possible := range inbox.Results {
		if count := p.incoming.WithLabelValues(string(institution), string(possible)); possible == result {
			count.Inc()
		}
	}
}

// Applied counts how late a bank's webhook took effect. A bank's clock may be ahead of ours.
func (p *Process) Applied(institution id.Institution, lag time.Duration) {
	p.incomingLag.observe(max(lag, 0).Seconds(), string(institution))
}
