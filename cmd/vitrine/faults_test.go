package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/store/storetest"
)

var faultEvents = flag.Int("events", 10_000, "the least number of distinct events that TestCountsSurviveFaults sends through each topology")

// TestCountsSurviveFaults sends events through three gateway processes, twice and out of order,
// while it kills them, cuts their replies and breaks their store.
func TestCountsSurviveFaults(t *testing.T) {
	for name, topology := range map[string]func(*testing.T) (url string, faults []func()){
		"one Redis": func(t *testing.T) (string, []func()) {
			redis := storetest.StartServer(t)
			proxy := storetest.StartProxy(t, redis.Addr)
			return "redis://" + proxy.Addr, []func(){cut(t, proxy), crash(redis), cut(t, proxy)}
		},
		"Sentinel": func(t *testing.T) (string, []func()) {
			sentinel := storetest.StartSentinel(t)
			return sentinel.URL(), []func(){sentinel.Failover}
		},
		"Cluster": func(t *testing.T) (string, []func()) {
			cluster := storetest.StartCluster(t)
			nodes := cluster.Primaries
			return cluster.URL(), []func(){
				func() { cluster.Reshard(nodes[1], nodes[0]) }, cluster.Failover, func() { cluster.Reshard(nodes[0], nodes[1]) }, crash(nodes[2]),
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, faults := topology(t)
			c := newCrowd(t, url)
			for i, p := range c.gateways {
				faults = append(faults, func() { p.kill(); p.start() }, cut(t, c.proxies[i]))
			}
			var senders sync.WaitGroup
			t.Cleanup(senders.Wait)
			for i := range uint64(6) {
				senders.Go(func() { c.browse(t.Context(), rand.New(rand.NewPCG(i, 0))) })
			}
			caused := 0
			for c.progress(); c.distinct.Load() < int64(*faultEvents) || caused < len(faults); caused++ {
				faults[caused%len(faults)]()
				c.progress()
			}
			c.leaving.Store(true)
			senders.Wait()
			c.check()
			t.Logf("%d distinct events, acknowledged %d times in batches and %d as pixels, with %d requests retried after %d faults",
				c.distinct.Load(), c.batched.Load(), c.pixels.Load(), c.retries.Load(), caused)
		})
	}
}

func crash(redis *storetest.Server) func() { return func() { redis.Kill(); redis.Start() } }

func cut(t *testing.T, proxy *storetest.Proxy) func() {
	return func() {
		before := proxy.Cuts.Load()
		proxy.CutNext()
		eventually(t, "a reply is cut", func() bool { return proxy.Cuts.Load() > before })
	}
}

// crowd is senders who ask any gateway for ads, and report on them until they are acknowledged.
type crowd struct {
	t        *testing.T
	gateways []*process
	proxies  []*storetest.Proxy
	products []string
	leaving  atomic.Bool

	distinct, batched, pixels, retries atomic.Int64

	mu   sync.Mutex
	want map[string][2]int64 // impressions and clicks, by creative, arm and campaign
}

// happening is an event, and the URL that also reports it.
type happening struct {
	api.Event
	url string
}

func newCrowd(t *testing.T, store string) *crowd {
	c := &crowd{t: t, want: map[string][2]int64{}}
	for range 3 {
		p := spawn(t, "--store", store, "--holdout=0.2")
		c.gateways, c.proxies = append(c.gateways, p), append(c.proxies, storetest.StartProxy(t, strings.TrimPrefix(p.base, "http://")))
	}
	for i := range 48 {
		c.products = append(c.products, c.gateways[0].stock(fmt.Sprint("p", i), "a", "b", "c").ID)
	}
	c.gateways[0].put("/v1/campaigns/c", object{}).ok()
	return c
}

// progress returns once more batches have been acknowledged: a sixtieth of the whole.
func (c *crowd) progress() {
	goal := c.batched.Load() + int64(*faultEvents/60)
	eventually(c.t, "events are acknowledged", func() bool { return c.batched.Load() > goal })
}

// browse is one sender. It keeps half of its events back each time, so that any may come long after
// its duplicate, or before its impression.
func (c *crowd) browse(ctx context.Context, rng *rand.Rand) {
	var unsent []happening
	for size := min(max(*faultEvents/1000, 50), 1000); ctx.Err() == nil && !c.leaving.Load(); time.Sleep(50 * time.Millisecond) {
		for _, h := range c.see(ctx, rng, size) {
			c.distinct.Add(1)
			for unsent = append(unsent, h); rng.IntN(4) == 0; {
				unsent = append(unsent, h)
			}
		}
		rng.Shuffle(len(unsent), func(i, j int) { unsent[i], unsent[j] = unsent[j], unsent[i] })
		half := len(unsent) / 2
		c.report(ctx, unsent[half:])
		unsent = unsent[:half]
	}
	c.report(ctx, unsent)
}

