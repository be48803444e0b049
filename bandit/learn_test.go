package bandit

import (
	"math"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// advertiser returns products whose counts hbm gathered itself, so that losers have few. The log
// odds of a creative's CTR are logit(base) + 0.5·N + scoreWeight·s + 0.3·(z₀ − z₁)/√10 + 0.25·N.
func advertiser(base, scoreWeight float64) [][]Creative {
	random := newRandom()
	products := make([][]Creative, 600)
	for i := range products {
		product, ctrs, level := make([]Creative, 4), make([]float64, 4), logit(base)+0.5*random.NormFloat64()
		for m := range product {
			f, s := randomFeatures(random), 0.3*random.NormFloat64()
			product[m] = Creative{PriorCTR: sigmoid(logit(0.05) + s), Features: f}
			look := float64(f[0]-f[1]) / 0.009 / math.Sqrt(Dim)
			ctrs[m] = sigmoid(level + scoreWeight*s + 0.3*look + 0.25*random.NormFloat64())
		}
		for range 10 {
			for m, share := range HBM.Fold(DefaultPrior(), product, 0).Shares(nil) {
				n := math.Round(share * 15 / base)
				product[m].Total = product[m].Total.Add(Counts{int64(n), binomial(random, n, ctrs[m])})
			}
		}
		products[i] = product
	}
	return products
}

func TestLearnRecoversThePrior(t *testing.T) {
	for base, scoreWeight := range map[float64]float64{0.001: 1, 0.03: 0, 0.1: -1} {
		p := Learn(advertiser(base, scoreWeight), 0)
		assert.InEpsilon(t, base, p.BaseCTR, 0.1)
		assert.InDelta(t, 0.5, p.ProductSpread, 0.06)
		assert.InDelta(t, 0.25, p.CreativeSpread, 0.04)
		assert.InDelta(t, scoreWeight, p.ScoreWeight, 0.15)
		assert.InDeltaSlice(t, []float64{0.3, -0.3, 0, 0, 0, 0, 0, 0, 0, 0}, p.FeatureWeights[:], 0.1)
	}
}

func TestReplicasAgreeOnThePrior(t *testing.T) {
	products := advertiser(0.03, 1)[:50]
	stored, err := json.Marshal(Learn(products, 0))
	require.NoError(t, err)
	var read Prior
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, Learn(products, 0), read)

	fresh := read.WithoutFeatures()
	assert.Equal(t, read.BaseCTR, fresh.BaseCTR)
	assert.Zero(t, fresh.FeatureWeights)
	assert.Equal(t, DefaultPrior().ScoreWeight, fresh.ScoreWeight)
}

func TestNothingIsLearntWithoutTraffic(t *testing.T) {
	assert.Equal(t, DefaultPrior(), Learn([][]Creative{nil, {{PriorCTR: 0.5}, {}}}, 0))
}
