package bandit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
)

func newRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func dense(rows [][]float64) *mat.Dense {
	m := mat.NewDense(len(rows), len(rows), nil)
	for i, row := range rows {
		m.SetRow(i, row)
	}
	return m
}

// requireTextbook holds a posterior to the normal equations, summed one observation at a time.
func requireTextbook(t require.TestingT, got NIG, a0, b0 float64, mu0, precision0 []float64, xs [][]float64, ys []float64) {
	d := len(mu0)
	precision, prior := mat.DenseCopyOf(mat.NewDiagDense(d, precision0)), mat.NewVecDense(d, mu0)
	var moment, mu mat.VecDense
	moment.MulVec(precision, prior)
	squares := mat.Dot(prior, &moment)
	for i, y := range ys {
		x := mat.NewVecDense(d, xs[i])
		precision.RankOne(precision, 1, x, x)
		moment.AddScaledVec(&moment, y, x)
		squares += y * y
	}
	var covariance mat.Dense
	require.NoError(t, covariance.Inverse(precision))
	mu.MulVec(&covariance, &moment)

	require.InEpsilon(t, a0+float64(len(ys))/2, got.A, 1e-12)
	require.InEpsilon(t, b0+(squares-mat.Inner(&mu, precision, &mu))/2, got.B, 1e-8)
	require.InDeltaSlice(t, mu.RawVector().Data, got.Mu, 1e-8)
	require.True(t, mat.EqualApprox(precision, dense(got.Precision), 1e-8), "precision")
	require.True(t, mat.EqualApprox(&covariance, dense(got.Covariance), 1e-8), "covariance")
}

func TestRegressionMatchesTheNormalEquations(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		d, number := rapid.IntRange(1, 12).Draw(t, "d"), rapid.Float64Range(-3, 3)
		mu := rapid.SliceOfN(number, d, d).Draw(t, "mu")
		precision := rapid.SliceOfN(rapid.Float64Range(0.1, 5), d, d).Draw(t, "precision")
		r := NewRegression(6, 5, mu, precision)
		var xs [][]float64
		var ys []float64
		for range rapid.IntRange(0, 15).Draw(t, "groups") {
			x, group := rapid.SliceOfN(number, d, d).Draw(t, "x"), rapid.SliceOfN(number, 1, 4).Draw(t, "y")
			mean, variance := stat.PopMeanVariance(group, nil)
			r.Observe(x, float64(len(group)), mean, variance)
			for _, y := range group {
				xs, ys = append(xs, x), append(ys, y)
			}
		}
		requireTextbook(t, r.NIG(), 6, 5, mu, precision, xs, ys)
	})
}

func TestDrawsFollowStudentsT(t *testing.T) {
	r := NewRegression(3, 2, []float64{1, -1}, []float64{0.5, 2})
	r.Observe([]float64{1, 2}, 3, 0.5, 1.5)
	r.Observe([]float64{-1, 1}, 1, 2, 0)
	nig, x, random := r.NIG(), mat.NewVecDense(2, []float64{2, -1}), newRandom()
	want := distuv.StudentsT{
		Mu:    mat.Dot(x, mat.NewVecDense(2, nig.Mu)),
		Sigma: math.Sqrt(nig.B / nig.A * mat.Inner(x, dense(nig.Covariance), x)),
		Nu:    2 * nig.A,
	}

	draws := make([]float64, 400_000)
	for i := range draws {
		draws[i] = r.Draw(x.RawVector().Data, random)
	}
	assert.InDelta(t, want.Mean(), stat.Mean(draws, nil), 0.005*want.StdDev())
	assert.InEpsilon(t, want.Variance(), stat.Variance(draws, nil), 0.01)
	assert.InDelta(t, 6/(want.Nu-4), stat.ExKurtosis(draws, nil), 0.15)
}
