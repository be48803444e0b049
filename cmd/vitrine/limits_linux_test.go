package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"flag"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/sys/unix"

	"vitrine/api"
)

var largeLimits = flag.Bool("large", false, "also try the limits that take gigabytes and minutes")

const (
	mib       = 1 << 20
	memoryCap = 3 << 30
)

// capped returns a gateway to which the kernel refuses more than memoryCap of writable memory.
func capped(t *testing.T) *process {
	p := spawn(t)
	p.restrain(unix.RLIMIT_DATA, memoryCap)
	p.stock("p", "a")
	p.put("/v1/campaigns/c", object{}).ok()
	t.Cleanup(func() {
		p.choose("p")
		status := readText(t, "/proc", strconv.Itoa(p.command.Process.Pid), "status")
		t.Log(strings.Join(strings.Fields(strings.Join(regexp.MustCompile(`Vm(HWM|Data).*\n`).FindAllString(status, -1), "")), " "))
	})
	return p
}

// A limit's try sends something of size n, and returns why it was refused, or "".
type limit struct {
	name      string
	most, far int
	large     bool
	try       func(c caller, n int) string
}

func TestLimits(t *testing.T) {
	var shared *process
	if !*largeLimits {
		shared = capped(t)
	}
	for _, l := range slices.Concat(bodyLimits(), fieldLimits(), feedLimits()) {
		if l.large && !*largeLimits {
			continue
		}
		t.Run(l.name, func(t *testing.T) {
			p := shared
			if p == nil {
				p = capped(t)
			}
			c := p.in(t)
			for _, n := range []int{l.far, l.most + 1} {
				require.Regexp(t, `may (have|be|hold)|limit|at most|must be from|(larger|shorter|more) than|already`, l.try(c, n), "with %d", n)
			}
			require.Empty(t, l.try(c, l.most))
		})
	}
}

// filler is an endless run of one byte.
type filler byte

func (f filler) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(f)
	}
	return len(p), nil
}

// stream sends some text and then spaces, to a size in all. It returns the status and the reply.
func (c caller) stream(route, text string, size int, chunked bool) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, c.base+path, io.LimitReader(io.MultiReader(strings.NewReader(text), filler(' ')), int64(size)))
	require.NoError(c.t, err)
	if request.Header.Set("Authorization", "Bearer "+c.key); !chunked {
		request.ContentLength = int64(size)
	}
	response, err := httpClient.Do(request)
	require.NoError(c.t, err)
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body) // a gateway that refuses a body hangs up on the rest
	return response.StatusCode, string(reply)
}

func bodyLimits() (limits []limit) {
	for _, b := range []struct {
		scope, route, text string
		most, status       int
	}{
		{"serve", "POST /v1/select", `{"product_id": "p"}`, mib, 200},
		{"publishable", "POST /v1/bundles", `{"campaign_id": "c"}`, mib, 200},
		{"serve", "POST /v1/webhooks/default", `{}`, mib, 401},
		{"serve", "POST /v1/events", `{"events": []}`, 32 * mib, 200},
		{"admin", "PUT /v1/campaigns/big", `{}`, 32 * mib, 200},
		{"serve", "POST /v1/images/score", string(drawing(1)), 32 * mib, 200},
		{"admin", "PUT /v1/fonts/0", string(goregular.TTF), 32 * mib, 200},
		{"admin", "PUT /v1/products/big", `{}`, 128 * mib, 200},
		{"admin", "PUT /v1/models/big", `no archive`, 512 * mib, 400},
	} {
		for _, chunked := range []bool{false, true} {
			name := fmt.Sprintf("the body of %s, chunked %t", strings.ReplaceAll(b.route, "/", " "), chunked)
			limits = append(limits, limit{name, b.most, 1 << 40, b.most > mib, func(c caller, n int) string {
				settings := object{"scope": b.scope}
				if b.scope == "publishable" {
					settings["origins"] = []string{"*"}
				}
				status, reply := c.as(c.newKey(settings).Secret).stream(b.route, b.text, n, chunked)
				if status == b.status {
					return ""
				}
				require.Equal(c.t, http.StatusRequestEntityTooLarge, status, reply)
				return reply
			}})
		}
	}
	return limits
}

// asking returns a try that sends what body makes for n.
func asking(route string, body func(n int) any) func(caller, int) string {
	method, path, _ := strings.Cut(route, " ")
	return func(c caller, n int) string {
		r := c.do(method, path, body(n))
		if r.status < 300 {
			return ""
		}
		require.Less(c.t, r.status, 500, "%s", r.body)
		return r.refused(r.status).Detail
	}
}

func numbered[T any](n int, element func(id string) T) []T {
	all := make([]T, n)
	for i := range all {
		all[i] = element(strconv.Itoa(i))
	}
	return all
}

func idList(n int) []string { return numbered(n, func(id string) string { return id }) }

