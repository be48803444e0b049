package render

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"codeberg.org/go-fonts/dejavu/dejavusans"
	"codeberg.org/go-fonts/dejavu/dejavusansbold"
	"eliasnaur.com/font/roboto/robotobold"
	"eliasnaur.com/font/roboto/robotoregular"
	"github.com/go-text/typesetting/font"
	"github.com/go-text/typesetting/font/opentype"
	"github.com/go-text/typesetting/harfbuzz"
	"github.com/zeebo/xxh3"
	"golang.org/x/text/unicode/norm"

	"vitrine/internal/fault"
)

// MaxFontBytes is the size of the largest font. A font for all of Chinese, Japanese and Korean has about 20 MB.
const MaxFontBytes = 32 << 20

// Font is a valid TrueType or OpenType font.
type Font struct {
	font        *font.Font
	hash        xxh3.Uint128
	description font.Description
}

// ParseFont reads a TTF or OTF file. Its errors are faults.
func ParseFont(data []byte) (f *Font, err error) {
	if len(data) > MaxFontBytes {
		return nil, fault.New(fault.TooLarge, "", "the font has %d bytes; it may have %d", len(data), MaxFontBytes)
	}
	// WOFF is compressed, so its size would not bound the memory that it takes.
	if bytes.HasPrefix(data, []byte("wOF")) {
		return nil, fault.New(fault.Invalid, "", "the font is WOFF; convert it to TTF or OTF")
	}
	err = fault.New(fault.Invalid, "", "the font is damaged")
	survive(func() { f, err = parseFont(data) })
	return f, err
}

func parseFont(data []byte) (*Font, error) {
	face, err := font.ParseTTF(bytes.NewReader(data))
	if err != nil {
		return nil, fault.New(fault.Invalid, "", "the font is not a TTF or OTF file: %v", err)
	}
	for i, glyphs := 0, face.Cmap.Iter(); i < math.MaxUint16 && glyphs.Next(); i++ {
		if _, id := glyphs.Char(); len(outlineOf(face, id)) > 0 {
			return &Font{font: face.Font, hash: xxh3.Hash128(data), description: face.Describe()}, nil
		}
	}
	return nil, fault.New(fault.Invalid, "", "the font has no outlines; fonts of bitmaps, such as colour emoji, cannot be used")
}

// survive runs code that reads a user's font, and reports whether it got to its end. The font
// library panics on some damaged files, and reads parts of a font only when they are needed.
func survive(read func()) (ok bool) {
	defer func() { ok = recover() == nil }()
	read()
	return
}

func (f *Font) has(r rune) (found bool) {
	survive(func() { _, found = f.font.NominalGlyph(r) })
	return found
}

// Fonts is a list of fonts in order of preference: each character is drawn in the first that has
// it. Keep one for as long as its fonts stay the same, since it holds what shaping has worked out.
type Fonts struct {
	fonts         []*Font
	key           string
	regular, bold sync.Pool // of *typesetter
}

// NewFonts returns the given fonts followed by the built-in ones, which cover Latin, Greek,
// Cyrillic, Arabic, Hebrew and common symbols.
func NewFonts(fonts ...*Font) *Fonts {
	f := &Fonts{fonts: slices.Concat(fonts, builtInFonts())}
	for _, font := range fonts {
		f.key += fmt.Sprintf("%x", font.hash.Bytes())
	}
	f.regular.New = func() any { return &typesetter{faces: f.faces(font.WeightNormal)} }
	f.bold.New = func() any { return &typesetter{faces: f.faces(font.WeightBold)} }
	return f
}

var (
	defaultFonts = sync.OnceValue(func() *Fonts { return NewFonts() })
	builtInFonts = sync.OnceValue(func() (fonts []*Font) {
		for _, data := range [][]byte{robotoregular.TTF, robotobold.TTF, dejavusans.TTF, dejavusansbold.TTF} {
			fonts = append(fonts, must(ParseFont(data)))
		}
		return fonts
	})
)

// faces keeps the families in their order, and puts first in each the upright font nearest to a weight.
func (f *Fonts) faces(weight font.Weight) (faces faceList) {
	family := func(of *Font) int {
		return slices.IndexFunc(f.fonts, func(other *Font) bool { return other.description.Family == of.description.Family })
	}
	distance := func(of *Font) float64 { return math.Abs(float64(of.description.Aspect.Weight - weight)) }
	for _, next := range slices.SortedStableFunc(slices.Values(f.fonts), func(a, b *Font) int {
		return cmp.Or(
			cmp.Compare(family(a), family(b)),
			cmp.Compare(a.description.Aspect.Style, b.description.Aspect.Style),
			cmp.Compare(distance(a), distance(b)),
		)
	}) {
		face := font.NewFace(next.font)
		face.SetVariations([]font.Variation{{Tag: opentype.MustNewTag("wght"), Value: float32(weight)}})
		faces = append(faces, face)
	}
	return faces
}

// Missing lists, once each, the characters of a text that no font can draw. Banners leave them out.
func (f *Fonts) Missing(text string) (missing []string) {
	for _, r := range norm.NFC.String(text) {
		if !f.covers(r) && !slices.Contains(missing, string(r)) {
			missing = append(missing, string(r))
		}
	}
	return missing
}

func (f *Fonts) covers(r rune) bool {
	return unicode.IsSpace(r) || harfbuzz.IsDefaultIgnorable(r) ||
		!unicode.IsControl(r) && slices.ContainsFunc(f.fonts, func(f *Font) bool { return f.has(r) })
}

// maxRunes bounds the work of setting a text. It is more than any slot shows legibly.
const maxRunes = 500

// drawable returns what can be drawn of a text, as one paragraph.
func (f *Fonts) drawable(text string) []rune {
	runes := []rune(norm.NFC.String(text[:min(len(text), 4*maxRunes)]))
	runes = slices.DeleteFunc(runes[:min(len(runes), maxRunes)], func(r rune) bool { return !f.covers(r) })
	// Spaces that do not break are kept.
	words := strings.FieldsFunc(string(runes), func(r rune) bool {
		return unicode.IsSpace(r) && !strings.ContainsRune("\u00a0\u2007\u202f", r)
	})
	return []rune(strings.Join(words, " "))
}

type faceList []*font.Face

// ResolveFace returns the first face that has the character.
func (l faceList) ResolveFace(r rune) *font.Face {
	for _, face := range l {
		if _, ok := face.NominalGlyph(r); ok {
			return face
		}
	}
	return l[0]
}
