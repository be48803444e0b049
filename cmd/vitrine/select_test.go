package main

import (
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/internal/testkit"
	"vitrine/server/store/storetest"
)

func of(product string) func(int) object {
	return func(int) object { return object{"product_id": product} }
}

func byUser(product string) func(int) object {
	return func(i int) object { return object{"product_id": product, "user_id": i} }
}

func shareOf(creative string, decisions []api.Decision) float64 {
	n := 0.0
	for _, d := range decisions {
		if d.CreativeID == creative {
			n++
		}
	}
	return n / float64(len(decisions))
}

func (c caller) addCounts(batch string, rows ...api.Count) api.CountReceipt {
	c.t.Helper()
	return decoded[api.CountReceipt](c.post("/v1/counts", api.CountBatch{BatchID: api.ID(batch), Counts: rows}))
}

// trafficFollowsClicks has shoppers click one creative in five times, and the others never.
func trafficFollowsClicks(t *testing.T, r *replica, images [][]byte) {
	var creatives []object
	for i, image := range images {
		creatives = append(creatives, object{"id": fmt.Sprint("c", i), "image": image})
	}
	product := decoded[api.Product](r.put("/v1/products/shirt", object{"creatives": creatives}))
	for _, creative := range product.Creatives {
		assert.Len(t, creative.Features, 10)
		assert.InDelta(t, 1/float64(len(images)), creative.Share, 0.15)
	}
	assert.NotEqual(t, product.Creatives[0].Features, product.Creatives[1].Features)

	var events []api.Event
	for i, d := range r.chooseMany(900, of("shirt")) {
		if events = append(events, impression(d.DecisionID)); d.CreativeID == "c1" && i%5 == 0 {
			events = append(events, click(d.DecisionID))
		}
	}
	assert.Equal(t, len(events), r.send(events...).Accepted)
	eventually(t, "traffic moves", func() bool { return shareOf("c1", r.chooseMany(500, of("shirt"))) > 0.9 })
	assert.Greater(t, r.product("shirt").Creatives[1].ProbBest, 0.99)
}

func TestTrafficFollowsClicks(t *testing.T) {
	for _, policy := range []string{"hbm", "hbm-paper"} {
		t.Run(policy, func(t *testing.T) {
			trafficFollowsClicks(t, start(t, "--policy", policy), [][]byte{drawing(1), drawing(2), drawing(3)})
		})
	}
}

func TestTrafficFollowsClicksOnRealPhotos(t *testing.T) {
	var photos [][]byte
	for _, name := range []string{"dress-00.jpg", "dress-01.jpg", "dress-02.jpg"} {
		photo, err := os.ReadFile(testkit.Data(t, "photos", name))
		require.NoError(t, err)
		photos = append(photos, photo)
	}
	onEachStore(t, func(t *testing.T, store []string) { trafficFollowsClicks(t, start(t, store...), photos) })
}

func TestPosteriorsCanBeReadInRedis(t *testing.T) {
	server := storetest.StartServer(t)
	r := start(t, "--store", server.URL())
	r.stock("shirt", "a", "b")
	r.addCounts("1", api.Count{ProductID: "shirt", CreativeID: "a", Impressions: 1000, Clicks: 30})

	client := redis.NewClient(&redis.Options{Addr: server.Addr})
	defer client.Close()
	var stored, served api.Posteriors
	eventually(t, "the stored posterior is the served one", func() bool {
		served = decoded[api.Posteriors](r.get("/v1/products/shirt/posterior"))
		for _, key := range client.Keys(t.Context(), "vitrine:*:default:posterior:shirt").Val() {
			require.NoError(t, json.Unmarshal([]byte(client.HGet(t.Context(), key, "value").Val()), &stored))
		}
		return stored.Product.B == served.Product.B
	})
	assert.Equal(t, served.Product.A, stored.Product.A)
	assert.Equal(t, served.Product.Mu, stored.Product.Mu)
	assert.InEpsilon(t, served.Product.Covariance[0][0], stored.Product.Covariance[0][0], 1e-6)
	assert.Equal(t, served.Creatives[0].Lambda, stored.Creatives[0].Lambda)
	assert.Greater(t, *stored.Creatives[0].Lambda, *stored.Creatives[1].Lambda)
}

func TestPropensityIsTheShareAndTheFrequency(t *testing.T) {
	r := start(t)
	r.put("/v1/products/p", object{"creatives": []object{{"id": "a", "prior_ctr": 0.02}, {"id": "b", "prior_ctr": 0.0205}, {"id": "c", "prior_ctr": 0.021}}}).ok()
	decisions := append(r.chooseMany(1000, of("p")), r.chooseMany(1000, byUser("p"))...)
	shares := map[string]float64{}
	for _, creative := range r.product("p").Creatives {
		shares[creative.ID] = creative.Share
		assert.InDelta(t, creative.Share, shareOf(creative.ID, decisions), 0.06)
	}
	for _, d := range decisions {
		require.Equal(t, shares[d.CreativeID], d.Propensity)
	}

	among := map[string]float64{}
	for _, d := range r.chooseMany(1000, func(int) object { return object{"product_id": "p", "candidates": []string{"c", "b", "c"}} }) {
		among[d.CreativeID] = d.Propensity
	}
	assert.InDelta(t, 1, among["b"]+among["c"], 1e-9)
	assert.NotContains(t, among, "a")
}

