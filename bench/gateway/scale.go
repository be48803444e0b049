//go:build linux

package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"vitrine/api"
	"vitrine/bench/conna/paper"
	"vitrine/runtime/conna"
)

// underLoad measures latency at fixed arrival rates: beside an import, and past capacity.
func (b *bench) underLoad() {
	g, files := b.gateway(b.redis().flag()), readAll(b.jpegs())
	g.stock(shopSize, 4, true)
	g.settle()
	l := g.selects(shopSize)
	l.rate, l.connections = 5000, 256
	show("`select` at 5,000 a second", b.inTurn(b.contender(g, l))[0].median())

	dir, feed := b.folder(), "id,image_link\n"
	for i := range int(b.Each.Seconds()*250) * (b.Rounds + 1) {
		feed += fmt.Sprintf("new-%d,%d.jpg\n", i, i)
		check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jpg")), distinct(files[i%len(files)]), 0o644))
	}
	check(os.WriteFile(filepath.Join(dir, "feed.csv"), []byte(feed), 0o644))
	importing := g.cli(b, "import", filepath.Join(dir, "feed.csv"))
	check(importing.Start())
	for g.scored() < 200 {
		time.Sleep(50 * time.Millisecond)
	}
	before, start := g.scored(), time.Now()
	during := b.inTurn(func() result { return b.drive(l, b.Each) })[0]
	show("the same while an import scores images", during.median(), fmt.Sprintf("%.0f images a second meanwhile", (g.scored()-before)/time.Since(start).Seconds()),
		fmt.Sprint("p99 in each round: ", column(during, func(r result) time.Duration { return r.p99.Round(10 * time.Microsecond) })))
	check(importing.Wait())

	b.pastCapacity("scoring", g.scoring(files), 2000)
	b.scope(func() {
		g, _ := b.withPaperModel()
		g.stock(paper.Items, 2, false)
		g.fetch("POST /v1/bundles", api.BundleRequest{CampaignID: "paper"})
		b.pastCapacity("bundles", g.bundleLoad("paper", paper.Items, conna.MaxHistory, api.SourceModel), 2000)
	})
	l.rate, l.connections = 0, 64
	b.pastCapacity("`select`", l, 2000)
	b.pastCapacity("`select`", l, 12_000)
	b.pastCapacity("`select/batch`", g.selectBatches(), 2000)
}

func (b *bench) pastCapacity(what string, l load, connections int) {
	flood := l
	all := b.inTurn(func() result {
		capacity := b.measure(l)
		flood.rate, flood.connections = 2*capacity.perSecond/float64(max(l.units, 1)), connections
		return capacity
	}, func() result {
		defer time.Sleep(time.Second) // until nothing is refused any more
		return b.measure(flood)
	})
	r := all[1].median()
	show(fmt.Sprintf("%s, arriving at twice its capacity on %d connections", what, connections), r, all[1].times(all[0], "its capacity"), fmt.Sprintf("%.0f%% shed", 100*r.refused))
}

// scored returns how many images the gateway has scored.
func (g gateway) scored() float64 {
	_, rest, _ := strings.Cut(string(g.fetch("GET /metrics", nil)), `vitrine_model_inputs_total{model="vam"} `)
	return must(strconv.ParseFloat(strings.Fields(rest)[0], 64))
}

func (g gateway) cli(b *bench, args ...string) *exec.Cmd {
	return exec.Command(b.Program, append(args, "--url", "http://"+g.address, "--api-key", operatorKey)...)
}

// took times something that happens once.
func took(do func()) result {
	start := time.Now()
	do()
	return result{p50: time.Since(start)}
}

// sizes times everything else, small and large.
func (b *bench) sizes() {
	for _, shape := range [][2]int{{1000, 2}, {100, 1000}} {
		b.scope(func() {
			g := b.gateway(b.redis().flag())
			g.stock(shape[0], shape[1], true)
			g.settle()
			show(fmt.Sprintf("`select`, %d creatives a product", shape[1]), b.measure(g.selects(shape[0])))
			show("the same among two `candidates`", b.measure(load{to: g.process, connections: 64, judge: expect(`"decision_id"`, 1), next: cycle(shape[0], func(i int) []byte {
				return httpRequest(nil, "/v1/select", g.key, fmt.Appendf(nil, `{"product_id":%q,"candidates":["creative-0","creative-1"]}`, productID(i)))
			})}))
			show("reading such a product", b.measure(g.reading(1, "/v1/products/item-0")))
		})
	}
	b.scope(func() {
		g := b.gateway(b.redis().flag(), "--snapshot-memory=1")
		g.stock(5*shopSize, 4, true)
		g.settle()
		show("`select`, every product missing the snapshot", b.measure(g.selects(5*shopSize)))
		for _, report := range []string{"creatives?product_id=item-0&by_day=true", "uplift"} {
			show("`reports/"+report+"`", b.measure(g.reading(1, "/v1/reports/"+report)))
		}
		show("a CSV report on 200,000 creatives", took(func() { g.fetch("GET /v1/reports/creatives?format=csv", nil) }))
		show("exporting them", took(func() { g.fetch("GET /v1/export", nil) }))
	})
	for _, items := range []int{1000, 1_000_000} {
		b.scope(func() { b.catalogueOf(items) })
	}
	b.scope(b.rendering)
}

