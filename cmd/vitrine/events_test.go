package main

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/store/storetest"
)

func (c caller) arrivals() (total api.EventDay) {
	c.t.Helper()
	for _, day := range decoded[api.EventReport](c.get("/v1/reports/events")).Rows {
		total = api.EventDay{
			Accepted: total.Accepted + day.Accepted, Duplicate: total.Duplicate + day.Duplicate, Late: total.Late + day.Late,
			Bot: total.Bot + day.Bot, Capped: total.Capped + day.Capped, Invalid: total.Invalid + day.Invalid,
		}
	}
	return total
}

func TestEventsCountExactlyOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		r.stock("p", "a", "b")
		var events []api.Event
		for i, d := range r.chooseMany(600, of("p")) {
			switch i % 3 {
			case 0:
				events = append(events, impression(d.DecisionID), click(d.DecisionID))
			case 1:
				events = append(events, impression(d.DecisionID))
			case 2:
				events = append(events, click(d.DecisionID)) // which implies its impression
			}
		}
		var senders sync.WaitGroup
		for seed := range uint64(4) {
			senders.Go(func() {
				order := rand.New(rand.NewPCG(seed, 0)).Perm(len(events))
				for from := 0; from < len(order); from += 50 {
					var batch []api.Event
					for _, i := range order[from : from+50] {
						batch = append(batch, events[i])
					}
					assert.Empty(t, r.send(batch...).Rejected)
				}
			})
		}
		senders.Wait()
		assert.Equal(t, [2]int64{600, 400}, r.totals("p"))
		assert.Equal(t, api.EventReceipt{Duplicates: len(events), Rejected: []api.Rejection{}}, r.send(events...))
		arrived := r.arrivals()
		assert.EqualValues(t, 5*len(events), arrived.Accepted+arrived.Duplicate)
	})
}

func TestBadEventsAreRejectedOneByOne(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	old := r.choose("p")
	r.clock.advance(7*24*time.Hour + time.Minute)
	good := r.choose("p").DecisionID
	foreign := start(t)
	foreign.stock("p", "a")

	receipt := decoded[api.EventReceipt](r.post("/v1/events", object{"events": []any{
		object{"type": "click", "decision_id": good[:20] + "AAAA" + good[24:]},
		object{"type": "click", "decision_id": foreign.choose("p").DecisionID},
		object{"type": "view", "decision_id": good},
		object{"type": "click", "decision_id": 7},
		object{"type": "click", "decision_id": good, "slot": 1},
		"click",
		object{"type": "click", "decision_id": old.DecisionID},
		object{"type": "click", "decision_id": good, "user_agent": "Mozilla/5.0 (compatible; Googlebot/2.1)"},
		object{"type": "impression", "decision_id": good, "unknown": "is ignored"},
	}}))
	assert.Equal(t, 1, receipt.Accepted)
	reasons := []string{"not issued", "not issued", "type: must be", "decision_id: must be a string", "slot: must be", "object", "expired", "crawler"}
	require.Len(t, receipt.Rejected, len(reasons))
	for i, reason := range reasons {
		assert.Equal(t, i, receipt.Rejected[i].Index)
		assert.Contains(t, receipt.Rejected[i].Reason, reason)
	}
	assert.Equal(t, [2]int64{1, 0}, r.totals("p"))
	assert.Equal(t, api.EventDay{Accepted: 1, Late: 1, Bot: 1, Invalid: 6}, r.arrivals())
}

func TestCountsAreAddedOnceForABatch(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		r.stock("p", "a")
		r.stock("q", "a")
		p := api.Count{ProductID: "p", CreativeID: "a", Impressions: 100, Clicks: 7, Day: r.now().UTC().Format(time.DateOnly)}
		q := api.Count{ProductID: "q", CreativeID: "a", Impressions: 50, Clicks: 1, Day: "2020-01-01"}
		bad := api.Count{ProductID: "p", CreativeID: "a", Impressions: 1, Clicks: 2}
		receipt := r.addCounts("one", p, bad, q, p)
		assert.Equal(t, 3, receipt.Accepted)
		assert.Contains(t, receipt.Rejected[0].Reason, "more than the 1 impressions")
		assert.Equal(t, 3, r.addCounts("one", q, p, p, bad).Duplicates)

		refused := func(batch string, status int, word string, row any) {
			r.post("/v1/counts", object{"batch_id": batch, "counts": []any{row}}).refused(status, word)
		}
		refused("one", http.StatusConflict, "batch_id", q)
		refused("two", http.StatusBadRequest, "clicks", bad)
		refused("two", http.StatusBadRequest, "clicks: is required", object{"product_id": "p", "creative_id": "a", "impressions": 5})
		refused("two", http.StatusBadRequest, "future", api.Count{ProductID: "p", CreativeID: "a", Impressions: 5, Day: "2999-01-01"})
		refused("two", http.StatusNotFound, `creative "z"`, api.Count{ProductID: "p", CreativeID: "z", Impressions: 5})
		assert.Equal(t, [2]int64{200, 14}, r.totals("p"))
		assert.Equal(t, [2]int64{50, 1}, r.totals("q"))
		assert.Equal(t, 1, r.addCounts("two", q).Accepted)
	})
}

