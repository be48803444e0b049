package main

import (
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"vitrine/api"
)

// BenchmarkConsole loads each screen of a gateway that has 100,000 products, 2,000 of them with
// traffic. A load runs from the start of navigation, with the browser's cache off, until the screen's
// content is there and the images in view have loaded. It reports medians, and the gateway's work
// for the first load, which fills its caches.
func BenchmarkConsole(b *testing.B) {
	const products, pictured, busy = 100_000, 25, 2000
	id := func(i int) string { return fmt.Sprintf("p%06d", i) }
	r := start(b, "--holdout=0.05")
	for first := 0; first < products; first += 1000 {
		var rows []object
		for i := first; i < first+1000; i++ {
			creatives := []object{{"id": "front"}, {"id": "side"}, {"id": "worn"}}
			for j := 0; i < pictured && j < len(creatives); j++ {
				creatives[j]["image"] = drawing(3*i + j)
			}
			rows = append(rows, object{
				"id": id(i), "title": fmt.Sprint("Product number ", i), "category": fmt.Sprint("Category ", i%200), "price": 20, "creatives": creatives,
			})
		}
		r.post("/v1/products/batch", object{"products": rows}).ok()
	}
	for round := range 20 {
		var events []api.Event
		for i, decision := range r.chooseMany(1000, func(i int) object { return object{"product_id": id((1000*round + i) % busy)} }) {
			if events = append(events, impression(decision.DecisionID)); (i+round)%17 == 0 {
				events = append(events, click(decision.DecisionID))
			}
		}
		r.send(events...)
	}
	r.put("/v1/campaigns/all", object{"model": "conna-demo"}).ok()

	p := startChromium(b).signIn(b, r.caller, "")
	p.see("Traffic moves")
	_, err := chromedp.Call(p.ctx, network.SetCacheDisabled, network.SetCacheDisabledParams{CacheDisabled: true})
	require.NoError(b, err)
	for _, screen := range []struct{ name, address, content string }{
		{"overview", "", ".race canvas"},
		{"catalogue", "catalogue", "tbody tr"},
		{"search", "catalogue?q=number+99999", "tbody tr"},
		{"product", "catalogue/" + id(0), "canvas"},
		{"studio", "studio", ".alternative .stage img"},
		{"models", "models", ".version"},
		{"reference", "api", ".operation"},
	} {
		b.Run(screen.name, func(b *testing.B) {
			p := &tab{t: b, ctx: p.ctx}
			var elapsed, inGateway, inBrowser []float64
			for b.Loop() {
				p.do(chromedp.Navigate("about:blank"))
				gateway, browser := ownMilliseconds(b), p.milliseconds()
				p.do(chromedp.Navigate(r.url + "/#/" + screen.address))
				elapsed = append(elapsed, evaluate[float64](p, `async content => {
					const pending = image => !image.complete && image.getBoundingClientRect().top < innerHeight;
					while (!document.querySelector(content) || [...document.images].some(pending)) await new Promise(go => setTimeout(go, 10));
					await new Promise(requestAnimationFrame);
					return performance.now();
				}`, screen.content))
				var spent float64
				for process, total := range p.milliseconds() {
					spent += total - browser[process]
				}
				inGateway, inBrowser = append(inGateway, ownMilliseconds(b)-gateway), append(inBrowser, spent)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(inGateway[0], "first-gateway-cpu-ms")
			for unit, values := range map[string][]float64{"ms": elapsed, "gateway-cpu-ms": inGateway, "browser-cpu-ms": inBrowser} {
				b.ReportMetric(slices.Sorted(slices.Values(values))[len(values)/2], unit)
			}
		})
	}
}

// ownMilliseconds returns the CPU time of this process, which holds the gateway.
func ownMilliseconds(t testing.TB) float64 {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
}

// milliseconds returns the CPU time of each of the browser's processes.
func (p *tab) milliseconds() map[int64]float64 {
	info, err := chromedp.CallBrowser(p.ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	require.NoError(p.t, err)
	times := map[int64]float64{}
	for _, process := range info.ProcessInfo {
		times[process.ID] = 1000 * process.CPUTime
	}
	return times
}
