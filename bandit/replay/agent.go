package replay

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/bandit"
)

// Product is a product whose creatives' click rates are known, or taken to be.
type Product struct {
	Creatives []bandit.Creative // with their scores and features; counts are ignored
	CTRs      []float64
}

const keptDays = 91 // as in the gateway's ledger

// agent is a policy at work: it plays the part of the gateway.
type agent struct {
	policy     Policy
	background Background
	products   [][]bandit.Creative

	seen, learntAt int64 // impressions
}

func newAgent(policy Policy, products []Product) *agent {
	a := &agent{policy: policy, products: make([][]bandit.Creative, len(products))}
	a.background.Prior = bandit.DefaultPrior()
	a.background.Alpha, a.background.Beta = fitBeta(products)
	for i, p := range products {
		a.products[i] = make([]bandit.Creative, len(p.Creatives))
		for m, c := range p.Creatives {
			a.products[i][m] = bandit.Creative{PriorCTR: c.PriorCTR, Features: c.Features}
		}
	}
	return a
}

func (a *agent) shares(product int, now float64) []float64 {
	return a.policy.Shares(&a.background, a.products[product], now)
}

func (a *agent) record(product, creative int, now float64, counts bandit.Counts) {
	if counts.Impressions == 0 {
		return
	}
	c, day := &a.products[product][creative], int(math.Floor(now))
	if len(c.Days) == 0 || c.Days[len(c.Days)-1].Day != day {
		c.Days = append(c.Days, bandit.Day{Day: day})
		for c.Days[0].Day <= day-keptDays {
			c.Days = c.Days[1:]
		}
	}
	today := &c.Days[len(c.Days)-1]
	today.Counts, c.Total = today.Add(counts), c.Total.Add(counts)
	a.seen += counts.Impressions
}

// learn renews the prior from the busiest products, once the traffic has grown by a quarter.
func (a *agent) learn(now float64) {
	if !a.policy.Learns || 4*a.seen <= 5*a.learntAt {
		return
	}
	panel := a.products
	if len(panel) > bandit.PanelSize {
		panel = slices.Clone(panel)
		slices.SortFunc(panel, func(p, q []bandit.Creative) int { return cmp.Compare(impressions(q), impressions(p)) })
		panel = panel[:bandit.PanelSize]
	}
	a.background.Prior, a.learntAt = bandit.Learn(panel, now), a.seen
}

func binomial(random *rand.Rand, n int64, p float64) int64 {
	switch {
	case n == 0 || p <= 0:
		return 0
	case p >= 1:
		return n
	}
	return int64(distuv.Binomial{N: float64(n), P: p, Src: random}.Rand())
}

// thin keeps each impression, with its click, with probability p.
func thin(random *rand.Rand, c bandit.Counts, p float64) bandit.Counts {
	clicks := binomial(random, c.Clicks, p)
	return bandit.Counts{Impressions: clicks + binomial(random, c.Impressions-c.Clicks, p), Clicks: clicks}
}
