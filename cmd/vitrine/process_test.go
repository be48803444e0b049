package main

import (
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/demo/shop"
	"vitrine/server/store/storetest"
)

// process is a gateway in a process of its own, which keeps its port and its data over restarts.
type process struct {
	caller
	args    []string
	data    string
	command *exec.Cmd
	log     *logBuffer
}

func spawn(t testing.TB, flags ...string) *process {
	t.Helper()
	address, data := "127.0.0.1:"+storetest.FreePort(t), t.TempDir()
	p := &process{
		caller: caller{t: t, base: "http://" + address, key: operatorKey},
		args:   append([]string{"serve", "--listen", address, "--data", data, "--api-key", operatorKey}, flags...),
		data:   data,
		log:    new(logBuffer),
	}
	t.Cleanup(func() {
		if p.kill(); t.Failed() {
			t.Logf("the gateway's log:\n%s", p.log)
		}
	})
	p.start()
	return p
}

// start tries again, as a supervisor would, if the gateway exits because its store is still down.
func (p *process) start() {
	p.t.Helper()
	exits := func() int { return strings.Count(p.log.String(), "vitrine: error:") }
	var before int
	run := func() {
		before, p.command = exits(), exec.Command(os.Args[0], p.args...)
		p.command.Env, p.command.Stderr = append(os.Environ(), asProgram+"=1"), p.log
		require.NoError(p.t, p.command.Start())
	}
	run()
	eventually(p.t, "the gateway is up", func() bool {
		if exits() > before {
			p.kill()
			run()
		}
		response, err := httpClient.Get(p.base + "/healthz")
		return err == nil && response.Body.Close() == nil
	})
}

// kill is kill -9.
func (p *process) kill() {
	_, _ = p.command.Process.Kill(), p.command.Wait()
	httpClient.CloseIdleConnections()
}

func TestAcknowledgedCountsSurviveAKill(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		p := spawn(t, store...)
		p.put("/v1/products/p", object{"creatives": []object{{"id": "a", "image": drawing(1)}, {"id": "b"}}}).ok()
		var events []api.Event
		for _, d := range p.chooseMany(200, of("p")) {
			events = append(events, click(d.DecisionID))
		}
		count := api.Count{ProductID: "p", CreativeID: "b", Impressions: 1000, Clicks: 1}
		p.addCounts("1", count)
		p.send(events[:150]...)
		p.kill()

		p.start()
		assert.Equal(t, [2]int64{1150, 151}, p.totals("p"))
		assert.Equal(t, api.EventReceipt{Accepted: 50, Duplicates: 150, Rejected: []api.Rejection{}}, p.send(events...))
		assert.Equal(t, 1, p.addCounts("1", count).Duplicates)
		assert.Equal(t, 1, p.send(click(p.choose("p").DecisionID)).Accepted)
		assert.Equal(t, [2]int64{1201, 202}, p.totals("p"))
		assert.Equal(t, drawing(1), p.get(p.product("p").Creatives[0].ImageURL).ok().body)
	})
}

func TestShutdownAnswersTheRequestInHand(t *testing.T) {
	p := spawn(t)
	p.stock("p", "a")
	body, writer := io.Pipe()
	request, err := http.NewRequest(http.MethodPost, p.base+"/v1/select", body)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+operatorKey)
	request.Header.Set("Expect", "100-continue") // so the body is read only once the handler has begun
	go func() {
		_, err := io.WriteString(writer, `{"product_id":`)
		assert.NoError(t, errors.Join(err, p.command.Process.Signal(syscall.SIGTERM)))
		eventually(t, "it shuts down", func() bool { return strings.Contains(p.log.String(), "shutting down") })
		_, err = io.WriteString(writer, `"p"}`)
		writer.CloseWithError(err)
	}()
	response, err := (&http.Transport{ExpectContinueTimeout: time.Minute}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
	assert.NoError(t, p.command.Wait())
}

func TestStartingWronglyIsAClearError(t *testing.T) {
	running := start(t)
	for message, flags := range map[string][]string{
		"another process is using it": {"--data", running.Data},
		"address already in use":      {"--listen", strings.TrimPrefix(running.url, "http://")},
		"CUDA":                        {"--provider=cuda"},
		"appendonly":                  {"--store", storetest.StartServer(t, "appendonly no").URL()},
		"--holdout":                   {"--holdout=5"},
		"--public-url":                {"--public-url=ads.example.com"},
	} {
		_, err := vitrine(t, append([]string{"serve", "--listen=127.0.0.1:0", "--data", t.TempDir()}, flags...)...)
		assert.ErrorContains(t, err, message)
	}
	running.get("/readyz").ok()
}

func (c caller) degraded() bool { return decoded[api.Health](c.get("/readyz")).Status == "degraded" }

func TestAdsAreServedWhileTheStoreIsOut(t *testing.T) {
	for name, outage := range map[string][2]func(*storetest.Server){
		"down":    {(*storetest.Server).Kill, (*storetest.Server).Start},
		"hanging": {func(s *storetest.Server) { s.Signal(syscall.SIGSTOP) }, func(s *storetest.Server) { s.Signal(syscall.SIGCONT) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := storetest.StartServer(t)
			r, cold := start(t, "--store", redis.URL()), spawn(t, "--store", redis.URL())
			ids := r.stockShop(3)
			r.put("/v1/campaigns/c", object{"model": "conna-demo"}).ok()
			adServer := r.as(r.newKey(object{"scope": "serve"}).Secret)
			adServer.bundles(object{"campaign_id": "c"})
			revoked := r.newKey(object{"scope": "serve"})
			r.as(revoked.Secret).choose(ids[0])
			r.delete("/v1/keys/" + revoked.ID).ok()
			r.post("/v1/products/batch", object{"products": []object{{"id": ids[1], "paused": true}}}).ok()
			time.Sleep(time.Second) // in which nobody asks for either

			outage[0](redis)
			early := adServer.choose(ids[0])
			assert.Equal(t, http.StatusFound, r.get(early.ClickURL).status) // before the replica has noticed
			eventually(t, "it has noticed", r.degraded)
			r.as(revoked.Secret).get("/v1/status").refused(http.StatusUnauthorized)
			r.post("/v1/select", object{"product_id": ids[1]}).refused(http.StatusConflict, "paused")
			decision, pushed := adServer.choose(ids[0]), adServer.choose(ids[0])
			assert.Equal(t, api.SourceModel, adServer.bundles(object{"campaign_id": "c", "user_id": "u"}).Source)
			refusal := r.post("/v1/events", api.EventBatch{Events: []api.Event{click(pushed.DecisionID)}})
			refusal.refused(http.StatusServiceUnavailable, "store")
			assert.NotEmpty(t, refusal.header.Get("Retry-After"))
			for range 2 {
				r.get(decision.ImpressionURL).ok()
				redirect := cold.get(strings.Replace(decision.ClickURL, r.url, cold.base, 1))
				assert.Equal(t, shop.New().Products[0].Link, redirect.header.Get("Location"))
			}
			cold.kill()

			outage[1](redis)
			cold.start()
			eventually(t, "the store is back", func() bool { return !r.degraded() })
			assert.Equal(t, 1, r.send(click(pushed.DecisionID)).Accepted)
			eventually(t, "the spools are counted", func() bool { return r.totals(ids[0]) == [2]int64{3, 3} })
		})
	}
}
