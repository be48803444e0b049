package bandit

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
)

// winners returns how often each of n values is the greatest.
func winners(n, draws int, draw func(values []float64)) []float64 {
	wins, values := make([]float64, n), make([]float64, n)
	for range draws {
		draw(values)
		wins[floats.MaxIdx(values)] += 1 / float64(draws)
	}
	return wins
}

func TestProbGreatestOfTwoMatchesTheClosedForm(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		a := Normal{Mean: rapid.Float64Range(-10, 10).Draw(t, "mean"), SD: 1}
		b := Normal{SD: math.Pow(10, rapid.Float64Range(-8, 8).Draw(t, "log sd"))}
		z := rapid.Float64Range(-6, 6).Draw(t, "z")
		b.Mean = a.Mean - z*math.Hypot(a.SD, b.SD)
		require.InDelta(t, distuv.UnitNormal.CDF(z), ProbGreatest([]Normal{a, b})[0], 0.002)
	})
}

func TestProbGreatestOfManyMatchesDraws(t *testing.T) {
	random := newRandom()
	for _, n := range []int{1, 5, 100} {
		normals := make([]Normal, n)
		for i := range normals {
			normals[i] = Normal{random.NormFloat64(), math.Exp(-4 * random.Float64())}
		}
		want := winners(n, 100_000, func(values []float64) {
			for i, d := range normals {
				values[i] = d.Mean + d.SD*random.NormFloat64()
			}
		})
		assert.InDeltaSlice(t, want, ProbGreatest(normals), 0.006)
	}
}
