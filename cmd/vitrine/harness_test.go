package main

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/gorillamux"
	"github.com/go-json-experiment/json"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/runtime/onnx"
	"vitrine/server/store/storetest"
)

// These tests start the real program, on real stores and the real ONNX Runtime, and hold every
// reply to the OpenAPI file.

const operatorKey = "operator-key-for-tests"

// asProgram makes the test binary run as vitrine itself, for tests that need a process to kill.
const asProgram = "VITRINE_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	if _, err := onnx.Install(context.Background(), onnx.CPU, ""); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

// clock is the real time, moved by what a test adds.
type clock struct{ offset atomic.Int64 }

func (c *clock) now() time.Time          { return time.Now().Add(time.Duration(c.offset.Load())) }
func (c *clock) advance(d time.Duration) { c.offset.Add(int64(d)) }

// replica is a gateway in this process, and a caller with the operator's key.
type replica struct {
	caller
	*gateway
	clock *clock
	log   *logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// prepare returns a replica that has not started. It has a folder of its own, a free port and no
// holdout, unless flags of serve say otherwise.
func prepare(t testing.TB, flags ...string) *replica {
	t.Helper()
	var parsed commands
	parser, err := kong.New(&parsed, parserOptions(t.Context(), io.Discard)...)
	require.NoError(t, err)
	_, err = parser.Parse(append([]string{"serve", "--listen=127.0.0.1:0", "--data", t.TempDir(), "--api-key", operatorKey, "--holdout=0"}, flags...))
	require.NoError(t, err)
	r := &replica{clock: new(clock), log: new(logBuffer)}
	r.gateway = &gateway{serveFlags: parsed.Serve.serveFlags, now: r.clock.now}
	return r
}

// launch starts the replica, or starts it again after close, and closes it with the test.
func (r *replica) launch(t testing.TB) *replica {
	t.Helper()
	require.NoError(t, r.start(zerolog.New(r.log).WithContext(t.Context())))
	r.caller = caller{t: t, base: r.url, key: r.APIKey}
	t.Cleanup(func() {
		if err := r.close(); err != nil || t.Failed() {
			t.Logf("closing: %v\nthe gateway's log:\n%s", err, r.log)
		}
	})
	return r
}

func start(t testing.TB, flags ...string) *replica {
	t.Helper()
	return prepare(t, flags...).launch(t)
}

// onEachStore runs a test with the flags for the embedded store, and with those for a Redis.
func onEachStore(t *testing.T, test func(t *testing.T, store []string)) {
	t.Run("embedded", func(t *testing.T) { test(t, nil) })
	t.Run("redis", func(t *testing.T) { test(t, []string{"--store", storetest.Redis(t)}) })
}

// vitrine runs a command in this process, and returns what it printed.
func vitrine(t testing.TB, args ...string) (string, error) {
	t.Helper()
	var out strings.Builder
	parser, err := kong.New(&commands{}, parserOptions(t.Context(), &out)...)
	require.NoError(t, err)
	command, err := parser.Parse(args)
	if err == nil {
		err = command.Run()
	}
	return out.String(), err
}

// testingT is what a caller needs of a test, so that a property test can be one.
type testingT interface {
	require.TestingT
	Helper()
}

// caller makes requests with one key.
type caller struct {
	t         testingT
	base, key string
	header    http.Header
}

func (c caller) as(key string) caller {
	c.key = key
	return c
}

func (c caller) with(header, value string) caller {
	if c.header = c.header.Clone(); c.header == nil {
		c.header = http.Header{}
	}
	c.header.Set(header, value)
	return c
}

func (c caller) in(t testingT) caller {
	c.t = t
	return c
}

type object = map[string]any

type reply struct {
	t      testingT
	status int
	header http.Header
	body   []byte
}

var httpClient = &http.Client{
	Transport:     &http.Transport{MaxIdleConnsPerHost: 64},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// do sends a string or bytes as they are, and any other body as JSON, to a path or a whole URL.
func (c caller) do(method, target string, body any) reply {
	c.t.Helper()
	var data []byte
	switch body := body.(type) {
	case nil:
	case string:
		data = []byte(body)
	case []byte:
		data = body
	default:
		var err error
		data, err = json.Marshal(body)
		require.NoError(c.t, err)
	}
	if strings.HasPrefix(target, "/") {
		target = c.base + target
	}
	request, err := http.NewRequest(method, target, bytes.NewReader(data))
	require.NoError(c.t, err)
	maps.Copy(request.Header, c.header)
	if c.key != "" {
		request.Header.Set("Authorization", "Bearer "+c.key)
	}
	response, err := httpClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	r := reply{t: c.t, status: response.StatusCode, header: response.Header}
	r.body, err = io.ReadAll(response.Body)
	require.NoError(c.t, err)
	r.conform(request)
	return r
}

func (c caller) get(target string) reply {
	c.t.Helper()
	return c.do(http.MethodGet, target, nil)
}

func (c caller) post(target string, body any) reply {
	c.t.Helper()
	return c.do(http.MethodPost, target, body)
}

func (c caller) put(target string, body any) reply {
	c.t.Helper()
	return c.do(http.MethodPut, target, body)
}

func (c caller) delete(target string) reply {
	c.t.Helper()
	return c.do(http.MethodDelete, target, nil)
}

var contract = sync.OnceValues(func() (*openapi3.T, routers.Router) {
	document, err := openapi3.NewLoader().LoadFromData(api.Contract)
	if err == nil {
		err = document.Validate(context.Background())
	}
	if err != nil {
		panic(err)
	}
	router, err := gorillamux.NewRouter(document)
	if err != nil {
		panic(err)
	}
	return document, router
})

// conform fails the test if the reply is not one that the OpenAPI file allows.
func (r reply) conform(request *http.Request) {
	r.t.Helper()
	_, router := contract()
	route, _, err := router.FindRoute(request)
	if err != nil {
		return // TestContractListsEveryRoute sees to it that this is no route of the API
	}
	require.NoError(r.t, openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(bytes.NewReader(r.body)),
		Options: &openapi3filter.Options{ExcludeResponseBody: r.status < 400 && !strings.Contains(r.header.Get("Content-Type"), "/json")},
	}), "%s %s: %s", request.Method, request.URL.Path, r.body)
	if r.status < 400 {
		require.NotNil(r.t, route.Operation.Responses.Status(r.status), "%s %s answered %d", request.Method, request.URL.Path, r.status)
	}
}

