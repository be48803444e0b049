package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
	"vitrine/runtime/vam/training"
	"vitrine/server/demo"
	"vitrine/server/demo/shop"
	"vitrine/server/registry/registrytest"
	"vitrine/server/store/storetest"
)

// stockForBundles loads all of the demo shop but its images, which take longer to score than a model to train.
func (c caller) stockForBundles() {
	c.t.Helper()
	s := shop.New()
	var products []object
	for _, p := range s.Products {
		products = append(products, object{"id": p.ID, "title": p.Title, "category": p.Category, "creatives": []object{{"id": p.Creatives[0].ID}}})
	}
	c.post("/v1/products/batch", object{"products": products}).ok()
	for _, slogan := range s.Slogans {
		c.put("/v1/slogans/"+slogan.ID, object{"text": slogan.Text}).ok()
	}
	for shoppers := range slices.Chunk(s.Crowd(2000), 400) {
		var batch api.HistoryBatch
		for _, shopper := range shoppers {
			for _, product := range shopper.History {
				batch.Events = append(batch.Events, api.Visit{UserID: api.ID(shopper.ID), ProductID: api.ID(product)})
			}
		}
		c.post("/v1/history", batch).ok()
	}
	c.put("/v1/campaigns/shop", object{}).ok()
}

// The model meets the rules as a canary, so that both have the same shoppers at the same time.
func TestAModelTrainedFromTheJournalRaisesCTR(t *testing.T) {
	t.Setenv("OMP_NUM_THREADS", "1") // PyTorch's threads spin for each other when other tests have the cores
	r := start(t)
	r.stockForBundles()
	shoppers := demo.NewShoppers(r.url, r.APIKey, 1)
	before, err := shoppers.SeeBundles(t.Context(), "shop", 30_000)
	require.NoError(t, err)

	out, err := vitrine(t, "train", "conna", "--data", r.Data, "--api-key", r.APIKey, "--click-window", "0s",
		"--out", filepath.Join(t.TempDir(), "shop"), "--upload", "50")
	require.NoError(t, err)
	t.Log(out)
	version := decoded[api.Model](r.get("/v1/models/shop")).Versions[0]
	require.Equal(t, 50, version.Percent)
	assert.NotEmpty(t, version.Report)
	r.put("/v1/campaigns/shop", object{"model": "shop"}).ok()

	after, err := shoppers.SeeBundles(t.Context(), "shop", 8000)
	require.NoError(t, err)
	rows := decoded[api.Report](r.get("/v1/reports/models")).Rows
	model := rows[slices.IndexFunc(rows, func(row api.ReportRow) bool { return row.ID == version.Version })]
	rules := demo.Tally{Impressions: after.Impressions - int(model.Impressions), Clicks: after.Clicks - int(model.Clicks)}
	ctr := func(t demo.Tally) float64 { return float64(t.Clicks) / float64(t.Impressions) }
	variance := func(p float64, n int) float64 { return p * (1 - p) / float64(n) }
	t.Logf("CTR: the rules %.3f before and %.3f beside the model, which has %.3f", ctr(before), ctr(rules), model.CTR)
	assert.Greater(t, model.CTR-ctr(rules), 2*math.Sqrt(variance(model.CTR, int(model.Impressions))+variance(ctr(rules), rules.Impressions)))
}