func TestPixelsAndClickLinks(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	d, browser := r.choose("p"), r.as("").with("User-Agent", "Mozilla/5.0 (Linux; Android 13; CUBOT X70) Chrome/140")

	for _, automated := range []caller{
		browser.with("User-Agent", "facebookexternalhit/1.1"), browser.with("Sec-Purpose", "prefetch;prerender"),
		browser.with("Purpose", "prefetch"), browser.with("X-Device-User-Agent", "bingbot/2.0"),
	} {
		automated.get(d.ImpressionURL).ok()
		assert.Equal(t, "https://shop.example/p", automated.get(d.ClickURL).header.Get("Location"))
	}
	browser.do(http.MethodHead, d.ImpressionURL, nil).ok()
	assert.Equal(t, http.StatusFound, browser.do(http.MethodHead, d.ClickURL, nil).status)
	assert.Equal(t, [2]int64{0, 0}, r.totals("p"))

	for _, buster := range []string{"", "?cb=1", "&cb=2", ";ord=3?"} {
		pixel := browser.get(d.ImpressionURL + buster).ok()
		assert.Equal(t, "image/gif", http.DetectContentType(pixel.body))
		assert.Equal(t, "no-store", pixel.header.Get("Cache-Control"))
		assert.Equal(t, "https://shop.example/p", browser.get(d.ClickURL+buster).header.Get("Location"))
	}
	assert.Equal(t, [2]int64{1, 1}, r.totals("p"))
	browser.get("/t/impression/forged").refused(http.StatusBadRequest, "decision_id")
	assert.Equal(t, api.EventDay{Accepted: 2, Duplicate: 6, Bot: 10, Invalid: 1}, r.arrivals())

	late := r.choose("p")
	r.put("/v1/products/p", object{"link": "https://shop.example/moved"}).ok()
	r.clock.advance(30 * 24 * time.Hour)
	assert.Equal(t, "https://shop.example/moved", browser.get(late.ClickURL).header.Get("Location"))
	assert.Equal(t, [2]int64{1, 1}, r.totals("p"))

	r.stock("other", "a")
	othersLink := r.choose("other").ClickURL
	r.delete("/v1/products/p").ok()
	assert.Equal(t, "https://shop.example/p", browser.get(late.ClickURL).header.Get("Location"))
	spliced := late.ClickURL[:strings.LastIndex(late.ClickURL, ".")] + othersLink[strings.LastIndex(othersLink, "."):]
	assert.Equal(t, http.StatusNoContent, browser.get(spliced).status)
}

func TestPublicClientsAreCapped(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, append(store, "--client-cap=40", "--trusted-proxies=127.0.0.1")...)
		r.stock("p", "a", "b")
		page := r.as(r.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
		clickAll := func(c caller) {
			for _, d := range c.chooseMany(60, of("p")) {
				c.get(d.ClickURL)
			}
		}
		clickAll(page.with("X-Forwarded-For", "2001:db8::1"))
		clickAll(page.with("X-Forwarded-For", "2001:db8::2"))
		assert.Equal(t, [2]int64{40, 2}, r.totals("p"))
		assert.Equal(t, api.EventDay{Accepted: 2, Capped: 118}, r.arrivals())

		clickAll(page.with("X-Forwarded-For", "192.0.2.1"))
		assert.Equal(t, [2]int64{80, 4}, r.totals("p"))
		r.clock.advance(24 * time.Hour)
		clickAll(page.with("X-Forwarded-For", "192.0.2.1"))
		assert.Equal(t, [2]int64{120, 6}, r.totals("p"))
		clickAll(r.caller)
		assert.Equal(t, [2]int64{180, 66}, r.totals("p"))
	})
}

