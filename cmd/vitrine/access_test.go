package main

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font/gofont/gomono"
	"pgregory.net/rapid"

	"vitrine/api"
	"vitrine/internal/testkit"
	"vitrine/server"
	"vitrine/server/store/storetest"
)

// operation is a route in the OpenAPI file.
type operation struct{ method, path, scope string }

func operations() (all []operation) {
	document, _ := contract()
	for _, path := range slices.Sorted(maps.Keys(document.Paths.Map())) {
		methods := document.Paths.Value(path).Operations()
		for _, method := range slices.Sorted(maps.Keys(methods)) {
			all = append(all, operation{method, path, methods[method].Extensions["x-scope"].(string)})
		}
	}
	return all
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func TestContractListsEveryRoute(t *testing.T) {
	var listed, served []string
	for _, o := range operations() {
		listed = append(listed, o.method+" "+pathParameter.ReplaceAllString(o.path, ":$1"))
	}
	engine, err := server.New(server.Parts{Metrics: server.NewMetrics(nil)})
	require.NoError(t, err)
	isAside := func(route gin.RouteInfo) bool {
		return route.Method == http.MethodHead || route.Method == http.MethodOptions || strings.HasPrefix(route.Path, "/console/")
	}
	for _, route := range slices.DeleteFunc(engine.Routes(), isAside) {
		served = append(served, route.Method+" "+route.Path)
	}
	assert.ElementsMatch(t, listed, served)
}

func TestEveryRouteHoldsKeysToItsScope(t *testing.T) {
	r := start(t)
	scopes := []string{"none", "publishable", "serve", "admin", "operator"}
	keys := []string{
		"", r.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret,
		r.newKey(object{"scope": "serve"}).Secret, r.newKey(object{"scope": "admin"}).Secret, operatorKey,
	}
	for _, o := range operations() {
		if o.scope == "none" {
			continue
		}
		path := pathParameter.ReplaceAllString(o.path, "x")
		r.as("").do(o.method, path, nil).refused(http.StatusUnauthorized, "Authorization")
		r.as("wrong").do(o.method, path, nil).refused(http.StatusUnauthorized, "unknown")
		for level := 1; level < len(keys); level++ {
			reply := r.as(keys[level]).do(o.method, path, nil)
			assert.Equal(t, level < slices.Index(scopes, o.scope), reply.status == http.StatusForbidden, "%v with %s: %s", o, scopes[level], reply.body)
			assert.Less(t, reply.status, 500, "%v: %s", o, reply.body)
		}
	}
	for _, o := range operations() {
		if o.scope == "publishable" || o.scope == "none" {
			assert.NotRegexp(t, "reports|users|history|counts|export|keys", o.path)
		}
	}
}

func TestKeysFromTheCommandLine(t *testing.T) {
	data, redis := t.TempDir(), storetest.StartServer(t)
	store := redis.URL()
	keys := func(args ...string) string {
		out, err := vitrine(t, append(append([]string{"keys"}, args...), "--data", data, "--store", store)...)
		require.NoError(t, err)
		return strings.TrimSpace(out)
	}
	secret := keys("create", "--scope=serve", "--advertiser=acme", "--name=ad server") // with no gateway running
	saved, err := os.Stat(filepath.Join(data, keyFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), saved.Mode())

	r, other := start(t, "--data", data, "--store", store, "--api-key="), start(t, "--store", store)
	assert.Equal(t, "acme", decoded[api.Status](other.as(secret).get("/v1/status")).Advertiser)
	list := keys("list")
	assert.Contains(t, list, "ad server")
	assert.NotContains(t, list, secret)
	stored := fmt.Sprint(redis.Do("HGETALL", redis.Do("KEYS", "*:key:*").([]any)[0]))
	assert.Contains(t, stored, "ad server")
	assert.NotContains(t, stored, secret)

	keys("revoke", strings.Fields(strings.Split(list, "\n")[1])[0])
	r.as(secret).get("/v1/status").refused(http.StatusUnauthorized, "revoked")
	eventually(t, "the other replica refuses it", func() bool { return other.as(secret).get("/v1/status").status == http.StatusUnauthorized })
	assert.NotContains(t, r.log.String(), r.APIKey)

	require.NoError(t, r.close())
	_, err = vitrine(t, "keys", "list", "--data", data)
	assert.ErrorContains(t, err, "uses Redis")
}

func TestPublishableKeysInBrowsers(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	r.post("/v1/keys", object{"scope": "publishable"}).refused(http.StatusBadRequest, "origins")
	key := r.newKey(object{"scope": "publishable", "origins": []string{"HTTPS://Shop.example:443/"}}).Secret
	page, request := r.as(key).with("Origin", "https://shop.example"), object{"product_id": "p"}

	assert.Contains(t, page.as("").do(http.MethodOptions, "/v1/select", nil).ok().header.Get("Access-Control-Allow-Headers"), "Authorization")
	reply := page.post("/v1/select", request)
	assert.Equal(t, "*", reply.header.Get("Access-Control-Allow-Origin"))
	beacon := fmt.Sprintf(`{"events": [{"type": "click", "decision_id": %q}]}`, decoded[api.Decision](reply).DecisionID)
	page.as("").with("Content-Type", "text/plain;charset=UTF-8").post("/v1/events?key="+key, beacon).ok()
	assert.Equal(t, [2]int64{1, 1}, r.totals("p"))

	for _, origin := range []string{"https://shop.example.thief.example", "http://shop.example", "null"} {
		page.with("Origin", origin).post("/v1/select", request).refused(http.StatusForbidden, "origins")
	}
	r.as("").post("/v1/select?key="+operatorKey, request).refused(http.StatusUnauthorized, "only a publishable key")
	page.post("/v1/bundles", object{"campaign_id": "c", "rank": true}).refused(http.StatusForbidden, "publishable")
}

func TestEachKeyHasItsRateLimit(t *testing.T) {
	r := start(t)
	slow, other := r.as(r.newKey(object{"scope": "serve", "rate_limit": 1}).Secret), r.as(r.newKey(object{"scope": "serve", "rate_limit": 1}).Secret)
	var last reply
	eventually(t, "it is limited", func() bool {
		last = slow.get("/v1/status")
		return last.status != http.StatusOK
	})
	last.refused(http.StatusTooManyRequests, "1 requests a second")
	assert.Equal(t, "1", last.header.Get("Retry-After"))
	other.get("/v1/status").ok()

	admin := r.as(r.newKey(object{"scope": "admin", "rate_limit": 500}).Secret)
	assert.Equal(t, 500, admin.newKey(object{"scope": "serve"}).RateLimit)
	admin.post("/v1/keys", object{"scope": "serve", "rate_limit": 501}).refused(http.StatusForbidden, "rate_limit")
}

// One advertiser calls any route of the API, with the other's ids, decisions and references. No
// reply may hold the other's text, and all that the other can read must stay as it was.
func TestAdvertisersAreIsolated(t *testing.T) {
	const secret = "Confidential"
	r := start(t, "--store", storetest.Redis(t))
	// The names are such that a careless key would run them together with an id.
	victimKey := r.newKey(object{"scope": "admin", "advertiser": "a:product", "name": secret})
	victim, prier := r.as(victimKey.Secret), r.as(r.newKey(object{"scope": "admin", "advertiser": "a"}).Secret)

	victim.put("/v1/products/x", object{"title": secret, "creatives": []object{{"id": secret, "image": drawing(1)}, {"id": "x"}}}).ok()
	victim.put("/v1/slogans/x", object{"text": secret}).ok()
	victim.put("/v1/templates/x", object{"version": 1, "width": 300, "height": 100, "row": []object{{"slot": "item"}, {"text": secret}}}).ok()
	victim.put("/v1/campaigns/x", object{"slogans": []string{"x", secret}}).ok()
	victim.put("/v1/fonts/x", gomono.TTF).ok()
	victim.post("/v1/history", object{"events": []object{{"user_id": "x", "product_id": secret}}}).ok()
	victim.addCounts("x", api.Count{ProductID: "x", CreativeID: "x", Impressions: 987654, Clicks: 7})
	hook := decoded[api.WebhookSecret](victim.post("/v1/webhook-secrets", nil))
	job := decoded[api.Import](victim.post("/v1/imports", "id,title,link\n"+secret+",t,nonsense\n"))
	decision, bundle := victim.choose("x"), victim.bundles(object{"campaign_id": "x"}).Bundles[0]

	// Shares follow the learnt prior, which moves on its own, so the raw counts stand for them.
	look := func() (views []string) {
		for _, path := range []string{
			"/v1/campaigns", "/v1/slogans", "/v1/templates", "/v1/fonts", "/v1/users/x", "/v1/keys", "/v1/webhook-secrets", "/v1/imports",
			"/v1/reports/creatives", "/v1/reports/slogans", "/v1/reports/uplift", "/v1/reports/events", "/v1/models",
		} {
			views = append(views, string(victim.get(path).ok().body))
		}
		return append(views, fmt.Sprint(victim.product("x").Title, len(decoded[api.ProductPage](victim.get("/v1/products")).Products)))
	}
	before := look()

	ids := []string{"x", "x", "x", "product:x", victimKey.ID, hook.ID, job.ID}
	bodies := map[string]any{
		"/v1/select":         object{"product_id": "x", "user_id": "x"},
		"/v1/select/batch":   object{"requests": []object{{"product_id": "x"}}},
		"/v1/bundles":        object{"campaign_id": "x", "user_id": "x"},
		"/v1/bundles/batch":  object{"requests": []object{{"campaign_id": "x"}}},
		"/v1/events":         api.EventBatch{Events: []api.Event{click(decision.DecisionID), click(bundle.DecisionID)}},
		"/v1/counts":         api.CountBatch{BatchID: "x", Counts: []api.Count{{ProductID: "x", CreativeID: "x", Impressions: 5}}},
		"/v1/history":        object{"events": []object{{"user_id": "x", "product_id": "mine"}}},
		"/v1/products/batch": object{"products": []object{{"id": "x", "title": "mine"}}},
		"/v1/products/{id}":  object{"creatives": []object{{"id": "x"}}},
		"/v1/products/{id}/creatives/{creative_id}": object{"image_url": victim.product("x").Creatives[0].ImageURL},
		"/v1/imports":        "id,title\nx,mine\n",
		"/v1/slogans/{id}":   object{"text": "mine"},
		"/v1/templates/{id}": layout(1, 1),
		"/v1/fonts/{id}":     gomono.TTF,
		"/v1/keys":           object{"scope": "admin", "advertiser": "a:product"},
	}
	keyed := slices.DeleteFunc(operations(), func(o operation) bool { return o.scope == "none" })
	succeeded := map[operation]bool{}
	testkit.Check(t, func(t *rapid.T) {
		for _, o := range rapid.Permutation(keyed).Draw(t, "order")[:20] {
			path := pathParameter.ReplaceAllString(o.path, rapid.SampledFrom(ids).Draw(t, "id"))
			body, ok := bodies[o.path]
			if !ok {
				body = "{}"
			}
			reply := prier.in(t).do(o.method, path, body)
			require.Less(t, reply.status, 500, "%v: %s", o, reply.body)
			require.NotContains(t, string(reply.body), secret, o)
			require.NotContains(t, string(reply.body), `"impressions":987654`, o)
			require.NotContains(t, string(reply.body), `"features"`, o)
			succeeded[o] = succeeded[o] || reply.status < 400
		}
	})
	assert.Equal(t, before, look())
	assert.False(t, succeeded[operation{http.MethodPost, "/v1/keys", "admin"}])
	for _, o := range []operation{{http.MethodPost, "/v1/bundles", "publishable"}, {http.MethodDelete, "/v1/products/{id}", "admin"}} {
		assert.True(t, succeeded[o], "%v was never tried in earnest", o)
	}
}
