package render

import (
	"image"
	"image/draw"
	"math"
	"strconv"

	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"golang.org/x/image/vector"
)

// outline is a glyph's contours, in whole thousandths of an em, with y downwards.
type outline []font.Segment

func outlineOf(face *font.Face, id font.GID) outline {
	if id == font.EmptyGlyph {
		return nil
	}
	data, _ := face.GlyphDataOutline(id)
	// The rasteriser's time grows with the length of an edge, which a damaged font could make anything.
	scale := func(v float32) float32 {
		return float32(min(max(math.Round(float64(v)*em/float64(face.Upem())), -8*em), 8*em))
	}
	o := make(outline, len(data.Segments))
	for i, s := range data.Segments {
		o[i].Op = s.Op
		for j, p := range s.ArgsSlice() {
			o[i].Args[j] = font.SegmentPoint{X: scale(p.X), Y: -scale(p.Y)}
		}
	}
	return o
}

var pathCommands = map[opentype.SegmentOp]byte{
	opentype.SegmentOpMoveTo: 'm',
	opentype.SegmentOpLineTo: 'l',
	opentype.SegmentOpQuadTo: 'q',
	opentype.SegmentOpCubeTo: 'c',
}

// path returns the outline as SVG path data, in relative coordinates because they are shorter.
func (o outline) path() string {
	var data []byte
	var at font.SegmentPoint
	for _, s := range o {
		data = append(data, pathCommands[s.Op])
		points := s.ArgsSlice()
		for i, p := range points {
			for j, v := range []float32{p.X - at.X, p.Y - at.Y} {
				if i+j > 0 && v >= 0 {
					data = append(data, ' ')
				}
				data = strconv.AppendInt(data, int64(v), 10)
			}
		}
		at = points[len(points)-1]
	}
	return string(data)
}

// rasterise draws the block's glyphs, with a margin for accents and tails that leave their line.
func (b *block) rasterise(width int) image.Alpha {
	bounds := image.Rect(0, 0, width, b.height()).Inset(-int(b.size/2) - 1)
	r := vector.NewRasterizer(bounds.Dx(), bounds.Dy())
	for _, g := range b.glyphs {
		x, y, scale := float32(g.x)-float32(bounds.Min.X), float32(g.y)-float32(bounds.Min.Y), float32(b.size/em)
		for _, s := range g.outline {
			p := s.Args
			for i := range p {
				p[i].X, p[i].Y = x+p[i].X*scale, y+p[i].Y*scale
			}
			switch s.Op {
			case opentype.SegmentOpMoveTo:
				r.ClosePath()
				r.MoveTo(p[0].X, p[0].Y)
			case opentype.SegmentOpLineTo:
				r.LineTo(p[0].X, p[0].Y)
			case opentype.SegmentOpQuadTo:
				r.QuadTo(p[0].X, p[0].Y, p[1].X, p[1].Y)
			case opentype.SegmentOpCubeTo:
				r.CubeTo(p[0].X, p[0].Y, p[1].X, p[1].Y, p[2].X, p[2].Y)
			}
		}
	}
	r.ClosePath()
	mask := image.NewAlpha(bounds)
	r.DrawOp = draw.Src
	r.Draw(mask, bounds, image.Opaque, image.Point{})
	return *mask
}
