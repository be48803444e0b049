package server

import (
	"net/url"

	"vitrine/api"
	"vitrine/server/access"
)

func (s *server) accessRoutes() {
	s.route("GET /v1/keys", access.Admin, usual, func(c *call) error {
		keys, err := s.Keys.List(c.ctx, c.grant)
		return c.reply(api.KeyList{Keys: keys}, err)
	})
	s.route("POST /v1/keys", access.Admin, quick, func(c *call) error {
		var settings api.KeySettings
		if err := c.bind(smallBody, &settings, strict); err != nil {
			return err
		}
		return c.created(s.Keys.Create(c.ctx, c.grant, settings))
	})
	s.route("DELETE /v1/keys/:id", access.Admin, quick, func(c *call) error {
		return c.done(s.Keys.Revoke(c.ctx, c.grant, c.Param("id")))
	})

	s.route("GET /v1/webhook-secrets", access.Admin, quick, func(c *call) error {
		secrets, err := s.Webhooks.List(c.ctx, c.grant.Advertiser)
		address := string(c.urls()) + "/v1/webhooks/" + url.PathEscape(c.grant.Advertiser)
		return c.reply(api.WebhookSecretList{URL: address, Secrets: secrets}, err)
	})
	s.route("POST /v1/webhook-secrets", access.Admin, quick, func(c *call) error {
		return c.created(s.Webhooks.Create(c.ctx, c.grant.Advertiser))
	})
	s.route("DELETE /v1/webhook-secrets/:id", access.Admin, quick, func(c *call) error {
		return c.done(s.Webhooks.Revoke(c.ctx, c.grant.Advertiser, c.Param("id")))
	})

	s.route("POST /v1/token-key/rotate", access.Operator, quick, func(c *call) error {
		revoke, err := c.flag("revoke")
		if err != nil {
			return err
		}
		return c.done(s.Keyring.Rotate(c.ctx, revoke))
	})
}
