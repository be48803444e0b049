package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/demo"
	"vitrine/server/demo/shop"
	"vitrine/server/registry"
	"vitrine/server/registry/registrytest"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

// metric returns a sample from /metrics, by its name and labels.
func (c caller) metric(name string) float64 {
	c.t.Helper()
	sample := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)`).FindSubmatch(c.get("/metrics").ok().body)
	require.NotNil(c.t, sample, name)
	value, err := strconv.ParseFloat(string(sample[1]), 64)
	require.NoError(c.t, err)
	return value
}

// A load is one kind of work, which is done at a fixed rate. Its nth turn is told n.
type load struct {
	name  string
	every time.Duration
	turn  func(n int)
}

// mixedLoad keeps bringing new users, products, images, keys and models, so that whatever is kept
// for each of them without a bound shows as growth.
func mixedLoad(t *testing.T, c caller) []load {
	products := shop.New().Products
	anyProduct := func() string { return products[rand.IntN(len(products))].ID }
	newUser := func() string { return fmt.Sprint("visitor-", rand.Uint64()) }
	var archives [registry.MaxVersions + 2][]byte
	for i := range archives {
		archives[i] = registrytest.Variant(t, models.Conna(), i).Zip(t)
	}
	c.put("/v1/models/soak", archives[len(archives)-1]).ok()
	c.put("/v1/campaigns/soak", object{"model": "soak"}).ok()
	for _, p := range products { // large banners fill the renderer's cache, which the load alone would take long to
		c.get(c.bundles(object{"campaign_id": "soak", "template_id": "square", "pinned": []string{p.ID}}).Bundles[0].JPEGURL).ok()
	}
	browser := c.as(c.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
	shoppers := demo.NewShoppers(c.base, c.key, 1)
	reports := []string{"creatives?format=csv", "slogans", "uplift", "events", "busiest?limit=10"}

	return []load{
		{"batches of 200 selects, 20 bundles and their events", 250 * time.Millisecond, func(int) {
			_, err := shoppers.SeeCreatives(t.Context(), 200)
			require.NoError(t, err)
			_, err = shoppers.SeeBundles(t.Context(), "soak", 20)
			require.NoError(t, err)
		}},
		{"a browser's select, pixel and click", 50 * time.Millisecond, func(int) {
			d := decoded[api.Decision](browser.post("/v1/select", object{"product_id": anyProduct(), "user_id": newUser()}))
			browser.get(d.ImpressionURL).ok()
			require.Equal(t, http.StatusFound, browser.get(d.ClickURL).status)
		}},
		{"a bundle's banner and image", 250 * time.Millisecond, func(n int) {
			reply := c.bundles(object{"campaign_id": "soak", "user_id": newUser(), "history": []string{anyProduct()}})
			bundle := reply.Bundles[0]
			c.get([]string{bundle.JPEGURL, bundle.HTMLURL, bundle.PNGURL}[n%3]).ok()
			c.get(bundle.Items[0].ImageURL).ok()
		}},
		{"a product's edit", 200 * time.Millisecond, func(n int) {
			c.put(productPath(anyProduct()), object{"price": 10 + n%90}).ok()
		}},
		{"a product with a new image, and its deletion", 500 * time.Millisecond, func(n int) {
			id := fmt.Sprint("passing-", n)
			c.put(productPath(id), object{"availability": "out_of_stock", "creatives": []object{{"id": "a", "image": drawing(n)}}}).ok()
			c.send(click(c.choose(id).DecisionID))
			c.delete(productPath(id)).ok()
		}},
		{"a report", time.Second, func(n int) { c.get("/v1/reports/" + reports[n%len(reports)]).ok() }},
		{"an import", 5 * time.Second, func(n int) { c.imported("", fmt.Sprintf("id,price\n%s,%d USD", anyProduct(), 10+n)) }},
		{"a key, used and revoked", 5 * time.Second, func(int) {
			key := c.newKey(object{"scope": "serve"})
			c.as(key.Secret).choose(anyProduct())
			c.delete("/v1/keys/" + key.ID).ok()
		}},
		{"a model's swap", 10 * time.Second, func(n int) { c.put("/v1/models/soak", archives[n%len(archives)]).ok() }},
	}
}

// TestSoak gives a gateway mixed work, on the store that VITRINE_STORE names or else the embedded
// one. The first quarter fills its caches; the last may then be at most a tenth above the second.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak 20m")
	}
	p := spawn(t)
	require.NoError(t, demo.Stock(t.Context(), p.base, p.key))
	loads := mixedLoad(t, p.caller)

	gauges := []string{"process_resident_memory_bytes", "go_memstats_next_gc_bytes", "go_goroutines", "process_open_fds"}
	samples := map[string][]float64{}
	loads = append(loads, load{"a sample of the metrics", *soak / 240, func(int) {
		for _, name := range gauges {
			samples[name] = append(samples[name], p.metric(name))
		}
	}})
	ctx, stop := context.WithTimeout(t.Context(), *soak)
	defer stop()
	cpu := p.metric("process_cpu_seconds_total")
	var running sync.WaitGroup
	for _, l := range loads {
		running.Go(func() {
			defer stop() // one failure ends them all
			n := 0
			for ticks := time.Tick(l.every); ctx.Err() == nil; n++ {
				l.turn(n)
				<-ticks
			}
			t.Logf("%6d times: %s", n, l.name)
		})
	}
	running.Wait()
	require.False(t, t.Failed())

	t.Logf("the gateway used %.2f cores", (p.metric("process_cpu_seconds_total")-cpu)/soak.Seconds())
	for _, name := range gauges {
		var medians [4]float64
		for i, n := 0, len(samples[name]); i < 4; i++ {
			quarter := slices.Sorted(slices.Values(samples[name][i*n/4 : (i+1)*n/4]))
			medians[i] = quarter[len(quarter)/2]
		}
		t.Logf("%s, the median of each quarter: %.0f", name, medians)
		assert.LessOrEqual(t, medians[3], 1.1*medians[1], name)
	}
	assert.Zero(t, strings.Count(p.log.String(), `"level":"error"`), "errors in the log")
}
