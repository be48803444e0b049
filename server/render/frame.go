package render

import (
	"image"
	"image/color"
	"math"

	"golang.org/x/image/draw"
)

// maxCrop is the greatest ratio between an image's proportions and its place's at which it is cropped.
const maxCrop = 1.6

// frame fits an image to a size without distorting it. A product on a plain background is shown
// whole, on more of that background. A scene is cropped; or, if that would lose too much, it is
// shown whole on a blur of itself.
func frame(img image.Image, size image.Point) *image.RGBA {
	src := reduce(img, max(1, min(img.Bounds().Dx()/size.X, img.Bounds().Dy()/size.Y)/2))
	dst := image.NewRGBA(image.Rectangle{Max: size})
	whole, crop := centred(dst.Rect, img.Bounds().Size()), centred(src.Rect, size)

	if background, ok := plainBorder(src); ok {
		draw.Draw(dst, dst.Rect, image.NewUniform(background), image.Point{}, draw.Src)
	} else if float64(size.X*size.Y) <= maxCrop*float64(whole.Dx()*whole.Dy()) {
		// Faces and necklines are near the top, so less is cut from there.
		draw.CatmullRom.Scale(dst, dst.Rect, src, crop.Sub(image.Pt(0, crop.Min.Y/2)), draw.Src, nil)
		return dst
	} else {
		blur := reduce(src.SubImage(crop), max(1, min(crop.Dx(), crop.Dy())/4))
		draw.ApproxBiLinear.Scale(dst, dst.Rect, blur, blur.Rect, draw.Src, nil)
	}
	draw.CatmullRom.Scale(dst, whole, src, src.Rect, draw.Src, nil)
	return dst
}

// reduce lays an image on white and averages squares of n×n pixels. For a large photo this is many
// times quicker than a good filter, which is kept for the last step.
func reduce(src image.Image, n int) *image.RGBA {
	dst := image.NewRGBA(image.Rectangle{Max: src.Bounds().Size().Div(n)})
	if n == 1 {
		draw.Draw(dst, dst.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(dst, dst.Rect, src, src.Bounds().Min, draw.Over)
		return dst
	}
	band := image.NewRGBA(image.Rect(0, 0, n*dst.Rect.Dx(), n))
	for y := range dst.Rect.Dy() {
		draw.Draw(band, band.Rect, src, src.Bounds().Min.Add(image.Pt(0, n*y)), draw.Src)
		for x := range dst.Rect.Dx() {
			var r, g, b, a int
			for row := range n {
				for p := band.Pix[band.PixOffset(n*x, row):][:4*n]; len(p) >= 4; p = p[4:] {
					r, g, b, a = r+int(p[0]), g+int(p[1]), b+int(p[2]), a+int(p[3])
				}
			}
			// Colours are multiplied by alpha, so white makes up what alpha lacks.
			paper := 0xff*n*n - a
			dst.SetRGBA(x, y, color.RGBA{uint8((r + paper) / (n * n)), uint8((g + paper) / (n * n)), uint8((b + paper) / (n * n)), 0xff})
		}
	}
	return dst
}

// centred returns the largest rectangle of the given proportions in the middle of another.
func centred(in image.Rectangle, proportions image.Point) image.Rectangle {
	w, h := float64(proportions.X), float64(proportions.Y)
	scale := min(float64(in.Dx())/w, float64(in.Dy())/h)
	size := image.Pt(max(1, int(math.Round(w*scale))), max(1, int(math.Round(h*scale))))
	return image.Rectangle{Max: size}.Add(in.Min).Add(in.Size().Sub(size).Div(2))
}

// plainBorder returns the colour of an image's edges, if they have only one.
func plainBorder(src *image.RGBA) (color.RGBA, bool) {
	const samples, tolerance = 32, 6
	corner, last := src.RGBAAt(0, 0), src.Rect.Max.Sub(image.Pt(1, 1))
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) <= tolerance }
	for i := range samples + 1 {
		x, y := i*last.X/samples, i*last.Y/samples
		for _, c := range []color.RGBA{src.RGBAAt(x, 0), src.RGBAAt(x, last.Y), src.RGBAAt(0, y), src.RGBAAt(last.X, y)} {
			if !near(c.R, corner.R) || !near(c.G, corner.G) || !near(c.B, corner.B) {
				return corner, false
			}
		}
	}
	return corner, true
}
