// Gallery writes the picture of the built-in templates in docs/banners.md, as a PNG on standard output.
package main

import (
	"bytes"
	"image"
	"image/png"
	"log"
	"os"

	"golang.org/x/image/draw"

	"vitrine/server/demo/shop"
	"vitrine/server/render"
)

// exhibits name products and slogans by their places in the shop's lists.
var exhibits = []struct {
	template          string
	place             image.Rectangle
	products, slogans []int
}{
	{"skyscraper", image.Rect(830, 10, 990, 610), []int{7, 15, 3}, []int{15, 1}},
	{"leaderboard", image.Rect(0, 0, 728, 90), []int{1, 9, 17}, []int{11, 5}},
	{"square", image.Rect(0, 100, 510, 610), []int{2, 10, 6}, []int{13, 0}},
	{"medium-rectangle", image.Rect(520, 100, 820, 350), []int{0, 21, 11}, []int{0, 1}},
	{"medium-rectangle", image.Rect(520, 360, 820, 610), []int{4}, []int{12}},
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	s, renderer := shop.New(), render.New(0)
	var bounds image.Rectangle
	for _, e := range exhibits {
		bounds = bounds.Union(e.place)
	}
	sheet := image.NewRGBA(bounds)
	for _, e := range exhibits {
		banner := render.Banner{Template: render.BuiltIn()[e.template]}
		for _, i := range e.products {
			p := s.Products[i]
			banner.Items = append(banner.Items, render.Item{Title: p.Title, Price: render.Price(p.Price, "USD"), Image: p.Creatives[0].JPEG})
		}
		for _, i := range e.slogans {
			banner.Slogans = append(banner.Slogans, s.Slogans[i].Text)
		}
		file, err := renderer.Render(banner, render.PNG)
		if err != nil {
			return err
		}
		img, err := png.Decode(bytes.NewReader(file))
		if err != nil {
			return err
		}
		draw.CatmullRom.Scale(sheet, e.place, img, img.Bounds(), draw.Src, nil)
	}
	return png.Encode(os.Stdout, sheet)
}
