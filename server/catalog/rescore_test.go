package catalog

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/models"
	"vitrine/runtime/onnx/onnxtest"
	"vitrine/server/blob"
	"vitrine/server/fetch"
	"vitrine/server/registry"
	"vitrine/server/registry/registrytest"
	"vitrine/server/state"
	"vitrine/server/store/embedded"
	"vitrine/server/token"
)

const owner = "acme"

// rescoring is a catalogue that rescores only when a test says.
type rescoring struct {
	*Catalog
	t *testing.T
}

func newRescoring(t *testing.T) rescoring {
	backend, err := embedded.Open(filepath.Join(t.TempDir(), "store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, backend.Close()) })
	parts := Parts{Fetcher: fetch.New(fetch.Options{AllowPrivate: true}), Now: time.Now}
	parts.Store, err = state.Follow(t.Context(), backend)
	require.NoError(t, err)
	parts.Blobs, err = blob.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	parts.Keyring, err = token.OpenKeyring(t.Context(), parts.Store, time.Now)
	require.NoError(t, err)
	parts.Registry, err = registry.New(registry.Parts{Store: parts.Store, Blobs: parts.Blobs, Runtime: onnxtest.Open(t), Now: time.Now})
	require.NoError(t, err)
	t.Cleanup(parts.Registry.Close)
	return rescoring{New(parts), t}
}

func gray(t *testing.T, shade int) []byte {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, &image.Gray{Pix: []byte{byte(shade)}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)}))
	return file.Bytes()
}

func (c rescoring) put(id string, creative api.CreativeFields) error {
	row := api.ProductRow{ID: api.ID(id), ProductInput: api.ProductInput{Creatives: []api.CreativeInput{{ID: "a", CreativeFields: creative}}}}
	return c.PutOne(c.t.Context(), owner, row, PutOptions{})
}

func (c rescoring) promote(n int) string {
	v := registrytest.Variant(c.t, models.VAM(), n)
	_, err := c.parts.Registry.Put(c.t.Context(), owner, "eyes", v.Zip(c.t), 100)
	require.NoError(c.t, err)
	return v.ID
}

func (c rescoring) live() string {
	version, err := c.parts.Registry.VAMVersion(c.t.Context(), owner)
	require.NoError(c.t, err)
	return version
}

func (c rescoring) finish(version string) {
	for turn := 0; c.live() != version; turn++ {
		require.Less(c.t, turn, 100)
		require.NoError(c.t, c.Rescore(c.t.Context()))
	}
}

func (c rescoring) seenBy(id string) (versions []string) {
	product, err := c.Products.Get(c.t.Context(), owner, id)
	require.NoError(c.t, err)
	for _, view := range product.Creatives[0].Image.Views {
		versions = append(versions, view.VAM)
	}
	return versions
}

func TestImagesKeepTheViewsOfTheLastTwoVAMs(t *testing.T) {
	c := newRescoring(t)
	const products = 2*rescoreChunk + 1
	for i := range products {
		require.NoError(t, c.put(fmt.Sprint(i), api.CreativeFields{Image: gray(t, i%3)}))
	}
	require.NoError(t, c.put("bare", api.CreativeFields{}))
	require.NoError(t, c.put("lost", api.CreativeFields{Image: gray(t, 9)}))
	require.NoError(t, c.parts.Blobs.Delete(t.Context(), owner, blob.Hash(gray(t, 9))))

	older := c.live()
	for n := range 2 {
		newer := c.promote(n)
		assert.Equal(t, older, c.live())
		c.finish(newer)
		for i := range products {
			require.Equal(t, []string{older, newer}, c.seenBy(fmt.Sprint(i)))
		}
		assert.NotContains(t, c.seenBy("lost"), newer)
		assert.Empty(t, c.seenBy("bare"))
		older = newer
	}
}

func TestRescoringUndoesNoEdit(t *testing.T) {
	c := newRescoring(t)
	for _, id := range []string{"deleted", "paused", "replaced"} {
		require.NoError(t, c.put(id, api.CreativeFields{Image: gray(t, 0)}))
	}
	first, next := c.live(), c.promote(1)
	rows, err := c.Products.All(t.Context(), owner)
	require.NoError(t, err)

	require.NoError(t, c.Delete(t.Context(), owner, "deleted"))
	require.NoError(t, c.put("paused", api.CreativeFields{Paused: new(true)}))
	require.NoError(t, c.put("replaced", api.CreativeFields{Image: gray(t, 255)}))
	replaced, err := c.Products.Get(t.Context(), owner, "replaced")
	require.NoError(t, err)

	vams, release, err := c.parts.Registry.CurrentVAMs(t.Context(), owner)
	require.NoError(t, err)
	defer release()
	require.NoError(t, c.addViews(t.Context(), owner, rows, vams, true))
	rows, err = c.Products.All(t.Context(), owner)
	require.NoError(t, err)
	require.Len(t, rows, 2)
	assert.True(t, rows[0].Value.Creatives[0].Paused)
	assert.Equal(t, []string{first, next}, c.seenBy("paused"))
	assert.Equal(t, replaced, rows[1].Value)
}

func TestAVAMThatTakesOverDuringAWriteSeesItsImages(t *testing.T) {
	c := newRescoring(t)
	file, fetching, tookOver := gray(t, 0), make(chan struct{}), make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		close(fetching)
		select {
		case <-tookOver:
			_, _ = w.Write(file)
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(slow.Close)
	written := make(chan error, 1)
	go func() { written <- c.put("p", api.CreativeFields{ImageURL: slow.URL}) }()

	<-fetching
	next := c.promote(1)
	c.finish(next)
	close(tookOver)
	require.NoError(t, <-written)
	assert.Contains(t, c.seenBy("p"), next)
}
