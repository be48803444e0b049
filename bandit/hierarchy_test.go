package bandit

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// The fold approximates at several points. This weighs draws from the model as docs/bandit.md
// states it by the exact binomial likelihood, and so shares none of them.
func TestHBMMatchesImportanceSampling(t *testing.T) {
	prior := Prior{
		BaseCTR: 0.03, BaseScore: 0.03, LevelWeight: 1, ProductSpread: 0.4,
		ScoreWeight: 0.8, ScoreDoubt: 0.2, CreativeSpread: 0.25, FeatureWeights: [Dim]float64{0.2, -0.1},
	}
	floats.AddConst(0.01, prior.FeatureScales[:])
	creatives, features := pictured(Counts{1500, 52}, Counts{600, 12}, Counts{40, 3}, Counts{})
	m := len(creatives)

	scores, meanLook := make([]float64, m), make([]float64, Dim)
	for i, f := range features {
		score := stat.Mean(f, nil)
		scores[i] = math.Log(score / (1 - score))
		floats.AddConst(-score, f)
		floats.AddScaled(meanLook, 1/float64(m), f)
	}
	for _, f := range features {
		floats.Sub(f, meanLook)
		floats.Scale(1/(0.01*math.Sqrt(Dim)), f)
	}
	meanScore, random := stat.Mean(scores, nil), newRandom()

	const draws = 300_000
	weights, levels, best := make([]float64, draws), make([]float64, draws), make([]float64, m)
	ctrs, v, ctr := make([][]float64, m), make([]float64, Dim), make([]float64, m)
	for k := range draws {
		variance := 1 / distuv.Gamma{Alpha: 6, Beta: 5 * 0.25 * 0.25, Src: random}.Rand()
		levels[k] = meanScore + 0.4*random.NormFloat64()
		slope := 0.8 + math.Hypot(0.2, 0.3*0.8)*random.NormFloat64()
		for j := range v {
			v[j] = prior.FeatureWeights[j] + math.Sqrt(0.25*variance)*random.NormFloat64()
		}
		lnLikelihood := 300.0 // keeps it in range
		for i, c := range creatives {
			odds := math.Exp(levels[k] + slope*(scores[i]-meanScore) + floats.Dot(features[i], v) + math.Sqrt(0.75*variance)*random.NormFloat64())
			lnLikelihood += float64(c.Total.Clicks)*math.Log(odds) - float64(c.Total.Impressions)*math.Log1p(odds)
			ctr[i] = odds / (1 + odds)
			ctrs[i] = append(ctrs[i], ctr[i])
		}
		weights[k] = math.Exp(lnLikelihood)
		best[floats.MaxIdx(ctr)] += weights[k]
	}
	floats.Scale(1/floats.Sum(best), best)

	posterior := HBM.Fold(prior, creatives, 0)
	assert.InDeltaSlice(t, best, posterior.ProbBest(nil), 0.02)
	for i := range creatives {
		wantMean, wantSD := stat.PopMeanStdDev(ctrs[i], weights)
		mean, sd := posterior.CTR(i)
		assert.InEpsilon(t, wantMean, mean, 0.02, "mean %d", i)
		assert.InEpsilon(t, wantSD, sd, 0.08, "sd %d", i)
		own := posterior.Creative(i)
		assert.InEpsilon(t, sd*sd, own.B/own.A*own.Covariance[0][0], 1e-9)
	}
	level, variance := stat.PopMeanVariance(levels, weights)
	product := posterior.Product()
	assert.InDelta(t, level, product.Mu[0], 0.01)
	assert.InEpsilon(t, variance, product.B/product.A*product.Covariance[0][0], 0.05)
}

func totals(counts ...Counts) []Creative {
	creatives := make([]Creative, len(counts))
	for i, c := range counts {
		creatives[i].Total = c
	}
	return creatives
}

// A first product is folded under the default prior, and soon under one learnt from itself alone.
func TestTrafficFollowsTheClicks(t *testing.T) {
	for name, creatives := range map[string][]Creative{
		"typical":               totals(Counts{2000, 100}, Counts{2000, 40}, Counts{2000, 50}),
		"rare clicks":           totals(Counts{100_000, 60}, Counts{100_000, 25}),
		"common clicks":         totals(Counts{300, 270}, Counts{300, 200}),
		"a few, by hand":        totals(Counts{10, 5}, Counts{10, 0}, Counts{10, 0}),
		"clicks alone":          totals(Counts{40, 40}, Counts{}, Counts{}),
		"a slight lead":         totals(Counts{1e12, 30_010e6}, Counts{1e12, 30_000e6}),
		"a wrong prior_ctr":     {{PriorCTR: 0.001, Total: Counts{1000, 50}}, {PriorCTR: 0.2, Total: Counts{1000, 15}}},
		"one prior_ctr":         {{PriorCTR: 0.08}, {}},
		"prior_ctr, no traffic": {{PriorCTR: 0.05}, {PriorCTR: 0.02}},
	} {
		for _, prior := range []Prior{DefaultPrior(), Learn([][]Creative{creatives}, 0)} {
			assert.Greater(t, HBM.Fold(prior, creatives, 0).Shares(nil)[0], 0.8, name)
		}
	}
}

func TestSharesMoveLittleWithEachEvent(t *testing.T) {
	shares := func(c Counts) []float64 {
		return HBM.Fold(DefaultPrior(), totals(Counts{20_000, 600}, c, Counts{5000, 130}), 0).Shares(nil)
	}
	for clicks := int64(250); clicks < 350; clicks++ {
		before := shares(Counts{10_000, clicks})
		assert.InDeltaSlice(t, before, shares(Counts{10_001, clicks}), 0.005)
		assert.InDeltaSlice(t, before, shares(Counts{10_001, clicks + 1}), 0.1)
	}
}

func TestAPausedLeaderDoesNotHoldBackTheRest(t *testing.T) {
	posterior := HBM.Fold(DefaultPrior(), totals(Counts{50_000, 4000}, Counts{3000, 60}, Counts{3000, 95}), 0)
	assert.Greater(t, posterior.Shares([]int{2, 1})[0], 0.95)
}
