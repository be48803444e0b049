// Package picture decodes users' images, upright, and prepares them for the network. Training and
// serving both go through it, so they see the same pixels.
//
// It reads JPEG, PNG, GIF, WebP and AVIF; of an animation, the first frame. Data that is no such
// image is a fault.Invalid, and an image past the limits a fault.TooLarge. Neither names a field.
package picture

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"runtime"

	"golang.org/x/sync/semaphore"

	"vitrine/internal/fault"
)

// The limits, which take in a 64-megapixel photo. They are checked before any pixel is decoded.
const (
	MaxBytes  = 32 << 20
	MaxPixels = 1 << 26
	MaxSide   = 1 << 15
	maxScans  = 1000 // A progressive JPEG has about ten, and each is a pass over the whole image.
)

// Info describes an image. Its size is the upright one.
type Info struct {
	MIME          string
	Width, Height int
}

// Inspect reads an image's header and checks the limits. The pixels may still turn out to be corrupt.
func Inspect(data []byte) (Info, error) {
	s, err := open(data)
	if err != nil {
		return Info{}, err
	}
	size := s.orientation.upright(s.size)
	return Info{s.format.mime, size.X, size.Y}, nil
}

// Decode returns an image upright, with its transparency, and with its bounds at the origin.
func Decode(data []byte) (image.Image, error) {
	s, err := open(data)
	if err != nil {
		return nil, err
	}
	defer s.reserve()()
	img, err := s.decode()
	if err != nil || s.orientation == asStored {
		return img, err
	}
	upright := image.NewRGBA(image.Rectangle{Max: s.orientation.upright(s.size)})
	s.orientation.turn(upright.Pix, toRGBA(img).Pix, s.size, 4)
	return upright, nil
}

// source is an encoded image whose header is sound and within the limits.
type source struct {
	data        []byte
	format      *format
	size        image.Point // as stored
	orientation orientation
}

func open(data []byte) (*source, error) {
	if len(data) > MaxBytes {
		return nil, fault.New(fault.TooLarge, "", "the image is larger than the limit of %d MiB", MaxBytes>>20)
	}
	f, err := formatOf(data)
	if err != nil {
		return nil, err
	}
	config, err := f.config(bytes.NewReader(data))
	if err != nil {
		return nil, f.corrupt(err)
	}
	w, h := config.Width, config.Height
	if w <= 0 || h <= 0 {
		return nil, f.corrupt(errors.New("it has no pixels"))
	}
	if max(w, h) > MaxSide || w*h > MaxPixels {
		return nil, fault.New(fault.TooLarge, "", "the image is %d×%d, and the limit is %d megapixels and %d pixels a side",
			w, h, MaxPixels/1_000_000, MaxSide)
	}
	if f == jpegFormat && bytes.Count(data, []byte("\xff\xda")) > maxScans {
		return nil, fault.New(fault.TooLarge, "", "the JPEG image has more than %d scans", maxScans)
	}
	return &source{data, f, image.Pt(w, h), f.orientation(data)}, nil
}

func (s *source) decode() (img image.Image, err error) {
	// Images are decoded on a model's workers, where a library's panic would end the process.
	defer func() {
		if cause := recover(); cause != nil {
			img, err = nil, s.format.corrupt(fmt.Errorf("%v", cause))
		}
	}()
	if img, err = s.format.decode(bytes.NewReader(s.data)); err != nil {
		return nil, s.format.corrupt(err)
	}
	// An animation's first frame may cover only a part of the canvas.
	if canvas := (image.Rectangle{Max: s.size}); img.Bounds() != canvas {
		return onCanvas(img, canvas), nil
	}
	return img, nil
}

func (f *format) corrupt(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return fault.New(fault.Invalid, "", "the %s image is truncated", f.name)
	}
	return fault.New(fault.Invalid, "", "the %s image is corrupt or truncated: %v", f.name, cause)
}

// decoding counts the pixels being decoded in the whole process. A small file can hold a large
// image, so a limit on requests or bytes does not bound memory.
var decoding = semaphore.NewWeighted(MaxPixels + headroom)

// headroom lets a small image on each core pass while one of the largest is decoded.
var headroom = int64(runtime.GOMAXPROCS(0)) << 21

// reserve waits until the image may be decoded.
func (s *source) reserve() (release func()) {
	pixels := int64(s.size.X * s.size.Y)
	_ = decoding.Acquire(context.Background(), pixels) // It fails only when its context ends.
	return func() { decoding.Release(pixels) }
}
