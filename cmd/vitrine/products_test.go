package main

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/internal/testkit"
)

func TestIDsAreText(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		ids := []string{"a/b", "a+b", "a b", "a%2Fb", "100%", "batch", "{tag}:x", "..", "雪\x00?#", strings.Repeat("é", 100)}
		for _, id := range ids {
			assert.Equal(t, id, r.stock(id, id).ID)
			d := r.choose(id)
			assert.Equal(t, id, d.CreativeID)
			assert.Equal(t, "https://shop.example/"+url.PathEscape(id), r.get(d.ClickURL).header.Get("Location"))
			assert.Equal(t, [2]int64{1, 1}, r.totals(id))
		}
		var listed []string
		for page := (api.ProductPage{Next: "\x00"}); page.Next != ""; {
			page = decoded[api.ProductPage](r.get("/v1/products?limit=3&after=" + url.QueryEscape(page.Next)))
			for _, product := range page.Products {
				listed = append(listed, product.ID)
			}
		}
		assert.ElementsMatch(t, ids, listed)

		r.put("/v1/products/12345678901234567890123", `{"creatives": [{"id": 9007199254740993}]}`).ok()
		assert.Equal(t, "9007199254740993", decoded[api.Decision](r.post("/v1/select", `{"product_id": 12345678901234567890123}`)).CreativeID)
	})
}

// hugePNG is a header that claims ten billion pixels.
func hugePNG() []byte {
	file := drawing(1)
	binary.BigEndian.PutUint32(file[16:], 100_000)
	binary.BigEndian.PutUint32(file[20:], 100_000)
	binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
	return file
}

