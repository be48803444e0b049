package shop

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"strings"
	"sync"

	"eliasnaur.com/font/roboto/robotobold"
	"github.com/fogleman/gg"
	"github.com/golang/freetype/truetype"
)

// side is a creative's width and height in pixels.
const side = 500

// JPEG draws the creative, and returns its file.
func (c *Creative) JPEG() ([]byte, error) {
	var file bytes.Buffer
	err := jpeg.Encode(&file, c.Image(), &jpeg.Options{Quality: 92})
	return file.Bytes(), err
}

// Image draws the creative.
func (c *Creative) Image() image.Image {
	p := pen{gg.NewContext(side, side), side / 100}
	p.Scale(p.zoom, p.zoom)
	colour := c.product.colour
	c.backdrop.paint(p, colour)

	p.Push()
	p.ScaleAbout(c.framing.scale, c.framing.scale, 50, 52)
	p.SetRGBA(0, 0, 0, 0.13)
	p.DrawEllipse(50, 91, 33, 3.5)
	p.Fill()
	p.RotateAbout(c.framing.tilt, 50, 52)
	c.product.kind.draw(pen{p.Context, p.zoom * c.framing.scale}, colour.main, colour.main.mix(ink, 0.28), colour.main.mix(white, 0.5))
	p.Pop()

	if c.badge.name != "" {
		p.disc(c.badge.fill, 80, 20, 11.5)
		p.Identity()
		p.SetColor(white)
		p.SetFontFace(truetype.NewFace(badgeFont(), &truetype.Options{Size: 7 * p.zoom, GlyphCacheEntries: 4}))
		p.DrawStringAnchored(strings.ToUpper(c.badge.name), 80*p.zoom, 22.5*p.zoom, 0.5, 0)
	}
	return p.Image()
}

var badgeFont = sync.OnceValue(func() *truetype.Font {
	f, err := truetype.Parse(robotobold.TTF)
	if err != nil {
		panic(err) // the font is compiled in
	}
	return f
})

// rgb is an opaque colour, as 0xRRGGBB.
type rgb uint32

const (
	white rgb = 0xffffff
	cream rgb = 0xfff8ec
	ink   rgb = 0x252b3d
	steel rgb = 0x98a2b6
	wood  rgb = 0xb9814f
	gold  rgb = 0xffcf56
	leaf  rgb = 0x3fa56d
	pine  rgb = 0x27805a
)

func (c rgb) RGBA() (r, g, b, a uint32) {
	return color.RGBA{uint8(c >> 16), uint8(c >> 8), uint8(c), 0xff}.RGBA()
}

// mix moves the colour a share t of the way to another.
func (c rgb) mix(to rgb, t float64) (mixed rgb) {
	for shift := 0; shift < 24; shift += 8 {
		mixed |= rgb(float64(c>>shift&0xff)*(1-t)+float64(to>>shift&0xff)*t) << shift
	}
	return mixed
}

// colour is what a product comes in, with a second colour that sets it off.
type colour struct {
	name       string
	main, foil rgb
}

var colours = []colour{
	{"coral", 0xf4695b, 0x7fd6cb},
	{"indigo", 0x5b5fd6, 0xffc9a3},
	{"moss", 0x7da04b, 0xf9d3c0},
	{"teal", 0x17a2a0, 0xffd97a},
	{"rose", 0xee7ba6, 0xa9d4f5},
	{"amber", 0xf29d1f, 0x9fb8f5},
	{"sky", 0x3f9fe8, 0xffd3a1},
	{"plum", 0x9a55b5, 0xbfe6c3},
	{"rust", 0xc8602f, 0xb5dbe8},
	{"slate", 0x62769a, 0xffc2b8},
}

func studio(p pen, _ *colour) {
	p.flood(0xf4f4f2)
	p.box(0xe8e8e5, 0, 72, 100, 28, 0)
}

func dots(p pen, c *colour) {
	p.flood(c.main.mix(white, 0.86))
	for row := range 8 {
		for x := row % 2 * 8; x < 104; x += 16 {
			p.disc(c.main.mix(white, 0.7), float64(x+2), float64(row*14+1), 2)
		}
	}
}

func arch(p pen, c *colour) {
	p.flood(c.foil.mix(white, 0.65))
	p.box(c.foil.mix(white, 0.15), 14, 8, 72, 130, 36)
	p.box(cream, 0, 76, 100, 24, 0)
}

func night(p pen, c *colour) {
	dark := c.main.mix(0x0c1020, 0.85)
	p.flood(dark)
	p.disc(dark.mix(c.main, 0.25), 50, 52, 48)
	p.disc(c.foil.mix(white, 0.2), 50, 52, 38)
}

func sunburst(p pen, c *colour) {
	p.flood(c.foil)
	p.SetColor(c.foil.mix(white, 0.35))
	const rays = 12
	for i := range rays {
		from := 2 * math.Pi * float64(i) / rays
		p.MoveTo(50, 52)
		p.DrawArc(50, 52, 80, from, from+math.Pi/rays)
		p.ClosePath()
	}
	p.Fill()
}

// pen draws flat shapes on a canvas 100 units square, with y downwards.
type pen struct {
	*gg.Context
	zoom float64 // pixels a unit, which gg does not apply to the widths of lines
}

func (p pen) flood(c rgb) {
	p.SetColor(c)
	p.Clear()
}

func (p pen) box(c rgb, x, y, w, h, radius float64) {
	p.SetColor(c)
	p.DrawRoundedRectangle(x, y, w, h, radius)
	p.Fill()
}

func (p pen) disc(c rgb, x, y, radius float64) {
	p.oval(c, x, y, radius, radius, 0)
}

// oval is an ellipse turned clockwise by some degrees.
func (p pen) oval(c rgb, x, y, rx, ry, degrees float64) {
	p.Push()
	defer p.Pop()
	p.RotateAbout(gg.Radians(degrees), x, y)
	p.SetColor(c)
	p.DrawEllipse(x, y, rx, ry)
	p.Fill()
}

// shape is a polygon with softened corners.
func (p pen) shape(c rgb, xy ...float64) {
	p.SetColor(c)
	p.trace(xy)
	p.Fill()
	p.line(c, 3, append(xy, xy[:2]...)...)
}

func (p pen) line(c rgb, width float64, xy ...float64) {
	p.trace(xy)
	p.stroke(c, width)
}

// arc runs between two angles, in degrees clockwise from three o'clock.
func (p pen) arc(c rgb, width, x, y, radius, from, to float64) {
	p.DrawArc(x, y, radius, gg.Radians(from), gg.Radians(to))
	p.stroke(c, width)
}

func (p pen) trace(xy []float64) {
	for i := 0; i < len(xy); i += 2 {
		p.LineTo(xy[i], xy[i+1])
	}
}

func (p pen) stroke(c rgb, width float64) {
	p.SetColor(c)
	p.SetLineWidth(width * p.zoom)
	p.Stroke()
}
