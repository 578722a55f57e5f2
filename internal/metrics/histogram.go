package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// histogram makes its observers take turns. In client_golang 1.21.0, one that loses a race sleeps for 10 ms or more.
type histogram struct {
	mu     sync.Mutex
	series *prometheus.HistogramVec
}

func newHistogram(in promauto.Factory, name, help string, buckets []float64, labels ...string) *histogram {
	return &histogram{series: in.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)}
}

func (h *histogram) observe(value float64, labels ...string) {
	series := h.series.WithLabelValues(labels...)
	h.mu.Lock()
	defer h.mu.Unlock()
	series.Observe(value)
}
