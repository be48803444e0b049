package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vitrine/api"
)

// imported sends a file, and returns its job once it has ended.
func (c caller) imported(query string, file any) api.Import {
	c.t.Helper()
	return c.ended(decoded[api.Import](c.post("/v1/imports"+query, file)))
}

func (c caller) ended(job api.Import) api.Import {
	c.t.Helper()
	eventually(c.t, "the import ends", func() bool {
		job = c.job(job.ID)
		return job.State != api.Running
	})
	return job
}

func (c caller) job(id string) api.Import {
	c.t.Helper()
	return decoded[api.Import](c.get("/v1/imports/" + id))
}

// changes is a job's rows that were created, updated, unchanged and rejected.
type changes [4]int

func requireChanges(t *testing.T, want changes, job api.Import) {
	t.Helper()
	require.Equal(t, api.Done, job.State, job.Failure)
	require.Equal(t, want, changes{job.Created, job.Updated, job.Unchanged, job.Rejected}, "%v", job.Errors)
}

// bootsCreatives returns the ids of that product's creatives, less the hashes that feeds add.
func (c caller) bootsCreatives() (names []string) {
	c.t.Helper()
	for _, creative := range c.product("boots").Creatives {
		name, _, _ := strings.Cut(creative.ID, "~")
		names = append(names, name)
	}
	return names
}

// imageHost serves the drawing of seed N at /N.png.
func imageHost(t *testing.T) (url string, requests *atomic.Int64) {
	requests = new(atomic.Int64)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		var seed int
		if target, ok := strings.CutPrefix(r.URL.Path, "/moved"); ok {
			http.Redirect(w, r, target, http.StatusFound)
		} else if _, err := fmt.Sscanf(r.URL.Path, "/%d.png", &seed); err == nil {
			_, _ = w.Write(drawing(seed))
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(host.Close)
	return host.URL, requests
}

func saveFile(t *testing.T, dir, name string, content []byte) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

func TestImportUpsertsAndReportsByRow(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		const file = "id,title,link,price\nboots,Boots,https://shop.example/b,129.00 USD\n\nhat,Hat,javascript:x,5\ncap,Cap,,cheap\nbag,Bag,,7\n"
		requireChanges(t, changes{2, 0, 0, 2}, r.imported("?dry_run=true", file))
		r.get(productPath("boots")).refused(http.StatusNotFound)

		reply := r.post("/v1/imports", file)
		require.Equal(t, http.StatusOK, reply.status)
		job := decoded[api.Import](reply)
		requireChanges(t, changes{2, 0, 0, 2}, job)
		require.Equal(t, api.RowError{Line: 4, ID: "hat", Reason: "link: must be an http or https URL"}, job.Errors[0])
		require.Equal(t, 5, job.Errors[1].Line)

		requireChanges(t, changes{0, 1, 1, 0}, r.imported("", `[{"id":"boots","price":"99 USD"},{"id":"bag","title":"Bag"}]`))
		require.Equal(t, api.Price{Amount: 99, Currency: "USD"}, r.product("boots").Price)
		require.Equal(t, "Boots", r.product("boots").Title)

		jobs := decoded[api.ImportList](r.get("/v1/imports")).Imports
		require.Len(t, jobs, 3)
		require.Equal(t, job, jobs[1])
		require.True(t, jobs[2].DryRun)
		other := r.as(r.newKey(object{"scope": "admin", "advertiser": "other"}).Secret)
		other.get("/v1/imports/" + job.ID).refused(http.StatusNotFound)
		other.delete("/v1/imports/" + job.ID).refused(http.StatusNotFound)
		require.Empty(t, other.get("/v1/export").ok().body)
	})
}

