package render

import (
	"image"
	"image/color"
	"image/draw"
	"math"
)

func (s *scene) draw() *image.RGBA {
	dst := image.NewRGBA(s.bounds)
	for _, p := range s.panels {
		// Each row of a gradient at 45° is the row above, moved by a pixel.
		ramp := make([]byte, 0, 4*(p.rect.Dx()+p.rect.Dy()))
		for i, n := 0, p.rect.Dx()+p.rect.Dy(); i < n; i++ {
			c := p.fill[0].mix(p.fill[1], float64(i+1)/float64(n))
			ramp = append(ramp, c.R, c.G, c.B, c.A)
		}
		paste(dst, p.shape, p.rect, ramp, 4)
	}
	for _, p := range s.photos {
		paste(dst, p.shape, p.rect, p.tile.pixels.Pix, p.tile.pixels.Stride)
	}
	for _, l := range s.labels {
		mask := &l.block.mask
		draw.DrawMask(dst, mask.Rect.Add(l.at), image.NewUniform(color.RGBA(l.colour)), image.Point{}, mask, mask.Rect.Min, draw.Over)
	}
	return dst
}

// paste copies opaque pixels to the part of rect that lies in a shape, smoothing its corners.
func paste(dst *image.RGBA, shape rounded, rect image.Rectangle, pixels []byte, stride int) {
	area, radius := rect.Intersect(dst.Rect), shape.radius
	for y := area.Min.Y; y < area.Max.Y; y++ {
		to := dst.Pix[dst.PixOffset(area.Min.X, y):][:4*area.Dx()]
		from := pixels[(y-rect.Min.Y)*stride+4*(area.Min.X-rect.Min.X):]
		// dx and dy count pixels outwards from the centre of the nearest corner's arc.
		dy := max(shape.Min.Y+radius-y, y+1-shape.Max.Y+radius)
		if dy <= 0 {
			copy(to, from)
			continue
		}
		for x := range area.Dx() {
			dx := max(shape.Min.X+radius-area.Min.X-x, area.Min.X+x+1-shape.Max.X+radius)
			cover := 1.0
			if dx > 0 {
				cover = min(max(float64(radius)+0.5-math.Hypot(float64(dx)-0.5, float64(dy)-0.5), 0), 1)
			}
			for i := 4 * x; i < 4*x+3; i++ {
				to[i] = lerp(to[i], from[i], cover)
			}
		}
	}
}
