package bandit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
)

func randomFeatures(random *rand.Rand) []float32 {
	features := make([]float32, Dim)
	for j := range features {
		features[j] = float32(0.03 * (1 + 0.3*random.NormFloat64()))
	}
	return features
}

func pictured(counts ...Counts) (creatives []Creative, features [][]float64) {
	random := newRandom()
	for _, c := range counts {
		creative := Creative{Features: randomFeatures(random), Total: c}
		f := make([]float64, Dim)
		for j := range f {
			f[j] = float64(creative.Features[j])
		}
		creatives, features = append(creatives, creative), append(features, f)
	}
	return creatives, features
}

func TestPaperPosteriorsMatchTheNormalEquations(t *testing.T) {
	creatives, features := pictured(Counts{900, 31}, Counts{40, 0}, Counts{}, Counts{7, 7})
	posterior := HBMPaper.Fold(DefaultPrior(), creatives, 0)
	mu, precision := make([]float64, Dim), make([]float64, Dim)
	floats.AddConst(0.1, mu)
	floats.AddConst(0.25, precision)

	var xs [][]float64
	var ys []float64
	for i, c := range creatives {
		first := len(ys)
		for k := range c.Total.Impressions {
			xs, ys = append(xs, features[i]), append(ys, float64(min(max(c.Total.Clicks-k, 0), 1)))
		}
		requireTextbook(t, posterior.Creative(i).NIG, 60000, 6, mu, precision, xs[first:], ys[first:])
		assert.InEpsilon(t, 1/(1+math.Exp(-(947.0-150)/50)), posterior.Creative(i).Lambda, 1e-12)
	}
	requireTextbook(t, posterior.Product(), 60000, 6, mu, precision, xs, ys)
}

func TestPaperSharesMatchThePapersDraws(t *testing.T) {
	random := newRandom()
	sampler := func(nig NIG) func() []float64 {
		var cholesky mat.Cholesky
		require.True(t, cholesky.Factorize(mat.NewSymDense(Dim, dense(nig.Covariance).RawMatrix().Data)))
		w := mat.NewVecDense(Dim, nil)
		return func() []float64 {
			sigma := 1 / math.Sqrt(distuv.Gamma{Alpha: nig.A, Beta: nig.B, Src: random}.Rand())
			for j := range Dim {
				w.SetVec(j, sigma*random.NormFloat64())
			}
			w.MulVec(cholesky.RawU().T(), w)
			floats.Add(w.RawVector().Data, nig.Mu)
			return w.RawVector().Data
		}
	}
	for _, counts := range [][]Counts{
		{{}, {}, {}, {}},
		{{35, 1}, {66, 2}, {30, 1}, {2, 0}},
		{{1000, 31}, {300, 9}, {100, 3}, {0, 0}},
	} {
		creatives, features := pictured(counts...)
		posterior := HBMPaper.Fold(DefaultPrior(), creatives, 0)
		lambda, product := posterior.Creative(0).Lambda, sampler(posterior.Product())
		var own []func() []float64
		for i := range creatives {
			own = append(own, sampler(posterior.Creative(i).NIG))
		}
		want := winners(len(creatives), 20_000, func(scores []float64) {
			shared := product()
			for i, f := range features {
				scores[i] = (1-lambda)*floats.Dot(f, shared) + lambda*floats.Dot(f, own[i]())
			}
		})
		assert.InDeltaSlice(t, want, posterior.Shares(nil), 0.02, "%v", counts)
	}
}
