package uplift

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/bandit"
)

const (
	days        = 30
	impressions = 3e6
	ctr         = 0.02
)

// audience describes users whose CTRs differ with a standard deviation of 70% of their mean.
type audience struct {
	users    int
	activity func(rank int, random *rand.Rand) float64
	passing  bool // each comes on one day only, and not on all
}

func lognormal(sigma float64) func(int, *rand.Rand) float64 {
	return func(_ int, random *rand.Rand) float64 { return math.Exp(sigma * random.NormFloat64()) }
}

var audiences = map[string]audience{
	"regulars":   {users: 100_000, activity: lognormal(1.2)},
	"passers-by": {users: 100_000, activity: lognormal(1.2), passing: true},
	"few, heavy": {users: 10_000, activity: lognormal(1.8)},
	"zipf":       {users: 30_000, activity: func(rank int, _ *rand.Rand) float64 { return 1 / float64(rank+1) }},
}

// watch runs tests with a 5% holdout, and returns the part of them in which each verdict was seen on
// some day, and the part in which the interval ever missed the true lift.
func (a audience) watch(tests int, lift float64) (seen map[Verdict]float64, missed float64) {
	type traffic struct{ impressions, clicks float64 }
	random := rand.New(rand.NewPCG(1, 2))
	users, total := make([]traffic, a.users), 0.0
	for u := range users {
		n := a.activity(u, random)
		users[u], total = traffic{n, n * distuv.Gamma{Alpha: 2, Beta: 2 / ctr, Src: random}.Rand()}, total+n
	}
	groups, scale := 1, impressions/total/days
	if a.passing {
		groups, scale = days, impressions/total
	}

	seen = map[Verdict]float64{}
	for range tests {
		daily := make([][2][Buckets]traffic, groups)
		for u, user := range users {
			hash, treated := random.Uint64(), 1
			if hash < math.MaxUint64/20 {
				treated = 0
			}
			cell := &daily[u*groups/len(users)][treated][hash%Buckets]
			*cell = traffic{cell.impressions + user.impressions, cell.clicks + user.clicks}
		}

		s, verdicts, miss := Stratum{Fraction: 0.05}, map[Verdict]bool{}, 0.0
		for day := range days {
			for treated, side := range []*[Buckets]bandit.Counts{&s.Holdout, &s.Treated} {
				for b, cell := range daily[day%groups][treated] {
					clicks := distuv.Poisson{Lambda: scale * cell.clicks * (1 + lift*float64(treated)), Src: random}.Rand()
					side[b] = side[b].Add(bandit.Counts{Impressions: int64(scale*cell.impressions + random.Float64()), Clicks: int64(clicks)})
				}
			}
			report := Measure([]Stratum{s})
			verdicts[report.Verdict] = true
			if l := report.Lift; l != nil && (l.Low > lift || l.High < lift) {
				miss = 1
			}
		}
		for verdict := range verdicts {
			seen[verdict] += 1 / float64(tests)
		}
		missed += miss / float64(tests)
	}
	return seen, missed
}

func TestAATestsWatchedDailySeldomCallAWinner(t *testing.T) {
	for name, a := range audiences {
		seen, _ := a.watch(1000, 0)
		t.Logf("%s: a winner in %.1f%%, a mismatch in %.1f%%", name, 100*(seen[Better]+seen[Worse]), 100*seen[RatioMismatch])
		assert.LessOrEqual(t, seen[Better]+seen[Worse], 0.05, name)
		assert.LessOrEqual(t, seen[RatioMismatch], 0.005, name)
	}
}

func TestATrueLiftIsFound(t *testing.T) {
	for name, a := range audiences {
		seen, missed := a.watch(400, 0.15)
		t.Logf("%s: found in %.1f%%, missed by the interval in %.1f%%", name, 100*seen[Better], 100*missed)
		assert.LessOrEqual(t, missed, 0.05, name)
		if a.users >= 100_000 { // the others' holdouts are, in effect, a few dozen users
			assert.GreaterOrEqual(t, seen[Better], 0.8, name)
		}
	}
}

// even returns a stratum whose buckets are all alike.
func even(fraction float64, holdout, treated bandit.Counts) Stratum {
	s := Stratum{Fraction: fraction}
	for b := range Buckets {
		s.Holdout[b], s.Treated[b] = holdout, treated
	}
	return s
}

func counts(impressions, clicks int64) bandit.Counts {
	return bandit.Counts{Impressions: impressions, Clicks: clicks}
}

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		strata []Stratum
		want   Verdict
	}{
		"nothing":               {nil, NotEnoughData},
		"no holdout":            {[]Stratum{even(0, counts(0, 0), counts(1e6, 2e4))}, NotEnoughData},
		"no clicks":             {[]Stratum{even(0.05, counts(5e3, 0), counts(95e3, 0))}, NotEnoughData},
		"a little traffic":      {[]Stratum{even(0.05, counts(100, 2), counts(1900, 42))}, NotEnoughData},
		"better":                {[]Stratum{even(0.05, counts(5e3, 100), counts(95e3, 2280))}, Better},
		"no clicks held out":    {[]Stratum{even(0.05, counts(500, 0), counts(9500, 228))}, NotEnoughData},
		"worse":                 {[]Stratum{even(0.05, counts(5e3, 120), counts(95e3, 1900))}, Worse},
		"every impression":      {[]Stratum{even(0.5, counts(100, 100), counts(100, 100))}, NoDifference},
		"the holdout is lost":   {[]Stratum{even(0.05, counts(0, 0), counts(95e3, 1900))}, RatioMismatch},
		"a tenth of it is lost": {[]Stratum{even(0.05, counts(4500, 90), counts(95e3, 2280))}, RatioMismatch},
		"the fraction and CTR change together": {[]Stratum{
			even(0.5, counts(1e6, 1e4), counts(1e6, 1e4)), even(0.05, counts(1e5, 5e3), counts(19e5, 95e3)),
		}, NoDifference},
	} {
		assert.Equal(t, c.want, Measure(c.strata).Verdict, name)
	}
}

func TestLiftAndClicksGained(t *testing.T) {
	report := Measure([]Stratum{even(0.05, counts(5e3, 100), counts(95e3, 2280))})
	require.NotNil(t, report.Lift)
	assert.InDelta(t, 0.2, report.Lift.Value, 1e-9)
	assert.InDelta(t, Buckets*(2280-1900), report.ClicksGained.Value, 1e-6)
	assert.Less(t, report.ClicksGained.Low, report.ClicksGained.Value)
	assert.Greater(t, report.ClicksGained.High, report.ClicksGained.Value)
	assert.Equal(t, SampleRatio{Expected: 0.05, Observed: 0.05, OK: true}, report.SampleRatio)
}
