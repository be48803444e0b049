package picture

import (
	"bytes"
	"errors"
	"image"
	"io"
	"slices"

	"github.com/gen2brain/avif"
)

// isAVIF looks among all the file's brands, since the first may be the general "mif1".
func isAVIF(head []byte) bool {
	if len(head) < 12 || string(head[4:8]) != "ftyp" {
		return false
	}
	brands := head[:min(len(head), int(head[3]))]
	return bytes.Contains(brands, []byte("avif")) || bytes.Contains(brands, []byte("avis"))
}

func decodeAVIF(r io.Reader) (image.Image, error) {
	img, err := avif.Decode(r)
	if err != nil {
		return nil, err
	}
	rgba := toRGBA(img)
	if !written(rgba) {
		return nil, errors.New("its pixels cannot be decoded")
	}
	return rgba, nil
}

// written tells a picture from what the library returns, with no error, when a frame fails to decode:
// zeros, and whatever its sandbox's heap last held. Those have nothing to see, or else bright
// colour where alpha is zero, which colours multiplied by alpha cannot have.
func written(img *image.RGBA) (visible bool) {
	for p := range slices.Chunk(img.Pix, 4) {
		if p[3] == 0 && max(p[0], p[1], p[2]) > 64 {
			return false
		}
		visible = visible || p[3] > 0
	}
	return visible
}

// avifOrientation reads the two properties that AVIF has in place of EXIF's tag: quarter turns
// anticlockwise, and then a mirror. Each is a box of nine bytes, ahead of the pixels.
func avifOrientation(data []byte) (o orientation) {
	header, _, _ := bytes.Cut(data, []byte("mdat"))
	if _, turns, _ := bytes.Cut(header, []byte("\x00\x00\x00\x09irot")); len(turns) > 0 {
		o = exifOrientations[[...]int{1, 8, 3, 6}[turns[0]&3]]
	}
	if _, axis, _ := bytes.Cut(header, []byte("\x00\x00\x00\x09imir")); len(axis) > 0 {
		if leftRight := axis[0]&1 == 1; leftRight != o.transposed {
			o.mirrorX = !o.mirrorX
		} else {
			o.mirrorY = !o.mirrorY
		}
	}
	return o
}
