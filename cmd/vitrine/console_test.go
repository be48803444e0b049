package main

import (
	"bytes"
	"fmt"
	"image/png"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/server/registry/registrytest"
)

func TestConsole(t *testing.T) {
	browser := startChromium(t)
	t.Run("signing in", browser.testSigningIn)
	t.Run("overview", browser.testOverview)
	t.Run("product", browser.testProduct)
	t.Run("catalogue", browser.testCatalogue)
	t.Run("studio", browser.testStudio)
	t.Run("models", browser.testModels)
	t.Run("reference", browser.testReference)
	t.Run("markup stays text", browser.testMarkupStaysText)
	t.Run("ads on another site", browser.testAdsOnAnotherSite)
}

// stockPictured puts a product with a picture for each creative.
func (c caller) stockPictured(id string, fields object, creatives ...string) {
	c.t.Helper()
	list := []object{}
	for i, creative := range creatives {
		list = append(list, object{"id": creative, "image": drawing(i)})
	}
	fields["creatives"] = list
	c.put(productPath(id), fields).ok()
}

// favour gives two creatives 2,000 impressions each, and the first far more clicks.
func (c caller) favour(product, good, poor string) {
	c.t.Helper()
	today := time.Now().UTC().Format(time.DateOnly)
	c.post("/v1/counts", object{"batch_id": product, "counts": []object{
		{"product_id": product, "creative_id": good, "impressions": 2000, "clicks": 200, "day": today},
		{"product_id": product, "creative_id": poor, "impressions": 2000, "clicks": 40, "day": today},
	}}).ok()
}

func (c chromium) testSigningIn(t *testing.T) {
	r := start(t)
	r.stock("boots", "front", "side")
	p := c.open(t, r.url)
	p.expected = []string{"status of 401", "status of 403"}
	p.see("Sign in", keyFile)
	p.submit("API key", "wrong")
	p.see("That key is not valid")
	p.audit()
	p.submit("API key", r.newKey(object{"scope": "publishable", "origins": []string{"*"}}).Secret)
	p.see("A publishable key cannot open the console")

	key := r.newKey(object{"scope": "serve"})
	p.submit("API key", key.Secret)
	p.see("serve key", "No ad has been seen yet")
	p.press("Catalogue")
	p.press("Title of boots")
	p.see("No ad for this product has been seen yet")
	assert.NotRegexp(t, "Models|Pause", evaluate[string](p, `() => document.body.innerText`), "what a serve key may not do")
	r.delete("/v1/keys/" + key.ID).ok()
	p.see("It may have been revoked")

	p = c.open(t, r.url+"/#key="+operatorKey)
	p.see("admin key")
	assert.Equal(t, r.url+"/", evaluate[string](p, `() => location.href`))
	p.do(chromedp.Reload())
	p.press("Sign out")
	p.see("Sign in")
	assert.Zero(t, evaluate[int](p, `() => sessionStorage.length + localStorage.length`))
}

func (c chromium) testOverview(t *testing.T) {
	r := prepare(t, "--holdout=0.5", "--public-url=https://ads.example")
	r.simulated = true
	r.launch(t)
	p := c.open(t, r.url+"/#key="+operatorKey)
	p.see("Welcome to Vitrine", "Simulated shop", "Healthy")

	// In a hidden tab both of the screen's polls stop, each when it next looks.
	evaluate[any](p, `() => { window.looks = 0; Object.defineProperty(document, "hidden", { configurable: true, get: () => ++looks }) }`)
	r.stockPictured("boots", object{"title": "Leather boots"}, "good", "poor")
	r.favour("boots", "good", "poor")
	p.until("polling stops", `() => looks === 2`)
	events := []api.Event{impression("forged")}
	for i, decision := range r.chooseMany(1000, func(int) object { return object{"product_id": "boots"} }) {
		if events = append(events, impression(decision.DecisionID)); decision.CreativeID == "good" && i%2 == 0 {
			events = append(events, click(decision.DecisionID))
		}
	}
	r.send(events...)
	assert.NotContains(t, evaluate[string](p, `() => document.body.innerText`), "Lift")
	evaluate[any](p, `() => { delete document.hidden; document.dispatchEvent(new Event("visibilitychange")) }`)

	uplift := decoded[api.Uplift](r.get("/v1/reports/uplift"))
	require.NotNil(t, uplift.Lift)
	p.see("Impressions 1,000", fmt.Sprintf("Lift over the holdout %+.1f%%", 100*uplift.Lift.Estimate), uplift.Summary, "1 rejected", "Leather boots")
	p.seeImages(".race img", 2)
	assert.Regexp(t, `^(>99|9\d|100)%,`, evaluate[string](p, `() => [...document.querySelectorAll(".race strong")].map(share => share.innerText).join()`))
	p.audit()
	p.press("By day")
	p.see("Impressions a day 1K")
	p.press("Leather boots")
	p.see("good is the winner")
}

