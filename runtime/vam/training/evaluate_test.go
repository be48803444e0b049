package training

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/runtime/dataset"
)

func shown(product int, clicks int64, score float64) scored {
	return scored{dataset.Creative{Product: fmt.Sprint(product), Impressions: 1000, Clicks: clicks}, score}
}

func TestSpearman(t *testing.T) {
	assert.InDelta(t, 1, Spearman([]float64{1, 2, 30}, []float64{-5, 0, 1}), 1e-12)
	// The ranks are 1, 2.5, 2.5, 4 and 1, 2, 4, 3.
	assert.InDelta(t, 0.63245553, Spearman([]float64{1, 2, 2, 3}, []float64{1, 2, 4, 3}), 1e-8)
	assert.Zero(t, Spearman([]float64{1, 1, 1}, []float64{1, 2, 3}))
}

func TestMeasuresOfAPerfectAFlatAndABackwardModel(t *testing.T) {
	for _, c := range []struct{ ofWorse, ofBetter, lift, within float64 }{
		{0.01, 0.03, 0.5, 1},
		{0.02, 0.02, 0, 0},
		{0.03, 0.01, -0.5, -1},
	} {
		var all []scored
		for product := range 5 {
			all = append(all, shown(product, 10, c.ofWorse), shown(product, 30, c.ofBetter))
		}
		r := measure(all)
		assert.InDelta(t, c.lift, r.TopLift.Value, 1e-12)
		assert.InDelta(t, c.within, r.WithinProducts.Value, 1e-12)
		assert.InDelta(t, c.within, r.Correlation.Value, 1e-12)
		require.Len(t, r.Calibration, 5)
		assert.InDelta(t, 0.02-c.lift/50, r.Calibration[0].Observed, 1e-12)
		if assert.Equal(t, c.lift > 0, r.Better); !r.Better {
			assert.Contains(t, r.String(), "no better than picking a creative at random")
		}
	}
}

func TestAUselessModelIsSeldomCalledBetter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, creatives := range []int{1, 3} {
		better := 0
		for range 400 {
			var all []scored
			for i := range 20 * creatives {
				clicks := distuv.Binomial{N: 1000, P: 0.01 * float64(1+i/creatives%4), Src: random}.Rand()
				all = append(all, shown(i/creatives, int64(clicks), random.Float64()))
			}
			if measure(all).Better {
				better++
			}
		}
		assert.InDelta(t, 10, better, 9, "one run in forty is expected, with %d creatives a product", creatives)
	}
}

func TestTooFewProductsAreNotMeasured(t *testing.T) {
	for _, all := range [][]scored{nil, {shown(1, 10, 0.01), shown(1, 30, 0.03)}} {
		r := measure(all)
		assert.False(t, r.Better)
		assert.Contains(t, r.String(), "not measured")
	}
}
