package render

import (
	"cmp"
	"image"
	"math"
	"slices"
	"sort"

	"github.com/go-text/typesetting/di"
	"github.com/go-text/typesetting/shaping"
	"golang.org/x/image/math/fixed"
	"golang.org/x/text/unicode/bidi"
)

// em is the size at which text is shaped and outlines are kept. Unhinted text scales exactly, so
// one shaping serves every size that is tried.
const em = 1000

// alignments gives the share of a line's spare width that goes before it.
var alignments = map[string]float64{"": 0, "start": 0, "center": 0.5, "end": 1}

func lineHeight(size float64) int { return int(math.Ceil(1.16 * size)) }

// textJob is a text to be fitted into a room.
type textJob struct {
	text  string
	style style
	room  image.Point
}

// block is text that has been set.
type block struct {
	size   float64
	lines  int
	width  int // of the longest line
	glyphs []glyph
	mask   image.Alpha // the glyphs' ink, with the origin at the room's top left
}

func (b *block) height() int { return b.lines * lineHeight(b.size) }

// glyph is an outline whose origin is at x, y pixels from the block's top left.
type glyph struct {
	outline outline
	path    string // the outline, for SVG
	x, y    float64
}

// set fits the text, in the built-in fonts if a user's proves damaged.
func (f *Fonts) set(job textJob) (b *block) {
	if !survive(func() { b = f.fit(job) }) {
		b = defaultFonts().fit(job)
	}
	return b
}

// fit wraps the text, shrinks it as far as its style allows, and only then cuts it short.
func (f *Fonts) fit(job textJob) *block {
	text := f.drawable(job.text)
	if len(text) == 0 || job.room.X <= 0 || job.room.Y < lineHeight(job.style.MinSize) {
		return &block{}
	}
	pool := &f.regular
	if job.style.Bold {
		pool = &f.bold
	}
	t := pool.Get().(*typesetter)
	t.load(text)

	size := job.style.Size
	width := func() int { return int(float64(job.room.X) * em / size) }
	limit := func() int { return min(job.style.Lines, job.room.Y/lineHeight(size)) }
	lines, fits := t.wrapWords(width(), limit())
	for !fits && size > job.style.MinSize {
		size = max(job.style.MinSize, 0.96*size)
		lines, fits = t.wrapWords(width(), limit())
	}
	switch n := len(lines); {
	case !fits:
		lines = t.wrap(width(), limit(), shaping.WhenNecessary)
	case n > 1:
		// The narrowest measure that needs no more lines evens them out, and leaves no lone last word.
		narrowest := sort.Search(width(), func(w int) bool { _, fits := t.wrapWords(w, n); return fits })
		lines, _ = t.wrapWords(narrowest, n)
	}

	b := &block{size: size, lines: len(lines)}
	before := alignments[job.style.Align]
	if t.direction == di.DirectionRTL {
		before = 1 - before
	}
	for i, line := range lines {
		length := advance(line) * size / em
		b.width = max(b.width, int(math.Ceil(length)))
		// Capitals are about 0.7 em high; they are centred in the line, on a whole pixel to be sharp.
		baseline := math.Round((float64(i)+0.5)*float64(lineHeight(size)) + 0.35*size)
		b.place(line, before*(float64(job.room.X)-length), baseline)
	}
	pool.Put(t) // not deferred, since a panic may leave it in any state
	b.mask = b.rasterise(job.room.X)
	return b
}

// place adds a line's glyphs, from left to right.
func (b *block) place(line shaping.Line, x, baseline float64) {
	pixels := func(v fixed.Int26_6) float64 { return float64(v) / 64 * b.size / em }
	slices.SortFunc(line, func(a, b shaping.Output) int { return cmp.Compare(a.VisualIndex, b.VisualIndex) })
	for _, run := range line {
		for _, g := range run.Glyphs {
			if o := outlineOf(run.Face, g.GlyphID); len(o) > 0 {
				b.glyphs = append(b.glyphs, glyph{o, o.path(), x + pixels(g.XOffset), baseline - pixels(g.YOffset)})
			}
			x += pixels(g.Advance)
		}
	}
}

func advance(line shaping.Line) (width float64) {
	for _, run := range line {
		width += float64(run.Advance) / 64
	}
	return width
}

// typesetter shapes one paragraph at a time, and breaks it into lines.
type typesetter struct {
	faces     faceList
	segmenter shaping.Segmenter
	shaper    shaping.HarfbuzzShaper
	wrapper   shaping.LineWrapper

	text      []rune
	direction di.Direction
	runs      []shaping.Output
	ellipsis  shaping.Output
}

func (t *typesetter) load(text []rune) {
	t.shaper.SetFontCacheSize(len(t.faces))
	t.text, t.direction = text, directionOf(text)
	t.runs, t.ellipsis = t.shape(text), t.shape([]rune("…"))[0]
}

func (t *typesetter) shape(text []rune) (runs []shaping.Output) {
	input := shaping.Input{Text: text, RunEnd: len(text), Direction: t.direction, Size: fixed.I(em)}
	for _, run := range t.segmenter.Split(input, t.faces) {
		runs = append(runs, t.shaper.Shape(run))
	}
	return runs
}

// wrap ends with an ellipsis after limit lines, unless limit is 0. The lines are valid
// until the next call.
func (t *typesetter) wrap(width, limit int, policy shaping.LineBreakPolicy) []shaping.Line {
	// The wrapper trims the space at a line's end by changing its glyph.
	runs := slices.Clone(t.runs)
	for i := range runs {
		runs[i].Glyphs = slices.Clone(runs[i].Glyphs)
	}
	config := shaping.WrapConfig{Direction: t.direction, BreakPolicy: policy, TruncateAfterLines: limit, Truncator: t.ellipsis}
	lines, _ := t.wrapper.WrapParagraph(config, width, t.text, shaping.NewSliceIterator(runs))
	return lines
}

// wrapWords reports whether the whole text fits with no word broken.
func (t *typesetter) wrapWords(width, limit int) (lines []shaping.Line, fits bool) {
	lines = t.wrap(width, 0, shaping.Never)
	return lines, len(lines) <= limit && !slices.ContainsFunc(lines, func(l shaping.Line) bool { return advance(l) > float64(width) })
}

// directionOf follows the first letter that has a direction, as Unicode's rule P2 does.
func directionOf(text []rune) di.Direction {
	for _, r := range text {
		switch properties, _ := bidi.LookupRune(r); properties.Class() {
		case bidi.L:
			return di.DirectionLTR
		case bidi.R, bidi.AL:
			return di.DirectionRTL
		}
	}
	return di.DirectionLTR
}
