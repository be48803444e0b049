package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry/registrytest"
	"vitrine/server/store/storetest"
)

func eachFile(t *testing.T, dir string, visit func(path string)) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			visit(path)
		}
		return err
	}))
}

func TestAClockThatStepsBack(t *testing.T) {
	r := start(t)
	r.stock("p", "a", "b")
	limited := r.as(r.newKey(object{"scope": "serve", "rate_limit": 1000}).Secret)
	counted, pending := limited.choose("p"), limited.choose("p")
	r.send(click(counted.DecisionID))

	r.clock.advance(-25 * time.Hour)
	later := limited.choose("p")
	receipt := r.send(click(counted.DecisionID), click(pending.DecisionID), click(later.DecisionID))
	assert.Equal(t, api.EventReceipt{Accepted: 2, Duplicates: 1, Rejected: []api.Rejection{}}, receipt)
	r.addCounts("1", api.Count{ProductID: "p", CreativeID: "a", Impressions: 5000}, api.Count{ProductID: "p", CreativeID: "b", Impressions: 5000, Clicks: 500})
	eventually(t, "it still learns", func() bool { return shareOf("b", r.chooseMany(200, of("p"))) > 0.9 })

	r.clock.advance(25 * time.Hour)
	assert.Equal(t, 1, r.send(click(later.DecisionID)).Duplicates)
	assert.Equal(t, [2]int64{10_003, 503}, r.totals("p"))
	assert.EqualValues(t, 3, decoded[api.Uplift](r.get("/v1/reports/uplift")).Policy.Clicks)
}

func TestBundlesFallBackWhileInferenceHangs(t *testing.T) {
	var stall sync.RWMutex
	r := prepare(t)
	r.observe = func(string, int, time.Time, time.Time) { stall.RLock(); defer stall.RUnlock() }
	r.launch(t).stockShop(20)
	r.put("/v1/campaigns/shop", object{"model": "conna-demo"}).ok()
	require.NotEmpty(t, r.composer("u"))

	stall.Lock()
	answer := r.post("/v1/bundles", bundleRequest)
	stall.Unlock()
	reply := decoded[api.BundleReply](answer)
	assert.Equal(t, api.SourceFallback, reply.Source)
	assert.Equal(t, "the model failed", reply.FallbackReason)
	assert.Equal(t, 1, r.send(click(reply.Bundles[0].DecisionID)).Accepted)
	assert.NotEmpty(t, r.composer("u"))
}

func TestAModelThatIsCorruptAtTheStart(t *testing.T) {
	folder, version := t.TempDir(), registrytest.Variant(t, models.Conna(), 1)
	r := start(t, "--models", folder)
	r.put("/v1/models/shop", version.Zip(t)).ok()
	r.openShop("shop")
	require.NoError(t, r.close())
	eachFile(t, r.path("blobs"), func(path string) { require.NoError(t, os.Truncate(path, 1000)) })

	reply := r.launch(t).bundles(object{"campaign_id": "shop"})
	assert.Equal(t, api.SourceFallback, reply.Source)
	assert.Contains(t, reply.FallbackReason, "cannot load")
	r.put("/v1/models/shop", version.Zip(t)).ok()
	eventually(t, "the upload mends it", func() bool { return r.composer("u") == version.ID })
}

func TestReplicasShareFilesInS3(t *testing.T) {
	flags := []string{"--store", storetest.Redis(t), "--blobs", "s3://files/site" + storetest.S3(t)}
	here, there := start(t, flags...), start(t, flags...)
	version := registrytest.Variant(t, models.Conna(), 1)
	here.put("/v1/products/p", object{"creatives": []object{{"id": "a", "image": drawing(1)}}}).ok()
	here.put("/v1/models/shop", version.Zip(t)).ok()
	here.put("/v1/campaigns/shop", object{"model": "shop", "pinned": []string{"p"}}).ok()
	require.NoError(t, here.close())

	assert.Equal(t, drawing(1), there.get(there.choose("p").ImageURL).ok().body)
	eventually(t, "the model is there", func() bool { return there.composer("u") == version.ID })
	there.get(there.bundles(object{"campaign_id": "shop"}).Bundles[0].JPEGURL).ok()
	assert.NoDirExists(t, here.path("blobs"))
	assert.NoDirExists(t, there.path("blobs"))
}

func TestLogsAndFilesHoldNoSecretAndNoUser(t *testing.T) {
	const password, user = "hunter2-password", "ann.private"
	redis := storetest.StartServer(t, "requirepass "+password)
	p := spawn(t, "--store", "redis://:"+password+"@"+redis.Addr)
	p.stock("p", "a")
	p.put("/v1/campaigns/c", object{"model": "conna-demo"}).ok()
	public := p.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret
	webhook := decoded[api.WebhookSecret](p.post("/v1/webhook-secrets", nil)).Secret
	wrong := public[:len(public)-4] + "AAAA"
	visit := func() {
		p.get("/v1/users/" + user)
		p.post("/v1/history", object{"events": []object{{"user_id": user, "product_id": "p"}}})
		p.post("/v1/bundles", object{"campaign_id": "c", "user_id": user})
		p.get(decoded[api.Decision](p.post("/v1/select", object{"product_id": "p", "user_id": user})).ClickURL)
		for _, path := range []string{"/ads/products/p", "/ads/products/p/image", "/ads/products/other", "/ads/campaigns/c"} {
			p.as("").with("X-Forwarded-For", "203.0.113.9").get(path + "?key=" + public + "&user_id=" + user)
		}
		p.as(wrong).get("/v1/status")
		p.delete("/v1/users/" + user)
	}
	visit()
	redis.Kill()
	eventually(t, "it has noticed", p.degraded)
	visit()
	metrics := p.get("/metrics").ok().body
	p.kill()
	require.Contains(t, p.log.String(), `"route":"/v1/users/:id"`)

	written := []string{p.log.String(), string(metrics)}
	eachFile(t, p.data, func(path string) { written = append(written, readText(t, path)) })
	redis.Start()
	for _, store := range []string{"redis://:not-" + password + "@" + redis.Addr, "redis://:" + password + "%zz@" + redis.Addr} {
		_, err := vitrine(t, "serve", "--data", t.TempDir(), "--listen=127.0.0.1:0", "--store", store)
		require.Error(t, err)
		written = append(written, err.Error())
	}
	for _, secret := range []string{password, user, operatorKey, public, wrong, webhook, "203.0.113.9"} {
		assert.False(t, strings.Contains(strings.Join(written, "\n"), secret), "%s was written", secret)
	}
}
