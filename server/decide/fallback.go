package decide

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"vitrine/runtime/conna"
	"vitrine/server/compose"
)

// fallback proposes products without a model: those in the history, others of their categories,
// and any at all, in about that order. Noise makes it explore, so that its clicks can train a model.
func (p *plan) fallback(history []string, k int, random *rand.Rand) compose.Proposal {
	weights := make(map[int]float64, 2*k+len(history))
	for range k {
		weights[int(p.open[random.IntN(len(p.open))])] = 1
	}
	var visited []int
	for _, id := range history {
		if i, ok := p.products.Find(id); ok {
			visited = append(visited, i)
		}
	}
	for n := 0; n < k && len(visited) > 0; n++ {
		category := p.products.Listings[visited[random.IntN(len(visited))]].Category
		if mates := p.byCategory[category]; category != "" && len(mates) > 0 {
			weights[int(mates[random.IntN(len(mates))])] += 2
		}
	}
	for _, i := range visited {
		if p.eligible[i] {
			weights[i] += 8
		}
	}

	// Adding Gumbel noise to log weights and sorting draws without replacement, in proportion.
	ranked := make([]conna.Candidate, 0, len(weights))
	for i, weight := range weights {
		ranked = append(ranked, conna.Candidate{Index: i, Score: float32(math.Log(weight / random.ExpFloat64()))})
	}
	slices.SortFunc(ranked, func(a, b conna.Candidate) int { return cmp.Compare(b.Score, a.Score) })
	return compose.Proposal{Items: [][]conna.Candidate{ranked}}
}