func (c chromium) testProduct(t *testing.T) {
	r := start(t)
	r.stockPictured("boots", object{"price": "129 EUR"}, "good", "poor")
	r.favour("boots", "good", "poor")
	p := c.signIn(t, r.caller, "catalogue/boots")
	p.see("€129.00", "good is the winner", "Clicks 200 (10.00%)", "The starter VAM gives every image the same visual prior")
	p.seeImages(".creative img", 2)
	p.press("By day")
	p.see("good 50% poor 50%")

	p.press("Pause good")
	p.see("With one active creative")
	assert.Equal(t, "poor", r.choose("boots").CreativeID)
	p.press("Resume good")
	p.see("good is the winner")

	p.upload(map[string][]byte{"good.png": drawing(7), "notes.png": []byte("not a picture")})
	p.see("notes.png:", "so this is no ranking")
	p.seeImages(".candidates img", 1)
	p.press("Add good.png")
	p.seeImages(".creative img", 3)
	assert.Equal(t, "good-2", r.product("boots").Creatives[2].ID)
	assert.Equal(t, [2]int64{4000, 240}, r.totals("boots"), "the creative of the same name keeps its counts")
	p.audit()

	p.press("Pause product")
	p.see("This product is paused")
	p.expected = []string{"status of 404"}
	p.visit("catalogue/sandals")
	p.see(`"sandals"`, "Try again")
}

func (c chromium) testCatalogue(t *testing.T) {
	r := start(t)
	feed := bytes.NewBufferString("id,title,price\nbad,Priceless,plenty\n")
	for i := range 28 {
		fmt.Fprintf(feed, "p%02d,%s number %d,9.50 USD\n", i, []string{"Hat", "Scarf"}[i%2], i)
	}
	p := c.signIn(t, r.caller, "catalogue")
	p.see("No products yet")
	p.upload(map[string][]byte{"feed.csv": feed.Bytes()})
	p.see("Dry run: nothing changed", "New 28", "Rejected 1", "plenty")
	assert.Empty(t, decoded[api.ProductPage](r.get("/v1/products")).Products)
	p.press("Import 28 rows")
	p.see("Imported", "Hat number 0")

	p.press("Next")
	p.see("Page 2", "Scarf number 27")
	p.audit()
	p.press("Previous")
	p.see("Hat number 0")
	p.fill("Search products", "scarf 27")
	p.seeNo("Hat number")
	p.press("Scarf number 27")
	p.see("This product has no creatives yet")
	evaluate[any](p, `() => history.back()`)
	p.see("Export", "Scarf number 27")
	p.fill("Search products", "gloves")
	p.see("No product matches")
	assert.Contains(t, string(p.download("Export", "catalogue.csv")), "Scarf number 27")

	p.press("Add a product")
	p.submit("Id", "a/b?c")
	p.see("This product has no creatives yet")
	r.product("a/b?c")
}

func (c chromium) testStudio(t *testing.T) {
	r := start(t, "--public-url=https://ads.example")
	for _, id := range []string{"boots", "cap", "gloves", "hat", "scarf", "socks"} {
		r.stockPictured(id, object{"title": "Fine " + id}, "front")
	}
	r.post("/v1/history", object{"events": []object{{"user_id": "u1", "product_id": "gloves"}}}).ok()
	p := c.signIn(t, r.caller, "studio")
	p.see("No campaigns yet")
	p.press("New campaign")
	p.submit("Id", "spring")
	p.see("Composed by rules")
	p.submit("User id", "u1")
	p.focus("button", "Remove gloves from History")

	p.fill("Pinned", "scarf")
	p.press("Add Fine scarf to Pinned")
	p.fill("Excluded", "hat")
	p.press("Add Fine hat to Excluded")
	p.until("every alternative obeys", `() => !document.querySelector("[aria-busy=true]") && [...document.querySelectorAll(".alternative")]
		.every(bundle => bundle.innerText.includes("Fine scarf") && !bundle.innerText.includes("Fine hat"))`)
	p.press("Save to the campaign")
	p.see("Saved to spring")
	campaign := decoded[api.Campaign](r.get("/v1/campaigns/spring"))
	assert.Equal(t, [][]api.ID{{"scarf"}, {"hat"}}, [][]api.ID{campaign.Pinned, campaign.Excluded})

	p.submit("New slogan", "Warm for less")
	p.seeImages(`.alternative img[alt="A banner: Warm for less"]`, 1)
	p.submit("Slogan slogan-", "Warmer still")
	p.seeImages(`.alternative img[alt="A banner: Warmer still"]`, 1)
	p.audit()

	size := evaluate[[2]int](p, `() => ["width", "height"].map(name => +document.querySelector(".stage img").getAttribute(name))`)
	banner, err := png.DecodeConfig(bytes.NewReader(p.download("Download", "spring-1.png")))
	require.NoError(t, err)
	assert.Equal(t, size, [2]int{banner.Width, banner.Height})
	p.press("Embed")
	p.see("https://ads.example/ads/campaigns/spring?key=PUBLISHABLE_KEY")
	p.press("Copy")
	p.see("Copied")
	p.audit()
	p.do(chromedp.KeyEvent(kb.Escape))
	p.seeNo("PUBLISHABLE_KEY")
	assert.Zero(t, r.totals("scarf"), "previews count nothing")
}