func TestTrainingReadsEveryReplicaOfOneAdvertiser(t *testing.T) {
	flags := []string{"--store", storetest.Redis(t), "--blobs", t.TempDir()}
	here, there := start(t, flags...), start(t, flags...)
	here.openShop("")
	here.send(click(here.bundles(object{"campaign_id": "shop"}).Bundles[0].DecisionID))

	key := here.newKey(object{"scope": "admin", "advertiser": "acme"}).Secret
	acme := here.as(key)
	features := decoded[api.Product](acme.put(productPath("p"), object{
		"title": "Plum", "category": "Fruit", "creatives": []object{{"id": "bare"}, {"id": "a", "image": drawing(1)}},
	})).Creatives[1].Features
	acme.put("/v1/slogans/s", object{"text": "Ripe now"}).ok()
	acme.put("/v1/campaigns/c", object{}).ok()
	compose := func() string {
		return acme.bundles(object{"campaign_id": "c", "user_id": "ann", "history": []string{"seen"}}).Bundles[0].DecisionID
	}
	eventually(t, "the key is known everywhere", func() bool { return there.as(key).get("/v1/status").status == 200 })
	there.as(key).send(click(compose()), impression(compose()))
	compose() // and never shown

	data := connaData{Journal: []string{here.Data, there.Data}, clientFlags: clientFlags{URL: here.url}}
	data.APIKey = key
	log, catalog, err := data.read(t.Context())
	require.NoError(t, err)
	assert.Equal(t, dataset.Catalog{
		Products: []conna.Item{{ID: "p", Text: "Plum", Category: "Fruit", Features: features, VAM: acme.scorer()}},
		Slogans:  []conna.Item{{ID: "s", Text: "Ripe now"}},
	}, catalog)
	var clicked []bool
	for bundle, err := range log {
		require.NoError(t, err)
		assert.Equal(t, [][]string{{"seen"}, {"p"}, {"s"}}, [][]string{bundle.History, bundle.Items, bundle.Slogans})
		assert.NotContains(t, []string{"", "ann"}, bundle.User)
		clicked = append(clicked, bundle.Clicked)
	}
	assert.ElementsMatch(t, []bool{true, false}, clicked)

	data.APIKey, data.Advertiser = operatorKey, "acme"
	_, _, err = data.read(t.Context())
	assert.ErrorContains(t, err, `give an admin key of "acme"`)
}

func TestAVAMIsMeasuredOnTheGatewaysCountsAndImages(t *testing.T) {
	r := start(t, "--public-url", "https://ads.example")
	var counts []api.Count
	for i := range 6 {
		id := fmt.Sprint(i)
		r.put(productPath(id), object{"creatives": []object{
			{"id": "a", "image": drawing(2 * i)}, {"id": "b", "image": drawing(2*i + 1)}, {"id": "unshown", "image": drawing(99)}, {"id": "bare"},
		}}).ok()
		for j, creative := range []api.ID{"a", "b", "bare"} {
			counts = append(counts, api.Count{ProductID: api.ID(id), CreativeID: creative, Impressions: 1000, Clicks: int64(10 + i + 20*j)})
		}
	}
	r.addCounts("past", counts...)
	require.NoError(t, r.close()) // so the command starts a gateway of its own

	out, err := vitrine(t, "eval", "vam", "--model", registrytest.Variant(t, models.VAM(), 1).Dir, "--data", r.Data, "--json")
	require.NoError(t, err)
	var report training.Report
	require.NoError(t, json.Unmarshal([]byte(out), &report))
	assert.Equal(t, []int{6, 12, 0}, []int{report.Products, report.Creatives, report.Skipped.Images})
}

func TestTrainingWithNoDataSaysWhatToGive(t *testing.T) {
	data, r := filepath.Join(t.TempDir(), "data"), start(t)
	r.openShop("")
	r.composer("u")
	for says, args := range map[string][]string{
		"give --log, or --journal": {"conna", "--data", data},
		"give --log and --images":  {"vam", "--data", data},
		"to upload to":             {"conna", "--data", data, "--upload", "10"},
		"must be 0 or 100":         {"vam", "--data", data, "--upload", "10"},
		"did not accept the key":   {"conna", "--url", r.url, "--api-key", "wrong", "--upload", "10"},
		"has no clicked bundle":    {"conna", "--data", r.Data, "--api-key", r.APIKey},
	} {
		_, err := vitrine(t, slices.Concat([]string{"train"}, args, []string{"--out", filepath.Join(data, "m")})...)
		assert.ErrorContains(t, err, says)
		assert.NoDirExists(t, data)
	}
}
