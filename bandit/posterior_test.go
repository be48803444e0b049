package bandit

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"vitrine/internal/fault"
	"vitrine/internal/testkit"
)

var anyCounts = rapid.Custom(func(t *rapid.T) Counts {
	n := int64(math.Pow(10, rapid.Float64Range(-1, 14).Draw(t, "log n")))
	ctr := rapid.OneOf(rapid.SampledFrom([]float64{0, 0.03, 1}), rapid.Float64Range(0, 1)).Draw(t, "ctr")
	return Counts{n, int64(ctr * float64(n))}
})

var anyCreative = rapid.Custom(func(t *rapid.T) Creative {
	c := Creative{
		PriorCTR: rapid.OneOf(rapid.Just(0.0), rapid.Float64Range(0, 1)).Draw(t, "prior"),
		Features: rapid.OneOf(rapid.Just([]float32(nil)), rapid.SliceOfN(rapid.Float32Range(-1, 2), Dim, Dim)).Draw(t, "features"),
		Total:    anyCounts.Draw(t, "undated"),
	}
	days := rapid.SliceOfNDistinct(rapid.OneOf(rapid.IntRange(195, 200), rapid.IntRange(0, 200)), 0, 8, rapid.ID).Draw(t, "days")
	for _, day := range slices.Sorted(slices.Values(days)) {
		counts := anyCounts.Draw(t, "counts")
		c.Days, c.Total = append(c.Days, Day{day, counts}), c.Total.Add(counts)
	}
	return c
})

func TestAnyProductGetsAProperPosterior(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		products := rapid.SliceOfN(rapid.SliceOfN(anyCreative, 1, 6), 1, 3).Draw(t, "products")
		learnt := Learn(products, 200.5)
		for _, prior := range []Prior{DefaultPrior(), learnt, learnt.WithoutFeatures()} {
			for _, policy := range []Policy{HBM, HBMPaper} {
				posterior := policy.Fold(prior, products[0], 200.5)
				shares := posterior.Shares(nil)
				require.InDelta(t, 1, floats.Sum(shares), 1e-9)
				require.Positive(t, floats.Min(shares))
				require.InDelta(t, 1, floats.Sum(posterior.ProbBest(nil)), 1e-9)
				require.Equal(t, shares, policy.Fold(prior, products[0], 200.5).Shares(nil))

				shown := []any{prior, posterior.Product()}
				for i := range products[0] {
					mean, sd := posterior.CTR(i)
					require.True(t, mean >= 0 && mean <= 1 && sd >= 0, "CTR %g ± %g", mean, sd)
					shown = append(shown, posterior.Creative(i))
				}
				_, err := json.Marshal(shown) // refuses what is not finite
				require.NoError(t, err)
			}
		}
	})
}

func TestNoCreativesGetNoShares(t *testing.T) {
	for _, policy := range []Policy{HBM, HBMPaper} {
		assert.Empty(t, policy.Fold(DefaultPrior(), nil, 0).Shares(nil))
		assert.Empty(t, policy.Fold(DefaultPrior(), totals(Counts{}), 0).Shares([]int{}))
	}
}

func TestPick(t *testing.T) {
	shares := []float64{0.25, 0.5, 0.2499999}
	for u, want := range map[float64]int{0: 0, 0.24: 0, 0.25: 1, 0.74: 1, 0.75: 2, 0.99999999: 2} {
		assert.Equal(t, want, Pick(shares, u), "u = %g", u)
	}
}

func TestParsePolicy(t *testing.T) {
	policy, err := ParsePolicy("hbm-paper")
	require.NoError(t, err)
	assert.Equal(t, HBMPaper, policy)
	_, err = ParsePolicy("ucb")
	assert.Equal(t, fault.Invalid, fault.CodeOf(err))
}

// The first three are from Newcombe, Statistics in Medicine 17 (1998), table II.
func TestInterval(t *testing.T) {
	for counts, want := range map[Counts][]float64{
		{263, 81}: {0.2553, 0.3662}, {20, 0}: {0, 0.1611}, {29, 1}: {0.0061, 0.1718}, {}: {0, 1},
	} {
		low, high := counts.Interval()
		assert.InDeltaSlice(t, want, []float64{low, high}, 5e-5)
	}
}

func TestProbBestOfCounts(t *testing.T) {
	// The difference is 1.26 standard errors.
	assert.InDelta(t, 0.896, ProbBest([]Counts{{100_000, 3097}, {100_000, 3000}})[0], 0.005)
	assert.InDeltaSlice(t, []float64{0.5, 0.5}, ProbBest([]Counts{{}, {}}), 1e-9)
}

func benchmarkProduct(creatives, days int, swing float64) []Creative {
	random := newRandom()
	product := make([]Creative, creatives)
	for i := range product {
		product[i].Features = randomFeatures(random)
	}
	for day := range days {
		ctr := 0.03 * math.Exp(swing*random.NormFloat64())
		for i := range product {
			n := 100.0
			if i == 0 {
				n = 5000
			}
			product[i].record(day, Counts{int64(n), binomial(random, n, ctr)})
		}
	}
	return product
}

func BenchmarkFoldAndShares(b *testing.B) {
	for _, policy := range []Policy{HBM, HBMPaper} {
		for _, size := range []struct {
			creatives, days int
			swing           float64
		}{{4, 1, 0}, {4, 91, 0}, {4, 91, 0.2}, {1000, 1, 0}, {1000, 91, 0}, {1000, 91, 0.2}} {
			product := benchmarkProduct(size.creatives, size.days, size.swing)
			prior := Learn([][]Creative{product}, 91)
			b.Run(fmt.Sprintf("%s/%+v", policy, size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					policy.Fold(prior, product, 91).Shares(nil)
				}
			})
		}
	}
}

func BenchmarkShares(b *testing.B) {
	posterior := HBM.Fold(DefaultPrior(), benchmarkProduct(4, 1, 0), 1)
	for b.Loop() {
		posterior.Shares([]int{0, 2, 3})
	}
}

func BenchmarkLearn(b *testing.B) {
	panel := slices.Repeat([][]Creative{benchmarkProduct(4, 91, 0.2)}, PanelSize)
	for b.Loop() {
		Learn(panel, 91)
	}
}