func (c chromium) testModels(t *testing.T) {
	r := start(t)
	version := registrytest.Variant(t, models.Conna(), 1)
	card := "# About\n\n" + markup + "\n\n| a | b |\n|---|---|\n| in | table |\n\n[a link](javascript:alert(1)) ![a picture](https://pictures.example/x)"
	require.NoError(t, os.WriteFile(filepath.Join(version.Dir, "README.md"), []byte(card), 0o600))
	percent := func() int { return decoded[api.Model](r.get("/v1/models/conna-demo")).Versions[0].Percent }

	p := c.signIn(t, r.caller, "models")
	p.see("Hit ratio", "This starter gives every image the same score")
	p.press("Add a version")
	p.upload(map[string][]byte{"model.zip": version.Zip(t)})
	p.submit("Model", "conna-demo")
	p.see(version.ID + " No traffic")
	p.submit("Percent of users for "+version.ID, "25")
	p.see(version.ID + " 25% of the traffic")
	assert.Equal(t, 25, percent())
	p.press("Model card")
	p.see(markup, "in table", "a link a picture")
	assert.Zero(t, evaluate[int](p, `() => document.querySelectorAll(".prose :is(a, img, script)").length`))
	p.audit()

	p.press("Promote " + version.ID)
	p.see(version.ID + " 100% of the traffic")
	p.press("Roll back")
	p.see(version.ID + " No traffic")
	assert.Zero(t, percent())
}

func (c chromium) testReference(t *testing.T) {
	p := c.signIn(t, start(t).caller, "api")
	p.see("Choose a creative for a product")
	evaluate[any](p, `() => document.querySelectorAll(".operation").forEach(operation => operation.open = true)`)
	p.until("every operation is drawn", `n => document.querySelectorAll(".operation .snippet").length === n`, len(operations()))
	p.fill("Search operations", "post /v1/counts")
	p.seeNo("/v1/select")
	p.see(`--json '{"batch_id":"BATCH_ID","counts":[{"product_id":"PRODUCT_ID"`, "clicks integer · from 0 required At most impressions.")
	p.audit()
}

const markup = `<img src=x onerror=alert(1)>"'</p><script>alert(2)</script>&amp;`

func (c chromium) testMarkupStaysText(t *testing.T) {
	r := start(t)
	id := markup + "/?#%"
	r.stockPictured(id, object{"title": markup, "category": markup}, id, "poor")
	r.favour(id, id, "poor")
	r.send(impression(r.choose(id).DecisionID))
	r.put("/v1/slogans/"+url.PathEscape(id), object{"text": markup}).ok()
	r.put("/v1/campaigns/"+url.PathEscape(id), object{"pinned": []string{id}}).ok()

	p := c.signIn(t, r.caller, "")
	showsAsText := func(heading string) {
		t.Helper()
		p.see(heading, markup)
		assert.Zero(t, evaluate[int](p, `() => document.querySelectorAll("body script, [onerror], [src=x]").length`), heading)
	}
	showsAsText("Traffic moves")
	p.press("Catalogue")
	showsAsText("Click rate Leader")
	p.press(markup)
	showsAsText("is the winner")
	p.press("Pause " + id)
	showsAsText("With one active creative")
	p.press("Studio")
	showsAsText("First choice")
	p.focus("input", "Slogan "+id)
	assert.Equal(t, markup, evaluate[string](p, `() => document.activeElement.value`))
	p.press("Embed")
	p.see("<iframe")
	assert.Regexp(t, `^<iframe src="[^"<>]+" width="\d+" [^<>]+></iframe>$`, evaluate[string](p, `() => document.querySelector("dialog pre").innerText`))
}

