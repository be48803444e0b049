package server

import (
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/access"
)

var errStarting = fault.New(fault.Unavailable, "", "the gateway is still starting")

func (s *server) operationRoutes() {
	s.route("GET /healthz", open, hot, func(c *call) error { return c.reply(api.Health{Status: "ok"}, nil) })
	s.route("GET /readyz", open, hot, func(c *call) error {
		if s.Starting() {
			return errStarting
		}
		// All replicas lose the store together. Taking them all out would stop the ads that they can
		// still serve, and lose the clicks that they can still spool.
		if s.Store.Down() {
			return c.reply(api.Health{Status: "degraded"}, nil)
		}
		return c.reply(api.Health{Status: "ok"}, nil)
	})
	s.route("GET /openapi.yaml", open, hot, func(c *call) error { return c.file("application/yaml", "no-cache", api.Contract) })

	metrics := promhttp.HandlerFor(s.Metrics.registry, promhttp.HandlerOpts{})
	s.route("GET /metrics", access.Operator, hot, func(c *call) error {
		metrics.ServeHTTP(c.Writer, c.Request)
		return nil
	})
	s.route("GET /v1/status", access.Serve, hot, func(c *call) error {
		status := s.Status
		status.Advertiser, status.Scope = c.grant.Advertiser, c.grant.Scope
		status.StoreOk, status.PublicURL = !s.Store.Down(), string(c.urls())
		return c.reply(status, nil)
	})
}
