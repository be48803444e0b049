package render

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"image"
	"net/url"
	"strings"
)

const pageStyle = "body{margin:0}svg{display:block;max-width:100%;height:auto}img{position:absolute;top:0}" +
	"a{outline:0}a:focus-visible rect{stroke:Highlight;stroke-width:4}"

// ContentSecurityPolicy is the policy to send with an HTML banner. It allows images and the page's
// one style sheet, and no script.
var ContentSecurityPolicy = func() string {
	hash := sha256.Sum256([]byte(pageStyle))
	return "default-src 'none'; img-src data: http: https:; style-src 'sha256-" +
		base64.StdEncoding.EncodeToString(hash[:]) + "'; base-uri 'none'; form-action 'none'"
}()

// writePage writes the scene as SVG in a page. Text is drawn from the same outlines as in an image,
// so no font is downloaded and no browser wraps it differently; labels carry it to screen readers.
// All that users wrote passes through html.EscapeString or webURL.
func (s *scene) writePage(w *bytes.Buffer, b Banner) {
	width, height := s.bounds.Dx(), s.bounds.Dy()
	slogans := html.EscapeString(cmp.Or(strings.Join(b.Slogans[:min(len(b.Slogans), b.Template.SloganSlots)], " – "), "Advertisement"))
	fmt.Fprintf(w, `<!doctype html><html><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">`+
		`<meta name="ad.size" content="width=%[1]d,height=%[2]d"><title>%[3]s</title><style>%[4]s</style></head><body>`+
		`<svg width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d">`, width, height, slogans, pageStyle)

	for i, p := range s.panels {
		paint := p.fill[0].String()
		if p.fill[0] != p.fill[1] {
			end := p.rect.Min.Add(image.Pt(1, 1).Mul((p.rect.Dx() + p.rect.Dy()) / 2))
			fmt.Fprintf(w, `<linearGradient id="f%d" gradientUnits="userSpaceOnUse" x1="%d" y1="%d" x2="%d" y2="%d">`+
				`<stop stop-color="%s"/><stop offset="1" stop-color="%s"/></linearGradient>`,
				i, p.rect.Min.X, p.rect.Min.Y, end.X, end.Y, p.fill[0], p.fill[1])
			paint = fmt.Sprintf("url(#f%d)", i)
		}
		fmt.Fprintf(w, `<rect %s fill="%s"/>`, clipped(w, p.shape, p.rect), paint)
	}
	for _, p := range s.photos {
		fmt.Fprintf(w, `<image %s preserveAspectRatio="xMidYMid slice" href="%s"/>`, clipped(w, p.shape, p.rect), p.tile.url)
	}
	s.writeLabels(w)

	writeLink(w, b.ClickURL, slogans, s.bounds)
	for i, rect := range s.cards {
		item := b.Items[i]
		writeLink(w, cmp.Or(item.ClickURL, b.ClickURL), html.EscapeString(cmp.Or(strings.TrimSpace(item.Title+" "+item.Price), "Product")), rect)
	}
	w.WriteString("</svg>")
	if pixel := webURL(b.PixelURL); pixel != "" {
		fmt.Fprintf(w, `<img src="%s" width="1" height="1" alt="">`, pixel)
	}
	w.WriteString("</body></html>")
}

// clipped writes a clip path of the shape, and returns the attributes of an element that covers rect within it.
func clipped(w *bytes.Buffer, shape rounded, rect image.Rectangle) string {
	if shape.radius == 0 {
		return position(rect)
	}
	id := w.Len()
	fmt.Fprintf(w, `<clipPath id="c%d"><rect %s rx="%d"/></clipPath>`, id, position(shape.Rectangle), shape.radius)
	return fmt.Sprintf(`%s clip-path="url(#c%d)"`, position(rect), id)
}

func position(r image.Rectangle) string {
	return fmt.Sprintf(`x="%d" y="%d" width="%d" height="%d"`, r.Min.X, r.Min.Y, r.Dx(), r.Dy())
}

// writeLabels defines each outline once, however often it is used.
func (s *scene) writeLabels(w *bytes.Buffer) {
	var paths []string
	ids := map[string]int{}
	for _, l := range s.labels {
		scale := l.block.size / em
		fmt.Fprintf(w, `<g fill="%s" transform="translate(%d %d)scale(%.5g)">`, l.colour, l.at.X, l.at.Y, scale)
		for _, g := range l.block.glyphs {
			id, ok := ids[g.path]
			if !ok {
				id, ids[g.path] = len(paths), len(paths)
				paths = append(paths, g.path)
			}
			fmt.Fprintf(w, `<use href="#g%d" x="%d" y="%d"/>`, id, int(g.x/scale), int(g.y/scale))
		}
		w.WriteString("</g>")
	}
	w.WriteString("<defs>")
	for id, path := range paths {
		fmt.Fprintf(w, `<path id="g%d" d="%s"/>`, id, path)
	}
	w.WriteString("</defs>")
}

// writeLink lays a link over a rectangle, or with no address only its name, which is already escaped.
func writeLink(w *bytes.Buffer, address, name string, rect image.Rectangle) {
	if address = webURL(address); address == "" {
		fmt.Fprintf(w, `<rect %s fill="none" role="img" aria-label="%s"/>`, position(rect), name)
		return
	}
	fmt.Fprintf(w, `<a href="%s" target="_blank" rel="noopener sponsored" aria-label="%s"><rect %s fill="transparent"/></a>`,
		address, name, position(rect))
}

// webURL returns an HTTP or relative address escaped for an attribute, and "" for any other.
func webURL(address string) string {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme != "" && u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	return html.EscapeString(u.String())
}
