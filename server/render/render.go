// Package render draws a bundle as a banner: PNG, JPEG or HTML. A template and a bundle are
// composed into one scene, which every format then draws, so that they all look the same.
package render

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"image/png"
	"sync"

	"github.com/maypok86/otter/v2"

	"vitrine/internal/fault"
)

// Banner is what to draw. Items and slogans fill the template's slots in order. Any beyond the
// slots are left out, and slots left empty give their room to the rest.
type Banner struct {
	Template *Template
	Items    []Item
	Slogans  []string
	Fonts    *Fonts // nil for the built-in ones

	// Only HTML uses these, and either may be empty.
	PixelURL string // counts the impression
	ClickURL string // for a click outside the items
}

// Item is one product on a banner. Everything is optional.
type Item struct {
	// Image returns the image's file. It is called only if the renderer has not kept the image at
	// this size under ImageKey, which must change when the image does. With no key, nothing is kept.
	Image    func() ([]byte, error)
	ImageKey string
	ImageURL string // what HTML shows if there is no Image; the renderer never fetches it

	Title    string
	Price    string // as it is to be shown; see Price
	ClickURL string
}

// Format is a kind of file, named by its media type.
type Format string

// The formats.
const (
	PNG  Format = "image/png"
	JPEG Format = "image/jpeg"
	HTML Format = "text/html; charset=utf-8"
)

// Renderer draws banners, and keeps the images that it has scaled and the texts that it has set.
// It is safe for concurrent use.
type Renderer struct {
	tiles  *otter.Cache[tileKey, *tile]
	blocks *otter.Cache[blockKey, *block]
}

type tileKey struct {
	image string
	size  image.Point
	page  bool
}

type blockKey struct {
	fonts string
	job   textJob
}

// New returns a renderer that keeps about cacheBytes of images and texts.
func New(cacheBytes uint64) *Renderer {
	const overhead, perGlyph = 512, 1024
	return &Renderer{
		tiles: otter.Must(&otter.Options[tileKey, *tile]{
			MaximumWeight: max(1, cacheBytes/4*3),
			Weigher:       func(_ tileKey, t *tile) uint32 { return uint32(overhead + t.bytes()) },
		}),
		blocks: otter.Must(&otter.Options[blockKey, *block]{
			MaximumWeight: max(1, cacheBytes/4),
			Weigher: func(key blockKey, b *block) uint32 {
				return uint32(overhead + len(key.job.text) + perGlyph*len(b.glyphs) + len(b.mask.Pix))
			},
		}),
	}
}

// Render returns the banner as a file. It fails only if an item's image cannot be read.
func (r *Renderer) Render(b Banner, format Format) ([]byte, error) {
	s, err := r.compose(b, format == HTML)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	switch format {
	case PNG:
		err = pngEncoder.Encode(&file, s.draw())
	case JPEG:
		err = jpeg.Encode(&file, s.draw(), &jpeg.Options{Quality: 90})
	case HTML:
		s.writePage(&file, b)
	default:
		err = fault.New(fault.Invalid, "", "%q is not a banner's format", format)
	}
	return file.Bytes(), err
}

// cached returns the value under a key, which concurrent callers make only once.
func cached[K comparable, V any](cache *otter.Cache[K, V], key K, load func() (V, error)) (V, error) {
	return cache.Get(context.Background(), key, otter.LoaderFunc[K, V](func(context.Context, K) (V, error) { return load() }))
}

var pngEncoder = png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: &pngBuffers{}}

type pngBuffers struct{ pool sync.Pool }

func (p *pngBuffers) Put(b *png.EncoderBuffer) { p.pool.Put(b) }

func (p *pngBuffers) Get() *png.EncoderBuffer {
	b, _ := p.pool.Get().(*png.EncoderBuffer)
	return b
}
