package shop

import (
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
)

func TestCatalogue(t *testing.T) {
	s := New()
	require.Len(t, s.Products, 240)
	var ids []string
	titles := map[string]bool{}
	for _, p := range s.Products {
		ids, titles[p.Title] = append(ids, p.ID), true
		assert.GreaterOrEqual(t, len(p.Creatives), 3)
		for _, c := range p.Creatives {
			assert.Equal(t, c.CTR, p.CTR(c.ID), "ids are unique within %s", p.ID)
			assert.True(t, c.CTR > 0.005 && c.CTR < 0.25, "%s has a CTR of %v", c.ID, c.CTR)
		}
	}
	assert.True(t, slices.IsSorted(ids), "a list by id starts with the best sellers")
	assert.Len(t, titles, len(ids))
}

func TestEveryCreativeLooksDifferent(t *testing.T) {
	seen := map[uint64]bool{}
	for _, p := range New().Products[:len(kinds)] {
		for _, c := range p.Creatives {
			hash := xxh3.Hash(c.Image().(*image.RGBA).Pix)
			assert.False(t, seen[hash], "%s of %s", c.ID, p.ID)
			seen[hash] = true
		}
	}
}

func firstLines(seed uint64, n int) (lines []Showing) {
	for line := range New().Log(seed, 50) {
		if lines = append(lines, line); len(lines) == n {
			break
		}
	}
	return lines
}

func TestLogFollowsItsSeed(t *testing.T) {
	assert.Equal(t, firstLines(1, 500), firstLines(1, 500))
	assert.NotEqual(t, firstLines(1, 500), firstLines(2, 500))
}

func TestHistoryGrowsOnlyAfterAClick(t *testing.T) {
	previous := map[string]Showing{}
	for _, line := range firstLines(1, 10_000) {
		require.LessOrEqual(t, len(line.History), maxHistory)
		if before, ok := previous[line.UserID]; ok && before.Clicked {
			require.Contains(t, before.Items, line.History[len(line.History)-1])
		} else if ok {
			require.Equal(t, before.History, line.History)
		}
		previous[line.UserID] = line
	}
}

func TestShoppersPreferBundlesMadeForThem(t *testing.T) {
	s, rng := New(), rand.New(rand.NewPCG(0, 0))
	var own, others float64
	for n := range 1000 {
		b := s.retarget(rng, s.Shopper(n))
		own += s.Shopper(n).BundleCTR(b)
		others += s.Shopper(n + 1).BundleCTR(b)
	}
	t.Logf("CTR %.3f on their own bundles, %.3f on another's", own/1000, others/1000)
	assert.Greater(t, own, 2*others)
}

func BenchmarkImage(b *testing.B) {
	products := New().Products
	for i := 0; b.Loop(); i++ {
		products[i%len(products)].Creatives[0].Image()
	}
}