func TestForwardedAddressesAreNotBelievedByDefault(t *testing.T) {
	r := start(t, "--client-cap=3")
	r.stock("p", "a")
	page := r.as(r.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
	for i := range 10 {
		page.get(page.with("X-Forwarded-For", fmt.Sprint("192.0.2.", i)).choose("p").ImpressionURL).ok()
	}
	assert.Equal(t, [2]int64{3, 0}, r.totals("p"))
	assert.Contains(t, r.log.String(), "--trusted-proxies")
}

func TestWebhooks(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	old := decoded[api.WebhookSecret](r.post("/v1/webhook-secrets", nil))
	current := decoded[api.WebhookSecret](r.post("/v1/webhook-secrets", nil))
	list := decoded[api.WebhookSecretList](r.get("/v1/webhook-secrets"))
	assert.Empty(t, list.Secrets[0].Secret)

	signed := func(secret string, at time.Time, body string) caller {
		signer, err := standardwebhooks.NewWebhook(secret)
		require.NoError(t, err)
		signature, err := signer.Sign("msg_1", at, []byte(body))
		require.NoError(t, err)
		return r.as("").with("webhook-id", "msg_1").with("webhook-timestamp", strconv.FormatInt(at.Unix(), 10)).
			with("webhook-signature", "v1,AAAA "+signature)
	}
	for _, shape := range []string{
		`{"events": [{"type": "click", "decision_id": %q}]}`,
		`{"type": "click", "decision_id": %q}`,
		`{"type": "click", "timestamp": "2027-01-01T00:00:00Z", "data": {"decision_id": %q}}`,
		`{"type": "ads.batch", "data": {"events": [{"type": "click", "decision_id": %q}]}}`,
	} {
		body := fmt.Sprintf(shape, r.choose("p").DecisionID)
		assert.Equal(t, 1, decoded[api.EventReceipt](signed(old.Secret, time.Now(), body).post(list.URL, body)).Accepted, shape)
		assert.Equal(t, 1, decoded[api.EventReceipt](signed(current.Secret, time.Now(), body).post(list.URL, body)).Duplicates, shape)
	}

	r.delete("/v1/webhook-secrets/" + old.ID).ok()
	body := fmt.Sprintf(`{"type": "click", "decision_id": %q}`, r.choose("p").DecisionID)
	signed(old.Secret, time.Now(), body).post(list.URL, body).refused(http.StatusUnauthorized, "webhook-signature")
	signed(current.Secret, time.Now().Add(-time.Hour), body).post(list.URL, body).refused(http.StatusUnauthorized)
	signed(current.Secret, time.Now(), body).post(list.URL, body+" ").refused(http.StatusUnauthorized)
	signed(current.Secret, time.Now(), body).post("/v1/webhooks/other", body).refused(http.StatusUnauthorized)
	assert.Equal(t, [2]int64{4, 4}, r.totals("p"))
}

func TestPlainImageAndItsLink(t *testing.T) {
	r := start(t)
	r.put("/v1/products/p", object{"title": `<b>"Shirt"</b>`, "link": "https://shop.example/p", "creatives": []object{
		{"id": "a", "image": drawing(1)}, {"id": "b", "image": drawing(2)}, {"id": "bare"},
	}}).ok()
	query, mail := "?user_id=7&key="+r.newKey(object{"scope": "publishable", "origins": []string{"https://shop.example"}}).Secret, r.as("")

	shown := mail.get("/ads/products/p/image" + query).ok()
	assert.Equal(t, "image/png", shown.header.Get("Content-Type"))
	for range 2 {
		assert.Equal(t, "https://shop.example/p", mail.with("Referer", "https://mail.example/").get("/ads/products/p/click"+query).header.Get("Location"))
	}
	assert.Equal(t, [2]int64{1, 1}, r.totals("p"))
	for _, creative := range r.product("p").Creatives {
		if creative.Clicks == 1 {
			assert.Equal(t, shown.body, mail.get(creative.ImageURL).ok().body)
		}
	}

	page := mail.with("Referer", "https://shop.example/news").get("/ads/products/p" + query).ok()
	assert.Contains(t, page.header.Get("Content-Security-Policy"), "frame-ancestors https://shop.example")
	assert.Contains(t, string(page.body), "/t/impression/")
	assert.NotContains(t, string(page.body), "<b>")
	mail.with("Referer", "https://thief.example/").get("/ads/products/p"+query).refused(http.StatusForbidden, "origins")
}

func TestRotatingTheTokenKey(t *testing.T) {
	store := storetest.Redis(t)
	r, other := start(t, "--store", store), start(t, "--store", store)
	r.put("/v1/products/p", object{"creatives": []object{{"id": "a", "image": drawing(1)}}}).ok()
	before, voided := r.choose("p"), r.choose("p")

	_, err := vitrine(t, "keys", "rotate-token", "--url", r.url, "--api-key", operatorKey)
	require.NoError(t, err)
	r.clock.advance(time.Minute)
	after := r.choose("p")
	assert.NotEqual(t, before.ImageURL, after.ImageURL)
	eventually(t, "the other replica has the new key", func() bool { return other.send(click(after.DecisionID)).Accepted == 1 })
	assert.Equal(t, 1, other.send(click(before.DecisionID)).Accepted)
	other.get(before.ImageURL).ok()

	r.post("/v1/token-key/rotate?revoke=true", nil).ok()
	assert.Len(t, r.send(click(voided.DecisionID)).Rejected, 1)
	r.get(voided.ImageURL).refused(http.StatusNotFound)
	r.get(r.choose("p").ImageURL).ok()
}
