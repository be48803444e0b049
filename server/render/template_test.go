package render

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
)

func TestBuiltInTemplates(t *testing.T) {
	got := map[string]string{}
	for id, template := range BuiltIn() {
		got[id] = fmt.Sprintf("%dx%d %d+%d", template.Width, template.Height, template.ItemSlots, template.SloganSlots)
	}
	assert.Equal(t, map[string]string{
		"medium-rectangle": "300x250 3+2",
		"leaderboard":      "728x90 3+2",
		"skyscraper":       "160x600 3+2",
		"square":           "1080x1080 3+2",
	}, got)
}

func TestBadTemplatesNameTheField(t *testing.T) {
	const item = `{"slot":"item"}`
	row := func(boxes string) string { return `{"width":300,"height":100,"row":[` + boxes + `]}` }
	for layout, want := range map[string]string{
		`{"width":`:                                           "the layout is not JSON",
		`[]`:                                                  "has a value of the wrong type",
		`{"version":2}`:                                       "version: is 2",
		`{"width":9000,"height":90}`:                          "width: is 9000",
		`{"width":300}`:                                       "height: is 0",
		`{"card":{"price":{"color":"red"}}}`:                  "card.price.color: must be a colour",
		row(`{"slot":"slogan"}`):                              "the layout needs at least one",
		row(item + `,{"slot":"logo"}`):                        `row[1].slot: is "logo"`,
		row(`{"slot":"item","colour":1}`):                     "row[0].colour: is not a field",
		row(`{"slot":"item","width":1.5}`):                    "row[0].width: must be a whole number",
		row(`{"slot":"item","gap":"wide"}`):                   "row[0].gap: has a value of the wrong type",
		row(`{"slot":"item","fill":["#fff"]}`):                "row[0].fill: must be a colour",
		row(`{"slot":"item","text":"Buy"}`):                   "row[0]: a box may have only one",
		row(`{"slot":"item","width":400}`):                    "row[0]: lies outside",
		row(`{"width":298},` + item):                          "row[1]: is left 2×100 pixels",
		row(item + `,{"text":"Buy","font":{"size":300}}`):     "row[1]: is left 150×100 pixels, and needs at least 8×209",
		row(item + `,{"text":"Buy","font":{"min_size":15}}`):  "row[1].font.min_size: is 15; it must be from 6 to 14",
		row(item + `,{"text":"Buy","font":{"align":"left"}}`): "row[1].font.align: is",
		row(strings.Repeat(item+",", 12) + item):              "row[12].slot: a layout may have 12 item slots",
		row(strings.Repeat("{},", 70) + item):                 "row[63]: a layout may have 64 boxes",
		strings.Repeat(" ", MaxTemplateBytes+1):               "the layout has 65537 bytes",
	} {
		_, err := ParseTemplate([]byte(layout))
		f, ok := errors.AsType[*fault.Error](err)
		if assert.True(t, ok, "%s gave %v", layout, err) {
			assert.True(t, strings.HasPrefix(f.Error(), want), "want %q, got %q", want, f)
		}
	}
}

// Whatever parses can be drawn, with any number of its slots filled.
func FuzzTemplate(f *testing.F) {
	f.Add(BuiltIn()["medium-rectangle"].Layout, uint8(3), uint8(2))
	f.Add(BuiltIn()["leaderboard"].Layout, uint8(1), uint8(0))
	f.Add([]byte(`{"width":40,"height":8,"slot":"item","card":{"padding":30,"radius":99}}`), uint8(1), uint8(1))
	f.Add([]byte(`{"width":9,"height":9,"slot":"item"}`), uint8(0), uint8(1))
	f.Add([]byte(`{"width":90,"height":60,"gap":4,"row":[{"slot":"slogan","grow":2,"fill":"#123"},{"column":[{"slot":"item","height":9}]}]}`), uint8(2), uint8(1))
	renderer, item := New(1<<20), solid(red)
	f.Fuzz(func(t *testing.T, layout []byte, items, slogans uint8) {
		template, err := ParseTemplate(layout)
		if err != nil {
			require.NotEqual(t, fault.Internal, fault.CodeOf(err), err)
			return
		}
		b := Banner{Template: template}
		for range items % 4 {
			b.Items = append(b.Items, item)
		}
		b.Slogans = []string{"Sale", "Free delivery"}[:slogans%3]
		s, err := renderer.compose(b, false)
		require.NoError(t, err)
		assert.True(t, s.draw().Opaque())
	})
}

func TestTheManualsTemplate(t *testing.T) {
	_, rest, _ := strings.Cut(string(must(os.ReadFile("../../docs/banners.md"))), "```json")
	layout, _, _ := strings.Cut(rest, "```")
	template, err := ParseTemplate([]byte(layout))
	require.NoError(t, err)
	assert.Equal(t, []int{1, 1}, []int{template.ItemSlots, template.SloganSlots})
}
