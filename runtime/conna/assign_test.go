package conna

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/internal/testkit"
)

// bestSum tries every way to fill n of the slots with distinct candidates.
func bestSum(slots [][]Candidate, n int, taken []int) float64 {
	if n == 0 {
		return 0
	}
	if len(slots) == 0 {
		return math.Inf(-1)
	}
	best := bestSum(slots[1:], n, taken)
	for _, c := range slots[0] {
		if !slices.Contains(taken, c.Index) {
			best = max(best, float64(c.Score)+bestSum(slots[1:], n-1, append(taken, c.Index)))
		}
	}
	return best
}

func TestAssignMatchesBruteForce(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		slots := make([][]Candidate, rapid.IntRange(1, 4).Draw(t, "slots"))
		for s := range slots {
			for _, index := range rapid.SliceOfDistinct(rapid.IntRange(0, 5), rapid.ID).Draw(t, "candidates") {
				slots[s] = append(slots[s], Candidate{index, float32(rapid.IntRange(-9, 3).Draw(t, "score")) / 3})
			}
			slices.SortFunc(slots[s], bestFirst)
		}
		n := rapid.IntRange(0, 5).Draw(t, "n")
		all := slices.Repeat(slots, 5)[:max(n, len(slots))]

		chosen := Assign(slots, n)

		sum, indexes := 0.0, map[int]bool{}
		for _, c := range chosen {
			sum, indexes[c.Index] = sum+float64(c.Score), true
		}
		require.Len(t, indexes, len(chosen), "a candidate is repeated")
		require.InDelta(t, bestSum(all, len(chosen), nil), sum, 1e-6)
		if len(chosen) != n {
			require.Less(t, len(chosen), n)
			require.True(t, math.IsInf(bestSum(all, len(chosen)+1, nil), -1), "one more slot could be filled")
		}
	})
}

func TestAssignGivesWayToTheSlotThatNeedsItMore(t *testing.T) {
	slots := [][]Candidate{{{7, -1}, {8, -1.5}}, {{7, -2}, {9, -9}}}
	require.Equal(t, []Candidate{{8, -1.5}, {7, -2}}, Assign(slots, 2))
}