func TestBadInputIsNamedAndChangesNothing(t *testing.T) {
	r := start(t)
	before := r.stock("p", "a")
	creative := func(fields object) object {
		return object{"title": "new", "creatives": []object{{"id": "fine"}, fields}}
	}
	for _, c := range []struct {
		route  string
		body   any
		status int
		detail string
	}{
		{"PUT /v1/products/p", `{"title": "x"`, 400, "not valid JSON"},
		{"PUT /v1/products/p", `{"title": "x"} {}`, 400, "not valid JSON"},
		{"PUT /v1/products/p", "{\"title\": \"\xff\"}", 400, "UTF-8"},
		{"PUT /v1/products/p", ``, 400, "JSON object"},
		{"PUT /v1/products/p", `[]`, 400, "JSON object"},
		{"PUT /v1/products/p", object{"title": 3}, 400, "title: must be a string"},
		{"PUT /v1/products/p", object{"price": "cheap"}, 400, "price: must be an amount"},
		{"PUT /v1/products/p", object{"ends_at": "soon"}, 400, "ends_at: must be a time"},
		{"PUT /v1/products/p", object{"link": "javascript:alert(1)"}, 400, "link: must be an http"},
		{"PUT /v1/products/p", object{"availability": "gone"}, 400, "availability"},
		{"PUT /v1/products/p", object{"control": "z"}, 400, "control"},
		{"PUT /v1/products/p", creative(object{}), 400, "creatives[1].id: is required"},
		{"PUT /v1/products/p", creative(object{"id": 1.5}), 400, "creatives[1].id: must be a string or an integer"},
		{"PUT /v1/products/p", creative(object{"id": "fine"}), 400, "twice"},
		{"PUT /v1/products/p", creative(object{"id": "b", "prior_ctr": 2}), 400, "creatives[1].prior_ctr"},
		{"PUT /v1/products/p", creative(object{"id": "b", "image": "???"}), 400, "creatives[1].image: is not base64"},
		{"PUT /v1/products/p", creative(object{"id": "b", "image": drawing(1)[:200]}), 400, "creatives[1].image"},
		{"PUT /v1/products/p", creative(object{"id": "b", "image": hugePNG()}), 413, "creatives[1].image"},
		{"PUT /v1/products/p", creative(object{"id": "b", "image_url": r.url + "/healthz"}), 400, "creatives[1].image_url"},
		{"PUT /v1/products/" + strings.Repeat("x", 201), object{}, 400, "201 bytes"},
		{"PUT /v1/products/%FF", object{}, 400, "UTF-8"},
		{"PUT /v1/products/none/creatives/a", object{}, 404, `no product "none"`},
		{"DELETE /v1/products/p/creatives/z", nil, 404, `no creative "z"`},
		{"GET /v1/products?limit=0", nil, 400, "limit"},
		{"POST /v1/select", object{}, 400, "product_id: is required"},
		{"POST /v1/select", object{"product_id": "none"}, 404, `product_id: there is no product "none"`},
		{"POST /v1/select", object{"product_id": "p", "candidates": []string{"a", "z"}}, 404, "candidates[1]"},
		{"POST /v1/select", object{"product_id": "p", "candidates": []string{}}, 400, "candidates"},
		{"POST /v1/select", strings.Repeat(" ", 1<<20+1), 413, "1 MiB"},
		{"POST /v1/select/batch", object{"requests": make([]object, 1001)}, 413, "1000 rows"},
		{"POST /v1/select/batch", object{"requests": "p"}, 400, "requests: must be a list"},
		{"POST /v1/events", object{}, 400, "events: must be a list"},
		{"POST /v1/images/score", "not an image", 400, "image"},
		{"POST /v1/images/score", hugePNG(), 413, "100000"},
		{"POST /v1/bundles", object{"campaign_id": "none"}, 404, "campaign_id"},
		{"PUT /v1/campaigns/c", object{"exclude": []string{"p"}}, 400, "exclude: is not a field"},
		{"PUT /v1/campaigns/c", object{"model": "none"}, 404, "model"},
		{"PATCH /v1/select", nil, 405, "POST"},
		{"GET /v2/select", nil, 404, "no such route"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		r.do(method, path, c.body).refused(c.status, c.detail)
	}
	assert.Equal(t, before, r.product("p"))
}

func TestOneBadRowFailsNoBatch(t *testing.T) {
	r := start(t)
	results := decoded[api.ProductResults](r.post("/v1/products/batch", object{"products": []any{
		object{"id": "p", "price": 5, "creatives": []object{{"id": "a"}}},
		object{"id": "bad", "title": []int{1}},
		object{"id": "corrupt", "creatives": []object{{"id": "a", "image": []byte("no")}}},
		object{"id": "p", "price": "7.5 EUR"},
		object{"id": "p", "price": "7.5 EUR"},
	}})).Results
	for i, change := range []api.Change{api.Created, api.Rejected, api.Rejected, api.Updated, api.Unchanged} {
		assert.Equal(t, change, results[i].Result)
	}
	assert.Equal(t, "title", results[1].Error.Field)
	assert.Equal(t, api.Price{Amount: 7.5, Currency: "EUR"}, r.product("p").Price)
	assert.Len(t, decoded[api.ProductPage](r.get("/v1/products")).Products, 1)

	chosen := decoded[struct {
		Results []object `json:"results"`
	}](r.post("/v1/select/batch", `{"requests": [{"product_id": "none"}, {"product_id": true}, {"product_id": "p"}]}`)).Results
	assert.Contains(t, chosen[0], "error")
	assert.Contains(t, chosen[1], "error")
	assert.Equal(t, "a", chosen[2]["creative_id"])
}

func TestCountsBelongToAGeneration(t *testing.T) {
	r := prepare(t)
	var scored atomic.Int64
	r.observe = func(_ string, images int, _, _ time.Time) { scored.Add(int64(images)) }
	r.launch(t)
	put := func(creatives ...object) { r.put("/v1/products/p", object{"creatives": creatives}).ok() }
	put(object{"id": "a"})
	r.send(click(r.choose("p").DecisionID))
	put(object{"id": "a", "image": drawing(1)})
	outstanding, before := r.choose("p"), scored.Load()

	put(object{"id": "a", "image": "data:image/png;base64," + base64.StdEncoding.EncodeToString(drawing(1))})
	put(object{"id": "a"})
	r.put("/v1/products/p", r.get("/v1/products/p").body).ok()
	r.put("/v1/products/twin", object{"creatives": []object{{"id": "a", "image": drawing(1)}}}).ok()
	assert.Equal(t, [2]int64{1, 1}, r.totals("p"))
	assert.Equal(t, before, scored.Load())

	put(object{"id": "a", "image": drawing(2)})
	assert.Equal(t, before+1, scored.Load())
	r.send(click(outstanding.DecisionID))
	assert.Equal(t, [2]int64{0, 0}, r.totals("p"))
	var retired int64
	for _, row := range decoded[api.Report](r.get("/v1/reports/creatives?product_id=p")).Rows {
		if row.Retired {
			retired += row.Clicks
		}
	}
	assert.EqualValues(t, 2, retired)

	for _, path := range []string{"/v1/products/p/creatives/a", "/v1/products/p"} {
		r.send(click(r.choose("p").DecisionID))
		outstanding = r.choose("p")
		r.delete(path).ok()
		put(object{"id": "a"})
		r.send(click(outstanding.DecisionID))
		assert.Equal(t, [2]int64{0, 0}, r.totals("p"))
	}
}

func TestConcurrentEditsAreAllKept(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		r.stock("p")
		var editors sync.WaitGroup
		for i := range 20 {
			editors.Go(func() { r.put(fmt.Sprint("/v1/products/p/creatives/", i), object{}).ok() })
		}
		editors.Wait()
		assert.Len(t, r.product("p").Creatives, 20)
	})
}