func TestImportRefusesAnUnreadableFileWhole(t *testing.T) {
	r := start(t)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(plainFeed(20_000))
	require.NoError(t, w.Close())

	r.post("/v1/imports", "").refused(http.StatusBadRequest, "empty")
	r.post("/v1/imports", "colour,size\nred,4\n").refused(http.StatusBadRequest, "product_id")
	r.post("/v1/imports", "[{\"id\":\"a\"},\n{\"id\" \"b\"}]").refused(http.StatusBadRequest, "line 2")
	r.post("/v1/imports", zipped.Bytes()[:zipped.Len()-100]).refused(http.StatusBadRequest, "cut short")
	r.with("Content-Type", "multipart/form-data; boundary=x").post("/v1/imports", "--x\r\n\r\nid\na\n").refused(http.StatusBadRequest, "could not be read")
	require.Empty(t, r.get("/v1/export").ok().body)
	left, err := os.ReadDir(r.path("imports"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestImportIsTheSameHoweverTheFileWasSaved(t *testing.T) {
	r := start(t)
	const products, counts = "id,title,price,creative_id\nboots,Boots,1299.5 EUR,front\n", "product_id,creative_id,impressions,clicks,day\nboots,front,12500,310,2026-03-14\n"
	requireChanges(t, changes{1, 0, 0, 0}, r.imported("", products))
	requireChanges(t, changes{1, 0, 0, 0}, r.imported("", counts))
	for _, file := range []string{
		"\ufeffSpring feed\r\n\r\nID;Title;Price;Creative ID\r\n;;;\r\nboots;Boots;1.299,50 EUR;front\r\n",
		`{"Creative_ID":"front","price":"1299.50 EUR","id":"boots"}`,
		"\ufeffReport;;;;\r\nDate;Clicks;IMPRESSIONS;Creative;Product\r\n\r\n14.03.2026;310;12 500;front;boots\r\n",
		`{"counts":[{"product_id":"boots","creative_id":"front","impressions":12500,"clicks":310,"day":"2026-03-14"}]}`,
	} {
		requireChanges(t, changes{0, 0, 1, 0}, r.imported("", file))
	}
	require.Equal(t, [2]int64{12500, 310}, r.totals("boots"))
}

func TestImportReplacesOnlyTheImagesOfFeeds(t *testing.T) {
	host, _ := imageHost(t)
	r := prepare(t, "--allow-private-urls")
	var scored atomic.Int64
	r.observe = func(_ string, batch int, _, _ time.Time) { scored.Add(int64(batch)) }
	r.launch(t)
	feed := func(rows ...string) string {
		return "id,price,image_link\n" + strings.ReplaceAll(strings.Join(rows, "\n"), "@", host)
	}
	// The product's rows are far enough apart to be stored in separate steps.
	scattered := []string{"boots,,@/1.png"}
	for i := range 2500 {
		scattered = append(scattered, fmt.Sprintf("filler-%d,,", i))
	}
	scattered = append(scattered, "boots,,@/2.png")
	r.imported("", feed(scattered...))
	r.put(productPath("boots")+"/creatives/by-hand-0123456789", object{"image_url": host + "/3.png"}).ok()
	second := r.product("boots").Creatives[1].ID
	requireChanges(t, changes{1, 0, 0, 0}, r.imported("", "product_id,creative_id,impressions,clicks\nboots,"+second+",50,5"))
	require.GreaterOrEqual(t, scored.Load(), int64(3))

	require.NoError(t, r.close()) // to forget what is only in memory
	r.launch(t)
	scored.Store(0)
	requireChanges(t, changes{0, 0, 2502, 0}, r.imported("", feed(scattered...)))
	require.Zero(t, scored.Load(), "unchanged images are not scored again")

	for _, file := range []string{
		feed("boots,5,"),
		feed("boots,5,@/1.png", "hat,,", "boots,cheap,@/2.png"),
		feed("boots,5,@/gone.png"),
		"product_id,creative_id,image_url,paused\nboots," + second + "," + host + "/2.png,no",
	} {
		r.imported("", file)
		require.Equal(t, []string{"1", "2", "by-hand-0123456789"}, r.bootsCreatives(), file)
	}
	r.imported("", feed("boots,,@/4.png", "hat,,@/1.png", "boots,,@/2.png"))
	require.Equal(t, []string{"2", "by-hand-0123456789", "4"}, r.bootsCreatives())
	require.Equal(t, [2]int64{50, 5}, r.totals("boots"))
}

func TestImportFetchesPrivateAddressesOnlyIfAllowed(t *testing.T) {
	host, requests := imageHost(t)
	file := fmt.Sprintf("id,image_link\na,%s/1.png\nb,%[1]s/moved/2.png\nc,%s/3.png\n", host, strings.Replace(host, "127.0.0.1", "localhost", 1))
	job := start(t).imported("", file)
	requireChanges(t, changes{0, 0, 0, 3}, job)
	require.Contains(t, job.Errors[0].Reason, host+"/1.png")
	require.Zero(t, requests.Load())

	allowed := start(t, "--allow-private-urls")
	requireChanges(t, changes{3, 0, 0, 0}, allowed.imported("", file))
	require.Equal(t, drawing(2), allowed.get(allowed.product("b").Creatives[0].ImageURL).ok().body)
}

func TestImportAddsEachRowOfCountsOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, store []string) {
		r := start(t, store...)
		r.stock("boots", "a", "b")
		table := func(rows ...string) string {
			return "product_id,creative_id,impressions,clicks\n" + strings.Join(rows, "\n")
		}
		job := r.imported("", table("boots,a,100,1", "boots,a,100,1", "boots,b,10,20", "hat,a,7,1", "boots,b,lots,0"))
		requireChanges(t, changes{2, 0, 0, 3}, job)
		require.Equal(t, 5, job.Errors[1].Line)
		require.Contains(t, job.Errors[1].Reason, "--create")
		require.Equal(t, [2]int64{200, 2}, r.totals("boots"))

		mended := table("hat,a,7,1", "boots,b,20,10", "boots,a,100,1", "boots,b,1000,0", "boots,a,100,1", "cap,a,1,2")
		requireChanges(t, changes{5, 0, 0, 1}, r.imported("?create=true&dry_run=true", mended))
		r.get(productPath("hat")).refused(http.StatusNotFound)
		requireChanges(t, changes{3, 0, 2, 1}, r.imported("?create=true", mended))
		requireChanges(t, changes{0, 0, 5, 1}, r.imported("?create=true", mended))
		require.Equal(t, [2]int64{1220, 12}, r.totals("boots"))
		require.Equal(t, [2]int64{7, 1}, r.totals("hat"))
		r.get(productPath("cap")).refused(http.StatusNotFound)

		r.delete(productPath("hat")).ok()
		r.imported("?create=true", mended)
		require.Equal(t, [2]int64{7, 1}, r.totals("hat"), "a product that lost its counts can get them again")
	})
}

