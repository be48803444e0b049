//go:build linux

package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/jpeg"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"golang.org/x/image/draw"

	"vitrine/api"
	"vitrine/bench/conna/paper"
	"vitrine/runtime/conna"
	"vitrine/runtime/onnx"
	"vitrine/server/demo/shop"
)

func (b *bench) connaFolder() string { return filepath.Join(b.Cache, "conna") }

// bundleLoad asks for one bundle a request, each for a shopper who has not been seen before.
func (g gateway) bundleLoad(campaign string, items, history int, source api.BundleReplySource) load {
	var body []byte
	return load{to: g.process, connections: 32, judge: expect(`"source":"`+string(source), 1), next: func(request []byte) []byte {
		body = fmt.Appendf(body[:0], `{"campaign_id":%q,"user_id":"user-%d","history":[`, campaign, random.Uint32())
		for range history {
			body = append(strconv.AppendInt(append(body, `"item-`...), random.Int64N(int64(items)), 10), `",`...)
		}
		return httpRequest(request, "/v1/bundles", g.key, append(bytes.TrimSuffix(body, []byte(",")), "]}"...))
	}}
}

// withPaperModel starts a gateway whose campaign "paper" has a Conna of the paper's size.
func (b *bench) withPaperModel() (gateway, string) {
	dir := b.connaFolder()
	check(paper.Make(b.ctx, dir))
	g := b.gateway("--models", filepath.Dir(paper.Model(dir)))
	g.fetch("PUT /v1/campaigns/paper", api.Campaign{Model: filepath.Base(paper.Model(dir))})
	return g, dir
}

func (b *bench) bundles() {
	g, dir := b.withPaperModel()
	g.stock(paper.Items, 2, false)
	g.fetch("POST /v1/bundles", api.BundleRequest{CampaignID: "paper"})
	g.settle()

	throughput, latency, err := paper.Bare(must(onnx.Open(onnx.Options{Provider: onnx.CPU})), dir, b.Each/3)
	check(err)
	l := g.bundleLoad("paper", paper.Items, conna.MaxHistory, api.SourceModel)
	contenders := []func() result{b.bareConna(throughput.Setting), b.contender(g, l)}
	if b.Peers {
		contenders = append(contenders, b.litServe("conna", paper.Plain(dir), `"items"`, func(int) any { return map[string]any{"history": history()} }))
	}
	all := b.inTurn(contenders...)
	show(fmt.Sprintf("plain fp32 Conna on bare ONNX Runtime, best with %+v", throughput.Setting), all[0].median())
	show("bundles at the paper's size", all[1].median(), all[1].times(all[0], "bare ONNX Runtime"))
	if b.Peers {
		show("the plain graph on LitServe", all[2].median(), all[1].times(all[2], "for the gateway"))
	}

	l.connections = 1
	all = b.inTurn(b.bareConna(latency.Setting), b.contender(g, l))
	show(fmt.Sprintf("plain fp32 Conna, quickest with %+v", latency.Setting), all[0].median())
	show("one bundle on an idle gateway", all[1].median(), all[1].quicker(all[0], "as quick"))
}

// bareConna times the plain export in a process of its own, so that it has a peak of memory.
func (b *bench) bareConna(s paper.Setting) func() result {
	return func() result {
		return b.figures(exec.Command(os.Args[0], "--cache", b.Cache, "--each", b.Each.String(), fmt.Sprintf("--bare-conna=%d,%d,%d", s.Batch, s.Threads, s.Callers)))
	}
}

func (b *bench) runBareConna() {
	setting := paper.Setting{Batch: b.BareConna[0], Threads: b.BareConna[1], Callers: b.BareConna[2]}
	t := must(paper.TimePlain(must(onnx.Open(onnx.Options{Provider: onnx.CPU})), b.connaFolder(), b.Each, setting))[0]
	check(json.MarshalWrite(os.Stdout, report{t.PerSecond, 1000 * t.Median.Seconds(), 1000 * t.P99.Seconds(), float64(peakOf("self")) / 1e6}))
}

// jpegs returns a folder of 800×800 JPEGs.
func (b *bench) jpegs() string {
	if b.Photos != "" {
		return b.cached("photos", func(dir string) { b.output(exec.Command("go", "run", "./bench/vam", "jpegs", b.Photos, dir)) })
	}
	return b.cached("drawings", func(dir string) {
		check(os.Mkdir(dir, 0o755))
		for i, product := range shop.New().Products[:100] {
			drawing, img := product.Creatives[0].Image(), image.NewRGBA(image.Rect(0, 0, 800, 800))
			draw.BiLinear.Scale(img, img.Rect, drawing, drawing.Bounds(), draw.Src, nil)
			for at := range img.Pix { // grain, so that it is about as hard to decode as a photo
				img.Pix[at] = uint8(min(255, max(0, int(img.Pix[at])+random.IntN(25)-12)))
			}
			var file bytes.Buffer
			check(jpeg.Encode(&file, img, &jpeg.Options{Quality: 85}))
			check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jpg")), file.Bytes(), 0o644))
		}
	})
}

func readAll(dir string) (files [][]byte) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*.jpg"))) {
		files = append(files, must(os.ReadFile(path)))
	}
	return files
}

// distinct returns a JPEG with a comment that no other has, so that no cache can know it.
func distinct(jpeg []byte) []byte {
	return slices.Concat(jpeg[:2], fmt.Appendf([]byte("\xff\xfe\x00\x12"), "%016x", random.Uint64()), jpeg[2:])
}

func (g gateway) scoring(files [][]byte) load {
	return load{to: g.process, connections: 8, judge: expect(`"features"`, 1), next: func(request []byte) []byte {
		return httpRequest(request, "/v1/images/score", g.key, distinct(files[random.IntN(len(files))]))
	}}
}

func (b *bench) images() {
	dir := b.jpegs()
	files, seconds := readAll(dir), fmt.Sprint("--seconds=", b.Each.Seconds())
	g := b.gateway()
	contenders := []func() result{func() result { return b.figures(b.python("score_images.py", dir, seconds)) }, b.contender(g, g.scoring(files))}
	if b.Peers {
		contenders = append(contenders, b.litServe("resnet", "", `"features"`, func(i int) any {
			return map[string]any{"image": base64.StdEncoding.EncodeToString(files[i%len(files)])}
		}))
	}
	all := b.inTurn(contenders...)
	show("Pillow and fp32 ResNet-18 on bare ONNX Runtime", all[0].median())
	show("scoring distinct 800×800 JPEGs", all[1].median(), all[1].times(all[0], "Pillow and ONNX Runtime"))
	if b.Peers {
		show("Pillow and that graph on LitServe", all[2].median(), all[1].times(all[2], "for the gateway"))
	}
}

// history returns rows of the plain export's table of items.
func history() (rows [conna.MaxHistory]int) {
	for i := range rows {
		rows[i] = 1 + random.IntN(paper.Items)
	}
	return rows
}
