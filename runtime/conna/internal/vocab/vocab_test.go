package vocab

import (
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
)

func TestWords(t *testing.T) {
	require.Equal(t,
		[]string{"category:home > lamps", "home", "lamps", "café", "lamp", "40w", "電", "球"},
		Words(Item{Category: "Home > Lamps", Text: "Café lamp, 40W電球 (lamp)"}))
	require.Empty(t, Words(Item{}))
}

func TestFeaturesOfAnotherVersionAreIgnored(t *testing.T) {
	v := Vocabulary{VAM: "one", Mean: []float32{1, 1}, Deviation: []float32{2, 4}}
	require.Equal(t, []float32{1, 1}, v.Features(Item{VAM: "one", Features: []float32{3, 5}}))
	require.Equal(t, []float32{0, 0}, v.Features(Item{VAM: "two", Features: []float32{3, 5}}))
	require.Equal(t, []float32{0, 0}, v.Features(Item{VAM: "one", Features: []float32{3}}))
}

func TestHistoryCountsAsTheDefinitionDoes(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		v := Vocabulary{Items: NewList([]string{"1", "2", "3", "4", "5", "6"})}
		for _, bundle := range rapid.SliceOf(rapid.SliceOfNDistinct(rapid.Int32Range(1, 6), 2, 4, rapid.ID)).Draw(t, "bundles") {
			v.Bundles = append(v.Bundles, slices.Sorted(slices.Values(bundle)))
		}
		slices.SortFunc(v.Bundles, slices.Compare)
		v.Bundles = slices.CompactFunc(v.Bundles, slices.Equal)
		without := rapid.SampledFrom(slices.Concat(v.Bundles, [][]int32{nil})).Draw(t, "without")
		ids := rapid.SliceOfN(rapid.Map(rapid.IntRange(1, 8), strconv.Itoa), 0, 70).Draw(t, "history")

		history := v.History(ids, without)

		ids = ids[max(0, len(ids)-MaxHistory):]
		absent := func(row int32) bool { return !slices.Contains(ids, strconv.Itoa(int(row))) }
		require.Len(t, history, len(slices.Compact(slices.Sorted(slices.Values(ids)))))
		for _, seen := range history {
			var clicks, age, bundles float64
			for i, id := range ids {
				if id == seen.ID {
					clicks, age = clicks+1, float64(len(ids)-1-i)
				}
			}
			for _, b := range v.Bundles {
				if slices.Contains(b, seen.Row) && !slices.ContainsFunc(b, absent) && !slices.Equal(b, without) {
					bundles++
				}
			}
			require.InDelta(t, math.Log(clicks), seen.Signals[1], 1e-6)
			require.InDelta(t, 1/math.Sqrt(1+age), seen.Signals[4], 1e-6)
			require.InDelta(t, math.Log1p(bundles), seen.Signals[5], 1e-6)
		}
	})
}
