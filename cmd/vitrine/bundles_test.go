package main

import (
	"bytes"
	"fmt"
	"image"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font/gofont/gomono"
	"pgregory.net/rapid"

	"vitrine/api"
	"vitrine/internal/testkit"
	"vitrine/server/demo/shop"
	"vitrine/server/journal"
	"vitrine/server/registry"
	"vitrine/server/store/storetest"
)

// stockShop puts the demo shop's first products, which the starter Conna knows, without images.
func (c caller) stockShop(n int) (ids []string) {
	c.t.Helper()
	var products []object
	for _, p := range shop.New().Products[:n] {
		ids = append(ids, p.ID)
		products = append(products, object{"id": p.ID, "title": p.Title, "link": p.Link, "creatives": []object{{"id": "a"}, {"id": "b"}}})
	}
	c.post("/v1/products/batch", object{"products": products}).ok()
	return ids
}

func productsOf(bundle api.Bundle) (ids []string) {
	for _, item := range bundle.Items {
		ids = append(ids, item.ProductID)
	}
	return ids
}

func TestBundlesForAnyShopper(t *testing.T) {
	r := start(t)
	ids := r.stockShop(60)
	r.stock("added-after-training", "a")
	r.put("/v1/campaigns/c", object{"model": registry.StarterConna}).ok()
	for _, request := range []object{
		{}, {"user_id": "stranger"}, {"history": []string{}}, {"history": []string{"unknown", "added-after-training"}},
		{"user_id": "shopper-3", "history": slices.Repeat(ids, 3)},
	} {
		request["campaign_id"] = "c"
		reply := r.bundles(request)
		assert.Equal(t, api.SourceModel, reply.Source)
		bundle := reply.Bundles[0]
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(productsOf(bundle)))), 3)
		assert.Len(t, bundle.Slogans, 2)
		assert.NotEmpty(t, bundle.TemplateID)
	}
	chosen := func(history ...string) []string {
		return productsOf(r.bundles(object{"campaign_id": "c", "history": history}).Bundles[0])
	}
	assert.Equal(t, chosen(ids[0], ids[0]), chosen(ids[0], ids[0]))
	assert.NotEqual(t, chosen(ids[0], ids[0]), chosen(ids[1], ids[1]))

	r.put("/v1/campaigns/wordless", object{"model": registry.StarterConna, "slogans": []string{}}).ok()
	assert.Empty(t, r.bundles(object{"campaign_id": "wordless"}).Bundles[0].Slogans)

	r.put("/v1/campaigns/plain", object{}).ok()
	results := decoded[struct {
		Results []object `json:"results"`
	}](r.post("/v1/bundles/batch", object{"requests": []object{{"campaign_id": "c"}, {"campaign_id": "none"}, {"campaign_id": "plain"}}})).Results
	assert.Equal(t, "model", results[0]["source"])
	assert.Contains(t, results[1], "error")
	assert.Equal(t, "fallback", results[2]["source"])
}

// Each model's run is held open until the other's has begun, which could never happen if one of
// them waited for the other to end.
func TestConnaAndVAMRunInParallel(t *testing.T) {
	r := prepare(t)
	var mu sync.Mutex
	var arrived map[string]chan struct{}
	met := map[string]bool{}
	r.observe = func(model string, _ int, _, _ time.Time) {
		mu.Lock()
		gates := arrived
		mu.Unlock()
		if gates == nil {
			return
		}
		close(gates[model])
		select {
		case <-gates[map[string]string{"conna": "vam", "vam": "conna"}[model]]:
			mu.Lock()
			defer mu.Unlock()
			met[model] = true
		case <-time.After(10 * time.Second):
		}
	}
	r.launch(t)
	r.stockShop(10)
	r.put("/v1/campaigns/c", object{"model": registry.StarterConna}).ok()
	r.bundles(object{"campaign_id": "c"})
	expected := decoded[api.ImageScore](r.post("/v1/images/score", drawing(1)))

	mu.Lock()
	arrived = map[string]chan struct{}{"conna": make(chan struct{}), "vam": make(chan struct{})}
	mu.Unlock()
	reply := r.bundles(object{"campaign_id": "c", "images": [][]byte{drawing(1)}})
	assert.Equal(t, api.SourceModel, reply.Source)
	assert.Equal(t, []api.ImageScore{expected}, reply.ImageScores)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, map[string]bool{"conna": true, "vam": true}, met)
}

