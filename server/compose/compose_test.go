package compose_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"vitrine/runtime/conna"
	"vitrine/server/compose"
)

// The program's tests hold bundles to every rule at random. These are about which bundles are best.

func ranked(products ...int) (slot []conna.Candidate) {
	for i, product := range products {
		slot = append(slot, conna.Candidate{Index: product, Score: -float32(i)})
	}
	return slot
}

func TestProducts(t *testing.T) {
	for name, c := range map[string]struct {
		proposed, reserve, pinned []int
		conflict                  func(a, b int) bool
		count                     int
		want                      [][]int
	}{
		"alternatives use fresh products first": {proposed: []int{0, 1, 2, 3, 4}, count: 2, want: [][]int{{0, 1}, {2, 3}}},
		"and then every set that is left":       {proposed: []int{0, 1, 2}, count: 9, want: [][]int{{0, 1}, {0, 2}, {1, 2}}},
		"a pin takes one slot":                  {proposed: []int{0, 1, 2}, pinned: []int{2}, count: 9, want: [][]int{{0, 2}, {1, 2}}},
		"the reserve fills up":                  {proposed: []int{0}, reserve: []int{0, 7, 8}, count: 1, want: [][]int{{0, 7}}},
		"the better of two in conflict stays": {
			proposed: []int{0, 1, 2}, conflict: func(a, b int) bool { return a+b == 1 }, count: 1, want: [][]int{{0, 2}},
		},
		"a favourite gives way if it would leave a slot empty": {
			proposed: []int{0, 1, 2}, conflict: func(a, b int) bool { return a*b == 0 }, count: 9, want: [][]int{{1, 2}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			rules := compose.Rules{
				Pinned: c.pinned, Reserve: slices.Values(c.reserve), Templates: []compose.Template{{Items: 2}},
				Allowed:  func(int) bool { return true },
				Conflict: func(a, b int) bool { return c.conflict != nil && c.conflict(a, b) },
			}
			proposal := compose.Proposal{Items: [][]conna.Candidate{ranked(c.proposed...), ranked(c.proposed...)}}
			var got [][]int
			for _, bundle := range compose.Bundles(proposal, rules, c.count, rand.New(rand.NewPCG(1, 1))) {
				got = append(got, slices.Sorted(slices.Values(bundle.Products)))
			}
			assert.Equal(t, c.want, got)
		})
	}
}
