package server

import (
	"bytes"
	"html/template"
	"net/http"
	"strings"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/runtime/picture"
	"vitrine/server/access"
	"vitrine/server/decide"
	"vitrine/server/ledger"
	"vitrine/server/render"
	"vitrine/server/state"
	"vitrine/server/token"
	"vitrine/server/tracking"
)

// These routes are called by browsers, from URLs in pages and mail.
func (s *server) publicRoutes() {
	s.route("GET /t/impression/:decision_id", open, hot, s.trackImpression)
	s.route("GET /t/click/:reference", open, hot, s.trackClick)
	s.route("GET /t/image/:reference", open, usual, s.storedImage)
	s.route("GET /t/banner/:decision_id/:file", open, usual, s.banner)
	s.route("GET /ads/products/:id", access.Publishable, quick, s.productAd)
	s.route("GET /ads/products/:id/image", access.Publishable, quick, s.productAdImage)
	s.route("GET /ads/products/:id/click", open, quick, s.productAdClick)
	s.route("GET /ads/campaigns/:id", access.Publishable, usual, s.campaignAd)
}

// pixel is a transparent GIF of one pixel.
var pixel = []byte("GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff" +
	"!\xf9\x04\x01\x00\x00\x00\x00,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")

// unbusted drops a cache buster that was appended as if the URL had a query.
func unbusted(param string) string {
	if i := strings.IndexAny(param, "&;"); i >= 0 {
		return param[:i]
	}
	return param
}

// beacon counts an event. One that can be neither counted nor spooled is logged, and the shopper
// is served all the same.
func (c *call) beacon(event api.Event) (*token.Decision, ledger.Fate, error) {
	decision, fate, err := c.server.Tracker.Beacon(c.ctx, event, tracking.Automated(c.Request))
	if decision != nil && err != nil {
		c.problem(err)
		err = nil
	}
	return decision, fate, err
}

func (s *server) trackImpression(c *call) error {
	if _, _, err := c.beacon(api.Event{Type: api.Impression, DecisionID: unbusted(c.Param("decision_id"))}); err != nil {
		return err
	}
	return c.file("image/gif", "no-store", pixel)
}

func (s *server) trackClick(c *call) error {
	click, link, err := decide.ParseClick(unbusted(c.Param("reference")))
	if err != nil {
		return err
	}
	decision, _, err := c.beacon(click)
	if err != nil {
		return err
	}
	return c.redirect(s.Decider.Destination(c.ctx, decision, click.Slot, link))
}

func (c *call) redirect(link string) error {
	c.Header("Cache-Control", "no-store")
	if link == "" {
		return c.done(nil)
	}
	http.Redirect(c.Writer, c.Request, link, http.StatusFound)
	return nil
}

func (s *server) storedImage(c *call) error {
	return c.image(c.Param("reference"), "public, max-age=31536000, immutable")
}

func (c *call) image(reference, cacheControl string) error {
	advertiser, hash, ok := c.server.Keyring.Image(reference)
	if !ok {
		return fault.New(fault.NotFound, "", "there is no such image")
	}
	data, err := c.server.Blobs.Get(c.ctx, advertiser, hash)
	if err != nil {
		return err
	}
	info, err := picture.Inspect(data)
	if err != nil {
		return err
	}
	return c.file(info.MIME, cacheControl, data)
}

var bannerFormats = map[string]render.Format{"banner.png": render.PNG, "banner.jpg": render.JPEG, "banner.html": render.HTML}

func (s *server) banner(c *call) error {
	format, ok := bannerFormats[c.Param("file")]
	if !ok {
		return fault.New(fault.NotFound, "file", "must be banner.png, banner.jpg or banner.html")
	}
	banner, err := s.Decider.Banner(c.ctx, c.Param("decision_id"), c.urls(), format)
	if err != nil {
		return err
	}
	c.Header("Content-Security-Policy", render.ContentSecurityPolicy)
	return c.file(string(format), "private, max-age=300", banner)
}

