package server

import (
	"context"

	"vitrine/server/access"
	"vitrine/server/render"
)

// resource is a collection that is replaced whole by id, from settings, and listed in pages.
type resource[Settings, Value, Page any] interface {
	Put(ctx context.Context, advertiser, id string, settings Settings) (Value, error)
	Get(ctx context.Context, advertiser, id string) (Value, error)
	collection[Page]
}

type collection[Page any] interface {
	Page(ctx context.Context, advertiser, after string, limit int) (Page, error)
	Delete(ctx context.Context, advertiser, id string) error
}

func (s *server) campaignRoutes() {
	resourceRoutes(s, "/v1/campaigns", s.Campaigns)
	resourceRoutes(s, "/v1/slogans", s.Slogans)
	resourceRoutes(s, "/v1/templates", s.Templates)
	collectionRoutes(s, "/v1/fonts", s.Fonts)
	s.route("PUT /v1/fonts/:id", access.Admin, patient, func(c *call) error {
		font, err := c.body(render.MaxFontBytes)
		if err != nil {
			return err
		}
		return c.reply(s.Fonts.Put(c.ctx, c.grant.Advertiser, c.Param("id"), font))
	})
}

func resourceRoutes[Settings, Value, Page any](s *server, path string, r resource[Settings, Value, Page]) {
	collectionRoutes(s, path, r)
	s.route("GET "+path+"/:id", access.Serve, usual, func(c *call) error {
		return c.reply(r.Get(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
	s.route("PUT "+path+"/:id", access.Admin, usual, func(c *call) error {
		var settings Settings
		if err := c.bind(batchBody, &settings, strict); err != nil {
			return err
		}
		return c.reply(r.Put(c.ctx, c.grant.Advertiser, c.Param("id"), settings))
	})
}

func collectionRoutes[Page any](s *server, path string, r collection[Page]) {
	s.route("GET "+path, access.Serve, usual, func(c *call) error {
		after, limit, err := c.page()
		if err != nil {
			return err
		}
		return c.reply(r.Page(c.ctx, c.grant.Advertiser, after, limit))
	})
	s.route("DELETE "+path+"/:id", access.Admin, usual, func(c *call) error {
		return c.done(r.Delete(c.ctx, c.grant.Advertiser, c.Param("id")))
	})
}
