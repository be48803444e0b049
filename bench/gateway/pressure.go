//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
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
	empty := b.toEmptyGin(l)
	for _, connections := range []int{2000, 12_000} {
		b.pastCapacity("`select`", l, connections)
		b.pastCapacity("the empty Gin route", empty, connections)
	}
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
