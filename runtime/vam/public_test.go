package vam

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"vitrine/internal/testkit"
)

// scoreFiles scores every nth image that a pattern matches in the public data.
func scoreFiles(t *testing.T, pattern string, nth int) (results []Result) {
	t.Helper()
	paths, err := filepath.Glob(testkit.Data(t, pattern))
	require.NoError(t, err)
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Ext(path) == "" })
	require.NotEmpty(t, paths)
	m := starter(t)
	for chunk := range slices.Chunk(paths, nth) {
		data, err := os.ReadFile(chunk[0])
		require.NoError(t, err)
		result, err := m.Score(t.Context(), data)
		require.NoError(t, err, chunk[0])
		results = append(results, result)
	}
	return results
}

func TestEveryPublicFormatIsScored(t *testing.T) {
	for _, result := range scoreFiles(t, "image-formats/*/*", 1) {
		assert.InDelta(t, 0.02, result.Score, 1e-6)
	}
}

// The eight files differ in a large numeral, so they cannot agree exactly.
func TestOrientationsOfOnePhotoHaveNearlyTheSameFeatures(t *testing.T) {
	results := scoreFiles(t, "image-formats/exif/*", 1)
	require.Len(t, results, 8)
	for i, result := range results {
		assert.Less(t, distance(results[0], result), 0.06, "orientation %d", i+1)
	}
}

func TestFeaturesOfRealImagesSpreadAsTheBanditExpects(t *testing.T) {
	results := append(scoreFiles(t, "photos/*", 8), scoreFiles(t, "ads/*", 8)...)
	for i := range Features {
		var shares []float64
		for _, result := range results {
			shares = append(shares, float64(result.Features[i])/result.Score)
		}
		t.Logf("feature %d spreads by %.2f of the score", i, stat.StdDev(shares, nil))
		assert.InDelta(t, 0.3, stat.StdDev(shares, nil), 0.15)
	}
}