func TestUsersKeepTheirCreativeAndTheirHoldout(t *testing.T) {
	store := storetest.Redis(t)
	one, other := start(t, "--store", store, "--holdout=0.2"), start(t, "--store", store, "--holdout=0.2")
	one.stock("p", "a", "b", "c")
	one.stock("q", "a", "b")
	first, again, elsewhere := one.chooseMany(1000, byUser("p")), other.chooseMany(1000, byUser("p")), one.chooseMany(1000, byUser("q"))
	held := 0
	for i, d := range first {
		require.Equal(t, d.CreativeID, again[i].CreativeID)
		require.Equal(t, d.Holdout, again[i].Holdout)
		require.Equal(t, d.Holdout, elsewhere[i].Holdout)
		if d.Holdout {
			held++
		}
	}
	assert.InDelta(t, 200, held, 65)
}

func TestHoldoutIsUniformOrTheControl(t *testing.T) {
	r := start(t, "--holdout=1")
	r.stock("p", "a", "b")
	r.addCounts("1",
		api.Count{ProductID: "p", CreativeID: "a", Impressions: 10000, Clicks: 900},
		api.Count{ProductID: "p", CreativeID: "b", Impressions: 10000, Clicks: 100})
	assert.Greater(t, r.product("p").Creatives[0].Share, 0.98)
	decisions := r.chooseMany(1000, of("p"))
	assert.InDelta(t, 0.5, shareOf("a", decisions), 0.08)
	assert.Equal(t, 0.5, decisions[0].Propensity)

	r.put("/v1/products/p", object{"control": "b"}).ok()
	decisions = r.chooseMany(100, of("p"))
	assert.Equal(t, 1.0, shareOf("b", decisions))
	assert.Equal(t, 1.0, decisions[0].Propensity)
}

func TestPausesAndSchedules(t *testing.T) {
	store := storetest.Redis(t)
	r, other := start(t, "--store", store), start(t, "--store", store)
	r.stock("p", "a", "b")
	r.addCounts("1", api.Count{ProductID: "p", CreativeID: "a", Impressions: 1000, Clicks: 90})
	other.choose("p")

	r.put("/v1/products/p/creatives/a", object{"paused": true}).ok()
	assert.Equal(t, 1.0, shareOf("b", r.chooseMany(200, of("p"))))
	eventually(t, "the other replica pauses it", func() bool { return shareOf("b", other.chooseMany(200, of("p"))) == 1 })
	r.post("/v1/select", object{"product_id": "p", "candidates": []string{"a"}}).refused(http.StatusConflict, "paused")
	resumed := decoded[api.Product](r.put("/v1/products/p/creatives/a", object{"paused": false}))
	assert.EqualValues(t, 90, resumed.Creatives[0].Clicks)

	r.put("/v1/products/p", object{"starts_at": time.Now().Add(time.Hour), "ends_at": time.Now().Add(2 * time.Hour)}).ok()
	r.post("/v1/select", object{"product_id": "p"}).refused(http.StatusConflict, "starts at")
	r.clock.advance(90 * time.Minute)
	r.choose("p")
	r.clock.advance(time.Hour)
	r.post("/v1/select", object{"product_id": "p"}).refused(http.StatusConflict, "ended at")
}

// The scores here are the wrong way round, and only what is learnt across products can show it.
func TestReplicasShareWhatWasLearnt(t *testing.T) {
	store := storetest.Redis(t)
	r, other := start(t, "--store", store), start(t, "--store", store)
	creatives := []object{{"id": "dull", "prior_ctr": 0.03}, {"id": "good", "prior_ctr": 0.015}}
	var products []object
	var counts []api.Count
	for i := range 200 {
		id := api.ID(fmt.Sprint(i))
		products = append(products, object{"id": id, "creatives": creatives})
		counts = append(counts,
			api.Count{ProductID: id, CreativeID: "dull", Impressions: 2000, Clicks: int64(100 + i%20)},
			api.Count{ProductID: id, CreativeID: "good", Impressions: 2000, Clicks: int64(200 + i%30)})
	}
	r.post("/v1/products/batch", object{"products": append(products, object{"id": "new", "creatives": creatives})}).ok()
	assert.Less(t, shareOf("good", other.chooseMany(500, of("new"))), 0.5)

	r.addCounts("past", counts...)
	eventually(t, "the other replica favours the kind that earns clicks", func() bool {
		return shareOf("good", other.chooseMany(500, of("new"))) > 0.8
	})
	assert.Equal(t, r.product("new").Creatives, other.product("new").Creatives)
	assert.InDelta(t, 0.1, r.product("new").Creatives[1].CTRMean, 0.03)
}

// The snapshot reads only this week's counts again when it can, so it must agree with a cold one
// across weeks, late events and undated counts.
func TestWarmAndColdSnapshotsAgree(t *testing.T) {
	store := storetest.Redis(t)
	r := start(t, "--store", store)
	r.stock("p", "a", "b")
	var late []api.Event
	for round := range 6 {
		for i, d := range r.chooseMany(200, of("p")) {
			if i%10 == 0 {
				late = append(late, click(d.DecisionID))
			}
		}
		r.addCounts(fmt.Sprint(round), api.Count{ProductID: "p", CreativeID: "b", Impressions: 500, Clicks: 5})
		r.product("p")
		r.clock.advance(3 * 24 * time.Hour)
		r.product("p")
		r.send(late...)
		r.send(impression(r.choose("p").DecisionID))
		r.product("p")
	}
	cold := prepare(t, "--store", store)
	cold.clock.advance(18 * 24 * time.Hour)
	cold.launch(t)
	eventually(t, "they agree", func() bool { return assert.ObjectsAreEqual(r.product("p"), cold.product("p")) })
	assert.Equal(t, [2]int64{6*20 + 6*500 + 6, 6*20 + 6*5}, r.totals("p"))
}
