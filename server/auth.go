package server

import (
	"cmp"
	"net/http"
	"net/netip"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/rs/zerolog"

	"vitrine/internal/fault"
	"vitrine/server/access"
)

// authorize finds the caller's grant, and holds it to the route's level.
func (c *call) authorize(level access.Level) (err error) {
	if level == open {
		return nil
	}
	scheme, secret, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	inURL := !strings.EqualFold(scheme, "Bearer")
	if inURL {
		secret = c.Query("key")
	}
	origin := c.GetHeader("Origin")
	if level == access.Publishable && origin != "" {
		// No cookie is ever a credential here, so a page learns nothing that its key does not grant.
		c.Header("Access-Control-Allow-Origin", "*")
	}
	if c.grant, err = c.server.Keys.Authenticate(c.ctx, strings.TrimSpace(secret)); err != nil {
		return err
	}
	publishable := c.grant.Level == access.Publishable
	switch {
	case inURL && !publishable:
		return fault.New(fault.Unauthorized, "key", "only a publishable key may be put in a URL; send this one in the Authorization header")
	case c.grant.Level < level:
		return fault.New(fault.Forbidden, "Authorization", "this route needs the %s scope, and the key has %s", level, c.grant.Level)
	}
	// Mail readers and servers send neither header. Origins keep other sites from using a key, and
	// the daily cap limits what anyone else can do with it.
	if page := cmp.Or(origin, c.GetHeader("Referer")); publishable && page != "" && !c.grant.AllowsOrigin(page) {
		return fault.New(fault.Forbidden, "Origin", "this site is not among the key's origins")
	}
	return nil
}

// preflight lets any page ask. A preflight has no key, so the request that follows is what is checked.
func preflight(g *gin.Context) {
	g.Header("Access-Control-Allow-Origin", "*")
	g.Header("Access-Control-Allow-Methods", "POST")
	g.Header("Access-Control-Allow-Headers", "Authorization, Content-Type")
	g.Header("Access-Control-Max-Age", "86400")
	g.Status(http.StatusNoContent)
}

// clientNetwork returns the caller's address or, since one subscriber has a whole IPv6 network,
// that network.
func (c *call) clientNetwork() string {
	ip := c.ClientIP()
	if len(c.server.TrustedProxies) == 0 && c.GetHeader("X-Forwarded-For") != "" {
		c.server.proxyWarning.Do(func() {
			zerolog.Ctx(c.ctx).Warn().Msg("a request came through a proxy that --trusted-proxies does not name, " +
				"so all of that proxy's visitors share one daily cap")
		})
	}
	if address, err := netip.ParseAddr(ip); err == nil && address.Unmap().Is6() {
		return netip.PrefixFrom(address, 64).Masked().String()
	}
	return ip
}
