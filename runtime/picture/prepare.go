package picture

import (
	"image"
	"image/color"
	"image/draw"

	"vitrine/runtime/picture/internal/halfjpeg"
)

// Side is the width and height of a prepared image.
const Side = 224

// Pixels is a prepared image: rows from the top, with a byte each of red, green and blue a pixel.
type Pixels [Side * Side * 3]byte

// Prepare fills dst with the whole image, upright, on white, and stretched to a square.
func Prepare(dst *Pixels, data []byte) error {
	s, err := open(data)
	if err != nil {
		return err
	}
	defer s.reserve()()
	img, err := s.decodeSmall()
	if err != nil {
		return err
	}
	if s.orientation == asStored {
		square(dst, img)
		return nil
	}
	stored := new(Pixels)
	square(stored, img)
	s.orientation.turn(dst[:], stored[:], image.Pt(Side, Side), 3)
	return nil
}

// decodeSmall decodes at half size where that is quicker and still leaves enough pixels.
func (s *source) decodeSmall() (image.Image, error) {
	if s.format == jpegFormat && min(s.size.X, s.size.Y) >= 2*Side {
		if img, ok := halfjpeg.Decode(s.data, s.size); ok {
			return img, nil
		}
	}
	return s.decode()
}

// square resizes first and converts colours after, so that only Side² pixels are converted.
func square(dst *Pixels, img image.Image) {
	w, h := img.Bounds().Dx(), img.Bounds().Dy()
	if img, ok := img.(*image.YCbCr); ok {
		last := img.COffset(w-1, h-1)
		cw, ch := last%img.CStride+1, last/img.CStride+1
		y := plane{img.Y, img.YStride, w, h}.resize(1)[0]
		cb := plane{img.Cb, img.CStride, cw, ch}.resize(1)[0]
		cr := plane{img.Cr, img.CStride, cw, ch}.resize(1)[0]
		for i := range Side * Side {
			dst[3*i], dst[3*i+1], dst[3*i+2] = color.YCbCrToRGB(y[i], cb[i], cr[i])
		}
		return
	}
	rgba := toRGBA(img)
	channels := plane{rgba.Pix, rgba.Stride, 4 * w, h}.resize(4)
	for i, alpha := range channels[3] {
		// The colours are multiplied by alpha, so white shows through by what alpha lacks.
		for c := range 3 {
			dst[3*i+c] = min(channels[c][i], alpha) + (255 - alpha)
		}
	}
}

// toRGBA returns packed pixels, which are img's own if it has them.
func toRGBA(img image.Image) *image.RGBA {
	if rgba, ok := img.(*image.RGBA); ok && rgba.Stride == 4*rgba.Rect.Dx() {
		return rgba
	}
	return onCanvas(img, img.Bounds())
}

func onCanvas(img image.Image, canvas image.Rectangle) *image.RGBA {
	rgba := image.NewRGBA(canvas)
	draw.Draw(rgba, img.Bounds(), img, img.Bounds().Min, draw.Src)
	return rgba
}
