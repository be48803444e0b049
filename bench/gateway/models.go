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

	"golang.org/x/image/draw"

	"vitrine/api"
	"vitrine/bench/conna/paper"
	"vitrine/runtime/conna"
	"vitrine/runtime/onnx"
	"vitrine/server/demo/shop"
)

func timed(t paper.Timing) result { return result{perSecond: t.PerSecond, p50: t.Median} }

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
	dir := filepath.Join(b.Cache, "conna")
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
	bare := show(fmt.Sprintf("plain fp32 Conna on bare ONNX Runtime, best at batch %d", throughput.Batch), timed(throughput))
	l := g.bundleLoad("paper", paper.Items, conna.MaxHistory, api.SourceModel)
	r := b.measure(l)
	against := []string{r.times(bare, "bare ONNX Runtime")}
	if b.Peers {
		against = append(against, r.times(show("the same graph on LitServe", b.litServe("conna", paper.Plain(dir), `"items"`, func(int) any {
			return map[string]any{"history": history()}
		})), "LitServe"))
	}
	show("bundles at the paper's size", r, against...)

	show(fmt.Sprintf("plain fp32 Conna at batch 1, best on %d threads", latency.Threads), timed(latency))
	l.connections = 1
	r = b.measure(l)
	show("one bundle on an idle gateway", r, fmt.Sprintf("**%.2f×** as quick", float64(latency.Median)/float64(r.p50)))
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
	bare := show("Pillow and fp32 ResNet-18 on bare ONNX Runtime", b.figures("score_images.py", dir, seconds))
	r := b.measure(b.gateway().scoring(files))
	against := []string{r.times(bare, "Pillow and ONNX Runtime")}
	if b.Peers {
		against = append(against, r.times(show("the same on LitServe", b.litServe("resnet", "", `"features"`, func(i int) any {
			return map[string]any{"image": base64.StdEncoding.EncodeToString(files[i%len(files)])}
		})), "LitServe"))
	}
	show("scoring distinct 800×800 JPEGs", r, against...)
}

// history returns rows of the plain export's table of items.
func history() (rows [conna.MaxHistory]int) {
	for i := range rows {
		rows[i] = 1 + random.IntN(paper.Items)
	}
	return rows
}
