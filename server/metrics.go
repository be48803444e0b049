package server

import (
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"vitrine/server/ledger"
)

// Metrics are a replica's Prometheus metrics. No label holds a user's text.
type Metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
	runs     *prometheus.HistogramVec
	inputs   *prometheus.CounterVec
	events   *prometheus.CounterVec
	bundles  *prometheus.CounterVec
}

// NewMetrics returns metrics at zero. A function tells whether the store is down.
func NewMetrics(storeDown func() bool) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	with.NewGaugeFunc(prometheus.GaugeOpts{Name: "vitrine_store_up", Help: "Whether the store answers."}, func() float64 {
		if storeDown() {
			return 0
		}
		return 1
	})
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(100e-6, 2.5, 13)}, labels)
	}
	counter := func(name, help, label string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	return &Metrics{
		registry: registry,
		requests: histogram("vitrine_request_duration_seconds", "Time to answer a request.", "route", "status"),
		runs:     histogram("vitrine_model_run_duration_seconds", "Time of one batch on ONNX Runtime.", "model"),
		inputs:   counter("vitrine_model_inputs_total", "Shoppers or images in those batches.", "model"),
		events:   counter("vitrine_events_total", "Events by what became of them.", "fate"),
		bundles:  counter("vitrine_bundle_requests_total", "Requests for bundles by what answered them.", "source"),
	}
}

// ModelRun records one batch of a model.
func (m *Metrics) ModelRun(kind string, batch int, start, end time.Time) {
	m.runs.WithLabelValues(kind).Observe(end.Sub(start).Seconds())
	m.inputs.WithLabelValues(kind).Add(float64(batch))
}

// Events records that some events met a fate.
func (m *Metrics) Events(fate ledger.Fate, n int64) {
	m.events.WithLabelValues(string(fate)).Add(float64(n))
}

// route returns the observer of a route's requests.
func (m *Metrics) route(pattern string) func(status int, took time.Duration) {
	ok := sync.OnceValue(func() prometheus.Observer { return m.requests.WithLabelValues(pattern, "200") })
	return func(status int, took time.Duration) {
		if status == http.StatusOK {
			ok().Observe(took.Seconds())
		} else {
			m.requests.WithLabelValues(pattern, strconv.Itoa(status)).Observe(took.Seconds())
		}
	}
}
