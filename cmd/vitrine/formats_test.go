package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font/gofont/goregular"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry/registrytest"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/store/backup"
	"vitrine/server/store/storetest"
)

// The fixture is what a gateway with one of everything left behind: its backup, its spool, and what
// its clients held. Later builds must serve it, so a new format gets a folder of its own beside it.
const fixture = "testdata/format1"

var saveFixture = flag.String("save-fixture", "", "a new folder in which TestSaveAFixture is to leave a gateway's data")

type keepsakes struct {
	Time                  time.Time
	Key, Model            string
	Counted, Pending      api.Decision
	Bundle                api.Bundle
	Import, WebhookSecret string
}

const pastCounts = "product_id,creative_id,impressions,clicks\nboots,a,100,7"

func TestTheFixtureIsServed(t *testing.T) {
	var kept keepsakes
	require.NoError(t, json.Unmarshal([]byte(readText(t, fixture, "clients.json")), &kept))
	onEachStore(t, func(t *testing.T, store []string) {
		r := prepare(t, store...)
		_, err := vitrine(t, append([]string{"restore", fixture + "/gateway.backup", "--data", r.Data}, store...)...)
		require.NoError(t, err)
		require.NoError(t, os.CopyFS(r.path("spool"), os.DirFS(fixture+"/spool")))
		r.clock.advance(time.Until(kept.Time))
		c := r.launch(t).as(kept.Key)

		eventually(t, "the spooled click counts", func() bool { return c.totals("boots") == [2]int64{1103, 60} })
		assert.Equal(t, 2, c.send(click(kept.Counted.DecisionID), impression(kept.Bundle.DecisionID)).Duplicates)
		assert.Equal(t, "https://shop.example/boots", c.get(local(kept.Pending.ClickURL)).header.Get("Location"))
		assert.Equal(t, 1, c.addCounts("march", api.Count{ProductID: "boots", CreativeID: "a", Impressions: 1000, Clicks: 50}).Duplicates)
		requireChanges(t, changes{1, 0, 0, 0}, c.job(kept.Import))
		requireChanges(t, changes{0, 0, 1, 0}, c.imported("", pastCounts))
		assert.Equal(t, [2]int64{1104, 61}, c.totals("boots"))

		boots := c.product("boots")
		assert.Equal(t, api.Price{Amount: 129, Currency: "EUR"}, boots.Price)
		assert.Len(t, boots.Creatives[0].Features, 10)
		assert.True(t, boots.Creatives[1].Paused)
		assert.Equal(t, drawing(1), c.get(local(kept.Counted.ImageURL)).ok().body)
		assert.Contains(t, string(c.get(local(kept.Bundle.HTMLURL)).ok().body), "Made to last")
		assert.Equal(t, []string{"boots"}, decoded[api.User](c.get("/v1/users/ann")).History[:1])
		assert.Equal(t, len(goregular.TTF), decoded[api.FontPage](c.get("/v1/fonts")).Fonts[0].Bytes)
		assert.Equal(t, kept.WebhookSecret, decoded[api.WebhookSecretList](c.get("/v1/webhook-secrets")).Secrets[0].ID)
		assert.EqualValues(t, 4, decoded[api.Uplift](c.get("/v1/reports/uplift")).Policy.Clicks)
		assert.EqualValues(t, 5, c.arrivals().Accepted)
		for report, id := range map[string]string{"slogans": "lasting", "templates": "strip", "models": kept.Model} {
			row := decoded[api.Report](c.get("/v1/reports/" + report + "?by_day=true")).Rows[0]
			assert.Equal(t, []any{id, int64(1)}, []any{row.ID, row.Clicks})
		}
		assert.Equal(t, kept.Model, c.bundles(object{"campaign_id": "spring"}).ModelVersion)
	})
}

func TestSaveAFixture(t *testing.T) {
	dir := *saveFixture
	if dir == "" {
		t.Skip("give -save-fixture DIR")
	}
	redis := storetest.StartServer(t)
	r := start(t, "--store", redis.URL())
	kept := keepsakes{Key: r.newKey(object{"scope": "admin", "advertiser": "acme"}).Secret}
	c, version := r.as(kept.Key), registrytest.Variant(t, models.Conna(), 1)
	r.post("/v1/token-key/rotate", nil).ok()
	c.put("/v1/products/boots", object{
		"title": "Leather boots", "link": "https://shop.example/boots", "price": "129 EUR", "category": "Shoes",
		"creatives": []object{{"id": "a", "image": drawing(1)}, {"id": "b", "paused": true, "prior_ctr": 0.02}},
	}).ok()
	c.put("/v1/fonts/go", goregular.TTF).ok()
	c.put("/v1/slogans/lasting", object{"text": "Made to last"}).ok()
	c.put("/v1/templates/strip", layout(1, 1)).ok()
	c.put("/v1/models/mine", version.Zip(t)).ok()
	c.put("/v1/campaigns/spring", object{"model": "mine", "slogans": []string{"lasting"}, "templates": []string{"strip"}, "pinned": []string{"boots"}}).ok()
	c.post("/v1/history", object{"events": []object{{"user_id": "ann", "product_id": "boots"}}}).ok()
	c.addCounts("march", api.Count{ProductID: "boots", CreativeID: "a", Impressions: 1000, Clicks: 50})
	kept.Model, kept.Import = version.ID, c.imported("", pastCounts).ID
	kept.WebhookSecret = decoded[api.WebhookSecret](c.post("/v1/webhook-secrets", nil)).ID
	browser := c.as(c.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
	kept.Counted, kept.Pending, kept.Bundle = browser.choose("boots"), c.choose("boots"), c.bundles(object{"campaign_id": "spring"}).Bundles[0]
	c.send(click(kept.Counted.DecisionID), impression(kept.Bundle.DecisionID), api.Event{Type: api.Click, DecisionID: kept.Bundle.DecisionID, Slot: new(0)})
	c.arrivals()
	eventually(t, "the posterior is stored", func() bool { return strings.Contains(fmt.Sprint(redis.Do("KEYS", "*")), "posterior:boots") })

	backend, blobs, err := r.openStores(t.Context())
	require.NoError(t, err)
	defer backend.Close()
	var archive bytes.Buffer
	_, err = backup.Write(t.Context(), &archive, lasting{backend}, blobs)
	require.NoError(t, err)
	spooled := c.choose("boots")
	redis.Kill()
	require.Equal(t, http.StatusFound, c.get(spooled.ClickURL).status)

	kept.Time = time.Now()
	clients, err := json.Marshal(kept, jsontext.Multiline(true))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(dir, "spool"), os.DirFS(r.path("spool"))))
	saveFile(t, dir, "gateway.backup", archive.Bytes())
	saveFile(t, dir, "clients.json", clients)
}

// lasting dumps a store with its expiries a century later, since a store goes by the real clock.
type lasting struct{ store.Store }

func (l lasting) Dump(ctx context.Context, visit func(store.Item) error) error {
	return l.Store.Dump(ctx, func(item store.Item) error {
		if !item.Expires.IsZero() {
			item.Expires = item.Expires.AddDate(100, 0, 0)
		}
		return visit(item)
	})
}

func TestRecordsOfALaterFormatAreRefused(t *testing.T) {
	r := prepare(t)
	backend, _, err := r.openStores(t.Context())
	require.NoError(t, err)
	records, err := state.Follow(t.Context(), backend)
	require.NoError(t, err)
	require.NoError(t, state.Table[int]{Store: records, Kind: "format"}.Set(t.Context(), "", "records", new(2)))
	require.NoError(t, backend.Close())
	assert.ErrorContains(t, r.start(t.Context()), "format 2")
}
