package render

import (
	"image"
	"math"
)

// cardLayout is an item's card: a picture and a caption.
type cardLayout struct {
	card // with its type adjusted to the room

	item     Item
	rect     image.Rectangle
	pictured bool
	beside   bool // the caption is beside the picture, and not below
	inline   bool // the price is beside the title, and not below

	titleRoom    image.Point
	title, price *block
	caption      int // the caption's height, without padding
}

// cardIn keeps a card's proportions within reason, when empty slots have left it a long strip.
func cardIn(slot image.Rectangle) image.Rectangle {
	spare := image.Pt(max(0, slot.Dx()-5*slot.Dy()), max(0, slot.Dy()-slot.Dx()*8/3)).Div(2)
	return image.Rectangle{slot.Min.Add(spare), slot.Max.Sub(spare)}
}

func (c *composer) newCard(item Item, rect image.Rectangle) cardLayout {
	l := cardLayout{card: c.card, item: item, rect: rect}
	l.pictured = item.Image != nil || c.page && item.ImageURL != ""
	l.beside = 2*rect.Dx() > 3*rect.Dy()
	ems := float64(rect.Dx()) / l.Title.Size

	room := image.Pt(rect.Dx(), rect.Dy()/2) // the picture gets at least half of the card
	if l.beside {
		room, l.Title.Lines = image.Pt(rect.Dx()-l.pictureWidth(), rect.Dy()), maxLines
		if ems >= 18 {
			l.Padding, l.Title.Size, l.Price.Size = l.Padding*3/2, 1.35*l.Title.Size, 1.35*l.Price.Size
		}
	}
	room = room.Sub(image.Pt(2*l.Padding, 2*l.Padding))

	l.price = c.set(item.Price, l.Price, room)
	l.inline = l.pictured && !l.beside && ems >= 12 && 2*(l.price.width+l.Padding) < room.X
	switch {
	case l.inline:
		l.titleRoom = room.Sub(image.Pt(l.price.width+l.Padding, 0))
	case l.pictured || l.beside:
		l.titleRoom = room.Sub(image.Pt(0, l.price.height()))
	} // otherwise the title stands in for the picture
	l.title = c.set(item.Title, l.Title, l.titleRoom)
	return l
}

func (l cardLayout) pictureWidth() int {
	if !l.pictured {
		return 0
	}
	return min(l.rect.Dy(), l.rect.Dx()/2)
}

// match gives the cards one size of title, and those that are side by side one height of caption.
func (c *composer) match(cards []cardLayout) {
	size := math.Inf(1)
	for _, l := range cards {
		if l.title.lines > 0 {
			size = min(size, l.title.size)
		}
	}
	captions := map[int]int{} // by the cards' bottom edge
	for i := range cards {
		l := &cards[i]
		l.Title.Size = min(l.Title.Size, size)
		l.title = c.set(l.item.Title, l.Title, l.titleRoom)
		l.caption = l.title.height() + l.price.height()
		if l.inline {
			l.caption = max(l.title.height(), l.price.height())
		} else if l.title.lines > 0 && l.price.lines > 0 {
			l.caption += l.Padding / 3
		}
		if !l.beside {
			captions[l.rect.Max.Y] = max(captions[l.rect.Max.Y], l.caption)
		}
	}
	for i, l := range cards {
		if !l.beside && l.caption > 0 {
			cards[i].caption = captions[l.rect.Max.Y]
		}
	}
}

func (c *composer) drawCard(l cardLayout) error {
	shape := round(l.rect, l.Radius)
	c.paint(shape, fill{l.Fill, l.Fill})

	picture, text := l.rect, l.rect.Inset(l.Padding)
	switch {
	case l.beside && l.caption > 0:
		picture.Max.X = picture.Min.X + l.pictureWidth()
		text.Min = image.Pt(picture.Max.X+l.Padding, l.rect.Min.Y+(l.rect.Dy()-l.caption)/2)
		text.Max.Y = text.Min.Y + l.caption
	case l.caption > 0:
		text.Min.Y = text.Max.Y - l.caption
		picture.Max.Y = text.Min.Y - l.Padding
	}

	if l.inline {
		c.label(l.title, l.Title, text.Min.Add(image.Pt(0, (l.caption-l.title.height())/2)))
		price := l.Price
		price.Align = "end"
		c.write(l.item.Price, price, text)
	} else {
		c.label(l.title, l.Title, text.Min)
		c.label(l.price, l.Price, image.Pt(text.Min.X, text.Max.Y-l.price.height()))
	}

	switch {
	case picture.Empty():
	case l.pictured:
		tile, err := c.renderer.tile(l.item, picture.Size().Mul(c.density()), c.page)
		if err != nil {
			return err
		}
		c.photos = append(c.photos, photo{shape, picture, tile})
	default:
		tint := l.Price.Colour
		c.panels = append(c.panels, panel{shape, picture, fill{l.Fill.mix(tint, 0.06), l.Fill.mix(tint, 0.2)}})
		s := l.Title
		c.write(l.item.Title, style{1.6 * s.Size, s.MinSize, maxLines, true, "center", s.Colour}, picture.Inset(l.Padding))
	}
	return nil
}

// density is how many pixels of a photo go to one of the banner's. Phones show a small page at two or more.
func (c *composer) density() int {
	if c.page && c.bounds.Dx()*c.bounds.Dy() <= 300_000 {
		return 2
	}
	return 1
}
