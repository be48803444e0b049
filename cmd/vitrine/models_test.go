package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry"
	"vitrine/server/registry/registrytest"
	"vitrine/server/store/storetest"
)

// openShop makes the campaign "shop", for a model to serve.
func (c caller) openShop(model string) {
	c.t.Helper()
	c.stockShop(20)
	c.put("/v1/campaigns/shop", object{"model": model}).ok()
}

// composer returns the version that composes a user's bundle, or "" if the rules do.
func (c caller) composer(user string) string {
	c.t.Helper()
	return c.bundles(object{"campaign_id": "shop", "user_id": user}).ModelVersion
}

func (c caller) scorer() string {
	c.t.Helper()
	return decoded[api.ImageScore](c.post("/v1/images/score", drawing(0))).ModelVersion
}

// command runs a command against a gateway, and returns what it printed.
func (c caller) command(t *testing.T, args ...string) string {
	t.Helper()
	out, err := vitrine(t, append(args, "--url", c.base, "--api-key", c.key)...)
	require.NoError(t, err)
	return out
}

func TestACanaryHasItsOwnUsersAndItsOwnCTR(t *testing.T) {
	r := start(t)
	live, canary := registrytest.Variant(t, models.Conna(), 1), registrytest.Variant(t, models.Conna(), 2)
	r.command(t, "models", "upload", live.Dir, "--name", "shop")
	r.openShop("shop")
	assert.Regexp(t, canary.ID+".* 20%\n.*"+live.ID+".* 80%\n", r.command(t, "models", "upload", canary.Dir, "--name", "shop", "--percent", "20"))

	const users = 400
	var tried []string
	var events []api.Event
	for i := range users {
		reply := r.bundles(object{"campaign_id": "shop", "user_id": fmt.Sprint(i)})
		events = append(events, impression(reply.Bundles[0].DecisionID))
		if reply.ModelVersion == canary.ID {
			tried, events = append(tried, fmt.Sprint(i)), append(events, click(reply.Bundles[0].DecisionID))
		}
	}
	require.InDelta(t, 0.2*users, len(tried), 40) // five standard deviations
	r.send(events...)
	counts := map[string][2]int{}
	for _, row := range decoded[api.Report](r.get("/v1/reports/models")).Rows {
		counts[row.ID] = [2]int{int(row.Impressions), int(row.Clicks)}
	}
	assert.Equal(t, map[string][2]int{canary.ID: {len(tried), len(tried)}, live.ID: {users - len(tried), 0}}, counts)

	r.command(t, "models", "promote", "shop", canary.ID, "--percent", "50")
	for _, user := range tried {
		require.Equal(t, canary.ID, r.composer(user), "a wider canary keeps its users")
	}
	r.command(t, "models", "rollback", "shop")
	assert.Equal(t, live.ID, r.composer(tried[0]))
	assert.Regexp(t, `"shop" +conna +`+live.ID+".* 100%\n", r.command(t, "models", "list"))
}

func TestRolloutsReachEveryReplicaAndSurviveRestarts(t *testing.T) {
	dir := t.TempDir()
	one, two, three := registrytest.Variant(t, models.Conna(), 1), registrytest.Variant(t, models.Conna(), 2), registrytest.Variant(t, models.Conna(), 3)
	one.CopyTo(t, filepath.Join(dir, "shop"))
	flags := []string{"--store", storetest.Redis(t), "--blobs", t.TempDir(), "--models", dir}
	here, there := start(t, flags...), start(t, flags...)
	here.openShop("shop")
	require.Equal(t, one.ID, here.composer("u"))
	bothServe := func(v registrytest.Version) {
		t.Helper()
		eventually(t, "both serve "+v.ID, func() bool { return here.composer("u") == v.ID && there.composer("u") == v.ID })
	}
	bothServe(one)

	two.CopyTo(t, filepath.Join(dir, "shop"))
	bothServe(two)
	here.put("/v1/models/shop", three.Zip(t)).ok()
	bothServe(three)
	there.post("/v1/models/shop/rollback", nil).ok()
	bothServe(two)
	here.post("/v1/models/shop/rollback", nil).ok()
	bothServe(one)

	require.NoError(t, there.close())
	assert.Equal(t, one.ID, there.launch(t).composer("u"), "the version in the folder was rolled back")
}

