package conna

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// randomRows have dimensions of unequal means and spreads, as trained ones do.
func randomRows(rng *rand.Rand, n, dim int) []row {
	rows := make([]row, n)
	for i := range rows {
		rows[i] = make(row, dim+1)
		for j := range rows[i] {
			rows[i][j] = float32(rng.NormFloat64()*float64(1+j%5)/6 + float64(j%3))
		}
	}
	return rows
}

func sketchOf(rows []row) *sketch {
	return newSketch(len(rows), len(rows[0])-1, func(i int) row { return rows[i] })
}

func randomQueries(rng *rand.Rand, n, dim int) [][]float32 {
	queries := make([][]float32, n)
	for i := range queries {
		for range dim {
			queries[i] = append(queries[i], float32(3*rng.NormFloat64()/math.Sqrt(float64(dim))))
		}
	}
	return queries
}

func TestEveryKernelGivesTheSameShortlists(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	s, queries := sketchOf(randomRows(rng, 5003, 36)), randomQueries(rng, 4, 36)
	want := s.shortlists(search{queries: queries, n: 20})[0]
	for s.kernel--; s.kernel >= 0; s.kernel-- {
		for i, got := range s.shortlists(search{queries: queries, n: 20})[0] {
			require.InEpsilon(t, want[i].mass, got.mass, 1e-4)
			for j, c := range got.best {
				require.Equal(t, want[i].best[j].Index, c.Index)
				require.InDelta(t, want[i].best[j].Score, c.Score, 1e-4)
			}
		}
	}
}

func TestTheSketchFindsWhatExactScoringDoes(t *testing.T) {
	const products, dim, k = 20_001, 64, 8
	rng := rand.New(rand.NewPCG(2, 2))
	rows := randomRows(rng, products, dim)
	shelf := &Shelf{products: rows, sketch: sketchOf(rows)}

	for _, share := range []float64{1, 0.5, 0.001} {
		eligible := make([]bool, products)
		for i := range eligible {
			eligible[i] = rng.Float64() < share
		}
		for range 4 {
			queries := randomQueries(rng, 3, dim)
			s := shopper{Request: Request{Shelf: shelf, Eligible: eligible, K: k}}
			got := s.rankProducts(queries, nil, shelf.sketch.shortlists(s.search(queries))[0])
			for slot, all := range rankAll(rows, queries) {
				want := slices.DeleteFunc(all, func(c Candidate) bool { return !eligible[c.Index] })
				require.Len(t, got[slot], k)
				for i, c := range got[slot] {
					at := slices.IndexFunc(want, func(w Candidate) bool { return w.Index == c.Index })
					require.GreaterOrEqual(t, at, 0, "an ineligible product")
					// The softmax's denominator is an estimate, so near equals may change places.
					require.InDelta(t, want[at].Score, c.Score, 0.05)
					require.InDelta(t, want[i].Score, want[at].Score, 0.05)
				}
			}
		}
	}
}

func TestALoneSearchInPartsGivesWhatItDoesInCompany(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	// Each product has many equals, in every part.
	rows := slices.Repeat(randomRows(rng, 5001, 16), 3*partSize/5000)
	s, queries := sketchOf(rows), randomQueries(rng, 4, 16)
	wanted := search{queries: queries, n: 30}
	for _, e := range s.shortlists(wanted)[0][0].best[:10] {
		wanted.skip = append(wanted.skip, e.Index)
	}
	alone, together := s.shortlists(wanted)[0], s.shortlists(search{queries: randomQueries(rng, 3, 16), n: 9}, wanted)[1]
	for i := range queries {
		require.Equal(t, together[i].finish(), alone[i].finish())
		require.Equal(t, together[i].best, alone[i].best)
		require.False(t, slices.ContainsFunc(alone[i].best, func(e estimate) bool { return slices.Contains(wanted.skip, e.Index) }))
	}
}

func BenchmarkShortlists(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	s, queries := sketchOf(randomRows(rng, 100_000, 256)), randomQueries(rng, 3, 256)
	for ; s.kernel >= 0; s.kernel-- {
		b.Run([]string{"portable", "avx2", "vnni"}[s.kernel], func(b *testing.B) {
			for b.Loop() {
				s.shortlists(search{queries: queries, n: 36})
			}
		})
	}
}