func TestBundleEventsCreditSlotsAndTheCampaign(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		ids := r.stockShop(3)
		r.put("/v1/campaigns/c", object{"slogans": []string{"=one", "two"}, "templates": []string{"square"}}).ok()
		next := func() api.Bundle { return r.bundles(object{"campaign_id": "c", "user_id": "u"}).Bundles[0] }
		seen, whole, slot, unseen := next(), next(), next(), next()
		preview := r.bundles(object{"campaign_id": "c", "preview": true}).Bundles[0]

		events := []api.Event{impression(seen.DecisionID), click(whole.DecisionID), {Type: api.Click, DecisionID: slot.DecisionID, Slot: new(1)}}
		assert.Equal(t, 3, r.send(events...).Accepted)
		assert.Equal(t, 3, r.send(events...).Duplicates)
		assert.Len(t, r.send(click(preview.DecisionID)).Rejected, 1)
		assert.Equal(t, r.product(slot.Items[2].ProductID).Link, r.get(slot.Items[2].ClickURL).header.Get("Location"))
		for _, id := range ids {
			clicks := int64(1)
			if id == slot.Items[0].ProductID {
				clicks = 0
			}
			assert.Equal(t, [2]int64{3, clicks}, r.totals(id))
		}
		for part, rows := range map[string]int{"slogans": 2, "templates": 1, "models": 1} {
			report := decoded[api.Report](r.get("/v1/reports/" + part + "?by_day=true"))
			require.Len(t, report.Rows, rows)
			assert.Equal(t, [2]int64{3, 2}, [2]int64{report.Rows[0].Impressions, report.Rows[0].Clicks})
		}
		assert.Contains(t, string(r.get("/v1/reports/slogans?format=csv").ok().body), ",c,'=one,false,3,2,0.666667,")
		assert.Equal(t, productsOf(slot)[1:], decoded[api.User](r.get("/v1/users/u")).History)

		examples, err := journal.Source{Advertiser: api.DefaultAdvertiser, Paths: []string{r.Data}}.Examples(t.Context(), r.now().Add(time.Hour))
		require.NoError(t, err)
		require.Len(t, examples, 3, "%s was never shown", unseen.DecisionID)
		assert.Equal(t, productsOf(seen), examples[0].Items)
		assert.Equal(t, []bool{false, true, true}, []bool{examples[0].Clicked, examples[1].Clicked, examples[2].Clicked})
	})
}