// testAdsOnAnotherSite pastes the console's embed codes into a shop's page.
func (c chromium) testAdsOnAnotherSite(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		io.WriteString(w, "<!doctype html><title>A shop</title>") //nolint:errcheck // the browser would say
	}))
	t.Cleanup(site.Close)
	r := start(t)
	for _, id := range []string{"single", "bundled", "beaconed"} {
		r.stockPictured(id, object{"title": id, "link": site.URL + "/" + id}, "front")
	}
	r.put("/v1/campaigns/spring", object{"products": []string{"bundled"}, "templates": []string{"medium-rectangle"}}).ok()
	counted := func(product string, want [2]int64) {
		t.Helper()
		eventually(t, fmt.Sprintf("%s has %v impressions and clicks", product, want), func() bool { return r.totals(product) == want })
	}

	console := c.signIn(t, r.caller, "")
	var page *tab
	for _, ad := range []struct{ screen, says, product string }{{"catalogue/single", "Posterior", "single"}, {"studio", "First choice", "bundled"}} {
		console.visit(ad.screen)
		console.see(ad.says)
		console.press("Embed")
		console.submit("Or make one", site.URL)
		console.see("The code now has a new key")
		code := evaluate[string](console, `() => document.querySelector("dialog pre").innerText`)
		require.NotContains(t, code, operatorKey)

		page = c.open(t, site.URL)
		evaluate[any](page, `code => new Promise(loaded => { document.body.innerHTML = code; document.body.firstChild.onload = () => loaded() })`, code)
		counted(ad.product, [2]int64{1, 0})
		page.do(chromedp.MouseClickXY(158, 158))
		counted(ad.product, [2]int64{1, 1})
	}

	key := r.newKey(object{"scope": "publishable", "origins": []string{site.URL}}).Secret
	assert.True(t, evaluate[bool](page, `async (gateway, key) => {
		const headers = { "Authorization": "Bearer " + key, "Content-Type": "application/json" };
		const reply = await fetch(gateway + "/v1/select", { method: "POST", headers, body: '{"product_id": "beaconed"}' });
		const { decision_id } = await reply.json();
		return navigator.sendBeacon(gateway + "/v1/events?key=" + key, JSON.stringify({ events: [{ type: "click", decision_id }] }));
	}`, r.url, key))
	counted("beaconed", [2]int64{1, 1})
}

func TestConsoleFiles(t *testing.T) {
	r := start(t).as("")
	page := r.get("/").ok()
	policy := page.header.Get("Content-Security-Policy")
	assert.True(t, strings.HasPrefix(policy, "default-src 'none';"), policy)
	assert.NotRegexp(t, `unsafe|http|\*`, policy)
	assert.Equal(t, http.StatusNotModified, r.with("If-None-Match", page.header.Get("ETag")).get("/").status)
	assert.Equal(t, "gzip", r.with("Accept-Encoding", "gzip").get("/console/vendor/uplot.js").ok().header.Get("Content-Encoding"))
	r.get("/console/app/absent.js").refused(http.StatusNotFound)
	r.get("/console/%2E%2E/console.go").refused(http.StatusNotFound)

	fromJSON, err := openapi3.NewLoader().LoadFromData(r.get("/openapi.json").ok().body)
	require.NoError(t, err)
	fromYAML, _ := contract()
	want, _ := fromYAML.MarshalJSON()
	got, _ := fromJSON.MarshalJSON()
	assert.JSONEq(t, string(want), string(got))
}

func TestConsoleFindsTheBusiestProducts(t *testing.T) {
	r := start(t)
	for id, impressions := range map[string]int{"a": 1, "b": 30, "c": 20, "d": 0} {
		r.stock(id, "front", "side")
		for range impressions {
			r.send(impression(r.choose(id).DecisionID))
		}
	}
	eventually(t, "b and c are the busiest", func() bool {
		busiest := decoded[api.ProductPage](r.get("/v1/reports/busiest?limit=2")).Products
		return len(busiest) == 2 && busiest[0].ID == "b" && busiest[1].ID == "c"
	})
	other := r.newKey(object{"scope": "serve", "advertiser": "other"}).Secret
	assert.Empty(t, decoded[api.ProductPage](r.as(other).get("/v1/reports/busiest")).Products)
}
