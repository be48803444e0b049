package render

import (
	"cmp"
	"fmt"
	"image"

	"vitrine/internal/fault"
)

// checker validates a template, fills in its defaults and numbers its slots. It keeps the first fault.
type checker struct {
	template *Template
	boxes    int
	err      error
}

func (c *checker) fail(field, format string, args ...any) {
	if c.err == nil {
		c.err = fault.New(fault.Invalid, field, format, args...)
	}
}

func between[T int | float64](c *checker, field string, value, low, high T) {
	if value < low || value > high {
		c.fail(field, "is %v; it must be from %v to %v", value, low, high)
	}
}

func (c *checker) card(card *card) {
	card.Fill = cmp.Or(card.Fill, white)
	between(c, "card.radius", card.Radius, 0, maxSide)
	between(c, "card.padding", card.Padding, 0, maxSide)
	c.style(&card.Title, "card.title", 2)
	c.style(&card.Price, "card.price", 1)
}

func (c *checker) style(s *style, field string, lines int) {
	s.Size = cmp.Or(s.Size, 14)
	s.MinSize = cmp.Or(s.MinSize, max(minFontSize, 0.6*s.Size))
	s.Lines = cmp.Or(s.Lines, lines)
	s.Colour = cmp.Or(s.Colour, black)
	between(c, join(field, "size"), s.Size, minFontSize, maxFontSize)
	between(c, join(field, "min_size"), s.MinSize, minFontSize, s.Size)
	between(c, join(field, "lines"), s.Lines, 1, maxLines)
	if _, ok := alignments[s.Align]; !ok {
		c.fail(join(field, "align"), `is %q; it must be "start", "center" or "end"`, s.Align)
	}
}

func (c *checker) box(b *box, field string) {
	if c.boxes++; c.boxes > maxBoxes {
		c.fail(field, "a layout may have %d boxes", maxBoxes)
		return
	}
	b.field, b.Grow = field, cmp.Or(b.Grow, 1)
	between(c, join(field, "width"), b.Width, 0, maxSide)
	between(c, join(field, "height"), b.Height, 0, maxSide)
	between(c, join(field, "grow"), b.Grow, 0.01, 1000)
	between(c, join(field, "padding"), b.Padding, 0, maxSide)
	between(c, join(field, "gap"), b.Gap, 0, maxSide)
	between(c, join(field, "radius"), b.Radius, 0, maxSide)
	c.style(&b.Font, join(field, "font"), 3)

	contents := 0
	for _, has := range []bool{b.Row != nil, b.Column != nil, b.Slot != "", b.Text != ""} {
		if has {
			contents++
		}
	}
	if contents > 1 {
		c.fail(field, "a box may have only one of row, column, slot and text")
	}
	for i := range b.Row {
		c.box(&b.Row[i], join(field, fmt.Sprintf("row[%d]", i)))
	}
	for i := range b.Column {
		c.box(&b.Column[i], join(field, fmt.Sprintf("column[%d]", i)))
	}

	switch b.Slot {
	case "":
	case itemSlot:
		c.slot(b, &c.template.ItemSlots, maxItemSlots)
	case sloganSlot:
		c.slot(b, &c.template.SloganSlots, maxSloganSlots)
	default:
		c.fail(join(field, "slot"), "is %q; it must be %q or %q", b.Slot, itemSlot, sloganSlot)
	}
}

func (c *checker) slot(b *box, count *int, limit int) {
	b.index = *count
	if *count++; *count > limit {
		c.fail(join(b.field, "slot"), "a layout may have %d %s slots", limit, b.Slot)
	}
}

// room checks that, with every slot filled, each box lies within the banner and can show its content.
func (c *checker) room() {
	t := c.template
	bounds := image.Rect(0, 0, t.Width, t.Height)
	all := arranger{items: t.ItemSlots, slogans: t.SloganSlots}
	for _, p := range all.arrange(&t.root, bounds) {
		need, got := image.Pt(minSlotSide, minSlotSide), p.content().Size()
		switch {
		case p.box.isText():
			need.Y = max(need.Y, lineHeight(p.box.Font.MinSize))
		case p.box.Slot == "":
			need = image.Point{}
		}
		if !p.rect.In(bounds) {
			c.fail(p.box.field, "lies outside the banner")
		} else if got.X < need.X || got.Y < need.Y {
			c.fail(p.box.field, "is left %d×%d pixels, and needs at least %d×%d", got.X, got.Y, need.X, need.Y)
		}
	}
}
