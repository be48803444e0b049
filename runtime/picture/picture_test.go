package picture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/runtime/picture"
)

// Every file in testdata shows, when upright, a 48×32 card with these quarters, in reading order.
// In files named "clear" the white quarter is transparent, and in animations the next frame is black.
var quarters = [4]color.RGBA{{255, 0, 0, 255}, {0, 255, 0, 255}, {0, 0, 255, 255}, {255, 255, 255, 255}}

func quarter(bounds image.Rectangle, i int) image.Rectangle {
	half := bounds.Max.Div(2)
	return image.Rectangle{Max: half}.Add(image.Pt(i%2*half.X, i/2*half.Y))
}

func centre(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

func card(w, h int, order [4]int) image.Image {
	img := image.NewRGBA(image.Rect(0, 0, w, h))
	for i, which := range order {
		draw.Draw(img, quarter(img.Rect, i), image.NewUniform(quarters[which]), image.Point{}, draw.Src)
	}
	return img
}

func assertColour(t *testing.T, want color.RGBA, got color.Color) {
	t.Helper()
	c := color.RGBAModel.Convert(got).(color.RGBA)
	assert.InDeltaSlice(t, []uint8{want.R, want.G, want.B, want.A}, []uint8{c.R, c.G, c.B, c.A}, 6, "want %v, got %v", want, c)
}

func prepared(t testing.TB, data []byte) *picture.Pixels {
	t.Helper()
	pixels := new(picture.Pixels)
	require.NoError(t, picture.Prepare(pixels, data))
	return pixels
}

// assertCard checks that Inspect, Decode and Prepare all see the upright card.
func assertCard(t *testing.T, data []byte, want picture.Info, transparent bool) {
	t.Helper()
	info, err := picture.Inspect(data)
	require.NoError(t, err)
	assert.Equal(t, want, info)
	img, err := picture.Decode(data)
	require.NoError(t, err)
	require.Equal(t, image.Rect(0, 0, want.Width, want.Height), img.Bounds())
	pixels := prepared(t, data)
	for i, colour := range quarters {
		at := centre(quarter(image.Rect(0, 0, picture.Side, picture.Side), i))
		rgb := pixels[3*(at.Y*picture.Side+at.X):]
		assertColour(t, colour, color.RGBA{rgb[0], rgb[1], rgb[2], 255})
		if transparent && i == 3 {
			colour = color.RGBA{}
		}
		at = centre(quarter(img.Bounds(), i))
		assertColour(t, colour, img.At(at.X, at.Y))
	}
}

func samples(t testing.TB) map[string][]byte {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.*")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	files := map[string][]byte{}
	for _, path := range paths {
		files[filepath.Base(path)], err = os.ReadFile(path)
		require.NoError(t, err)
	}
	return files
}

func asJPEG(t testing.TB, img image.Image) []byte {
	t.Helper()
	var b bytes.Buffer
	require.NoError(t, jpeg.Encode(&b, img, &jpeg.Options{Quality: 90}))
	return b.Bytes()
}

func asPNG(t require.TestingT, img image.Image) []byte {
	var b bytes.Buffer
	require.NoError(t, png.Encode(&b, img))
	return b.Bytes()
}

func TestEveryFormatComesOutUprightInItsOwnColours(t *testing.T) {
	for name, data := range samples(t) {
		t.Run(name, func(t *testing.T) {
			mime := "image/" + strings.ReplaceAll(filepath.Ext(name)[1:], "jpg", "jpeg")
			assertCard(t, data, picture.Info{MIME: mime, Width: 48, Height: 32}, strings.HasPrefix(name, "clear"))
		})
	}
}

func TestJPEGOrientations(t *testing.T) {
	// Which of the card's quarters each stored quarter is, by EXIF's table. 0 and 9 are not in it.
	stored := [][4]int{
		{0, 1, 2, 3}, {0, 1, 2, 3}, {1, 0, 3, 2}, {3, 2, 1, 0}, {2, 3, 0, 1},
		{0, 2, 1, 3}, {1, 3, 0, 2}, {3, 1, 2, 0}, {2, 0, 3, 1}, {0, 1, 2, 3},
	}
	for _, size := range []image.Point{{96, 64}, {610, 450}} { // The larger is decoded at half size.
		for tag, order := range stored {
			t.Run(fmt.Sprint(size, tag), func(t *testing.T) {
				w, h := size.X, size.Y
				if 5 <= tag && tag <= 8 {
					w, h = h, w
				}
				plain := asJPEG(t, card(w, h, order))
				exif := fmt.Appendf([]byte("\xff\xe1\x00\x22Exif\x00\x00MM\x00*\x00\x00\x00\x08"),
					"\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00%c\x00\x00\x00\x00\x00\x00", tag)
				want := picture.Info{MIME: "image/jpeg", Width: size.X, Height: size.Y}
				assertCard(t, slices.Concat(plain[:2], exif, plain[2:]), want, false)
			})
		}
	}
}

func TestAFirstFrameKeepsItsPlaceOnTheCanvas(t *testing.T) {
	canvas := image.Rect(0, 0, 48, 32)
	var asGIF bytes.Buffer
	require.NoError(t, gif.EncodeAll(&asGIF, &gif.GIF{
		Image: []*image.Paletted{image.NewPaletted(quarter(canvas, 1), color.Palette{quarters[1]})}, Delay: []int{0},
		Config: image.Config{Width: 48, Height: 32},
	}))
	asWebP, err := os.ReadFile("testdata/partial/inset.webp")
	require.NoError(t, err)
	for _, data := range [][]byte{asGIF.Bytes(), asWebP} {
		img, err := picture.Decode(data)
		require.NoError(t, err)
		assert.Equal(t, canvas, img.Bounds())
		assertColour(t, quarters[1], img.At(36, 8))
		assertColour(t, color.RGBA{}, img.At(12, 8))
	}
}

// claiming returns a small PNG whose header claims a size.
func claiming(t *testing.T, w, h uint32) []byte {
	data := asPNG(t, image.NewGray(image.Rect(0, 0, 1, 1)))
	binary.BigEndian.PutUint32(data[16:], w)
	binary.BigEndian.PutUint32(data[20:], h)
	binary.BigEndian.PutUint32(data[29:], crc32.ChecksumIEEE(data[12:29]))
	return data
}

func TestRefusalsNameTheCause(t *testing.T) {
	large := asJPEG(t, card(600, 600, [4]int{0, 1, 2, 3}))
	for cause, c := range map[string]struct {
		data []byte
		code fault.Code
	}{
		"empty":                   {nil, fault.Invalid},
		"no known image format":   {[]byte("id,title\n1,hat\n"), fault.Invalid},
		"web page":                {[]byte("<!DOCTYPE html><title>404</title>"), fault.Invalid},
		"SVG":                     {[]byte(`<?xml version="1.0"?><svg/>`), fault.Invalid},
		"HEIC":                    {[]byte("\x00\x00\x00\x18ftypheic\x00\x00\x00\x00mif1heic"), fault.Invalid},
		"JPEG image is":           {large[:len(large)/2], fault.Invalid},
		"JPEG image is truncated": {large[:len(large)-2], fault.Invalid},
		"PNG image is corrupt":    {claiming(t, 50, 50), fault.Invalid},
		"20000×20000":             {claiming(t, 20000, 20000), fault.TooLarge},
		"1×1000000":               {claiming(t, 1, 1_000_000), fault.TooLarge},
		"1000 scans":              {slices.Concat(large, bytes.Repeat([]byte("\xff\xda"), 1000)), fault.TooLarge},
		"32 MiB":                  {slices.Concat(large, make([]byte, picture.MaxBytes)), fault.TooLarge},
	} {
		_, decoding := picture.Decode(c.data)
		for _, err := range []error{decoding, picture.Prepare(new(picture.Pixels), c.data)} {
			assert.Equal(t, c.code, fault.CodeOf(err), cause)
			assert.ErrorContains(t, err, cause)
		}
	}
}

func TestACutFileIsNeverTakenForAnImage(t *testing.T) {
	for name, data := range samples(t) {
		if strings.Contains(name, "animated") || name == "orientation-8.webp" {
			continue // Their first frame ends well before the file does.
		}
		for _, length := range []int{10, len(data) / 2, len(data) - 15} {
			_, err := picture.Decode(data[:length])
			assert.Equal(t, fault.Invalid, fault.CodeOf(err), "%s cut to %d bytes", name, length)
		}
	}
}

func FuzzPrepare(f *testing.F) {
	for name, data := range samples(f) {
		if filepath.Ext(name) != ".avif" { // It runs in a sandbox, and slowly.
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if info, err := picture.Inspect(data); err == nil && info.Width*info.Height > 1<<18 {
			t.Skip()
		}
		_, decoding := picture.Decode(data)
		code := fault.CodeOf(picture.Prepare(new(picture.Pixels), data))
		assert.NotEqual(t, fault.Internal, code)
		assert.Equal(t, fault.CodeOf(decoding), code)
	})
}
