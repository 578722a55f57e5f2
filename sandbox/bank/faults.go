package bank

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
)

// Faults are the troubles that a bank can be given. Rates are from 0 to 1.
type Faults struct {
	LatencyMS int `json:"latency_ms"`
	// Down closes the bank's port and its connections.
	Down bool `json:"down"`
	// ErrorRate answers 503 and does nothing.
	ErrorRate float64 `json:"error_rate"`
	// DropRequestRate hangs up and does nothing.
	DropRequestRate float64 `json:"drop_request_rate"`
	// DropReplyRate does the work and then hangs up.
	DropReplyRate float64 `json:"drop_reply_rate"`
	// DelayRate holds a call back for up to DelayMS, so that later ones overtake it.
	DelayRate float64 `json:"delay_rate"`
	DelayMS   int     `json:"delay_ms"`
	// ExtraWebhookRate announces a request that is concluded at once, so that the webhook races the reply.
	ExtraWebhookRate     float64 `json:"extra_webhook_rate"`
	DropWebhookRate      float64 `json:"drop_webhook_rate"`
	DuplicateWebhookRate float64 `json:"duplicate_webhook_rate"`
	// ReorderWebhookRate follows the webhook of an outcome with an older one that says "processing".
	ReorderWebhookRate float64 `json:"reorder_webhook_rate"`
	// These two shorten the life of new access tokens, from an hour, and of new consents, from a year.
	TokenLifetimeS   int `json:"token_lifetime_s"`
	ConsentLifetimeS int `json:"consent_lifetime_s"`
}

const maxDelayMS = 24 * 60 * 60 * 1000

func (f Faults) validate() error {
	rates := []float64{
		f.ErrorRate, f.DropRequestRate, f.DropReplyRate, f.DelayRate,
		f.ExtraWebhookRate, f.DropWebhookRate, f.DuplicateWebhookRate, f.ReorderWebhookRate,
	}
	if f.LatencyMS < 0 || f.DelayMS < 0 || f.DelayMS > maxDelayMS || slices.Min(rates) < 0 || slices.Max(rates) > 1 {
		return fmt.Errorf("%w: latency_ms must not be negative, delay_ms is up to a day, and rates are from 0 to 1", statusError(http.StatusBadRequest))
	}
	return nil
}

// strikes draws whether a fault happens this time, and counts it if so.
func (b *Bank) strikes(fault string, rate float64) bool {
	struck := rand.Float64() < rate
	if struck {
		b.fired.add(fault)
	}
	return struck
}

type counters struct {
	byName sync.Map
}

func (c *counters) add(name string) {
	count, _ := c.byName.LoadOrStore(name, new(atomic.Int64))
	count.(*atomic.Int64).Add(1)
}

func (c *counters) all() map[string]int64 {
	counts := map[string]int64{}
	for name, count := range c.byName.Range {
		counts[name.(string)] = count.(*atomic.Int64).Load()
	}
	return counts
}