func TestImportCommandSendsLocalImages(t *testing.T) {
	dir, photos, data := t.TempDir(), t.TempDir(), t.TempDir()
	saveFile(t, dir, "img/beside.png", drawing(1))
	saveFile(t, photos, `ré "2".png`, drawing(2))
	saveFile(t, dir, "notes.txt", []byte("not an image"))
	absolute := saveFile(t, t.TempDir(), "far.png", drawing(3))
	content := "id;image_link;additional_image_link\nboots;img\\beside.png;\"ré \"\"2\"\".png\"\nhat;" + absolute + ";\ncap;absent.png;\nbag;notes.txt;\n"
	file := saveFile(t, dir, "feed.csv", []byte(content))

	out, err := vitrine(t, "import", file, "--images", photos, "--data", data)
	require.ErrorContains(t, err, "rejected 2 of 4 rows")
	require.Contains(t, out, `line 4, "cap": "absent.png"`)
	require.Contains(t, out, "2 created")

	r := start(t, "--data", data)
	require.Equal(t, drawing(2), r.get(r.product("boots").Creatives[1].ImageURL).ok().body)
	requireChanges(t, changes{0, 0, 0, 4}, r.imported("", content)) // the gateway reads no path itself

	saveFile(t, dir, "feed.csv", []byte("id,image\nboots,img\\beside.png\n"))
	r.command(t, "import", file, "--dry-run")
	require.Len(t, r.bootsCreatives(), 2)
	r.command(t, "import", file)
	require.Len(t, r.bootsCreatives(), 1)
}

func TestImportForgetsOldJobs(t *testing.T) {
	r := start(t)
	var ids []string
	for range 52 {
		ids = append(ids, decoded[api.Import](r.post("/v1/imports", "id\na\n")).ID)
	}
	jobs := decoded[api.ImportList](r.get("/v1/imports")).Imports
	require.Len(t, jobs, 50)
	require.Equal(t, ids[2], jobs[49].ID)
	require.True(t, slices.IsSorted(ids))
}

// plainFeed returns a Merchant feed of n products with no images.
func plainFeed(n int) []byte {
	file := []byte("id\ttitle\tdescription\tlink\tprice\tavailability\tproduct_type\n")
	description := strings.Repeat("Soft and warm. ", 20)
	for i := range n {
		file = fmt.Appendf(file, "sku-%x\tLeather boots no. %d\t%s\thttps://shop.example/p/%[2]d\t129.99 USD\tin_stock\tShoes > Boots\n", uint32(i)*2654435761, i, description)
	}
	return file
}

func BenchmarkImport(b *testing.B) {
	const products = 100_000
	file := plainFeed(products)
	for b.Loop() {
		b.StopTimer()
		r := start(b)
		b.StartTimer()
		require.Equal(b, products, r.imported("", file).Created)
		require.NoError(b, r.close())
	}
}
