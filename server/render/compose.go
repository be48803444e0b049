package render

import (
	"cmp"
	"fmt"
	"image"
	"slices"

	"vitrine/internal/fault"
)

// scene is a banner with every choice made. It is drawn in this order: panels, photos, labels.
type scene struct {
	bounds image.Rectangle
	panels []panel
	photos []photo
	labels []label
	cards  []image.Rectangle // one for each item shown
}

type rounded struct {
	image.Rectangle
	radius int
}

func round(r image.Rectangle, radius int) rounded {
	return rounded{r, min(radius, r.Dx()/2, r.Dy()/2)}
}

// panel is the part of a shape that lies in rect, filled.
type panel struct {
	shape rounded
	rect  image.Rectangle
	fill  fill
}

// photo is a tile that covers rect, cut to a shape.
type photo struct {
	shape rounded
	rect  image.Rectangle
	tile  *tile
}

type label struct {
	block  *block
	at     image.Point
	colour colour
}

// composer makes the scene of one banner.
type composer struct {
	scene
	renderer *Renderer
	fonts    *Fonts
	card     card
	page     bool // whether the scene is for HTML
}

func (r *Renderer) compose(b Banner, page bool) (*scene, error) {
	t := b.Template
	c := composer{renderer: r, fonts: cmp.Or(b.Fonts, defaultFonts()), card: t.card, page: page}
	c.bounds = image.Rect(0, 0, t.Width, t.Height)
	c.paint(round(c.bounds, 0), fill{white, white})

	slogans := slices.DeleteFunc(slices.Clone(b.Slogans), func(s string) bool { return len(c.fonts.drawable(s)) == 0 })
	textOf := func(b *box) string {
		if b.Slot == sloganSlot {
			return slogans[b.index]
		}
		return b.Text
	}
	a := arranger{items: len(b.Items), slogans: len(slogans), textHeight: func(b *box, offered image.Point) int {
		return c.set(textOf(b), b.Font, offered).height()
	}}
	for _, p := range a.arrange(&t.root, c.bounds) {
		if p.box.Fill[0] != none {
			c.paint(round(p.rect, p.box.Radius), p.box.Fill)
		}
		if p.box.isText() {
			c.write(textOf(p.box), p.box.Font, p.content())
		} else if p.box.Slot == itemSlot && len(b.Items) > 0 { // a template that is one slot is placed even when vacant
			c.cards = append(c.cards, cardIn(p.content()))
		}
	}

	cards := make([]cardLayout, len(c.cards))
	for i, rect := range c.cards {
		cards[i] = c.newCard(b.Items[i], rect)
	}
	c.match(cards)
	for i, card := range cards {
		if err := c.drawCard(card); err != nil {
			return nil, fault.Within(fmt.Sprintf("items[%d]", i), err)
		}
	}
	return &c.scene, nil
}

func (c *composer) paint(shape rounded, f fill) {
	c.panels = append(c.panels, panel{shape, shape.Rectangle, f})
}

func (c *composer) set(text string, s style, room image.Point) *block {
	job := textJob{text, s, room}
	b, _ := cached(c.renderer.blocks, blockKey{c.fonts.key, job}, func() (*block, error) { return c.fonts.set(job), nil })
	return b
}

// write fits a text into a rectangle, halfway down it.
func (c *composer) write(text string, s style, rect image.Rectangle) {
	b := c.set(text, s, rect.Size())
	c.label(b, s, rect.Min.Add(image.Pt(0, (rect.Dy()-b.height())/2)))
}

func (c *composer) label(b *block, s style, at image.Point) {
	if len(b.glyphs) > 0 {
		c.labels = append(c.labels, label{b, at, s.Colour})
	}
}
