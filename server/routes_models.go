package server

import (
	"vitrine/api"
	"vitrine/server/access"
	"vitrine/server/registry"
)

// The routes that change a model are patient: each fetches and warms a version before it answers.
func (s *server) modelRoutes() {
	s.route("GET /v1/models", access.Admin, usual, func(c *call) error {
		models, err := s.Registry.List(c.ctx, c.grant.Advertiser)
		return c.reply(api.ModelList{Models: models}, err)
	})
	s.route("GET /v1/models/:id", access.Admin, quick, func(c *call) error {
		return c.reply(s.Registry.Get(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
	s.route("PUT /v1/models/:id", access.Admin, patient, func(c *call) error {
		percent, err := c.number("percent", 100, 0, 100)
		if err != nil {
			return err
		}
		archive, err := c.body(registry.MaxBytes)
		if err != nil {
			return err
		}
		return c.reply(s.Registry.Put(c.ctx, c.grant.Advertiser, c.Param("id"), archive, percent))
	})
	s.route("POST /v1/models/:id/promote", access.Admin, patient, func(c *call) error {
		var promotion api.Promotion
		if err := c.bind(smallBody, &promotion, strict); err != nil {
			return err
		}
		percent := 100
		if promotion.Percent != nil {
			percent = *promotion.Percent
		}
		return c.reply(s.Registry.Promote(c.ctx, c.grant.Advertiser, c.Param("id"), promotion.Version, percent))
	})
	s.route("POST /v1/models/:id/rollback", access.Admin, patient, func(c *call) error {
		return c.reply(s.Registry.Rollback(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
}
