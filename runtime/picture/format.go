package picture

import (
	"bytes"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"regexp"

	"github.com/bep/imagemeta"
	"github.com/gen2brain/avif"
	"golang.org/x/image/webp"

	"vitrine/internal/fault"
)

// format is a kind of file. The image package's registry is not used: any import can add to it.
type format struct {
	name, mime  string
	matches     func(head []byte) bool
	config      func(io.Reader) (image.Config, error)
	decode      func(io.Reader) (image.Image, error)
	orientation func(data []byte) orientation
}

var (
	jpegFormat = &format{"JPEG", "image/jpeg", startsWith("\xff\xd8\xff"), jpeg.DecodeConfig, jpeg.Decode, exif(imagemeta.JPEG)}
	formats    = []*format{
		jpegFormat,
		{"PNG", "image/png", startsWith("\x89PNG\r\n\x1a\n"), png.DecodeConfig, png.Decode, exif(imagemeta.PNG)},
		{"GIF", "image/gif", startsWith("GIF8"), gif.DecodeConfig, gif.Decode, exif(imagemeta.GIF)},
		{"WebP", "image/webp", isWebP, webp.DecodeConfig, decodeWebP, exif(imagemeta.WebP)},
		{"AVIF", "image/avif", isAVIF, avif.DecodeConfig, decodeAVIF, avifOrientation},
	}
)

// lookalikes are what people send by mistake, and the advice for each.
var lookalikes = []struct {
	head   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`(?i)<html|<!doctype html`), "this is a web page"},
	{regexp.MustCompile(`(?i)<svg`), "this is an SVG drawing"},
	{regexp.MustCompile(`ftyp(hei[cx]|mif1)`), "this is a HEIC image"},
	{regexp.MustCompile(`^(II\*\x00|MM\x00\*)`), "this is a TIFF image"},
	{regexp.MustCompile(`^$`), "the image is empty"},
}

func formatOf(data []byte) (*format, error) {
	head := data[:min(len(data), 256)]
	for _, f := range formats {
		if f.matches(head) {
			return f, nil
		}
	}
	cause := "the data is in no known image format"
	for _, l := range lookalikes {
		if l.head.Match(head) {
			cause = l.advice
			break
		}
	}
	return nil, fault.New(fault.Invalid, "", "%s: use JPEG, PNG, GIF, WebP or AVIF", cause)
}

func startsWith(magic string) func([]byte) bool {
	return func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
}

func isWebP(head []byte) bool {
	return len(head) >= 12 && string(head[:4]) == "RIFF" && string(head[8:12]) == "WEBP"
}
