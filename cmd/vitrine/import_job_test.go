package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/store/storetest"
)

const stallingRows = 5000

// stallingFeed returns a feed that is too large to be waited for. Its import stalls partway, on an
// image, until release is called.
func stallingFeed(t *testing.T) (file []byte, release func()) {
	gate := make(chan struct{})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-gate
		_, _ = w.Write(drawing(1))
	}))
	release = sync.OnceFunc(func() { close(gate) })
	t.Cleanup(func() { release(); host.Close() })
	file = []byte("id,price,image_link,description\nbad,cheap,,\n")
	for i := range stallingRows - 1 {
		image := ""
		if i == stallingRows/2 {
			image = host.URL
		}
		file = fmt.Appendf(file, "p%d,5,%s,%s\n", i, image, bytes.Repeat([]byte("x"), 900))
	}
	return file, release
}

// stalled starts the import of a stallingFeed, and returns it once it has saved some progress.
func (c caller) stalled(file []byte) (job api.Import) {
	c.t.Helper()
	reply := c.post("/v1/imports", file)
	require.Equal(c.t, http.StatusAccepted, reply.status)
	eventually(c.t, "some rows are in", func() bool {
		job = decoded[api.Import](c.get(reply.header.Get("Location")))
		return job.Rows > 0
	})
	require.Less(c.t, job.BytesRead, job.Bytes)
	return job
}

func TestImportResumesAfterAKill(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		file, release := stallingFeed(t)
		p := spawn(t, append(store, "--allow-private-urls")...)
		job := p.stalled(file)
		p.kill()
		release()
		p.start()
		job = p.ended(job)
		requireChanges(t, changes{stallingRows - 1, 0, 0, 1}, job)
		require.Len(t, job.Errors, 1)
		require.Equal(t, stallingRows-1, bytes.Count(p.get("/v1/export").ok().body, []byte("\n")))
	})
}

func TestImportRidesOutAnOutage(t *testing.T) {
	redis := storetest.StartServer(t)
	r, other := start(t, "--store", redis.URL(), "--allow-private-urls"), start(t, "--store", redis.URL())
	file, release := stallingFeed(t)
	job := r.stalled(file)
	redis.Kill()
	release()
	eventually(t, "the outage is noticed", func() bool { return strings.Contains(r.log.String(), "save an import") })
	redis.Start()
	eventually(t, "the store is back", func() bool { return other.get("/v1/imports").status == http.StatusOK })
	requireChanges(t, changes{stallingRows - 1, 0, 0, 1}, other.ended(job))
}

func TestImportOfALostReplicaIsReported(t *testing.T) {
	store := storetest.Redis(t)
	r, other := start(t, "--store", store, "--allow-private-urls"), start(t, "--store", store)
	file, release := stallingFeed(t)
	job := r.stalled(file)
	require.NoError(t, r.close())
	require.Equal(t, api.Running, other.job(job.ID).State)
	other.clock.advance(time.Hour)
	require.Contains(t, other.job(job.ID).Failure, "start it again")
	release()
	requireChanges(t, changes{stallingRows - 1, 0, 0, 1}, r.launch(t).ended(job))
}

func TestImportsQueueByAdvertiser(t *testing.T) {
	r := start(t, "--allow-private-urls")
	file, _ := stallingFeed(t)
	jobs := []api.Import{r.stalled(file)}
	for range 14 {
		jobs = append(jobs, decoded[api.Import](r.post("/v1/imports", file)))
	}
	last := decoded[api.Import](r.post("/v1/imports", plainFeed(12_000)))
	r.post("/v1/imports", "id\na\n").refused(http.StatusTooManyRequests, "too many imports")

	other := r.as(r.newKey(object{"scope": "admin", "advertiser": "other"}).Secret)
	requireChanges(t, changes{1, 0, 0, 0}, other.imported("", "id\na\n"))
	require.Zero(t, r.job(last.ID).Rows)

	for _, job := range jobs {
		r.delete("/v1/imports/" + job.ID).ok()
	}
	requireChanges(t, changes{12_000, 0, 0, 0}, r.ended(last))
	require.Contains(t, r.job(jobs[0].ID).Failure, "stopped")
}