func (g gateway) reading(connections int, paths ...string) load {
	return load{to: g.process, connections: connections, judge: expect("", 0), next: cycle(len(paths), func(i int) []byte {
		return httpRequest(nil, paths[i], g.key, nil)
	})}
}

func (b *bench) catalogueOf(items int) {
	g, _ := b.withPaperModel()
	var feed bytes.Buffer
	feed.WriteString("id\ttitle\tlink\tprice\tproduct_type\n")
	for i := range items {
		fmt.Fprintf(&feed, "%s\tLinen shirt, number %d\thttps://shop.example/%d\t39.90 EUR\tCategory %d\n", productID(i), i, i, i%50)
	}
	path := filepath.Join(b.folder(), "feed.tsv")
	check(os.WriteFile(path, feed.Bytes(), 0o644))
	r := took(func() { b.output(g.cli(b, "import", path)) })
	r.peak = g.peak()
	show(fmt.Sprintf("importing %d products", items), r)
	show("the first bundle after that", took(func() { g.fetch("POST /v1/bundles", api.BundleRequest{CampaignID: "paper"}) }))
	g.fetch("PUT /v1/campaigns/plain", api.Campaign{})
	g.settle()
	for _, history := range []int{conna.MaxHistory, 3} {
		show(fmt.Sprintf("bundles among them, history %d", history), b.measure(g.bundleLoad("paper", items, history, api.SourceModel)))
	}
	show("fallback bundles among them", b.measure(g.bundleLoad("plain", items, conna.MaxHistory, api.SourceFallback)))

	g.kill()
	show("starting again after `kill -9`", took(func() {
		g.process = b.spawn(func(port string) *exec.Cmd {
			return exec.Command(b.Program, append(slices.Clone(g.command.Args[1:]), "--listen=127.0.0.1:"+port)...)
		})
		g.fetch("GET /readyz", nil)
	}))
}

func (b *bench) rendering() {
	var g gateway
	show("starting with no data", took(func() { g = b.gateway() }))
	for i, file := range readAll(b.jpegs())[:30] {
		creative := api.CreativeInput{ID: "a", CreativeFields: api.CreativeFields{Image: file}}
		g.fetch("PUT /v1/products/"+productID(i), api.ProductInput{Title: new("Linen shirt"), Creatives: []api.CreativeInput{creative}})
	}
	g.fetch("PUT /v1/campaigns/c", api.Campaign{Slogans: []api.ID{"New this week", "Free returns for 30 days"}})
	for _, template := range []api.ID{"medium-rectangle", "square"} {
		bundles := call[api.BundleReply](g, "POST /v1/bundles", api.BundleRequest{CampaignID: "c", TemplateID: template, Count: new(20)}).Bundles
		for _, file := range []string{"banner.html", "banner.jpg", "banner.png"} {
			var paths []string
			for _, bundle := range bundles {
				paths = append(paths, "/t/banner/"+bundle.DecisionID+"/"+file)
			}
			show(fmt.Sprintf("`%s`, %s", file, template), b.measure(g.reading(4, paths...)))
		}
	}
}

// memory measures a million creatives that have all had traffic, and what exactly-once costs.
func (b *bench) memory() {
	b.scope(func() {
		redis := b.redis()
		g := b.gateway(redis.flag())
		g.stock(250_000, 4, true)
		g.settle()
		b.drive(g.selects(250_000), 4*b.Each)
		show("a million creatives, the gateway", result{peak: g.peak()})
		show("the same, Redis", result{peak: must(strconv.ParseInt(redis.InfoMap(b.ctx, "memory").Item("Memory", "used_memory"), 10, 64))})
	})

	const rounds, perRound = 400, 50_000
	redis, zipf := b.redis(), rand.NewZipf(random, 1.1, 1, shopSize-1)
	replicas := []gateway{b.gateway(redis.flag()), b.gateway(redis.flag()), b.gateway(redis.flag())}
	replicas[0].stock(shopSize, 4, false)
	for round := range rounds {
		from, to := &replicas[round%3], replicas[(round+1)%3]
		requests := to.eventRequests(from.decisions(perRound, func() int { return int(zipf.Uint64()) }), 1000)
		b.drive(load{to: to.process, connections: 4, judge: expect(`"accepted":1000,`, 1), next: once(requests)}, time.Hour)
		if round%20 == 19 {
			from.kill()
			*from = b.gateway(redis.flag())
		}
	}
	var marks int64
	for _, key := range must(redis.Keys(b.ctx, "vitrine:*#marks:*").Result()) {
		marks += must(redis.MemoryUsage(b.ctx, key).Result())
	}
	show("marks of 20 million decisions, 3 replicas, 20 restarts", result{peak: marks}, fmt.Sprintf("%.2f bytes a decision", float64(marks)/(rounds*perRound)))
}