func TestSearch(t *testing.T) {
	r := start(t)
	search := func(query string) (ids []string) {
		for _, product := range decoded[api.ProductPage](r.get("/v1/products?" + query)).Products {
			ids = append(ids, product.ID)
		}
		return ids
	}
	r.put("/v1/products/1", object{"title": "Red Shirt"}).ok()
	r.put("/v1/products/3", object{"title": "Red Boots", "category": "Shoes"}).ok()
	assert.Equal(t, []string{"3"}, search("q=shoes+RED"))
	r.put("/v1/products/2", object{"title": "Red Hat"}).ok()
	r.put("/v1/products/3", object{"title": "Blue Boots"}).ok()
	r.put("/v1/products/4", object{"title": "Red Scarf"}).ok()
	r.delete("/v1/products/1").ok()
	assert.Equal(t, []string{"2", "4"}, search("q=red"))
	assert.Equal(t, []string{"4"}, search("q=red&after=2"))
}

func TestScoringAndRanking(t *testing.T) {
	r := start(t)
	score := decoded[api.ImageScore](r.post("/v1/images/score", drawing(1)))
	assert.Len(t, score.Features, 10)

	var form bytes.Buffer
	writer := multipart.NewWriter(&form)
	for name, content := range map[string][]byte{"good.png": drawing(1), "bad.png": []byte("no")} {
		part, err := writer.CreateFormFile("images", name)
		require.NoError(t, err)
		_, err = part.Write(content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	for _, reply := range []reply{
		r.with("Content-Type", writer.FormDataContentType()).post("/v1/rank", form.Bytes()),
		r.post("/v1/rank", object{"images": []object{{"image": "???"}, {"id": "good.png", "image": drawing(1)}}}),
	} {
		ranking := decoded[api.Ranking](reply)
		assert.Len(t, ranking.Rejected, 1)
		require.Len(t, ranking.Results, 1)
		assert.Equal(t, "good.png", ranking.Results[0].ID)
		assert.Equal(t, score.Features, ranking.Results[0].Features)
	}
	r.post("/v1/rank", object{"images": []object{}}).refused(http.StatusBadRequest, "at least one")
}

func TestEveryOrdinaryImageIsScored(t *testing.T) {
	root, r := testkit.Data(t, "image-formats"), start(t)
	scored := 0
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "LICENSE" {
			return err
		}
		image, err := os.ReadFile(path)
		reply := r.post("/v1/images/score", image)
		assert.Equal(t, http.StatusOK, reply.status, "%s: %s", path, reply.body)
		scored++
		return err
	}))
	assert.Greater(t, scored, 200)
}