func (s *server) campaignAd(c *call) error {
	user, err := c.id("user_id")
	if err != nil {
		return err
	}
	request := api.BundleRequest{CampaignID: api.ID(c.Param("id")), UserID: api.ID(user), TemplateID: api.ID(c.Query("template_id"))}
	banner, err := s.Decider.CampaignBanner(c.ctx, c.caller(), request)
	if err != nil {
		return err
	}
	return c.framed(render.ContentSecurityPolicy, banner)
}

// framed answers with a page that only the key's origins may show.
func (c *call) framed(policy string, page []byte) error {
	if len(c.grant.Origins) > 0 && !c.grant.AllowsOrigin("") {
		policy += "; frame-ancestors " + strings.Join(c.grant.Origins, " ")
	}
	c.Header("Content-Security-Policy", policy)
	return c.file(string(render.HTML), "no-store", page)
}

func (c *call) selectAd() (decide.Ad, error) {
	user, err := c.id("user_id")
	if err != nil {
		return decide.Ad{}, err
	}
	return c.server.Decider.SelectAd(c.ctx, c.caller(), api.SelectRequest{ProductID: api.ID(c.Param("id")), UserID: api.ID(user)})
}

var adPage = template.Must(template.New("ad").Parse(`<!doctype html>
<meta charset="utf-8"><title>{{.Title}}</title>
<body style="margin:0;overflow:hidden">
<a href="{{.ClickURL}}" target="_blank" rel="noopener sponsored"><img src="{{.ImageURL}}" alt="{{.Title}}" style="display:block;width:100vw;height:100vh;object-fit:contain"></a>
<img src="{{.ImpressionURL}}" alt="" width="1" height="1" style="position:absolute;top:0">
`))

func (s *server) productAd(c *call) error {
	ad, err := c.selectAd()
	if err != nil {
		return err
	}
	var page bytes.Buffer
	if err := adPage.Execute(&page, struct {
		api.Decision
		Title string
	}{ad.Decision(), ad.Title}); err != nil {
		return err
	}
	return c.framed("default-src 'none'; img-src http: https:; style-src 'unsafe-inline'", page.Bytes())
}

// viewer names the visitor and the product of a plain image, in the same way for its link.
func (c *call) viewer() token.User {
	visitor := c.Query("user_id")
	if visitor == "" {
		visitor = c.clientNetwork() + " " + c.Request.UserAgent()
	}
	return c.server.Keyring.User(c.grant.Advertiser, c.Param("id")+"\x00"+visitor)
}

func (s *server) productAdImage(c *call) error {
	ad, err := c.selectAd()
	if err != nil {
		return err
	}
	_, fate, err := c.beacon(api.Event{Type: api.Impression, DecisionID: ad.DecisionID})
	if err != nil {
		return err
	}
	if fate == ledger.Accepted {
		s.Tracker.Remember(c.ctx, c.grant.Advertiser, c.viewer(), ad.DecisionID)
	}
	return c.image(ad.Image, "no-store")
}

// productAdClick needs a key only to know the advertiser. A shopper who has clicked is not turned
// away for coming from a mail site, or for the key's rate limit.
func (s *server) productAdClick(c *call) error {
	if err := c.authorize(access.Publishable); c.grant == nil || fault.CodeOf(err) == fault.Unauthorized {
		return err
	}
	if _, err := c.id("user_id"); err != nil {
		return err
	}
	if id := s.Tracker.Recall(c.ctx, c.grant.Advertiser, c.viewer()); id != "" {
		c.beacon(api.Event{Type: api.Click, DecisionID: id}) //nolint:errcheck // its key may have been revoked since
	}
	snap, err := s.Snapshots.Get(c.ctx, state.Name{Advertiser: c.grant.Advertiser, ID: c.Param("id")}, s.Now())
	if err != nil {
		return err
	}
	return c.redirect(snap.Product.Link)
}
