package render

import (
	"image"
	"slices"
	"strings"
	"testing"

	japanese "eliasnaur.com/font/noto/sans/jp/regular"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/gofont/goregular"
	"pgregory.net/rapid"

	"vitrine/internal/fault"
	"vitrine/internal/testkit"
)

var plain = style{Size: 20, MinSize: 10, Lines: 2}

func setLine(fonts *Fonts, text string, bold bool) (paths []string) {
	s := plain
	s.Bold = bold
	for _, g := range fonts.set(textJob{text, s, image.Pt(1000, 30)}).glyphs {
		paths = append(paths, g.path)
	}
	return paths
}

func TestTextWrapsThenShrinksThenIsCut(t *testing.T) {
	set := func(words int) *block {
		return defaultFonts().set(textJob{strings.Repeat("sale ", words), plain, image.Pt(100, 50)})
	}
	short, wrapped, shrunk, cut := set(2), set(4), set(6), set(30)
	assert.Equal(t, []int{1, 2, 2, 2}, []int{short.lines, wrapped.lines, shrunk.lines, cut.lines})
	assert.Equal(t, []float64{20, 20, 10}, []float64{short.size, wrapped.size, cut.size})
	assert.True(t, 10 < shrunk.size && shrunk.size < 20)
	assert.Len(t, shrunk.glyphs, 6*len("sale"))
	assert.Equal(t, setLine(defaultFonts(), "…", false)[0], cut.glyphs[len(cut.glyphs)-1].path)
}

func TestTextFitsItsRoom(t *testing.T) {
	words := []string{"a", "Sale", "WWWWWWWWWWWWWWWWWWWWWW", "30%", "end-of-season", "crème", "خصم", "חינם", "(new)", "🔥", "\n", "\u200f", "\xff"}
	testkit.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(words), rapid.String()), 0, 30).Draw(t, "words"), " ")
		s := style{Size: 30, MinSize: 9, Lines: rapid.IntRange(1, 4).Draw(t, "lines"), Bold: rapid.Bool().Draw(t, "bold")}
		room := image.Pt(rapid.IntRange(30, 400).Draw(t, "width"), rapid.IntRange(0, 120).Draw(t, "height"))
		b := defaultFonts().set(textJob{text, s, room})
		assert.LessOrEqual(t, b.width, room.X)
		assert.LessOrEqual(t, b.height(), room.Y)
		assert.LessOrEqual(t, b.lines, s.Lines)
	})
}

func TestShaping(t *testing.T) {
	set := func(text string) []string { return setLine(defaultFonts(), text, false) }
	assert.Equal(t, set("é"), set("e\u0301"), "an accent composes")
	assert.Equal(t, slices.Concat(set("1"), set("2"), set("ב"), set("א")), set("אב 12"), "Hebrew runs leftwards, and its numbers rightwards")
	assert.NotContains(t, set("ببب"), set("ب")[0], "Arabic letters join")

	b := defaultFonts().set(textJob{"אב", plain, image.Pt(200, 30)})
	assert.Greater(t, b.glyphs[0].x, 150.0, "Hebrew starts at the right")
}

func TestMissingCharacters(t *testing.T) {
	const text = "Sale 送料 送 🔥\u200d\n€ Ω я א ب"
	assert.Equal(t, []string{"送", "料", "🔥"}, NewFonts().Missing(text))
	assert.Equal(t, setLine(NewFonts(), "Sale", false), setLine(NewFonts(), "Sale 送", false))

	fonts := NewFonts(must(ParseFont(japanese.TTF)))
	assert.Equal(t, []string{"🔥"}, fonts.Missing(text))
	assert.Len(t, setLine(fonts, "送料א", false), 3)
}

func TestAFamilyGivesItsNearestWeight(t *testing.T) {
	regular, bold := must(ParseFont(goregular.TTF)), must(ParseFont(gobold.TTF))
	both := NewFonts(bold, regular)
	assert.Equal(t, setLine(NewFonts(regular), "a", false), setLine(both, "a", false))
	assert.Equal(t, setLine(NewFonts(bold), "a", true), setLine(both, "a", true))
	assert.NotEqual(t, setLine(both, "a", false), setLine(both, "a", true))
}

func TestBadFonts(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a TTF or OTF": goregular.TTF[:2000],
		"is WOFF":          []byte("wOF2 and more"),
		"it may have":      make([]byte, MaxFontBytes+1),
	} {
		_, err := ParseFont(data)
		require.ErrorContains(t, err, want)
		assert.NotEqual(t, fault.Internal, fault.CodeOf(err))
	}
}

// A damaged font is either refused or can be drawn with.
func FuzzFont(f *testing.F) {
	f.Add(uint32(20), []byte{0xff, 0xff})
	f.Add(uint32(9000), []byte{0x7f, 0xff, 0x7f, 0xff})
	f.Fuzz(func(t *testing.T, at uint32, damage []byte) {
		data := slices.Clone(goregular.TTF)
		copy(data[int(at)%len(data):], damage)
		font, err := ParseFont(data)
		if err != nil {
			require.Equal(t, fault.Invalid, fault.CodeOf(err))
			return
		}
		assert.LessOrEqual(t, NewFonts(font).set(textJob{"Office crème 30%", plain, image.Pt(100, 50)}).height(), 50)
	})
}

func TestPrice(t *testing.T) {
	for want, got := range map[string]string{
		"$19.90":        Price(19.9, "USD"),
		"€1,200":        Price(1200, "EUR"),
		"¥4,980":        Price(4980, "JPY"),
		"CA$5":          Price(5, "CAD"),
		"CHF\u00a045":   Price(45, "CHF"),
		"ZZZ\u00a00.50": Price(0.5, "ZZZ"),
		"7.25":          Price(7.25, ""),
	} {
		assert.Equal(t, want, got)
	}
}