func TestAPublicClientCannotFillTheJournal(t *testing.T) {
	r := start(t, "--client-cap=2")
	r.stockShop(3)
	r.put("/v1/campaigns/c", object{}).ok()
	page := r.as(r.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
	page.post("/v1/bundles/batch", object{"requests": slices.Repeat([]object{{"campaign_id": "c"}}, 101)}).refused(http.StatusRequestEntityTooLarge)
	page.post("/v1/bundles/batch", object{"requests": slices.Repeat([]object{{"campaign_id": "c"}}, 100)}).ok()
	files, err := filepath.Glob(filepath.Join(r.Data, "journal", "*.jsonl"))
	require.NoError(t, err)
	lines := 0
	for _, file := range files {
		content, err := os.ReadFile(file)
		require.NoError(t, err)
		lines += bytes.Count(content, []byte(`"campaign":"c"`))
	}
	assert.Equal(t, 10, lines)
}

func TestHistoriesAndPrivacy(t *testing.T) {
	r := start(t)
	ids := r.stockShop(60)
	r.put("/v1/campaigns/c", object{"model": registry.StarterConna}).ok()
	const user = "someone@mail.example"
	compose := func(request object) api.Bundle {
		request["campaign_id"] = "c"
		return r.bundles(request).Bundles[0]
	}
	var visits []api.Visit
	for _, id := range ids {
		visits = append(visits, api.Visit{UserID: user, ProductID: api.ID(id)})
	}
	assert.Equal(t, 60, decoded[api.CountReceipt](r.post("/v1/history", api.HistoryBatch{Events: visits})).Accepted)
	assert.Equal(t, ids[10:], decoded[api.User](r.get("/v1/users/"+user)).History)
	tracked := compose(object{"user_id": user})
	assert.Equal(t, productsOf(compose(object{"history": ids[10:]})), productsOf(tracked))

	untracked := compose(object{"user_id": user, "no_tracking": true})
	assert.Equal(t, productsOf(compose(object{})), productsOf(untracked))
	r.get(untracked.Items[0].ClickURL)
	assert.Equal(t, ids[10:], decoded[api.User](r.get("/v1/users/"+user)).History)

	r.delete("/v1/users/" + user).ok()
	r.get(tracked.Items[0].ClickURL)
	assert.Empty(t, decoded[api.User](r.get("/v1/users/"+user)).History)
	examples, err := journal.Source{Advertiser: api.DefaultAdvertiser, Paths: []string{r.Data}}.Examples(t.Context(), r.now())
	require.NoError(t, err)
	require.Len(t, examples, 1)
	assert.Empty(t, examples[0].User)

	require.NoError(t, r.close())
	assert.NotContains(t, r.log.String(), user)
	require.NoError(t, filepath.WalkDir(r.Data, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(path)
			assert.False(t, bytes.Contains(content, []byte(user)), path)
		}
		return err
	}))
}

func TestSlogansAndTemplatesAreExploredAtTheirPropensity(t *testing.T) {
	r := start(t)
	r.stockShop(10)
	r.put("/v1/campaigns/c", object{"model": registry.StarterConna, "explore": 0.5, "slogans": []string{"x", "y", "z"}, "templates": []string{"square", "leaderboard"}}).ok()
	results := decoded[struct {
		Results []api.BundleReply `json:"results"`
	}](r.post("/v1/bundles/batch", object{"requests": slices.Repeat([]object{{"campaign_id": "c"}}, 1000)})).Results
	frequency, propensity := map[string]float64{}, map[string]float64{}
	for _, result := range results {
		bundle := result.Bundles[0]
		choice := fmt.Sprint(bundle.TemplateID, slices.Sorted(slices.Values(bundle.Slogans)))
		frequency[choice] += 0.001
		propensity[choice] = bundle.Propensity
	}
	assert.Len(t, frequency, 6)
	assert.InDeltaMapValues(t, propensity, frequency, 0.08)
}

func TestPauseReachesBundlesOnEveryReplica(t *testing.T) {
	store := storetest.Redis(t)
	r, other := start(t, "--store", store), start(t, "--store", store)
	r.stockShop(4)
	r.put("/v1/campaigns/c", object{"model": registry.StarterConna}).ok()
	chosen := func() []string { return productsOf(other.bundles(object{"campaign_id": "c"}).Bundles[0]) }
	favourite := chosen()[0]
	r.put(productPath(favourite), object{"paused": true}).ok()
	eventually(t, "it goes", func() bool { return !slices.Contains(chosen(), favourite) })
	r.put(productPath(favourite), object{"paused": false}).ok()
	eventually(t, "it comes back", func() bool { return slices.Contains(chosen(), favourite) })
	r.put("/v1/campaigns/c", object{"paused": true}).ok()
	eventually(t, "the campaign stops", func() bool {
		return other.post("/v1/bundles", object{"campaign_id": "c"}).status == http.StatusConflict
	})
}

func layout(items, slogans int) object {
	row := append(slices.Repeat([]object{{"slot": "item"}}, items), slices.Repeat([]object{{"slot": "slogan"}}, slogans)...)
	return object{"version": 1, "width": 600, "height": 200, "row": row}
}

