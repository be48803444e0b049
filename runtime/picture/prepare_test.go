package picture_test

import (
	"image"
	"image/color"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/draw"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
	"vitrine/runtime/picture"
)

func noise(w, h int, seed byte) *image.NRGBA {
	img := image.NewNRGBA(image.Rect(0, 0, w, h))
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(img.Pix)
	return img
}

// slowly prepares an image with x/image's general code.
func slowly(img image.Image) *picture.Pixels {
	square := image.NewRGBA(image.Rect(0, 0, picture.Side, picture.Side))
	draw.Draw(square, square.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.BiLinear.Scale(square, square.Rect, img, img.Bounds(), draw.Over, nil)
	pixels := new(picture.Pixels)
	for i := range picture.Side * picture.Side {
		copy(pixels[3*i:3*i+3], square.Pix[4*i:])
	}
	return pixels
}

func difference(a, b *picture.Pixels) (worst int, mean float64) {
	for i := range a {
		d := max(int(a[i])-int(b[i]), int(b[i])-int(a[i]))
		worst, mean = max(worst, d), mean+float64(d)/float64(len(a))
	}
	return worst, mean
}

// Transparent noise is the hardest case for aliasing and for compositing alike.
func TestPrepareAgreesWithAGeneralResizerAtAnySize(t *testing.T) {
	testkit.Check(t, func(rt *rapid.T) {
		w := rapid.IntRange(1, 3000).Draw(rt, "width")
		h := rapid.IntRange(1, min(3000, 60_000/w)).Draw(rt, "height")
		img := noise(w, h, rapid.Byte().Draw(rt, "seed"))
		var got picture.Pixels
		require.NoError(rt, picture.Prepare(&got, asPNG(rt, img)))
		worst, _ := difference(&got, slowly(img))
		assert.LessOrEqual(rt, worst, 5)
	})
}

// photo is smooth but for a little grain.
func photo(w, h int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	draw.Draw(img, img.Rect, image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.BiLinear.Scale(img, img.Rect, noise(20, 20, 1), image.Rect(0, 0, 20, 20), draw.Over, nil)
	grain := image.NewUniform(color.Alpha{A: 24})
	draw.DrawMask(img, img.Rect, noise(w, h, 2), image.Point{}, grain, image.Point{}, draw.Over)
	return img
}

func TestJPEGShortCutsChangeLittle(t *testing.T) {
	for _, size := range []image.Point{{1, 1}, {301, 203}, {448, 448}, {803, 601}} {
		data := asJPEG(t, photo(size.X, size.Y))
		whole, err := picture.Decode(data)
		require.NoError(t, err)
		_, mean := difference(prepared(t, data), slowly(whole))
		assert.Less(t, mean, 2.5, size) // The general code does not interpolate the colour planes.
	}
}

func BenchmarkPrepare(b *testing.B) {
	for name, data := range map[string][]byte{
		"JPEG 300×250":   asJPEG(b, photo(300, 250)),
		"JPEG 800×800":   asJPEG(b, photo(800, 800)),
		"JPEG 4000×3000": asJPEG(b, photo(4000, 3000)),
		"PNG 800×800":    asPNG(b, photo(800, 800)),
	} {
		b.Run(name, func(b *testing.B) {
			var pixels picture.Pixels
			for b.Loop() {
				require.NoError(b, picture.Prepare(&pixels, data))
			}
		})
	}
}