func blank(width, height int) []byte {
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, image.NewNRGBA(image.Rect(0, 0, width, height))); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func fieldLimits() []limit {
	// field puts a value into an object that is otherwise always the same.
	field := func(route, rest, name string, value func(n int) any) func(caller, int) string {
		return asking(route, func(n int) any {
			var body object
			if err := json.Unmarshal([]byte(rest), &body); err != nil {
				panic(err)
			}
			body[name] = value(n)
			return body
		})
	}
	rows := func(row object) func(int) any { return func(n int) any { return slices.Repeat([]object{row}, n) } }
	withIDs := func(n int) any { return numbered(n, func(id string) object { return object{"id": id} }) }
	ids := func(n int) any { return idList(n) }
	text := func(n int) any { return strings.Repeat("é", n) }
	const product, campaign, bundles, inCampaign = "PUT /v1/products/big", "PUT /v1/campaigns/big", "POST /v1/bundles", `{"campaign_id": "c"}`
	return []limit{
		{"selects", 1000, 100_000, false, field("POST /v1/select/batch", `{}`, "requests", rows(object{"product_id": "p"}))},
		{"bundles", 1000, 100_000, false, field("POST /v1/bundles/batch", `{}`, "requests", rows(object{"campaign_id": "c"}))},
		{"a browser's selects", 100, 10_000, false, func(c caller, n int) string {
			browser := c.as(c.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
			return field("POST /v1/select/batch", `{}`, "requests", rows(object{"product_id": "p"}))(browser, n)
		}},
		{"products", 1000, 100_000, false, field("POST /v1/products/batch", `{}`, "products", withIDs)},
		{"events", 10_000, 100_000, false, func(c caller, n int) string {
			return field("POST /v1/events", `{}`, "events", rows(object{"type": "click", "decision_id": c.choose("p").DecisionID}))(c, n)
		}},
		{"counts", 10_000, 100_000, false, field("POST /v1/counts", `{"batch_id": "1"}`, "counts", rows(object{"product_id": "p", "creative_id": "a", "impressions": 1, "clicks": 0}))},
		{"visits", 10_000, 100_000, false, field("POST /v1/history", `{}`, "events", rows(object{"user_id": "u", "product_id": "p"}))},
		{"images", 100, 10_000, true, field("POST /v1/rank", `{}`, "images", rows(object{"image": drawing(1)}))},
		{"pixels", 8192, 24_000, true, asking("POST /v1/images/score", func(n int) any { return blank(n, n) })},
		{"an image's side", 32_768, 1_000_000, false, asking("POST /v1/images/score", func(n int) any { return blank(n, 1) })},
		{"an id", 200, 100_000, false, field("POST /v1/select", `{"product_id": "p"}`, "user_id", func(n int) any { return strings.Repeat("x", n) })},
		{"creatives", 1000, 100_000, false, field(product, `{}`, "creatives", withIDs)},
		{"a title", 500, mib, false, field(product, `{}`, "title", text)},
		{"a link", 2000, mib, false, field(product, `{}`, "link", func(n int) any { return "https://a.example/" + strings.Repeat("x", n-18) })},
		{"listed products", 1_000_000, 3_000_000, true, field(campaign, `{}`, "products", ids)},
		{"excluded products", 100_000, 1_900_000, true, field(campaign, `{}`, "excluded", ids)},
		{"pinned products", 12, 100_000, false, field(campaign, `{}`, "pinned", ids)},
		{"conflicts", 10_000, 100_000, false, field(campaign, `{}`, "conflicts", func(n int) any { return numbered(n, func(id string) []string { return []string{id, "p"} }) })},
		{"slogans", 200, 100_000, false, field(campaign, `{}`, "slogans", ids)},
		{"templates", 50, 100_000, false, field(campaign, `{}`, "templates", ids)},
		{"alternatives", 20, 1 << 40, false, field(bundles, inCampaign, "count", func(n int) any { return n })},
		{"a history", 1000, 100_000, false, field(bundles, inCampaign, "history", ids)},
		{"a slogan", 300, mib, false, field("PUT /v1/slogans/big", `{}`, "text", text)},
		{"fonts", 8, 20, false, func(c caller, n int) (refusal string) {
			for _, id := range idList(n) {
				refusal = asking("PUT /v1/fonts/"+id, func(int) any { return goregular.TTF })(c, n)
			}
			return refusal
		}},
	}
}

// importing returns a try that imports a file, of which every row must go through.
func importing(query string, file func(n int) []byte) func(caller, int) string {
	return func(c caller, n int) string {
		r := c.post("/v1/imports"+query, file(n))
		if r.status >= 400 {
			return r.refused(http.StatusRequestEntityTooLarge).Detail
		}
		job := decoded[api.Import](r)
		for ; job.State == api.Running; job = c.job(job.ID) {
			time.Sleep(50 * time.Millisecond)
		}
		for _, e := range job.Errors {
			return cmp.Or(job.Failure, e.Reason)
		}
		require.True(c.t, job.Failure != "" || job.Rows > 0)
		return job.Failure
	}
}

// gzipped returns a file that expands to a head, n copies of a part, and a tail.
func gzipped(head, part string, n int, tail string) []byte {
	member := func(text string) []byte {
		var b bytes.Buffer
		z := gzip.NewWriter(&b)
		if _, err := io.WriteString(z, text); cmp.Or(err, z.Close()) != nil {
			panic(err)
		}
		return b.Bytes()
	}
	each := max(1, mib/len(part))
	return slices.Concat(member(head), bytes.Repeat(member(strings.Repeat(part, each)), n/each), member(strings.Repeat(part, n%each)+tail))
}

func feedLimits() []limit {
	// padded makes a file whose one row has n units of bytes. A kilobyte's slack is left for its markup.
	padded := func(head, tail string, unit int) func(int) []byte {
		return func(n int) []byte { return gzipped(head, "x", n*unit-1024, tail) }
	}
	return []limit{
		{"a row, in 128 KiB", 8, 80_000, false, importing("", padded("id,title,note\nfirst,First,\nq,Q,", "\n", 128<<10))},
		{"an item of XML, in 128 KiB", 8, 80_000, false, importing("", padded("<rss><channel><item><id>q</id><note>", "</note></item></channel></rss>", 128<<10))},
		{"an object of JSON, in MiB", 32, 10_000, true, importing("", padded(`[{"id": "first"}, {"id": "q", "note": "`, `"}]`, mib))},
		{"a line of JSON, in MiB", 32, 1000, true, importing("", padded(`{"id": "first"}`+"\n"+`{"id": "q", "note": "`, `"}`, mib))},
		{"creatives in a feed", 1000, 100_000, false, importing("", func(n int) []byte {
			return []byte("product_id,creative_id\nmany," + strings.Join(idList(n), "\nmany,"))
		})},
		{"an expanded file, in GiB", 8, 1000, true, importing("?dry_run=true", func(n int) []byte {
			return gzipped("id,note\n", "q,"+strings.Repeat("x", mib/2-3)+"\n", n*2048-1, "")
		})},
		{"rows of a file", 10_000_000, 1_000_000_000, true, importing("?dry_run=true", func(n int) []byte { return gzipped("id,title\n", "q,Q\nr,R\n", n/2, strings.Repeat("s,S\n", n%2)) })},
	}
}

// atOnce sends many bodies together, and returns how many got each status.
func (c caller) atOnce(n int, route, text string, size int, chunked bool) map[int]int {
	var senders sync.WaitGroup
	var mu sync.Mutex
	statuses := map[int]int{}
	for range n {
		senders.Go(func() {
			status, _ := c.stream(route, text, size, chunked)
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	senders.Wait()
	return statuses
}

func TestManyLargeBodiesAtOnce(t *testing.T) {
	if !*largeLimits {
		t.Skip("give -large")
	}
	photo := append(drawing(1), make([]byte, 23*mib)...)
	product, err := json.Marshal(object{"creatives": numbered(4, func(id string) object { return object{"id": id, "image": photo} })})
	require.NoError(t, err)
	for name, b := range map[string]struct{ route, text string }{
		"small and dense": {"PUT /v1/products/big", `{"creatives": [` + strings.Repeat("{},", 340_000) + `{}]}`},
		"images in JSON":  {"PUT /v1/products/big", string(product)},
		"pixels":          {"POST /v1/images/score", string(blank(8192, 8192))},
		"ids":             {"POST /v1/bundles", `{"campaign_id": "c", "history": [` + strings.Repeat("1,", 1_999_000) + `1]}`},
		"creatives":       {"PUT /v1/products/big", `{"creatives": [` + strings.Repeat("{},", 1_999_000) + `{}]}`},
	} {
		for _, chunked := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, chunked %t", name, chunked), func(t *testing.T) {
				p := capped(t)
				alone := p.atOnce(1, b.route, b.text, len(b.text), chunked)
				statuses := p.atOnce(32, b.route, b.text, len(b.text), chunked)
				t.Log("statuses:", statuses)
				delete(statuses, http.StatusServiceUnavailable)
				require.Len(t, statuses, 1, "each is answered as it is alone, or told to come back")
				for status := range statuses {
					assert.Equal(t, 1, alone[status])
				}
			})
		}
	}
}

// Many HTTP libraries send every body in chunks, so these must not be taken for large ones.
func TestSmallChunkedBodiesNeedNoRoom(t *testing.T) {
	r := start(t)
	r.stock("p", "a")
	r.put("/v1/campaigns/c", object{}).ok()
	var begun, answered sync.WaitGroup
	begun.Add(32)
	for range 32 {
		body, writer := io.Pipe()
		request, err := http.NewRequest(http.MethodPost, r.url+"/v1/bundles", body)
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + operatorKey}, "Expect": {"100-continue"}}
		go func() {
			_, _ = io.WriteString(writer, `{"campaign_id":`) // is read once the handler has begun
			begun.Done()
			begun.Wait()
			_, err := io.WriteString(writer, `"c"}`)
			writer.CloseWithError(err)
		}()
		answered.Go(func() {
			response, err := (&http.Transport{ExpectContinueTimeout: time.Minute, DisableKeepAlives: true}).RoundTrip(request)
			if assert.NoError(t, err) {
				defer response.Body.Close()
				assert.Equal(t, http.StatusOK, response.StatusCode)
			}
		})
	}
	answered.Wait()
}
