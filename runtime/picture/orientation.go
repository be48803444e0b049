package picture

import (
	"bytes"
	"image"

	"github.com/bep/imagemeta"
)

// orientation says where an upright pixel is stored: swap x and y if transposed, and then mirror.
type orientation struct{ transposed, mirrorX, mirrorY bool }

var asStored orientation

// exifOrientations is indexed by the value of EXIF's tag.
var exifOrientations = [...]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transposed: true},
	6: {transposed: true, mirrorY: true},
	7: {transposed: true, mirrorX: true, mirrorY: true},
	8: {transposed: true, mirrorX: true},
}

// exif returns the reader of a format's orientation. As in browsers, broken metadata is no error.
func exif(format imagemeta.ImageFormat) func([]byte) orientation {
	return func(data []byte) (o orientation) {
		_, _ = imagemeta.Decode(imagemeta.Options{
			R: bytes.NewReader(data), ImageFormat: format, Sources: imagemeta.EXIF,
			ShouldHandleTag: func(tag imagemeta.TagInfo) bool {
				return tag.Tag == "Orientation" && tag.Namespace == "IFD0"
			},
			HandleTag: func(tag imagemeta.TagInfo) error {
				if v, ok := tag.Value.(uint16); ok && int(v) < len(exifOrientations) {
					o = exifOrientations[v]
				}
				return imagemeta.ErrStopWalking
			},
		})
		return o
	}
}

func (o orientation) upright(stored image.Point) image.Point {
	if o.transposed {
		return image.Pt(stored.Y, stored.X)
	}
	return stored
}

// turn copies packed pixels of depth bytes each from src, which has the given size, to dst, upright.
func (o orientation) turn(dst, src []byte, size image.Point, depth int) {
	first, right, down := 0, depth, size.X*depth
	if o.mirrorX {
		first, right = first+(size.X-1)*right, -right
	}
	if o.mirrorY {
		first, down = first+(size.Y-1)*down, -down
	}
	if o.transposed {
		right, down = down, right
	}
	upright := o.upright(size)
	for y := range upright.Y {
		for x := range upright.X {
			from := first + y*down + x*right
			copy(dst[(y*upright.X+x)*depth:], src[from:from+depth])
		}
	}
}
