package main

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"math/rand/v2"
	"os"
	"path/filepath"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"vitrine/runtime/picture"
)

// A variant is one way to make a creative from a photo.
type variant struct {
	zoom       float64 // from 1, the whole photo, to 1.6
	brightness float64 // from 0.7 to 1.3
	background int
	badge      bool
	corner     image.Point // of the badge, each coordinate 0 or 1
}

var backgrounds = []struct {
	colour color.RGBA
	effect float64
}{
	{color.RGBA{255, 255, 255, 255}, 0.15},
	{color.RGBA{250, 220, 150, 255}, 0.10},
	{color.RGBA{150, 190, 240, 255}, -0.05},
	{color.RGBA{50, 50, 55, 255}, -0.20},
}

func newVariant(random *rand.Rand) variant {
	return variant{
		1 + 0.6*random.Float64(), 0.7 + 0.6*random.Float64(), random.IntN(len(backgrounds)),
		random.IntN(2) == 0, image.Pt(random.IntN(2), random.IntN(2)),
	}
}

// appeal is the hidden rule, as a term of ln CTR. Shoppers like a close crop, a picture that is a
// little bright, a light background and a badge, which tells less against a warm one.
func (v variant) appeal() float64 {
	glare := v.brightness - 1.1
	appeal := 0.6*(v.zoom-1.3) - 3*glare*glare + backgrounds[v.background].effect
	switch {
	case v.badge && v.background == 1:
		appeal += 0.1
	case v.badge:
		appeal += 0.3
	}
	return appeal
}

func (v variant) draw(photo image.Image) []byte {
	const side, margin = 320, 24
	img := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.ApproxBiLinear.Scale(img, img.Rect.Inset(margin), photo, middle(photo, v.zoom), draw.Src, nil)
	background := backgrounds[v.background].colour
	for y := range side {
		for x := range side {
			c := img.RGBAAt(x, y)
			for _, level := range []*uint8{&c.R, &c.G, &c.B} {
				*level = uint8(min(255, float64(*level)*v.brightness))
			}
			if c.A == 0 {
				c = background
			}
			img.SetRGBA(x, y, c)
		}
	}
	if v.badge {
		label := image.NewRGBA(image.Rect(0, 0, 36, 18))
		draw.Draw(label, label.Rect, image.NewUniform(color.RGBA{215, 30, 40, 255}), image.Point{}, draw.Src)
		(&font.Drawer{Dst: label, Src: image.White, Face: basicfont.Face7x13, Dot: fixed.P(4, 14)}).DrawString("SALE")
		at := image.Rect(12, 12, 92, 52).Add(image.Pt(216*v.corner.X, 256*v.corner.Y))
		draw.ApproxBiLinear.Scale(img, at, label, label.Rect, draw.Src, nil)
	}
	return encode(img)
}

// middle returns the square in the middle of a photo that is 1/zoom of its shorter side.
func middle(photo image.Image, zoom float64) image.Rectangle {
	size := photo.Bounds().Size()
	side := int(float64(min(size.X, size.Y)) / zoom)
	return image.Rect(0, 0, side, side).Add(size.Sub(image.Pt(side, side)).Div(2))
}

func encode(img image.Image) []byte {
	var b bytes.Buffer
	_ = jpeg.Encode(&b, img, &jpeg.Options{Quality: 85}) // A buffer takes every write.
	return b.Bytes()
}

// readPhotos returns a folder's JPEGs, shuffled.
func readPhotos(dir string) (photos []image.Image, err error) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*.jpg"))
	if len(paths) < 30 {
		return nil, errors.New("the folder needs at least 30 files named *.jpg")
	}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(paths)) {
		data, err := os.ReadFile(paths[i])
		if err != nil {
			return nil, err
		}
		photo, err := picture.Decode(data)
		if err != nil {
			return nil, err
		}
		photos = append(photos, photo)
	}
	return photos, nil
}
