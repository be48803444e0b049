package server

import (
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/access"
	"vitrine/server/state"
)

func (s *server) operationRoutes() {
	s.route("GET /healthz", open, hot, func(c *call) error { return c.reply(api.Health{Status: "ok"}, nil) })
	s.route("GET /readyz", open, hot, func(c *call) error {
		if s.Store.Down() {
			return state.ErrDown
		}
		if s.Starting() {
			return fault.New(fault.Unavailable, "", "the gateway is still starting")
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
