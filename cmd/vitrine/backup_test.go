package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry/registrytest"
	"vitrine/server/store/storetest"
)

func TestBackupMovesEverythingBetweenStores(t *testing.T) {
	r := start(t)
	r.put(productPath("boots"), object{"creatives": []object{{"id": "a", "image": drawing(1)}}}).ok()
	r.stock("busy", "a", "b")
	r.put("/v1/models/mine", registrytest.Variant(t, models.Conna(), 1).Zip(t)).ok()
	r.put("/v1/campaigns/spring", object{"model": "mine"}).ok()
	key := r.newKey(object{"scope": "serve"}).Secret
	const counts = "product_id,creative_id,impressions,clicks\nboots,a,100,7"
	r.imported("", counts)
	counted, want := r.choose("boots"), [2]int64{101, 8}
	r.send(click(counted.DecisionID))

	for _, store := range [][]string{{"--store", storetest.Redis(t)}, nil} {
		pending, file := r.choose("boots"), filepath.Join(t.TempDir(), "all.backup")
		before := r.totals("busy")[0]
		var events []api.Event
		var sent atomic.Int64
		var over atomic.Bool
		var traffic sync.WaitGroup
		traffic.Go(func() {
			for ; !over.Load(); sent.Add(1) {
				events = append(events, impression(r.choose("busy").DecisionID))
				assert.Equal(t, 1, r.send(events[len(events)-1]).Accepted)
			}
		})
		eventually(t, "traffic flows", func() bool { return sent.Load() > 5 })
		acknowledged := sent.Load()
		_, err := vitrine(t, "backup", file, "--url", r.url, "--api-key", r.key)
		over.Store(true)
		traffic.Wait()
		require.NoError(t, err)
		info, err := os.Stat(file)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
		require.NoError(t, r.close())

		flags := append([]string{"--data", t.TempDir()}, store...)
		_, err = vitrine(t, append([]string{"restore", file}, flags...)...)
		require.NoError(t, err)
		r = start(t, flags...)

		serving := r.as(key)
		require.Equal(t, want, serving.totals("boots"))
		require.Equal(t, 1, serving.send(click(counted.DecisionID)).Duplicates)
		require.Equal(t, 1, serving.send(click(pending.DecisionID)).Accepted)
		want[0], want[1] = want[0]+1, want[1]+1
		requireChanges(t, changes{0, 0, 1, 0}, r.imported("", counts))
		_, image, _ := strings.Cut(counted.ImageURL, "/t/")
		require.Equal(t, drawing(1), r.get("/t/"+image).ok().body)
		require.EqualValues(t, "model", serving.bundles(object{"campaign_id": "spring"}).Source)

		// Whichever of the events in flight the backup caught, sending them all again counts each once.
		require.GreaterOrEqual(t, serving.totals("busy")[0], before+acknowledged)
		serving.send(events...)
		require.Equal(t, before+int64(len(events)), serving.totals("busy")[0])
	}
}

func TestBackupAndRestoreDestroyNothing(t *testing.T) {
	r, file := start(t), filepath.Join(t.TempDir(), "all.backup")
	r.stock("boots", "a")
	r.as(r.newKey(object{"scope": "admin"}).Secret).get("/v1/backup").refused(http.StatusForbidden)
	_, err := vitrine(t, "restore", saveFile(t, t.TempDir(), "feed.csv", []byte("id\n")), "--data", t.TempDir())
	require.ErrorContains(t, err, "not a Vitrine backup")

	r.command(t, "backup", file)
	good, err := os.ReadFile(file)
	require.NoError(t, err)
	_, err = vitrine(t, "restore", file, "--data", r.Data)
	require.ErrorIs(t, err, errDataInUse)
	require.NoError(t, r.close())
	_, err = vitrine(t, "restore", file, "--data", r.Data)
	require.ErrorContains(t, err, "has data in it")

	_, err = vitrine(t, "backup", file, "--data", filepath.Join(t.TempDir(), "misspelt"))
	require.ErrorContains(t, err, "holds no data")
	cutShort := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(good[:len(good)-9]) }))
	defer cutShort.Close()
	_, err = vitrine(t, "backup", file, "--url", cutShort.URL)
	require.ErrorContains(t, err, "damaged")
	kept, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, good, kept)
	beside, err := os.ReadDir(filepath.Dir(file))
	require.NoError(t, err)
	require.Len(t, beside, 1)
}
