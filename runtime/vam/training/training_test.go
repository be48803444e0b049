package training

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/internal/fault"
	"vitrine/models"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
	"vitrine/runtime/onnx/onnxtest"
	"vitrine/runtime/vam"
)

func logOf(creatives ...dataset.Creative) Log {
	return func(yield func(dataset.Creative, error) bool) {
		for _, c := range creatives {
			if !yield(c, nil) {
				return
			}
		}
	}
}

// shop has a light and a dark creative of each product, and the light one has thrice the CTR.
func shop(products int) (creatives []dataset.Creative) {
	for p := range products {
		for name, light := range map[string]uint8{"dark": 0, "light": 1} {
			img := image.NewRGBA(image.Rect(0, 0, 16, 16))
			for i := range 256 {
				img.Set(i%16, i/16, color.RGBA{uint8(i*p%60) + 190*light, uint8(i%(p+9)) + 190*light, 190 * light, 255})
			}
			creatives = append(creatives, dataset.Creative{
				Product: fmt.Sprint(p), Image: fmt.Sprint(p, name), Impressions: 2000, Clicks: int64(p%5) + 20 + 40*int64(light),
				Read: func() ([]byte, error) {
					var b bytes.Buffer
					err := png.Encode(&b, img)
					return b.Bytes(), err
				},
			})
		}
	}
	return creatives
}

func unreadable(name string, err error) dataset.Creative {
	return dataset.Creative{Product: "0", Image: name, Impressions: 10, Read: func() ([]byte, error) { return []byte("text"), err }}
}

func TestATrainedModelBeatsTheStarterThroughTheServingCode(t *testing.T) {
	rt, out := onnxtest.Open(t), filepath.Join(t.TempDir(), "model")
	log := logOf(append(shop(16), unreadable("lost.jpg", fs.ErrNotExist))...)
	report, err := VAM(t.Context(), rt, log, Options{Out: out, TestShare: 0.25, Seed: 1})
	require.NoError(t, err)
	assert.Equal(t, 4, report.Products)
	assert.True(t, report.Better, report)
	assert.Contains(t, report.String(), "lost.jpg")
	assert.FileExists(t, filepath.Join(out, model.ReportFile))
	beside, err := os.ReadDir(filepath.Dir(out))
	require.NoError(t, err)
	assert.Len(t, beside, 1, "the job's folder is gone")

	evaluate := func(fsys fs.FS) *Report {
		m, err := vam.Load(rt, fsys)
		require.NoError(t, err)
		defer m.Close()
		report, err := Evaluate(t.Context(), m, log)
		require.NoError(t, err)
		return report
	}
	trained, starter := evaluate(os.DirFS(out)), evaluate(models.VAM())
	assert.Equal(t, report.Version, trained.Version)
	assert.InDelta(t, 20.0/42, trained.TopLift.Value, 0.01)
	for _, bin := range []Bin{trained.Calibration[0], trained.Calibration[4]} {
		assert.InEpsilon(t, bin.Observed, bin.Predicted, 0.25)
	}
	assert.InDelta(t, 0, starter.TopLift.Value, 1e-9)
	assert.False(t, starter.Better)
}

func TestALogThatCannotTeachIsRefusedBeforeTraining(t *testing.T) {
	unclicked := shop(3)
	for i := range unclicked {
		unclicked[i].Clicks = 0
	}
	for cause, creatives := range map[string][]dataset.Creative{
		"no image with impressions":    {{Product: "a", Image: "never shown"}},
		"5 clicks on 2 impressions":    {{Product: "a", Impressions: 2, Clicks: 5}},
		"at least 2 products":          shop(1),
		"no clicks":                    unclicked,
		"2 of 8 cannot be read.*a.jpg": append(shop(3), unreadable("a.jpg", nil), unreadable("b.jpg", fs.ErrNotExist)),
	} {
		dir := t.TempDir()
		_, err := VAM(t.Context(), nil, logOf(creatives...), Options{Out: filepath.Join(dir, "model")})
		require.Equal(t, fault.Invalid, fault.CodeOf(err), cause)
		assert.Regexp(t, cause, err.Error())
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left, cause)
	}
}

func TestAnOutageIsNotTakenForABadImage(t *testing.T) {
	outage := errors.New("the store is down")
	_, err := VAM(t.Context(), nil, logOf(append(shop(3), unreadable("a.jpg", outage))...), Options{Out: t.TempDir()})
	assert.ErrorIs(t, err, outage)
}

func TestRowsAddUpAndProductsAreNeverSplit(t *testing.T) {
	rows := shop(40)
	creatives, err := gather(logOf(slices.Concat(rows, rows)...))
	require.NoError(t, err)
	require.Len(t, creatives, 80)
	assert.EqualValues(t, 4000, creatives[0].Impressions)
	assert.EqualValues(t, 40, creatives[0].Clicks)

	train, test := split(creatives, 0.25, 1)
	assert.Len(t, test, 20)
	for _, c := range test {
		assert.False(t, slices.ContainsFunc(train, func(d dataset.Creative) bool { return d.Product == c.Product }))
	}
}
