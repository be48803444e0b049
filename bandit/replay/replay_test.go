package replay

import (
	"context"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/bandit"
	"vitrine/internal/testkit"
)

func read(t *testing.T, file io.ReadSeeker) *Log {
	t.Helper()
	log, err := NewLog(t.Context(), ReadTable(file))
	require.NoError(t, err)
	return log
}

func run(t *testing.T, e Experiment, policy Policy, seed uint64) Run {
	t.Helper()
	done := 0.0
	r, err := e.Run(t.Context(), policy, seed, func(part float64) { done += part })
	require.NoError(t, err)
	require.InDelta(t, 1, done, 1e-9)
	return r
}

// The figures are NumPy's, for a uniform choice among the 34 items.
func TestOpenBanditMatchesAnIndependentCalculation(t *testing.T) {
	for name, want := range map[string][]float64{
		"open-bandit-bts.csv":    {0.0030086263272565, 0.0015168856336159, 0.0031894231622774, 0.0016225846206449, 655.709849587315},
		"open-bandit-random.csv": {0.0046, 0.0013263176250427, 0.0046, 0.0013263176250427, 10000},
	} {
		file, err := os.Open(testkit.Data(t, name))
		require.NoError(t, err)
		o := run(t, read(t, file), Uniform, 1).OffPolicy
		assert.InEpsilonSlice(t, want, []float64{o.IPS.Value, o.IPS.Margin, o.SNIPS.Value, o.SNIPS.Margin, o.Effective}, 1e-9, name)
		require.NoError(t, file.Close())
	}
}

func TestOffPolicyEstimatesByHand(t *testing.T) {
	log := read(t, strings.NewReader("creative,click,propensity\na,1,0.8\na,0,0.8\na,0,0.8\nb,1,0.2\n"))
	o := run(t, log, Uniform, 1).OffPolicy
	assert.InDelta(t, (0.625+2.5)/4, o.IPS.Value, 1e-12)
	assert.InDelta(t, bandit.Z95*stat.StdDev([]float64{0.625, 0, 0, 2.5}, nil)/2, o.IPS.Margin, 1e-12)
	assert.InDelta(t, (0.625+2.5)/(3*0.625+2.5), o.SNIPS.Value, 1e-12)
}

// skewedLog has repeat users who differ in CTR, and shows mostly the worse of two creatives, whose
// CTRs are 5% and 15%.
func skewedLog(t *testing.T, seed uint64) *Log {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 0))
	log, err := NewLog(t.Context(), func(yield func(Row, error) bool) {
		for user := range 300 {
			row, ctr := Row{Creative: "worse", PriorCTR: 0.01, Propensity: 0.7, User: fmt.Sprint(user), Day: random.Float64()}, 0.05
			if random.Float64() < 0.3 {
				row.Creative, row.PriorCTR, row.Propensity, ctr = "better", 0.02, 0.3, 0.15
			}
			row.Counts = bandit.Counts{Impressions: 30, Clicks: binomial(random, 30, 2*ctr*random.Float64())}
			yield(row, nil)
		}
	})
	require.NoError(t, err)
	return log
}

func TestIntervalsCoverTheTruthWithRepeatUsers(t *testing.T) {
	const logs = 400
	var ips, snips, sctr float64
	covers := func(e Estimate) float64 {
		if math.Abs(e.Value-0.15) <= e.Margin {
			return 1.0 / logs
		}
		return 0
	}
	for seed := range uint64(logs) {
		log := skewedLog(t, seed)
		o := run(t, log, VAM, 1).OffPolicy
		ips, snips, sctr = ips+covers(o.IPS), snips+covers(o.SNIPS), sctr+run(t, log, Uniform, seed).SCTR/logs
	}
	assert.InDelta(t, 0.95, ips, 0.03)
	assert.InDelta(t, 0.95, snips, 0.03)
	assert.InDelta(t, 0.10, sctr, 0.002)
}

func TestAPolicyLearnsWithinATableOfCounts(t *testing.T) {
	log := read(t, strings.NewReader("product_id,creative_id,impressions,clicks\np,a,100000,2000\np,b,100000,6000\n"))
	uniform, hbm := run(t, log, Uniform, 1), run(t, log, HBM, 1)
	assert.InDelta(t, 1, uniform.Curve.End().Regret(), 1e-9)
	assert.InDelta(t, 0.04, uniform.SCTR, 0.002)
	assert.InDelta(t, 0.04, uniform.OffPolicy.IPS.Value, 1e-12)
	assert.Less(t, hbm.Regret(), 0.05)
	assert.InDelta(t, 0.06, hbm.SCTR, 0.002)
	assert.Equal(t, hbm, run(t, log, HBM, 1))
}

// A policy that saw an impression's click before choosing for it would seem to beat the true CTR.
func TestNoPolicyGainsOnEqualCreatives(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 0)), "product,creative,day,impressions,clicks\n"
	for i := range 100 * 3 * 2 {
		text += fmt.Sprintf("%d,%d,%d,200,%d\n", i/6, i%3, i/3%2, binomial(random, 200, 0.05))
	}
	log := read(t, strings.NewReader(text))
	for _, policy := range Policies {
		assert.InDelta(t, 0.05, run(t, log, policy, 1).OffPolicy.SNIPS.Value, 0.003, policy.Name)
	}
}

func TestBetaThompsonMatchesBetaDraws(t *testing.T) {
	b, random := &Background{Alpha: 2, Beta: 100}, rand.New(rand.NewPCG(1, 0))
	creatives := make([]bandit.Creative, 4)
	for i, c := range [][2]int64{{0, 0}, {60, 0}, {300, 8}, {5000, 120}} {
		creatives[i].Total = bandit.Counts{Impressions: c[0], Clicks: c[1]}
	}
	want, draws := make([]float64, 4), make([]float64, 4)
	for range 100_000 {
		for i, c := range creatives {
			draws[i] = distuv.Beta{Alpha: 2 + float64(c.Total.Clicks), Beta: 100 + float64(c.Total.Impressions-c.Total.Clicks), Src: random}.Rand()
		}
		want[floats.MaxIdx(draws)] += 1e-5
	}
	assert.InDeltaSlice(t, want, BetaThompson.Shares(b, creatives, 0), 0.007)
}

func TestAudienceClicksBinomially(t *testing.T) {
	a, clicks := newAudience(1), make([]float64, 50_000)
	for i := range clicks {
		clicks[i] = float64(a.clicks(3, 0.6) + a.clicks(50, 0.02) + a.clicks(9, 0))
	}
	mean, variance := stat.MeanVariance(clicks, nil)
	assert.InEpsilon(t, 3*0.6+50*0.02, mean, 0.01)
	assert.InEpsilon(t, 3*0.6*0.4+50*0.02*0.98, variance, 0.02)
}

func TestCompareStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Compare(ctx, func(seed uint64) Experiment { return SimulateShop(1e6, seed) }, Policies, Seeds(1), func(float64) { cancel() })
	assert.ErrorIs(t, err, context.Canceled)
}
