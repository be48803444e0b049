package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"vitrine/api"
	"vitrine/server/journal"
)

// restrain sets one of the kernel's limits on the running process.
func (p *process) restrain(resource int, most uint64) {
	p.t.Helper()
	require.NoError(p.t, unix.Prlimit(p.command.Process.Pid, resource, &unix.Rlimit{Cur: most, Max: unix.RLIM_INFINITY}, nil))
}

// A limit on the size of files cuts writes short, and then refuses them, as a full disk does.
func TestAFullDiskLosesNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		p := spawn(t, store...)
		p.put("/v1/products/p", object{"link": "https://shop.example/p", "creatives": []object{{"id": "a", "image": drawing(1)}}}).ok()
		p.put("/v1/campaigns/c", object{}).ok()
		p.send(click(p.choose("p").DecisionID))
		p.bundles(object{"campaign_id": "c"})

		p.restrain(unix.RLIMIT_FSIZE, 200)
		pushed, upload := p.choose("p"), object{"creatives": []object{{"id": "a", "image": drawing(2)}}}
		p.post("/v1/events", api.EventBatch{Events: []api.Event{click(pushed.DecisionID)}}).refused(http.StatusServiceUnavailable)
		p.put("/v1/products/q", upload).refused(http.StatusServiceUnavailable)
		p.post("/v1/imports", plainFeed(100)).refused(http.StatusServiceUnavailable)
		for _, d := range p.chooseMany(20, of("p")) {
			p.get(d.ImpressionURL).ok()
			require.Equal(t, "https://shop.example/p", p.get(d.ClickURL).header.Get("Location"))
		}
		p.get(p.bundles(object{"campaign_id": "c"}).Bundles[0].PNGURL).ok()
		assert.EqualValues(t, 40, p.metric(`vitrine_events_total{fate="spooled"}`))
		if store != nil {
			assert.Equal(t, [2]int64{22, 22}, p.totals("p"), "counts do not wait for this replica's disk")
		}
		eventually(t, "the log names the cause", func() bool { return strings.Contains(p.log.String(), "drain the spool") })
		assert.Contains(t, p.log.String(), unix.EFBIG.Error())

		p.restrain(unix.RLIMIT_FSIZE, unix.RLIM_INFINITY)
		p.send(click(pushed.DecisionID))
		p.put("/v1/products/q", upload).ok()
		eventually(t, "the spool is written", func() bool { return strings.Contains(p.log.String(), `"chore":"drain the spool","time"`) })
		p.awaitSpool()
		p.kill()
		p.start()
		assert.Equal(t, [2]int64{22, 22}, p.totals("p"))
		assert.Equal(t, drawing(2), p.get(p.product("q").Creatives[0].ImageURL).ok().body)
		journalled, err := journal.Source{Advertiser: api.DefaultAdvertiser, Paths: []string{filepath.Join(p.data, "journal")}}.Impressions(t.Context())
		require.NoError(t, err)
		assert.Len(t, journalled, 22)
	})
}