func TestNoBundleBreaksARule(t *testing.T) {
	r := start(t)
	ids := r.stockShop(12)
	slots := map[string][2]int{"one": {1, 1}, "two": {2, 3}, "four": {4, 0}, "square": {3, 2}}
	for _, id := range []string{"one", "two", "four"} {
		r.put("/v1/templates/"+id, layout(slots[id][0], slots[id][1])).ok()
	}
	some := func(from []string, most int) *rapid.Generator[[]string] {
		return rapid.SliceOfNDistinct(rapid.SampledFrom(from), 0, most, rapid.ID)
	}
	composed := 0
	testkit.Check(t, func(t *rapid.T) {
		c := r.in(t)
		closed, category := map[string]bool{}, map[string]string{}
		var products []object
		for _, id := range ids {
			category[id] = rapid.SampledFrom([]string{"Shoes", "shoes > Boots", "Shoestrings"}).Draw(t, "category")
			product := object{
				"id": id, "category": category[id], "availability": "in_stock", "paused": false,
				"starts_at": time.Time{}, "ends_at": time.Time{}, "creatives": []object{{"id": "a", "paused": true}, {"id": "b", "paused": false}},
			}
			closures := []object{
				{"availability": "out_of_stock"}, {"paused": true}, {"starts_at": time.Now().Add(time.Hour)},
				{"ends_at": time.Now().Add(-time.Hour)}, {"creatives": []object{{"id": "a", "paused": true}}},
			}
			if way := rapid.IntRange(0, 19).Draw(t, "closure") - 15; way >= 0 {
				maps.Copy(product, closures[way])
				closed[id] = true
			}
			products = append(products, product)
		}
		c.post("/v1/products/batch", object{"products": products}).ok()
		listed, paused := some(ids, 8).Draw(t, "slogan's products"), rapid.Bool().Draw(t, "slogan paused")
		c.put("/v1/slogans/listed", object{"text": "A", "products": append(listed, "none")}).ok()
		c.put("/v1/slogans/shoes", object{"text": "B", "categories": []string{"Shoes"}}).ok()
		c.put("/v1/slogans/pausable", object{"text": "C", "paused": paused}).ok()

		offered, excluded := some(ids, 12).Draw(t, "products"), some(ids[2:], 3).Draw(t, "excluded")
		pinned, templates := some(ids[:2], 2).Draw(t, "pinned"), some(slices.Sorted(maps.Keys(slots)), 4).Draw(t, "templates")
		conflicts := rapid.SliceOfN(rapid.SliceOfNDistinct(rapid.SampledFrom(ids[1:]), 2, 5, rapid.ID), 0, 4).Draw(t, "conflicts")
		templates = append(templates, "two")
		campaign := object{
			"model": rapid.SampledFrom([]string{"", registry.StarterConna}).Draw(t, "model"), "explore": 0.5, "excluded": excluded,
			"pinned": pinned, "conflicts": conflicts, "templates": templates, "slogans": []string{"listed", "shoes", "pausable", "free"},
		}
		if len(offered) < 4 {
			offered = ids
		} else {
			campaign["products"] = offered
		}
		c.put("/v1/campaigns/c", campaign).ok()

		unwanted, count := some(ids, 3).Draw(t, "request's excluded"), rapid.IntRange(1, 6).Draw(t, "count")
		allowed := func(id string) bool {
			return (slices.Contains(offered, id) || slices.Contains(pinned, id)) && !closed[id] && !slices.Contains(excluded, id) && !slices.Contains(unwanted, id)
		}
		conflict := func(a, b string) bool {
			return a == b || slices.ContainsFunc(conflicts, func(group []string) bool { return slices.Contains(group, a) && slices.Contains(group, b) })
		}
		reply := c.post("/v1/bundles", object{"campaign_id": "c", "count": count, "excluded": unwanted, "history": some(ids, 5).Draw(t, "history")})
		if !slices.ContainsFunc(ids, allowed) {
			reply.refused(http.StatusConflict, "no product")
			return
		}
		bundles, sets := decoded[api.BundleReply](reply).Bundles, map[string]bool{}
		require.True(t, len(bundles) >= 1 && len(bundles) <= count)
		for _, bundle := range bundles {
			composed++
			items := productsOf(bundle)
			sets[fmt.Sprint(slices.Sorted(slices.Values(items)))] = true
			require.Contains(t, templates, bundle.TemplateID)
			require.LessOrEqual(t, len(items), slots[bundle.TemplateID][0])
			for i, id := range items {
				require.True(t, allowed(id), id)
				require.Equal(t, "b", bundle.Items[i].CreativeID)
				require.False(t, slices.ContainsFunc(items[:i], func(other string) bool { return conflict(id, other) }), id)
			}
			for _, id := range ids {
				fits := allowed(id) && !slices.ContainsFunc(items, func(other string) bool { return conflict(id, other) })
				require.False(t, fits && len(items) < slots[bundle.TemplateID][0], "%s would have filled a slot", id)
				require.False(t, allowed(id) && slices.Contains(pinned, id) && !slices.Contains(items, id), "%s is pinned", id)
			}
			suitable := []string{"free"}
			for slogan, suits := range map[string]func(string) bool{
				"listed":   func(id string) bool { return slices.Contains(listed, id) },
				"shoes":    func(id string) bool { return category[id] != "Shoestrings" },
				"pausable": func(string) bool { return !paused },
			} {
				if !slices.ContainsFunc(items, func(id string) bool { return !suits(id) }) {
					suitable = append(suitable, slogan)
				}
			}
			require.Subset(t, suitable, bundle.Slogans)
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(bundle.Slogans))), min(len(suitable), slots[bundle.TemplateID][1]))
		}
		require.Len(t, sets, len(bundles))
	})
	assert.Greater(t, composed, 100)
}

