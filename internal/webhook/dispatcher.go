package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/tallyline/tallyline/internal/database"
	"github.com/tallyline/tallyline/internal/id"
)

const (
	// An endpoint that hangs can take only its own share of the deliveries in flight.
	maxInFlightPerEndpoint = 32
	maxInFlight            = 4096

	// roundPause lets a busy spell's deliveries share their trips to the database.
	roundPause = 40 * time.Millisecond
	// pollEvery finds retries that have come due, and other processes' events.
	pollEvery    = 500 * time.Millisecond
	roundTimeout = 5 * time.Second
)

// Dispatcher delivers pending events. Any number may run: each leases the deliveries that it tries.
type Dispatcher struct {
	endpoints Endpoints
	log       *slog.Logger
	client    *http.Client
	observe   func(Try)
	quorum    *database.Quorum

	results  chan result
	finished []result
	inFlight map[id.Endpoint]int
	total    int
}

// NewDispatcher returns a dispatcher that obeys the endpoints' guard.
func NewDispatcher(endpoints Endpoints, log *slog.Logger) *Dispatcher {
	return &Dispatcher{
		endpoints: endpoints, log: log, client: endpoints.Guard.client(), quorum: database.QuorumOf(endpoints.DB),
		results: make(chan result, maxInFlight), inFlight: map[id.Endpoint]int{},
	}
}

// Run delivers until ctx ends. A signal on wake says that there may be new events.
func (d *Dispatcher) Run(ctx context.Context, wake <-chan struct{}) {
	defer d.client.CloseIdleConnections()
	poll := time.NewTicker(pollEvery)
	defer poll.Stop()
	for ctx.Err() == nil {
		for len(d.results) > 0 {
			d.collect(<-d.results)
		}
		d.round(ctx, maxInFlight-d.total)
		time.Sleep(roundPause)
		select {
		case <-ctx.Done():
		case <-wake:
		case <-poll.C:
		case r := <-d.results:
			d.collect(r)
		}
	}
	// Tries in flight end with ctx. Recording them spares their events the wait for the lease.
	for d.total > 0 {
		d.collect(<-d.results)
	}
	d.round(ctx, 0)
}

func (d *Dispatcher) collect(r result) {
	d.report(r)
	d.finished = append(d.finished, r)
	d.total--
	if d.inFlight[r.Endpoint]--; d.inFlight[r.Endpoint] == 0 {
		delete(d.inFlight, r.Endpoint)
	}
}

// round records the tries that have ended, and starts up to room new ones.
func (d *Dispatcher) round(ctx context.Context, room int) {
	if d.quorum.Lost() {
		return
	}
	queryCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), roundTimeout)
	defer cancel()
	reading := d.quorum.Begin()
	claimed, err := exchange(queryCtx, d.endpoints.DB, d.finished, d.inFlight, room)
	if err == nil && len(claimed) > 0 {
		err = reading.Confirm(queryCtx)
	}
	// Results that could not be stored are dropped: their leases run out, and they are tried again.
	d.finished = nil
	if err != nil {
		d.log.WarnContext(ctx, "cannot dispatch webhooks", "error", err)
		return
	}
	for _, claim := range claimed {
		d.inFlight[claim.Endpoint]++
		d.total++
		go func() {
			if claim.EndpointDeleted {
				d.results <- result{delivery: claim, state: Dropped}
				return
			}
			err := claim.send(ctx, d.client, d.endpoints.Keys)
			d.results <- claim.conclude(err, time.Now())
		}()
	}
}