// ok requires a success.
func (r reply) ok() reply {
	r.t.Helper()
	require.Less(r.t, r.status, 300, "%s", r.body)
	return r
}

// refused requires a problem with a status, whose detail holds some words.
func (r reply) refused(status int, words ...string) api.Problem {
	r.t.Helper()
	require.Equal(r.t, status, r.status, "%s", r.body)
	require.Equal(r.t, "application/problem+json", r.header.Get("Content-Type"))
	var problem api.Problem
	require.NoError(r.t, json.Unmarshal(r.body, &problem))
	for _, word := range words {
		require.Contains(r.t, problem.Detail, word)
	}
	return problem
}

// decoded requires a success, and decodes it.
func decoded[T any](r reply) (value T) {
	r.t.Helper()
	require.NoError(r.t, json.Unmarshal(r.ok().body, &value))
	return value
}

// eventually waits for what a chore or another replica is to do. The limit is generous, for a busy machine.
func eventually(t testingT, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(30 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(limit), "timed out waiting until "+what)
	}
}

func productPath(id string) string { return "/v1/products/" + url.PathEscape(id) }

// stock puts a product whose creatives have no images.
func (c caller) stock(id string, creatives ...string) api.Product {
	c.t.Helper()
	list := []object{}
	for _, creative := range creatives {
		list = append(list, object{"id": creative})
	}
	return decoded[api.Product](c.put(productPath(id), object{"title": "Title of " + id, "link": "https://shop.example/" + url.PathEscape(id), "creatives": list}))
}

func (c caller) product(id string) api.Product {
	c.t.Helper()
	return decoded[api.Product](c.get(productPath(id)))
}

// totals returns a product's impressions and clicks.
func (c caller) totals(id string) (counts [2]int64) {
	c.t.Helper()
	for _, creative := range c.product(id).Creatives {
		counts[0], counts[1] = counts[0]+creative.Impressions, counts[1]+creative.Clicks
	}
	return counts
}

func (c caller) choose(product string) api.Decision {
	c.t.Helper()
	return decoded[api.Decision](c.post("/v1/select", object{"product_id": product}))
}

// chooseMany makes n decisions with the request that a function gives for each.
func (c caller) chooseMany(n int, request func(i int) object) []api.Decision {
	c.t.Helper()
	requests := make([]object, n)
	for i := range requests {
		requests[i] = request(i)
	}
	results := decoded[struct {
		Results []api.Decision `json:"results"`
	}](c.post("/v1/select/batch", object{"requests": requests})).Results
	require.Len(c.t, results, n)
	return results
}

func (c caller) bundles(request object) api.BundleReply {
	c.t.Helper()
	return decoded[api.BundleReply](c.post("/v1/bundles", request))
}

func impression(decision string) api.Event {
	return api.Event{Type: api.Impression, DecisionID: decision}
}
func click(decision string) api.Event { return api.Event{Type: api.Click, DecisionID: decision} }

func (c caller) send(events ...api.Event) api.EventReceipt {
	c.t.Helper()
	return decoded[api.EventReceipt](c.post("/v1/events", api.EventBatch{Events: events}))
}

func (c caller) newKey(settings object) api.Key {
	c.t.Helper()
	return decoded[api.Key](c.post("/v1/keys", settings))
}

// drawing returns a PNG that differs for each seed.
func drawing(seed int) []byte {
	img := image.NewRGBA(image.Rect(0, 0, 64, 48))
	for i := range 64 * 48 {
		x, y := i%64, i/64
		img.Set(x, y, color.RGBA{uint8(x * (3 + seed)), uint8(y*5 + 90*seed), uint8((x ^ y) * seed), 255})
	}
	var file bytes.Buffer
	if err := png.Encode(&file, img); err != nil {
		panic(err)
	}
	return file.Bytes()
}
