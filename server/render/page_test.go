package render

import (
	"bytes"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"
)

// attributes parses a page as a browser does, and lists its values by "element.attribute".
func attributes(t *testing.T, b Banner) map[string][]string {
	doc, err := html.Parse(bytes.NewReader(must(New(0).Render(b, HTML))))
	require.NoError(t, err)
	all := map[string][]string{}
	for node := range doc.Descendants() {
		if node.Type == html.ElementNode {
			all[node.Data] = append(all[node.Data], "")
		}
		for _, a := range node.Attr {
			all[node.Data+"."+a.Key] = append(all[node.Data+"."+a.Key], a.Val)
		}
	}
	return all
}

func TestPageLinksEachSlot(t *testing.T) {
	b := sample("leaderboard")
	b.ClickURL, b.PixelURL = "https://ads.example/click", "/pixel?a=1&b=2"
	b.Items[0].ClickURL, b.Items[1].ClickURL = b.ClickURL+"?slot=0&link=a%2Fb", b.ClickURL+"?slot=1"
	b.Items[2] = Item{ImageURL: "https://cdn.example/hat.jpg"}

	page := attributes(t, b)
	assert.Equal(t, []string{b.ClickURL, b.Items[0].ClickURL, b.Items[1].ClickURL, b.ClickURL}, page["a.href"])
	assert.Equal(t, []string{b.PixelURL}, page["img.src"])
	assert.True(t, strings.HasPrefix(page["image.href"][0], "data:image/jpeg;base64,"))
	assert.Equal(t, b.Items[2].ImageURL, page["image.href"][2])
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `"'></title></svg><script>alert(1)</script><a onclick="x"> & %d`
	b := sample("leaderboard")
	b.Slogans, b.ClickURL, b.PixelURL = []string{markup}, "https://ads.example/?"+markup, "javascript:alert(1)"
	b.Items = []Item{{Title: markup, Price: markup, ImageURL: "data:image/svg+xml," + markup, ClickURL: " java\nscript:alert(1)"}}

	page := attributes(t, b)
	assert.Empty(t, page["script"])
	assert.Empty(t, page["a.onclick"])
	assert.Empty(t, page["img"])
	assert.Equal(t, []string{""}, page["image.href"])
	assert.Equal(t, []string{b.ClickURL}, page["a.href"])
	assert.Equal(t, []string{markup}, page["a.aria-label"])
	assert.Equal(t, []string{markup + " " + markup}, page["rect.aria-label"])
}

func TestABrowserShowsWhatTheImageShows(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	r, b := New(1<<24), sample("medium-rectangle")
	b.PixelURL, b.ClickURL, b.Slogans[1] = "/pixel", "/click", "خصم 30% על הכל"
	b.Items[2].Image = nil

	var impressions atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path == b.PixelURL {
			impressions.Add(1)
			return
		}
		w.Header().Set("Content-Security-Policy", ContentSecurityPolicy)
		w.Header().Set("Content-Type", string(HTML))
		_, _ = w.Write(must(r.Render(b, HTML)))
	}))
	defer server.Close()

	dir := t.TempDir()
	shot := filepath.Join(dir, "shot.png")
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking " +
		"--disable-component-update --disable-sync --window-size=600,500")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	output, err := exec.CommandContext(t.Context(), chromium, append(args, "--user-data-dir="+dir, "--screenshot="+shot, server.URL)...).CombinedOutput()
	require.NoError(t, err, string(output))

	seen, drawn := must(png.Decode(bytes.NewReader(must(os.ReadFile(shot))))), must(r.compose(b, false)).draw()
	different := 0
	for y := range drawn.Rect.Dy() {
		for x := range drawn.Rect.Dx() {
			_, a, _, _ := seen.At(x, y).RGBA()
			_, b, _, _ := drawn.At(x, y).RGBA()
			if max(a, b)-min(a, b) > 0xffff/4 {
				different++
			}
		}
	}
	assert.Less(t, different, 75, "of 75,000 pixels; text that is off by one pixel changes thousands")
	assert.EqualValues(t, 1, impressions.Load())
}
