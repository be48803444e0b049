package render

import (
	"embed"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"vitrine/internal/fault"
)

// Limits on a template.
const (
	MaxTemplateBytes = 64 << 10

	maxSide        = 2400
	maxBoxes       = 64
	maxItemSlots   = 12
	maxSloganSlots = 6
	minSlotSide    = 8
	minFontSize    = 6
	maxFontSize    = 400
	maxLines       = 12
)

const templateVersion = 1

// Template is a valid layout of item and slogan slots. It must not be changed.
type Template struct {
	Width, Height          int
	ItemSlots, SloganSlots int
	Layout                 []byte // the JSON that it was parsed from

	root box
	card card
}

// box is a rectangle that holds one thing: a row or column of boxes, a slot, or fixed text.
type box struct {
	Row    []box  `json:"row"`
	Column []box  `json:"column"`
	Slot   string `json:"slot"`
	Text   string `json:"text"`

	Width   int     `json:"width"`
	Height  int     `json:"height"`
	Grow    float64 `json:"grow"`
	Padding int     `json:"padding"`
	Gap     int     `json:"gap"`
	Radius  int     `json:"radius"`
	Fill    fill    `json:"fill"`
	Font    style   `json:"font"`

	field string // where it is in the JSON
	index int    // among the slots of its kind
}

// The kinds of slot.
const (
	itemSlot   = "item"
	sloganSlot = "slogan"
)

// card is how every item slot looks.
type card struct {
	Fill    colour `json:"fill"`
	Radius  int    `json:"radius"`
	Padding int    `json:"padding"`
	Title   style  `json:"title"`
	Price   style  `json:"price"`
}

// style is how text is set.
type style struct {
	Size    float64 `json:"size"`
	MinSize float64 `json:"min_size"`
	Lines   int     `json:"lines"`
	Bold    bool    `json:"bold"`
	Align   string  `json:"align"`
	Colour  colour  `json:"color"`
}

// ParseTemplate reads a layout, as docs/banners.md describes it. Its errors are faults that name the field.
func ParseTemplate(layout []byte) (*Template, error) {
	if len(layout) > MaxTemplateBytes {
		return nil, fault.New(fault.TooLarge, "", "the layout has %d bytes; it may have %d", len(layout), MaxTemplateBytes)
	}
	doc := struct {
		Version int  `json:"version"`
		Card    card `json:"card"`
		box
	}{Version: templateVersion}
	if err := json.Unmarshal(layout, &doc, json.RejectUnknownMembers(true)); err != nil {
		return nil, jsonFault(err)
	}
	if doc.Version != templateVersion {
		return nil, fault.New(fault.Invalid, "version", "is %d; this program reads version %d", doc.Version, templateVersion)
	}

	t := &Template{Width: doc.Width, Height: doc.Height, Layout: layout, root: doc.box, card: doc.Card}
	c := checker{template: t}
	between(&c, "width", t.Width, minSlotSide, maxSide)
	between(&c, "height", t.Height, minSlotSide, maxSide)
	c.card(&t.card)
	c.box(&t.root, "")
	if t.ItemSlots == 0 {
		c.fail("", `the layout needs at least one {"slot": "item"}`)
	}
	if c.err == nil {
		c.room()
	}
	if c.err != nil {
		return nil, c.err
	}
	return t, nil
}

func jsonFault(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return fault.New(fault.Invalid, "", "the layout is not JSON: %v", err)
	}
	var field string
	for token := range semantic.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field = join(field, token)
		}
	}
	switch {
	case errors.Is(err, json.ErrUnknownName):
		return fault.New(fault.Invalid, field, "is not a field of a layout")
	case errors.Is(err, errColour), errors.Is(err, errFill):
		return fault.New(fault.Invalid, field, "%v", semantic.Err)
	case errors.Is(err, strconv.ErrSyntax):
		return fault.New(fault.Invalid, field, "must be a whole number")
	}
	return fault.New(fault.Invalid, field, "has a value of the wrong type")
}

func join(field, name string) string {
	return strings.TrimPrefix(field+"."+name, ".")
}

//go:embed templates/*.json
var builtInFiles embed.FS

// BuiltIn returns the templates that every advertiser has, by id. The map must not be changed.
func BuiltIn() map[string]*Template { return builtIn() }

var builtIn = sync.OnceValue(func() map[string]*Template {
	templates := map[string]*Template{}
	for _, file := range must(builtInFiles.ReadDir("templates")) {
		layout := must(builtInFiles.ReadFile("templates/" + file.Name()))
		templates[strings.TrimSuffix(file.Name(), ".json")] = must(ParseTemplate(layout))
	}
	return templates
})

// must is for what is compiled in, where an error is a bug.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
