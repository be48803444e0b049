package vam

import (
	"bytes"
	"image"
	"image/color"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx"
	"vitrine/runtime/onnx/onnxtest"
)

func starter(t testing.TB) *Model {
	t.Helper()
	m, err := Load(onnxtest.Open(t), models.VAM())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, m.Close()) })
	return m
}

// stripes returns a JPEG that looks different for each n.
func stripes(t testing.TB, n int) []byte {
	t.Helper()
	img := image.NewRGBA(image.Rect(0, 0, 120, 90))
	for y := range 90 {
		for x := range 120 {
			img.Set(x, y, color.RGBA{uint8(70 * n), uint8(x * n * n), uint8(y * (9 - n)), 255})
		}
	}
	var b bytes.Buffer
	require.NoError(t, jpeg.Encode(&b, img, nil))
	return b.Bytes()
}

// distance is the root mean square difference of two images' features, as a share of the score.
func distance(a, b Result) float64 {
	var sum float64
	for i := range Features {
		sum += math.Pow(float64(a.Features[i]-b.Features[i])/a.Score, 2)
	}
	return math.Sqrt(sum / Features)
}

func TestGraphsMatchPyTorch(t *testing.T) {
	folder, err := model.Open(models.VAM(), model.VAM)
	require.NoError(t, err)
	for provider, tolerance := range map[onnx.Provider]float64{onnx.CUDA: 0.01, onnx.CPU: 0.08} {
		// Both run on the CPU here.
		session, err := openGraph(onnxtest.Open(t), folder, plans[provider].graph)
		require.NoError(t, err)
		worst, _, err := referenceError(session, folder)
		require.NoError(t, err)
		t.Logf("%s is within %.2g of the score", plans[provider].graph, worst)
		assert.Less(t, worst, tolerance, provider)
		require.NoError(t, session.Close())
	}
}

func TestStarterHasAFlatScoreAndTellingFeatures(t *testing.T) {
	m := starter(t)
	a, err := m.Score(t.Context(), stripes(t, 1))
	require.NoError(t, err)
	b, err := m.Score(t.Context(), stripes(t, 5))
	require.NoError(t, err)
	assert.InDelta(t, 0.02, a.Score, 1e-7)
	assert.InDelta(t, 0.02, b.Score, 1e-7)
	assert.Len(t, a.Features, Features)
	assert.Greater(t, distance(a, b), 0.15)
}

func TestAnImageDoesNotDependOnItsBatch(t *testing.T) {
	m := starter(t)
	images := [][]byte{stripes(t, 1), []byte("not an image"), stripes(t, 2), stripes(t, 3)}
	m.buffers = sync.Pool{New: func() any { return new(make([]byte, len(images)*imageSize)) }}
	together, err := m.scoreBatch(images)
	require.NoError(t, err)
	for i, image := range images {
		alone, err := m.Score(t.Context(), image)
		assert.Equal(t, err, together[i].err)
		assert.InDeltaSlice(t, alone.Features, together[i].result.Features, 1e-7)
	}
	assert.Equal(t, fault.Invalid, fault.CodeOf(together[1].err))
}

func TestTheBackgroundScoresAlike(t *testing.T) {
	m := starter(t)
	want, err := m.Score(t.Context(), stripes(t, 1))
	require.NoError(t, err)
	got, err := m.ScoreInBackground(t.Context(), stripes(t, 1))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAClosedModelIsUnavailable(t *testing.T) {
	m := starter(t)
	require.NoError(t, m.Close())
	_, err := m.Score(t.Context(), stripes(t, 1))
	assert.Equal(t, fault.Unavailable, fault.CodeOf(err))
}

func TestLoadRefusesASealedModelThatMisbehaves(t *testing.T) {
	wrong, err := json.Marshal(reference{Features: make([][Features]float64, 2), Tolerance: 0.2})
	require.NoError(t, err)
	for file, c := range map[string]struct{ content, cause string }{
		"reference.json": {string(wrong), "outputs are off"},
		"reference.rgb":  {"abc", "does not hold the 2 images"},
		"int8.onnx":      {"no graph", "int8.onnx"},
	} {
		built := t.TempDir()
		require.NoError(t, os.CopyFS(built, models.VAM()))
		require.NoError(t, os.WriteFile(filepath.Join(built, file), []byte(c.content), 0o644))
		dir := t.TempDir()
		_, err := model.Publish(built, dir, model.VAM)
		require.NoError(t, err)
		_, err = Load(onnxtest.Open(t), os.DirFS(dir))
		assert.Equal(t, fault.Invalid, fault.CodeOf(err))
		assert.ErrorContains(t, err, c.cause)
	}
}

func BenchmarkLoad(b *testing.B) {
	rt := onnxtest.Open(b)
	for b.Loop() {
		m, err := Load(rt, models.VAM())
		require.NoError(b, err)
		require.NoError(b, m.Close())
	}
}
