//go:build linux

package main

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"vitrine/api"
)

var random = rand.New(rand.NewPCG(1, 1))

func productID(i int) string { return "item-" + strconv.Itoa(i) }

// thumbnails are shared between products, so that stocking a shop does not take hours of scoring.
// Each creative still has features of its own in the store, and an image URL in each decision.
var thumbnails = func() (files []api.Image) {
	for range 61 {
		img := image.NewGray(image.Rect(0, 0, 4, 4))
		for i := range img.Pix {
			img.Pix[i] = uint8(random.Uint32())
		}
		var file bytes.Buffer
		check(png.Encode(&file, img))
		files = append(files, file.Bytes())
	}
	return files
}()

// stock puts products with so many creatives each, and with past counts if they have traffic.
func (g gateway) stock(products, creatives int, traffic bool) {
	perBatch := min(1000, max(1, 4000/max(1, creatives)))
	today := time.Now().UTC().Format(time.DateOnly)
	for first := 0; first < products; first += perBatch {
		var batch api.ProductBatch
		counts := api.CountBatch{BatchID: api.ID(fmt.Sprint(creatives, "-", first))}
		for i := first; i < min(products, first+perBatch); i++ {
			row := api.ProductRow{ID: api.ID(productID(i))}
			row.Title, row.Link = new(fmt.Sprint("Linen shirt, number ", i)), new("https://shop.example/products/"+productID(i))
			row.Price, row.Category = &api.Price{Amount: 39.9, Currency: "EUR"}, new(fmt.Sprint("Category ", i%50))
			for c := range creatives {
				creative := api.CreativeInput{ID: api.ID(fmt.Sprint("creative-", c))}
				creative.Image = thumbnails[random.IntN(len(thumbnails))]
				row.Creatives = append(row.Creatives, creative)
				counts.Counts = append(counts.Counts, api.Count{ProductID: row.ID, CreativeID: creative.ID, Impressions: 1000, Clicks: 15 + random.Int64N(15), Day: today})
			}
			batch.Products = append(batch.Products, row)
		}
		for _, result := range call[api.ProductResults](g, "POST /v1/products/batch", batch).Results {
			if result.Error != nil {
				panic(result.Error.Detail)
			}
		}
		if traffic {
			g.fetch("POST /v1/counts", counts)
		}
	}
}

// selectBody asks for a product for a new user.
func selectBody(product int) string {
	return fmt.Sprintf(`{"product_id":%q,"user_id":"user-%d"}`, productID(product), random.Uint32())
}

func selectBatchBody(n int, product func() int) []byte {
	requests := make([]string, n)
	for i := range requests {
		requests[i] = selectBody(product())
	}
	return []byte(`{"requests":[` + strings.Join(requests, ",") + "]}")
}

func evenly(products int) func() int { return func() int { return random.IntN(products) } }

// selects is a load of single requests, over so many products.
func (g gateway) selects(products int) load {
	return load{to: g.process, connections: 64, judge: expect(`"decision_id"`, 1), next: cycle(500_000, func(int) []byte {
		return httpRequest(nil, "/v1/select", g.key, []byte(selectBody(random.IntN(products))))
	})}
}

func (g gateway) selectBatches() load {
	return load{to: g.process, connections: 16, units: 100, judge: expect(`"decision_id"`, 100), next: cycle(5000, func(int) []byte {
		return httpRequest(nil, "/v1/select/batch", g.key, selectBatchBody(100, evenly(shopSize)))
	})}
}

// decisions makes n decisions, and returns their ids.
func (g gateway) decisions(n int, product func() int) (ids []string) {
	for len(ids) < n {
		for _, rest := range bytes.Split(g.fetch("POST /v1/select/batch", selectBatchBody(1000, product)), []byte(`"decision_id":"`))[1:] {
			ids = append(ids, string(rest[:bytes.IndexByte(rest, '"')]))
		}
	}
	return ids
}

// eventRequests returns requests with an event for each decision. One in fifty is a click.
func (g gateway) eventRequests(decisions []string, perRequest int) (requests [][]byte) {
	for batch := range slices.Chunk(decisions, perRequest) {
		events := make([]string, len(batch))
		for i, id := range batch {
			kind := api.Impression
			if random.IntN(50) == 0 {
				kind = api.Click
			}
			events[i] = `{"type":"` + string(kind) + `","decision_id":"` + id + `"}`
		}
		requests = append(requests, httpRequest(nil, "/v1/events", g.key, []byte(`{"events":[`+strings.Join(events, ",")+"]}")))
	}
	return requests
}

// settle waits for background work, such as folding imported counts, so that it is in no figure
// but its own.
func (g gateway) settle() {
	ticks := func() (n int) {
		stat := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", g.command.Process.Pid)))))
		return must(strconv.Atoi(stat[13])) + must(strconv.Atoi(stat[14]))
	}
	for before := -100; ticks()-before > 10; time.Sleep(time.Second) {
		before = ticks()
	}
}