func TestBanners(t *testing.T) {
	r := start(t)
	for i := range 6 {
		r.put(productPath(fmt.Sprint(i)), object{
			"title": "<script>alert(1)</script>", "price": "19.99 EUR", "link": fmt.Sprint("https://shop.example/", i),
			"creatives": []object{{"id": "a", "image": drawing(i)}},
		}).ok()
	}
	assert.Equal(t, []string{"雪"}, decoded[api.Slogan](r.put("/v1/slogans/snow", object{"text": "<i>Snow</i> 雪"})).MissingGlyphs)
	r.put("/v1/slogans/gone", object{"text": "Gone"}).ok()
	r.put("/v1/campaigns/c", object{"slogans": []string{"snow", "gone"}}).ok()
	r.delete("/v1/slogans/gone").ok()
	assert.Len(t, decoded[api.SloganPage](r.get("/v1/slogans")).Slogans, 1)
	r.put("/v1/fonts/mono", "no font").refused(http.StatusBadRequest, "font")

	for _, template := range decoded[api.TemplatePage](r.get("/v1/templates")).Templates {
		bundle := r.bundles(object{"campaign_id": "c", "template_id": template.ID}).Bundles[0]
		assert.Equal(t, []string{"snow"}, bundle.Slogans)
		for format, address := range map[string]string{"png": bundle.PNGURL, "jpeg": bundle.JPEGURL} {
			config, found, err := image.DecodeConfig(bytes.NewReader(r.as("").get(address).ok().body))
			require.NoError(t, err)
			assert.Equal(t, []any{format, template.Width, template.Height}, []any{found, config.Width, config.Height})
		}
		page := string(r.as("").get(bundle.HTMLURL).ok().body)
		for _, address := range []string{bundle.ImpressionURL, bundle.Items[0].ClickURL, bundle.Items[1].ClickURL, bundle.Items[2].ClickURL} {
			assert.Contains(t, page, address)
		}
		assert.False(t, strings.Contains(page, "<script") || strings.Contains(page, "<i>"))
	}

	ranked := r.bundles(object{"campaign_id": "c", "count": 3, "rank": true}).Bundles
	require.Len(t, ranked, 3)
	assert.Positive(t, ranked[2].VisualScore)
	before := r.get(ranked[0].PNGURL).ok().body
	r.put("/v1/fonts/mono", gomono.TTF).ok()
	assert.NotEqual(t, before, r.get(ranked[0].PNGURL).ok().body)
	r.delete("/v1/fonts/mono").ok()
	eventually(t, "the font is gone", func() bool { return bytes.Equal(before, r.get(ranked[0].PNGURL).ok().body) })
}
