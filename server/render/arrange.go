package render

import (
	"image"
	"math"
	"slices"
)

// placed is a box and where it goes.
type placed struct {
	box  *box
	rect image.Rectangle
}

func (p placed) content() image.Rectangle { return p.rect.Inset(p.box.Padding) }

func (b *box) isText() bool { return b.Slot == sloganSlot || b.Text != "" }

func (b *box) children() []box { return slices.Concat(b.Row, b.Column) }

// arranger shares out a banner's area among the boxes that have something to show.
type arranger struct {
	items, slogans int // how many slots of each kind are filled

	// textHeight, if set, says how much of the height that it is offered a text box will use.
	textHeight func(b *box, offered image.Point) int
}

// arrange places a box and all that it holds, from back to front.
func (a arranger) arrange(b *box, rect image.Rectangle) []placed {
	all := []placed{{b, rect}}
	children := slices.DeleteFunc(b.children(), a.vacant)
	inner, sizes := all[0].content(), make([]image.Point, len(children))

	// A column is worked out as a row, with the axes swapped.
	turn := func(p image.Point) image.Point { return p }
	if b.Column != nil {
		turn = func(p image.Point) image.Point { return image.Pt(p.Y, p.X) }
	}
	room := turn(inner.Size())
	gaps := b.Gap * (len(children) - 1)

	free, growth := room.X-gaps, 0.0
	for i, child := range children {
		sizes[i] = turn(image.Pt(child.Width, child.Height))
		if free -= sizes[i].X; sizes[i].X == 0 {
			growth += child.Grow
		}
	}

	used := gaps
	for i, child := range children {
		size := &sizes[i]
		if size.Y == 0 {
			size.Y = room.Y
		}
		if size.X == 0 {
			// Each takes its share of what is left, so that rounding loses no pixel.
			size.X = max(0, int(math.Round(float64(free)*child.Grow/growth)))
			free, growth = free-size.X, growth-child.Grow
			// Texts in a column close up, as the lines of one paragraph do.
			if b.Column != nil && child.isText() && child.Fill[0] == none && a.textHeight != nil {
				padding := image.Pt(2*child.Padding, 2*child.Padding)
				size.X = min(size.X, a.textHeight(&child, turn(*size).Sub(padding))+padding.Y)
			}
		}
		used += size.X
	}

	along := (room.X - used) / 2
	for i, size := range sizes {
		corner := inner.Min.Add(turn(image.Pt(along, (room.Y-size.Y)/2)))
		all = append(all, a.arrange(&children[i], image.Rectangle{corner, corner.Add(turn(size))})...)
		along += size.X + b.Gap
	}
	return all
}

// vacant reports whether the box has slots, of which none is filled. Its neighbours get its room.
func (a arranger) vacant(b box) bool {
	slots, filled := a.count(b)
	return slots > 0 && filled == 0
}

func (a arranger) count(b box) (slots, filled int) {
	switch {
	case b.Slot == itemSlot && b.index < a.items, b.Slot == sloganSlot && b.index < a.slogans:
		return 1, 1
	case b.Slot != "":
		return 1, 0
	}
	for _, child := range b.children() {
		s, f := a.count(child)
		slots, filled = slots+s, filled+f
	}
	return slots, filled
}
