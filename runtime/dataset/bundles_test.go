package dataset

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/runtime/conna"
)

func readBundles(text string) (log []Bundle, err error) {
	for b, err := range Bundles(strings.NewReader(text)) {
		if err != nil {
			return nil, err
		}
		log = append(log, b)
	}
	return log, nil
}

func TestBundlesTakesWhatToolsWrite(t *testing.T) {
	want := Bundle{
		User: "9007199254740993", History: []string{"1", "b"}, Items: []string{"3"}, Clicked: true,
		Time: time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC),
	}
	log, err := readBundles("\ufeff" +
		`{"user_id": 9007199254740993, "history": [1, "b"], "items": [3], "clicked": 1, "time": 1773480600}` + "\r\n\r\n" +
		`{"user_id": "9007199254740993", "history": ["1", "b"], "items": ["3"], "clicked": true, "time": "2026-03-14 09:30:00", "slogans": null, "template": null, "other": {}}` + "\n" +
		`{"items": ["3"], "clicked": false, "time": null}`)
	require.NoError(t, err)
	require.Equal(t, []Bundle{want, want, {Items: []string{"3"}}}, log)
}

func TestABadLineIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		`{"items": ["a"]}`:                                 `"clicked" is required`,
		`{"items": [], "clicked": true}`:                   `"items" must list`,
		`{"items": [1.5], "clicked": true}`:                `"items/0" must be a string or an integer`,
		`{"items": "a", "clicked": true}`:                  `"items" has the wrong type`,
		`{"items": ["a"], "clicked": "yes"}`:               `"clicked" must be true or false`,
		`{"items": ["a"], "clicked": true, "time": "May"}`: `"time" must be a time`,
		`{"items": ["a"], `:                                `is not one JSON object`,
		`[{"items": ["a"]}]`:                               `must be one JSON object`,
	} {
		_, err := readBundles(`{"items": ["a"], "clicked": true}` + "\n\n" + line)
		require.ErrorContains(t, err, "line 3: "+want)
		require.Equal(t, fault.Invalid, fault.CodeOf(err))
	}
}

func TestReadCatalog(t *testing.T) {
	c, err := ReadCatalog(strings.NewReader(`{"id": 7, "title": "Boots", "category": "shoes", "features": [0.5], "vam": "v"}
		{"id": "go", "type": "slogan", "text": "Go far"}`))
	require.NoError(t, err)
	require.Equal(t, Catalog{
		Products: []conna.Item{{ID: "7", Text: "Boots", Category: "shoes", Features: []float32{0.5}, VAM: "v"}},
		Slogans:  []conna.Item{{ID: "go", Text: "Go far"}},
	}, c)
}

func FuzzBundles(f *testing.F) {
	f.Add(`{"user_id": 1, "history": ["a"], "items": [2], "clicked": 0, "time": 1e30}`)
	f.Fuzz(func(t *testing.T, text string) {
		log, err := readBundles(text)
		require.NotEqual(t, fault.Internal, fault.CodeOf(err))
		for _, b := range log {
			require.NotEmpty(t, b.Items)
		}
	})
}
