//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"vitrine/api"
	"vitrine/runtime/conna"
)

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
	for _, rows := range []int{10_000, 1_000_000} {
		b.scope(func() { b.replaying(rows) })
	}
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

// replaying times every policy on a log with a row for each impression, 2,000 to a product.
func (b *bench) replaying(rows int) {
	log := []byte("time,product_id,creative_id,clicked\n")
	for i := range rows {
		creative, clicked := random.IntN(4), 0
		if random.IntN(100) <= creative {
			clicked = 1
		}
		log = fmt.Appendf(log, "%d,%s,creative-%d,%d\n", 1_800_000_000+i, productID(random.IntN(rows/2000)), creative, clicked)
	}
	dir := b.folder()
	path := filepath.Join(dir, "log.csv")
	check(os.WriteFile(path, log, 0o644))
	show(fmt.Sprintf("replaying %d impressions", rows), took(func() { b.output(exec.Command(b.Program, "replay", "--log", path, "--out", dir)) }))
}
