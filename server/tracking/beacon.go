package tracking

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"vitrine/api"
	"vitrine/server/ledger"
	"vitrine/server/token"
)

// A shopper waits for a click's redirect, so the store gets no longer than this.
const beaconTimeout = 500 * time.Millisecond

// Beacon counts an event from a pixel or a click link, and returns its decision and its fate.
// Nobody retries these, so when the store fails the event goes to the spool. The decision is nil,
// and the error a fault, if the event is ill formed. With a decision, an error means that the event
// has been lost.
func (t *Tracker) Beacon(ctx context.Context, row api.Event, automated bool) (*token.Decision, ledger.Fate, error) {
	events, now := make([]event, 1), t.Now()
	e := &events[0]
	if err := t.open(row, e); err != nil {
		// A forged id names no advertiser, so the default one's report has it.
		t.arrivals.add(cmp.Or(e.Advertiser, api.DefaultAdvertiser), ledger.Invalid, 1, now)
		return nil, ledger.Invalid, err
	}
	fate, reason := e.screen(now, automated)
	if reason == nil {
		// A browser that moves on must not cancel the count.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), beaconTimeout)
		defer cancel()
		fates, err := t.count(ctx, events, now)
		if err != nil {
			return &e.Decision, spooled, t.postpone(row)
		}
		fate = fates[0]
	}
	t.arrivals.add(e.Advertiser, fate, 1, now)
	return &e.Decision, fate, nil
}

// Only metrics know these fates. A spooled event meets another when it is counted.
const (
	spooled ledger.Fate = "spooled"
	lost    ledger.Fate = "lost"
)

func (t *Tracker) postpone(row api.Event) error {
	if err := t.spool.add(row); err != nil {
		t.Met(lost, 1)
		return err
	}
	t.Met(spooled, 1)
	return nil
}

// Automated reports whether a request for a pixel or a link is something other than a person's
// seeing or clicking it.
func Automated(r *http.Request) bool {
	for _, header := range [...]string{"Sec-Purpose", "Purpose", "X-Purpose", "X-Moz"} {
		if purpose := r.Header.Get(header); strings.Contains(purpose, "prefetch") || strings.Contains(purpose, "preview") {
			return true
		}
	}
	return r.Method == http.MethodHead || isCrawler(cmp.Or(r.Header.Get(DeviceHeader), r.UserAgent()))
}

// DeviceHeader is where a server that reports on a device's behalf gives that device's user agent.
const DeviceHeader = "X-Device-User-Agent"

// crawlerWords are in the user agents of search engines, link previewers and monitors. HTTP
// libraries are not crawlers: ad servers fire pixels with them. Nor are mail providers' image
// proxies, which fetch when a person opens the message.
var crawlerWords = [...]string{
	"bot", "crawl", "spider", "slurp", "scraper", "archiver", "preview", "+http",
	"facebookexternalhit", "meta-external", "whatsapp/", "embedly", "mediapartners-google", "googleother",
	"google-inspectiontool", "google-read-aloud", "lighthouse", "pingdom", "gtmetrix",
}

func isCrawler(userAgent string) bool {
	if userAgent == "" {
		return false
	}
	userAgent = strings.ReplaceAll(strings.ToLower(userAgent), "cubot", "") // a make of phone
	for _, word := range crawlerWords {
		if strings.Contains(userAgent, word) {
			return true
		}
	}
	return false
}
