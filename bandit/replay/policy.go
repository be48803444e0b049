// Package replay measures policies away from live traffic: on simulated clicks whose true rates
// are known, and on logs. The gateway's policies run here as they do when serving.
package replay

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"vitrine/bandit"
)

// Policy is a way to share a product's traffic among its creatives.
type Policy struct {
	Name   string
	Learns bool // it needs Background.Prior kept up to date
	Shares func(b *Background, creatives []bandit.Creative, now float64) []float64
}

// Background is what a policy knows beyond the product at hand.
type Background struct {
	Prior bandit.Prior
	// Alpha and Beta describe the true CTRs of all creatives. The baselines are given them from
	// the start, which no live system could do, while the gateway's policies learn their Prior.
	Alpha, Beta float64
}

// The policies that can be compared.
var (
	Uniform       = Policy{Name: "uniform", Shares: uniform}
	EpsilonGreedy = Policy{Name: "epsilon-greedy", Shares: epsilonGreedy}
	UCB           = Policy{Name: "ucb", Shares: ucb}
	BetaThompson  = Policy{Name: "beta-thompson", Shares: betaThompson}
	VAM           = Policy{Name: "vam", Shares: vam}
	HBMPaper      = serving(bandit.HBMPaper)
	HBM           = serving(bandit.HBM)

	Policies = []Policy{Uniform, EpsilonGreedy, UCB, BetaThompson, VAM, HBMPaper, HBM}
)

func serving(p bandit.Policy) Policy {
	return Policy{Name: string(p), Learns: true, Shares: func(b *Background, creatives []bandit.Creative, now float64) []float64 {
		return p.Fold(b.Prior, creatives, now).Shares(nil)
	}}
}

func uniform(_ *Background, creatives []bandit.Creative, _ float64) []float64 {
	return slices.Repeat([]float64{1 / float64(len(creatives))}, len(creatives))
}

func vam(_ *Background, creatives []bandit.Creative, _ float64) []float64 {
	return greedy(creatives, (*bandit.Creative).Score)
}

func epsilonGreedy(b *Background, creatives []bandit.Creative, _ float64) []float64 {
	const epsilon = 0.1
	shares := greedy(creatives, func(c *bandit.Creative) float64 { return b.posterior(c).Mean })
	floats.Scale(1-epsilon, shares)
	floats.AddConst(epsilon/float64(len(shares)), shares)
	return shares
}

// ucb scales its bonus, √(2 ln t), by the standard deviation of the CTR. UCB1's bonus is made for
// rewards as spread as a fair coin, and on clicks differs little from uniform.
func ucb(b *Background, creatives []bandit.Creative, _ float64) []float64 {
	bonus := math.Sqrt(2 * math.Log1p(float64(impressions(creatives))))
	return greedy(creatives, func(c *bandit.Creative) float64 {
		ctr := b.posterior(c)
		return ctr.Mean + bonus*ctr.SD
	})
}

// betaThompson compares the cube roots of the beta posteriors, which are very nearly normal
// (Wilson and Hilferty, 1931).
func betaThompson(b *Background, creatives []bandit.Creative, _ float64) []float64 {
	roots := make([]bandit.Normal, len(creatives))
	for i := range creatives {
		ctr := b.posterior(&creatives[i])
		root, spread := math.Cbrt(ctr.Mean), ctr.SD/ctr.Mean/3
		roots[i] = bandit.Normal{Mean: root * (1 - spread*spread), SD: root * spread}
	}
	return bandit.ProbGreatest(roots)
}

// greedy splits the traffic evenly among the creatives of the highest value.
func greedy(creatives []bandit.Creative, value func(*bandit.Creative) float64) []float64 {
	shares := make([]float64, len(creatives))
	for i := range creatives {
		shares[i] = value(&creatives[i])
	}
	best := floats.Max(shares)
	for i, v := range shares {
		shares[i] = 0
		if v >= best*(1-1e-6) { // features are float32, so equal scores differ in their last digits
			shares[i] = 1
		}
	}
	floats.Scale(1/floats.Sum(shares), shares)
	return shares
}

// posterior returns the moments of a creative's beta posterior.
func (b *Background) posterior(c *bandit.Creative) bandit.Normal {
	n := b.Alpha + b.Beta + float64(c.Total.Impressions)
	mean := (b.Alpha + float64(c.Total.Clicks)) / n
	return bandit.Normal{Mean: mean, SD: math.Sqrt(mean * (1 - mean) / (n + 1))}
}

// fitBeta matches the moments of the products' CTRs.
func fitBeta(products []Product) (alpha, beta float64) {
	var ctrs []float64
	for _, p := range products {
		ctrs = append(ctrs, p.CTRs...)
	}
	mean, variance := stat.PopMeanVariance(ctrs, nil)
	mean = min(max(mean, 1e-6), 1-1e-6)
	// Between one click's worth and a hundred, so that a handful of creatives give a usable prior.
	alpha = min(max(mean*(mean*(1-mean)/variance-1), 1), 100)
	return alpha, alpha * (1 - mean) / mean
}

func impressions(creatives []bandit.Creative) int64 { return bandit.Total(creatives).Impressions }
