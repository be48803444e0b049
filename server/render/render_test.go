package render

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
)

var (
	red   = color.RGBA{0xff, 0, 0, 0xff}
	green = color.RGBA{0, 0xff, 0, 0xff}
	blue  = color.RGBA{0, 0, 0xff, 0xff}
)

func canvas(width, height int, c color.Color) *image.RGBA {
	img := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(img, img.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return img
}

func solid(c color.RGBA) Item {
	return Item{
		ImageKey: fmt.Sprint(c),
		Image: func() ([]byte, error) {
			var file bytes.Buffer
			err := png.Encode(&file, canvas(40, 30, c))
			return file.Bytes(), err
		},
		Title: "Linen shirt with long sleeves",
		Price: "$49.99",
	}
}

func sample(template string) Banner {
	return Banner{
		Template: BuiltIn()[template],
		Items:    []Item{solid(red), solid(green), solid(blue)},
		Slogans:  []string{"Up to 30% off this weekend", "Free delivery, free returns"},
	}
}

func centre(r image.Rectangle) image.Point { return r.Min.Add(r.Max).Div(2) }

func TestEachItemIsDrawnInItsSlot(t *testing.T) {
	r := New(1 << 24)
	for id := range BuiltIn() {
		b := sample(id)
		s, err := r.compose(b, false)
		require.NoError(t, err)
		for _, format := range []Format{PNG, JPEG} {
			img, name, err := image.Decode(bytes.NewReader(must(r.Render(b, format))))
			require.NoError(t, err)
			assert.EqualValues(t, format, "image/"+name)
			assert.Equal(t, image.Pt(b.Template.Width, b.Template.Height), img.Bounds().Size())
			for i, want := range []color.RGBA{red, green, blue} {
				at := centre(s.photos[i].rect)
				assert.Equal(t, want, color.Palette{red, green, blue, color.White, color.Black}.Convert(img.At(at.X, at.Y)), "%s, item %d", id, i)
			}
		}
	}
}

func TestAnyNumberOfItemsAndSlogans(t *testing.T) {
	r := New(1 << 24)
	for id, template := range BuiltIn() {
		for items := range 5 {
			for slogans := range 4 {
				b := Banner{
					Template: template,
					Items:    []Item{solid(red), {Title: "Gift card", Price: "$25"}, {}, solid(blue)}[:items],
					Slogans:  []string{"Up to 30% off this weekend, and free delivery on everything", "New in", "Unused"}[:slogans],
				}
				s, err := r.compose(b, false)
				require.NoError(t, err)
				require.Len(t, s.cards, min(items, 3))

				var taken []image.Rectangle
				for _, p := range s.photos {
					taken = append(taken, p.rect)
				}
				for _, l := range s.labels {
					left := l.at.Add(image.Pt(int(l.block.glyphs[0].x), 0))
					taken = append(taken, image.Rectangle{left, left.Add(image.Pt(l.block.width, l.block.height()))})
				}
				for i, rect := range taken {
					assert.True(t, rect.In(s.bounds), "%s with %d and %d: %v", id, items, slogans, rect)
					for _, other := range taken[:i] {
						assert.False(t, rect.Overlaps(other), "%s with %d and %d: %v and %v", id, items, slogans, rect, other)
					}
				}
			}
		}
	}
}

func TestEmptySlotsGiveUpTheirRoom(t *testing.T) {
	b := sample("medium-rectangle")
	b.Items, b.Slogans = b.Items[:1], []string{"🔥"}
	assert.Equal(t, []image.Rectangle{image.Rect(10, 10, 290, 240)}, must(New(0).compose(b, false)).cards)
}

func TestImagesAreReadOnceForAKey(t *testing.T) {
	r, b, reads := New(1<<24), sample("leaderboard"), 0
	b.Items[0].Image = func() ([]byte, error) { reads++; return solid(red).Image() }
	var group sync.WaitGroup
	files := make([][]byte, 4)
	for i := range files {
		group.Go(func() { files[i] = must(r.Render(b, PNG)) })
	}
	group.Wait()
	assert.Equal(t, 1, reads)
	assert.Equal(t, files[0], files[3])

	b.Items[0].ImageKey = ""
	assert.Equal(t, files[0], must(r.Render(b, PNG)))
	assert.Equal(t, 2, reads)
}

func TestTheCacheIsBounded(t *testing.T) {
	r, b := New(200_000), sample("leaderboard")
	for i := range 50 {
		b.Items[0].ImageKey, b.Slogans[0] = fmt.Sprint(i), fmt.Sprint("Offer ", i)
		must(r.compose(b, false))
	}
	r.tiles.CleanUp()
	r.blocks.CleanUp()
	assert.LessOrEqual(t, r.tiles.WeightedSize()+r.blocks.WeightedSize(), uint64(200_000))
	assert.Less(t, r.tiles.EstimatedSize(), 10)
}

func TestUnreadableImages(t *testing.T) {
	b, down := sample("leaderboard"), errors.New("the disk is gone")
	b.Items[1].Image = func() ([]byte, error) { return nil, down }
	_, err := New(0).Render(b, PNG)
	require.ErrorIs(t, err, down)

	b.Items[1].Image = func() ([]byte, error) { return []byte("no image"), nil }
	_, err = New(0).Render(b, PNG)
	assert.Equal(t, fault.Invalid, fault.CodeOf(err))
	assert.ErrorContains(t, err, "items[1]")
}

func TestFraming(t *testing.T) {
	paper := color.RGBA(white)
	framed := func(img *image.RGBA, stripe image.Rectangle) *image.RGBA {
		draw.Draw(img, stripe, image.NewUniform(red), image.Point{}, draw.Src)
		return frame(img, image.Pt(40, 40))
	}

	cutOut := framed(canvas(300, 400, color.Transparent), image.Rect(20, 20, 280, 380))
	assert.Equal(t, paper, cutOut.RGBAAt(2, 20), "a cut-out is shown whole, on white")
	assert.Equal(t, red, cutOut.RGBAAt(20, 5))

	scene := framed(canvas(400, 300, blue), image.Rect(0, 0, 40, 300))
	assert.Equal(t, blue, scene.RGBAAt(0, 20), "a scene is cropped")

	panorama := framed(canvas(400, 100, blue), image.Rect(0, 0, 40, 100))
	assert.Equal(t, red, panorama.RGBAAt(0, 20), "a panorama is shown whole")
	assert.Equal(t, blue, panorama.RGBAAt(0, 0), "on a blur of its middle")

	for _, size := range []image.Point{{1, 1}, {1, 3000}, {3000, 2}} {
		assert.True(t, framed(canvas(size.X, size.Y, blue), image.Rect(0, 0, 1, 1)).Opaque())
	}
}

// BenchmarkRender draws three 800×800 JPEGs: "warm" with all of it cached, and "cold" with none.
func BenchmarkRender(b *testing.B) {
	img := image.NewRGBA(image.Rect(0, 0, 800, 800))
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range img.Pix {
		img.Pix[i] = uint8(i%img.Stride/32 + i/img.Stride/8 + rng.IntN(16))
	}
	var file bytes.Buffer
	require.NoError(b, jpeg.Encode(&file, img, nil))

	for _, id := range []string{"medium-rectangle", "square"} {
		banner := sample(id)
		for i := range banner.Items {
			banner.Items[i].Image = func() ([]byte, error) { return file.Bytes(), nil }
		}
		run := func(name string, format Format, renderer func() *Renderer) {
			b.Run(id+"/"+name, func(b *testing.B) {
				size := len(must(renderer().Render(banner, format)))
				for b.Loop() {
					must(renderer().Render(banner, format))
				}
				b.ReportMetric(float64(size)/1000, "kB")
			})
		}
		warm := sync.OnceValue(func() *Renderer { return New(1 << 26) })
		run("html/warm", HTML, warm)
		run("jpeg/warm", JPEG, warm)
		run("png/warm", PNG, warm)
		run("jpeg/cold", JPEG, func() *Renderer { return New(1 << 26) })
	}
}