// see asks for n creatives and a few bundles, and returns what happened to those that were served.
func (c *crowd) see(ctx context.Context, rng *rand.Rand, n int) (all []happening) {
	var decisions struct{ Results []api.Decision }
	var replies struct{ Results []api.BundleReply }
	var selects api.SelectBatch
	for range n {
		selects.Requests = append(selects.Requests, api.SelectRequest{ProductID: api.ID(c.products[rng.IntN(len(c.products))])})
	}
	c.insist(ctx, http.MethodPost, "/v1/select/batch", selects, &decisions)
	c.insist(ctx, http.MethodPost, "/v1/bundles/batch", api.BundleBatch{Requests: slices.Repeat([]api.BundleRequest{{CampaignID: "c"}}, n/25)}, &replies)

	c.mu.Lock()
	defer c.mu.Unlock()
	expect := func(clicked bool, names ...string) {
		for _, name := range names {
			counts := c.want[name]
			if counts[0]++; clicked {
				counts[1]++
			}
			c.want[name] = counts
		}
	}
	for _, d := range decisions.Results {
		if d.DecisionID == "" {
			continue // a gateway that has just started knows no product while the store is down
		}
		clicked := rng.IntN(3) == 0
		if expect(clicked, d.ProductID+"/"+d.CreativeID, arm(d.Holdout)); clicked {
			all = append(all, happening{click(d.DecisionID), d.ClickURL})
		}
		if !clicked || rng.IntN(4) > 0 { // a click implies its impression
			all = append(all, happening{impression(d.DecisionID), d.ImpressionURL})
		}
	}
	for _, reply := range replies.Results {
		for _, b := range reply.Bundles {
			all = append(all, happening{impression(b.DecisionID), b.ImpressionURL})
			anyClicked := false
			for slot, item := range b.Items {
				clicked := rng.IntN(4) == 0
				if expect(clicked, item.ProductID+"/"+item.CreativeID, arm(b.Holdout)); clicked {
					all, anyClicked = append(all, happening{api.Event{Type: api.Click, DecisionID: b.DecisionID, Slot: &slot}, item.ClickURL}), true
				}
			}
			expect(anyClicked, "campaign")
		}
	}
	return all
}

func arm(holdout bool) string {
	if holdout {
		return "holdout"
	}
	return "policy"
}

// local returns the path of a tracking URL, which any gateway on the same store answers.
func local(url string) string {
	_, path, _ := strings.Cut(url, "/t/")
	return "/t/" + path
}

// report sends a few events as pixels and click links, and the rest in a batch.
func (c *crowd) report(ctx context.Context, happenings []happening) {
	var batch api.EventBatch
	for i, h := range happenings {
		if i%50 == 0 {
			c.insist(ctx, http.MethodGet, local(h.url), nil, nil)
			c.pixels.Add(1)
		} else {
			batch.Events = append(batch.Events, h.Event)
		}
	}
	var receipt api.EventReceipt
	c.insist(ctx, http.MethodPost, "/v1/events", batch, &receipt)
	assert.Empty(c.t, receipt.Rejected)
	c.batched.Add(int64(receipt.Accepted + receipt.Duplicates))
}

// insist sends a request to one gateway after another, until one gives a whole answer that is not 503.
func (c *crowd) insist(ctx context.Context, method, path string, body, reply any) {
	data, err := json.Marshal(body)
	assert.NoError(c.t, err)
	for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		request, _ := http.NewRequestWithContext(ctx, method, "http://"+c.proxies[rand.IntN(len(c.proxies))].Addr+path, bytes.NewReader(data))
		request.Header.Set("Authorization", "Bearer "+operatorKey)
		if response, err := httpClient.Do(request); err == nil {
			text, err := io.ReadAll(response.Body)
			if response.Body.Close(); err == nil && response.StatusCode != http.StatusServiceUnavailable {
				if assert.Less(c.t, response.StatusCode, 400, "%s", text) && reply != nil {
					assert.NoError(c.t, json.Unmarshal(text, reply, json.MatchCaseInsensitiveNames(true)))
				}
				return
			}
		}
		c.retries.Add(1)
	}
}

// check compares each gateway's counts with the distinct events, once nothing more can be counted.
func (c *crowd) check() {
	for _, p := range c.gateways {
		p.awaitSpool()
	}
	for _, p := range c.gateways {
		got := map[string][2]int64{}
		for _, id := range c.products {
			for _, creative := range p.product(id).Creatives {
				if creative.Impressions+creative.Clicks > 0 {
					got[id+"/"+creative.ID] = [2]int64{creative.Impressions, creative.Clicks}
				}
			}
		}
		uplift := decoded[api.Uplift](p.get("/v1/reports/uplift"))
		campaign := decoded[api.Report](p.get("/v1/reports/models")).Rows
		require.Len(c.t, campaign, 1)
		got["policy"] = [2]int64{uplift.Policy.Impressions, uplift.Policy.Clicks}
		got["holdout"] = [2]int64{uplift.Holdout.Impressions, uplift.Holdout.Clicks}
		got["campaign"] = [2]int64{campaign[0].Impressions, campaign[0].Clicks}
		require.Equal(c.t, c.want, got)
	}
}

func (p *process) awaitSpool() {
	p.t.Helper()
	eventually(p.t, "the spool is empty", func() bool {
		files, err := os.ReadDir(filepath.Join(p.data, "spool"))
		return err == nil && len(files) == 0
	})
}
