package halfjpeg

import (
	"bytes"
	"image"
	"image/jpeg"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// size is that of the files in testdata, which libjpeg-turbo wrote. It fills no whole number of blocks.
var size = image.Pt(70, 45)

func samples(t testing.TB) (files [][]byte) {
	for _, name := range []string{"444.jpg", "422.jpg", "420-restarts.jpg"} {
		data, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(t, err)
		files = append(files, data)
	}
	return files
}

// meanDifference compares the top left of a plane with the means of 2×2 samples of one twice its size.
func meanDifference(half []byte, halfStride int, whole []byte, stride int) float64 {
	const w, h = 17, 11
	var sum float64
	for y := range h {
		for x := range w {
			at := 2 * (y*stride + x)
			mean := (float64(whole[at]) + float64(whole[at+1]) + float64(whole[at+stride]) + float64(whole[at+stride+1])) / 4
			sum += math.Abs(float64(half[y*halfStride+x]) - mean)
		}
	}
	return sum / (w * h)
}

func TestAgreesWithTheStandardDecoder(t *testing.T) {
	for _, data := range samples(t) {
		half, ok := Decode(data, size)
		require.True(t, ok)
		img, err := jpeg.Decode(bytes.NewReader(data))
		require.NoError(t, err)
		whole := img.(*image.YCbCr)
		assert.Equal(t, image.Rect(0, 0, 35, 23), half.Rect)
		assert.Equal(t, whole.SubsampleRatio, half.SubsampleRatio)
		assert.Less(t, meanDifference(half.Y, half.YStride, whole.Y, whole.YStride), 1.5)
		assert.Less(t, meanDifference(half.Cb, half.CStride, whole.Cb, whole.CStride), 1.5)
		assert.Less(t, meanDifference(half.Cr, half.CStride, whole.Cr, whole.CStride), 1.5)
		assert.InDelta(t, whole.YCbCrAt(69, 44).Y, half.YCbCrAt(34, 22).Y, 10, "the last block")
	}
}

func TestDeclinesACutFileAndAnotherSize(t *testing.T) {
	for _, data := range samples(t) {
		_, ok := Decode(data, size.Add(image.Pt(1, 0)))
		assert.False(t, ok)
		for length := range data {
			_, ok := Decode(data[:length], size)
			require.False(t, ok, "%d of %d bytes", length, len(data))
		}
	}
}

// An image that is scored will later be rendered, by the standard decoder.
func FuzzAcceptsOnlyWhatTheStandardDecoderDoes(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, ok := Decode(data, size); ok {
			_, err := jpeg.Decode(bytes.NewReader(data))
			require.NoError(t, err)
		}
	})
}