func TestABrokenModelLeavesTheOldOneServing(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "shop")
	old, next, garbled := registrytest.Variant(t, models.Conna(), 1), registrytest.Variant(t, models.Conna(), 2), registrytest.Variant(t, models.Conna(), 3)
	old.CopyTo(t, folder)
	r := start(t, "--models", filepath.Dir(folder))
	r.openShop("shop")

	garbled.Reseal(t, "int8.onnx", []byte("no graph"))
	assert.Equal(t, "model", r.put("/v1/models/shop", garbled.Zip(t)).refused(http.StatusBadRequest).Field)
	r.put("/v1/models/shop", next.Zip(t)[:5000]).refused(http.StatusBadRequest, "not a zip archive")
	r.post("/v1/models/shop/promote", object{"version": garbled.ID}).refused(http.StatusNotFound, old.ID)
	r.post("/v1/models/shop/promote", object{"version": old.ID, "percent": 0}).refused(http.StatusBadRequest, "percent")
	r.post("/v1/models/other/rollback", nil).refused(http.StatusNotFound, `"other"`)

	half := registrytest.Variant(t, models.Conna(), 2)
	require.NoError(t, os.Truncate(filepath.Join(half.Dir, "int8.onnx"), 1000))
	_, err := vitrine(t, "models", "upload", half.Dir, "--url", r.url)
	assert.ErrorContains(t, err, "int8.onnx does not match its checksum")
	half.CopyTo(t, folder)
	eventually(t, "the half-copied folder is reported", func() bool {
		r.clock.advance(time.Second)
		require.Equal(t, old.ID, r.composer("u"))
		return strings.Contains(r.log.String(), "does not match its checksum")
	})
	next.CopyTo(t, folder)
	eventually(t, "the whole copy serves", func() bool { return r.composer("u") == next.ID })
}

// otherVAM returns a version whose features differ from the starter's, by less than loading allows.
// They are score × (1 + deviation), and that 1 is the graph's last constant.
func otherVAM(t *testing.T) registrytest.Version {
	rawFloat := func(x float32) []byte { return binary.LittleEndian.AppendUint32([]byte{0x4a, 4}, math.Float32bits(x)) }
	graph, err := fs.ReadFile(models.VAM(), "int8.onnx")
	require.NoError(t, err)
	copy(graph[bytes.LastIndex(graph, rawFloat(1)):], rawFloat(1.01))
	v := registrytest.Variant(t, models.VAM(), 1)
	v.Reseal(t, "int8.onnx", graph)
	return v
}

func TestANewVAMTakesOverAndKeepsTheCounts(t *testing.T) {
	flags := []string{"--store", storetest.Redis(t), "--blobs", t.TempDir()}
	here, there := start(t, flags...), start(t, flags...)
	here.put(productPath("p"), object{"creatives": []object{{"id": "dull", "image": drawing(1)}, {"id": "good", "image": drawing(2)}}}).ok()
	here.addCounts("past",
		api.Count{ProductID: "p", CreativeID: "dull", Impressions: 2000, Clicks: 40},
		api.Count{ProductID: "p", CreativeID: "good", Impressions: 2000, Clicks: 160})
	first, before := there.scorer(), there.product("p").Creatives
	undelivered := there.choose("p")

	// seesWith waits until a replica serves the product with a VAM's features, and no other's.
	seesWith := func(r *replica, version string) {
		t.Helper()
		eventually(t, "the VAM has taken over", func() bool { return r.scorer() == version })
		want := decoded[api.ImageScore](r.post("/v1/images/score", drawing(2))).Features
		eventually(t, "the posterior is refolded", func() bool {
			good := r.product("p").Creatives[1]
			require.Len(t, good.Features, len(want))
			require.Greater(t, good.ProbBest, 0.99)
			return assert.ObjectsAreEqual(want, good.Features)
		})
	}
	next := otherVAM(t)
	here.put("/v1/models/eyes?percent=50", next.Zip(t)).refused(http.StatusBadRequest, "all of the traffic or none")
	here.put("/v1/models/eyes", next.Zip(t)).ok()
	seesWith(here, next.ID)
	seesWith(there, next.ID)
	assert.NotEqual(t, before[1].Features, there.product("p").Creatives[1].Features)
	there.send(click(undelivered.DecisionID))
	assert.Equal(t, [2]int64{4001, 201}, there.totals("p"))

	there.put(productPath("later"), object{"creatives": []object{{"id": "a", "image": drawing(2)}}}).ok()
	there.command(t, "models", "rollback", "eyes")
	seesWith(here, first)
	assert.Equal(t, before[1].Features, here.product("later").Creatives[0].Features)
	assert.Equal(t, [2]int64{4001, 201}, here.totals("p"))
	assert.Equal(t, 100, decoded[api.Model](here.get("/v1/models/" + registry.StarterVAM)).Versions[0].Percent)
}

func TestAVAMInTheFolderScoresTheFirstImage(t *testing.T) {
	dir, v := t.TempDir(), registrytest.Variant(t, models.VAM(), 1)
	v.CopyTo(t, filepath.Join(dir, "eyes"))
	assert.Equal(t, v.ID, start(t, "--models", dir).scorer())
}
