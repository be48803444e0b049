package replay

import (
	"context"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"vitrine/bandit"
)

// SimulatedDays is how long a simulation lasts. Its traffic is even over that time.
const SimulatedDays = 30

// Simulation draws clicks from known click rates. Policies learn between rounds, and round k
// ends after Impressions·(k/Rounds)².
type Simulation struct {
	Products    []Product
	Impressions int64 // for each product
	Rounds      int
	// Drift, if set, returns the factor on a creative's CTR on a day.
	Drift func(product, creative int, day float64) float64
}

// Run implements [Experiment]. Its curve has a point for each round that held an impression.
func (s Simulation) Run(ctx context.Context, policy Policy, seed uint64, progress func(float64)) (Run, error) {
	a, random := newAgent(policy, s.Products), rand.New(rand.NewPCG(seed, 1))
	audiences := make([][]audience, len(s.Products))
	for i, p := range s.Products {
		for range p.CTRs {
			audiences[i] = append(audiences[i], newAudience(random.Uint64()))
		}
	}
	var curve Curve
	var point Point
	var ctrs []float64
	var done int64
	for k := 1; k <= s.Rounds; k++ {
		if err := ctx.Err(); err != nil {
			return Run{}, err
		}
		part := float64(k) / float64(s.Rounds)
		n := int64(math.Round(float64(s.Impressions)*part*part)) - done
		progress(1 / float64(s.Rounds))
		if n == 0 {
			continue
		}
		now := SimulatedDays * float64(done) / float64(s.Impressions)
		a.learn(now)
		for i, p := range s.Products {
			ctrs = append(ctrs[:0], p.CTRs...)
			if s.Drift != nil {
				for m := range ctrs {
					ctrs[m] = min(ctrs[m]*s.Drift(i, m, now), 1)
				}
			}
			shares := a.shares(i, now)
			point.add(float64(n), shares, ctrs)

			left := n
			for m, share := range shares {
				shown := binomial(random, left, share/max(floats.Sum(shares[m:]), 1e-300))
				a.record(i, m, now, bandit.Counts{Impressions: shown, Clicks: audiences[i][m].clicks(shown, ctrs[m])})
				left -= shown
			}
		}
		done += n
		curve = append(curve, point)
	}
	return Run{Curve: curve, SCTR: point.Clicks / point.Impressions}, nil
}

// audience decides which of a creative's impressions are clicked. With one seed, every policy meets
// the same luck, which makes their differences far less noisy than their results.
type audience struct {
	random *rand.Rand
	wait   float64 // the hazard left until the next click
}

func newAudience(seed uint64) audience {
	random := rand.New(rand.NewPCG(seed, 3))
	return audience{random, random.ExpFloat64()}
}

func (a *audience) clicks(impressions int64, ctr float64) (clicks int64) {
	if ctr >= 1 {
		return impressions
	}
	hazard, left := -math.Log1p(-ctr), float64(impressions)
	for a.wait < left*hazard {
		left -= math.Floor(a.wait/hazard) + 1
		a.wait = a.random.ExpFloat64()
		clicks++
	}
	a.wait -= left * hazard
	return clicks
}
