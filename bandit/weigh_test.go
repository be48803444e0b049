package bandit

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/stat/distuv"
)

func binomial(random *rand.Rand, n, p float64) int64 {
	return int64(distuv.Binomial{N: n, P: p, Src: random}.Rand())
}

func (c *Creative) record(day int, counts Counts) {
	c.Total = c.Total.Add(counts)
	for i := range c.Days {
		if c.Days[i].Day == day {
			c.Days[i].Counts = c.Days[i].Add(counts)
			return
		}
	}
	c.Days = append(c.Days, Day{day, counts})
}

// life is one product under hbm, with 1,000 impressions every three hours.
type life struct {
	days  int
	ctrs  func(day float64) []float64 // 0 for a creative that is paused, or not yet there
	delay float64                     // the mean, in days, until a click arrives
}

// shares returns each creative's part of each day's traffic, averaged over 20 runs.
func (l life) shares() [][]float64 {
	const runs, rounds, impressions = 20, 8, 1000
	type click struct {
		creative, day int
		arrives       float64
	}
	random, m := newRandom(), len(l.ctrs(0))
	daily := make([][]float64, l.days)
	for day := range daily {
		daily[day] = make([]float64, m)
	}
	for range runs {
		creatives := make([]Creative, m)
		var pending []click
		for round := range l.days * rounds {
			now, day := float64(round)/rounds, round/rounds
			waiting := pending[:0]
			for _, c := range pending {
				if c.arrives > now {
					waiting = append(waiting, c)
				} else {
					creatives[c.creative].record(c.day, Counts{Clicks: 1})
				}
			}
			pending = waiting

			ctrs := l.ctrs(now)
			var live []int
			for i, ctr := range ctrs {
				if ctr > 0 {
					live = append(live, i)
				}
			}
			for k, share := range HBM.Fold(DefaultPrior(), creatives, now).Shares(live) {
				i, n := live[k], binomial(random, impressions, min(share, 1))
				daily[day][i] += share / (runs * rounds)
				creatives[i].record(day, Counts{Impressions: n})
				for range binomial(random, float64(n), ctrs[i]) {
					pending = append(pending, click{i, day, now + l.delay*random.ExpFloat64()})
				}
			}
		}
	}
	return daily
}

// phases returns click rates that change on the given days.
func phases(ctrs map[int][]float64) func(float64) []float64 {
	return func(day float64) []float64 {
		for d := int(day); ; d-- {
			if rates, ok := ctrs[d]; ok {
				return rates
			}
		}
	}
}

func TestALateCreativeGetsAFairTrial(t *testing.T) {
	better := life{days: 20, ctrs: phases(map[int][]float64{0: {0.04, 0.02, 0.025, 0}, 15: {0.04, 0.02, 0.025, 0.055}})}.shares()
	assert.Greater(t, better[15][3], 0.1)
	assert.Greater(t, better[19][3], 0.85)

	worse := life{days: 20, ctrs: phases(map[int][]float64{0: {0.04, 0}, 15: {0.04, 0.025}})}.shares()
	assert.Greater(t, worse[15][1], 0.1)
	assert.Less(t, worse[19][1], 0.05)
}

func TestAPauseLosesNothing(t *testing.T) {
	// The winner is away for longer than days are kept, and meanwhile the product's CTR doubles.
	shares := life{days: 145, ctrs: phases(map[int][]float64{
		0: {0.04, 0.025, 0.02}, 6: {0, 0.025, 0.02}, 70: {0, 0.05, 0.04}, 144: {0.08, 0.05, 0.04},
	})}.shares()
	assert.Greater(t, shares[144][0], 0.75)

	creatives := make([]Creative, 2)
	creatives[0].record(0, Counts{5000, 200})
	creatives[1].record(0, Counts{5000, 170})
	assert.Equal(t, HBM.Fold(DefaultPrior(), creatives, 2).Shares(nil), HBM.Fold(DefaultPrior(), creatives, 1000).Shares(nil))
}

func TestATiredWinnerLosesItsTraffic(t *testing.T) {
	sudden := life{days: 34, ctrs: phases(map[int][]float64{0: {0.04, 0.03, 0.02}, 30: {0.02, 0.03, 0.02}})}.shares()
	assert.Greater(t, sudden[29][0], 0.95)
	assert.Less(t, sudden[31][0], 0.15)
	assert.Greater(t, sudden[33][1], 0.8)

	// It falls behind on day 26.
	slow := life{days: 40, ctrs: func(day float64) []float64 {
		return []float64{0.04 * math.Pow(0.975, max(day-15, 0)), 0.03, 0.02}
	}}.shares()
	assert.Less(t, slow[39][0], 0.25)
}

func TestASwingFavoursNoOne(t *testing.T) {
	for _, factor := range []float64{0.4, 2.5} {
		shares := life{days: 16, ctrs: phases(map[int][]float64{0: {0.04, 0.028}, 10: {0.04 * factor, 0.028 * factor}})}.shares()
		assert.Greater(t, shares[15][0], 0.9, "×%g", factor)
	}

	// In the totals, the worse creative leads by far: it was on show during a sale.
	creatives := make([]Creative, 2)
	for day := range 10 {
		better, worse := Counts{5000, 130}, Counts{5000, 100}
		if day == 6 || day == 7 {
			better, worse = Counts{500, 39}, Counts{50_000, 3000}
		}
		creatives[0].record(day, better)
		creatives[1].record(day, worse)
	}
	assert.Greater(t, creatives[1].Total.CTR(), 1.5*creatives[0].Total.CTR())
	assert.Greater(t, HBM.Fold(DefaultPrior(), creatives, 10).Shares(nil)[0], 0.95)

	// Nor does a rise that only one was there to see overturn what was known.
	creatives[1].record(10, Counts{100_000, 6000})
	assert.Greater(t, HBM.Fold(DefaultPrior(), creatives, 12).Shares(nil)[0], 0.8)
}

func TestLateClicksDoNoLastingHarm(t *testing.T) {
	prompt := life{days: 12, ctrs: phases(map[int][]float64{0: {0.04, 0.03, 0.025, 0.02}})}
	late := prompt
	late.delay = 4.0 / 24
	want, got := prompt.shares(), late.shares()
	for day := 6; day < 12; day++ {
		assert.Greater(t, got[day][0], want[day][0]-0.06, "day %d", day)
	}
}

func TestSteadyDaysCountAsTheirTotals(t *testing.T) {
	creatives := totals(Counts{700, 21}, Counts{300, 12})
	for day := range 91 {
		creatives[0].record(day, Counts{100, 3})
		creatives[1].record(day, Counts{25, 1})
	}
	assert.Equal(t, []evidence{{9800, 294}, {2575, 103}}, weigh(creatives, 91))
}

func TestImportedCountsOutweighALittleLiveTraffic(t *testing.T) {
	creatives := totals(Counts{10_000, 800}, Counts{10_000, 200})
	creatives[0].record(50, Counts{150, 0})
	creatives[1].record(50, Counts{150, 0})
	assert.Greater(t, HBM.Fold(DefaultPrior(), creatives, 50.5).Shares(nil)[0], 0.8)
}
