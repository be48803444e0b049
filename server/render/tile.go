package render

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/jpeg"

	"vitrine/runtime/picture"
)

// tile is an item's image at the size of its place: pixels to draw, or for HTML an escaped URL.
type tile struct {
	pixels image.RGBA
	url    string
}

func (t *tile) bytes() int { return len(t.pixels.Pix) + len(t.url) }

func (r *Renderer) tile(item Item, size image.Point, page bool) (*tile, error) {
	if item.Image == nil {
		return &tile{url: webURL(item.ImageURL)}, nil
	}
	load := func() (*tile, error) {
		file, err := item.Image()
		if err != nil {
			return nil, err
		}
		src, err := picture.Decode(file)
		if err != nil {
			return nil, err
		}
		pixels := frame(src, size)
		if !page {
			return &tile{pixels: *pixels}, nil
		}
		var small bytes.Buffer
		err = jpeg.Encode(&small, pixels, &jpeg.Options{Quality: 80})
		return &tile{url: "data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(small.Bytes())}, err
	}
	if item.ImageKey == "" {
		return load()
	}
	return cached(r.tiles, tileKey{item.ImageKey, size, page}, load)
}
