package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/bandit/replay"
	"vitrine/internal/testkit"
)

// These run one seed, and part of the shop, so they are noisier than the tables.
const products = 500

func regrets(t *testing.T, w world, impressions int64, figure func(replay.Run) float64, policies ...replay.Policy) (figures []float64) {
	t.Helper()
	results, err := w.compare(impressions, 1, policies...)
	require.NoError(t, err)
	for _, r := range results {
		figures = append(figures, figure(r.Runs[0]))
	}
	return figures
}

// beatsBoth holds hbm's regret under limits, given as multiples of Beta Thompson's and hbm-paper's.
func beatsBoth(t *testing.T, w world, limits map[int64][2]float64) {
	t.Helper()
	for n, limit := range limits {
		r := regrets(t, w, n, replay.Run.Regret, replay.HBM, replay.BetaThompson, replay.HBMPaper)
		assert.Less(t, r[0], limit[0]*r[1], "against Beta Thompson at %d", n)
		assert.Less(t, r[0], limit[1]*r[2], "against hbm-paper at %d", n)
	}
}

func TestHBMBeatsBothInTheShop(t *testing.T) {
	beatsBoth(t, plain.shop(products), map[int64][2]float64{400: {1.03, 1.03}, 5000: {0.8, 1.03}, 100_000: {1.03, 0.45}})
}

func TestHBMBeatsBothOnUpworthy(t *testing.T) {
	log, err := readUpworthy(filepath.Dir(testkit.Data(t, "upworthy.csv")))
	require.NoError(t, err)
	beatsBoth(t, log.Simulate, map[int64][2]float64{1000: {1.03, 1.03}, 15_000: {0.9, 1.03}, 200_000: {1.03, 0.4}})
}

func TestHBMIsNotMisled(t *testing.T) {
	for _, s := range misleading {
		r := regrets(t, s.shop(200), 5000, replay.Run.Regret, replay.HBM, replay.BetaThompson)
		assert.Less(t, r[0], 1.1*r[1], s.name)
	}
}

func TestHBMForgetsAHalvedWinner(t *testing.T) {
	r := regrets(t, halving.shop(200), 100_000, secondHalf, replay.HBM, neverForgets)
	assert.Less(t, r[0], r[1]/2)
}

func TestLinearThompsonLearnsMushrooms(t *testing.T) {
	mushrooms, err := readMushrooms(testkit.Data(t, "mushroom.csv"))
	require.NoError(t, err)
	require.Len(t, mushrooms[0].features, 117)
	assert.Less(t, forage(mushrooms, false, 1), 0.05)
}
