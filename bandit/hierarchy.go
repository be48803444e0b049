package bandit

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

const (
	// featureShare is the part of the variance between a product's creatives that is put down to
	// the product's own weights on features, so that similar images inform each other.
	featureShare = 0.25
	// scoreVariation is how far the weight on scores differs between products, relative to its size.
	scoreVariation = 0.3
	// spreadFreedom is how many creatives' worth of evidence the advertiser's spread counts for,
	// against a product's own.
	spreadFreedom = 10
	// maxPrediction is the highest CTR that a creative is given on the strength of the others.
	// Rates above it come of clicks reported without the impressions that got none.
	maxPrediction = 0.8

	refinements = 3
)

// hierarchy is the model of the policy hbm:
//
//	logit CTRₘ = xₘᵀw + δₘ    w ~ N(the advertiser's weights, diagonal)    δₘ ~ N(0, τ²)
type hierarchy struct {
	prior     Prior
	creatives []Creative
	evidence  []evidence
	total     Counts
}

func newHierarchy(prior Prior, creatives []Creative, now float64) *hierarchy {
	return &hierarchy{prior, withoutDays(creatives), weigh(creatives, now), Total(creatives)}
}

// fit is a product's regression, with δ integrated out.
type fit struct {
	approximation
	weights *Regression
	tau2    float64
}

func (h *hierarchy) fit() fit {
	p := &h.prior
	f := fit{approximation: p.approximate(newDesign(h.creatives, p.BaseCTR), h.evidence)}
	mu := p.weights(f.design)

	dim := featuresAt
	if f.pictured > 1 {
		dim = width
		if scales := p.FeatureScales; scales != [Dim]float64{} {
			f.standardise(scales)
		} else {
			f.standardise(featureScales(f.design))
		}
	}

	// Creatives differ more in some products than in others.
	t := square(p.CreativeSpread)
	for range refinements {
		var s scatter
		f.refine(&mu, t, p.ProductSpread, &s)
		t = s.step(t, square(p.CreativeSpread), spreadFreedom, minCreativeSpread)
	}

	var precision [width]float64
	precision[levelAt] = 1 / square(p.ProductSpread)
	precision[scoreAt] = 1 / (square(p.ScoreDoubt) + square(scoreVariation*p.ScoreWeight))
	f.tau2 = t
	for j := featuresAt; j < dim; j++ {
		precision[j] = 1 / (featureShare * t)
		f.tau2 = (1 - featureShare) * t
	}
	f.weights = NewRegression(0, 0, mu[:dim], precision[:dim])
	for i, r := range f.readings {
		f.weights.Observe(f.rows[i][:dim], r.weight(f.tau2), r.value, 0)
	}
	return f
}

func (h *hierarchy) fold() []arm {
	f := h.fit()
	arms, blends := make([]arm, len(f.rows)), make([]blend, len(f.rows))
	for i, r := range f.readings {
		x := f.rows[i][:f.weights.dim]
		prediction, leverage := f.weights.Predict(x)
		prediction = min(prediction, logit(maxPrediction))
		rest := 1 / (1 + r.precision*f.tau2) // 1 − λₘ
		mean := rest*prediction + (1-rest)*r.value
		floats.Scale(rest, x)
		blends[i] = blend{mean, rest * f.tau2, x}

		variance := rest*f.tau2 + rest*rest*leverage
		ctr := meanCTR(mean, variance)
		arms[i] = arm{ctr: ctr, ctrSD: ctr * (1 - ctr) * math.Sqrt(variance), lambda: 1 - rest}
	}
	separate(blends, f.weights, 1, arms)
	return arms
}

// narrow explores less than Thompson sampling does, and never more. Exploring pays only if there is
// traffic left to use what it finds, and the best guess at a product's future is its past. So the
// draws widen with its clicks, and a creative that is little known for the size of its product gets
// a head start, as in Lai's upper confidence bound. The head start stops where it would give the
// creative more than plain Thompson sampling does, so it never overtakes the leader. The constants
// were fitted to simulations, whose regret changes little around them.
func (h *hierarchy) narrow(worths []Normal) {
	clicks := newEvidence(h.total).c
	factor := 0.15 + 0.025*math.Log1p(clicks/5)
	headStart := func(w Normal) float64 { return 0.6 * w.SD * math.Sqrt(math.Log1p(clicks*w.SD*w.SD)) }

	leader := Normal{Mean: math.Inf(-1)}
	for _, w := range worths {
		if w.Mean > leader.Mean {
			leader = w
		}
	}
	lead := headStart(leader)
	for i, w := range worths {
		gap := leader.Mean - w.Mean
		worths[i] = Normal{-max(gap-max(headStart(w)-lead, 0), factor*gap), factor * w.SD}
	}
}

// product reports the weights in the paper's form. The variance of an impression follows from the
// CTR, so a and b only restate it, as b/a, and the number of impressions behind it.
func (h *hierarchy) product() NIG {
	nig := h.fit().weights.NIG()
	ctr := meanCTR(nig.Mu[levelAt], 0)
	sigma2 := ctr * (1 - ctr)
	nig.A, nig.B = noise(h.total, sigma2)
	for i := range nig.Mu {
		floats.Scale(sigma2, nig.Precision[i])
		floats.Scale(1/sigma2, nig.Covariance[i])
	}
	return nig
}

// creative reports a posterior over the CTR itself, whose precision counts impressions.
func (h *hierarchy) creative(i int, a arm) NIG {
	sigma2 := a.ctr * (1 - a.ctr)
	covariance := square(a.ctrSD) / sigma2
	nig := NIG{Mu: []float64{a.ctr}, Precision: [][]float64{{1 / covariance}}, Covariance: [][]float64{{covariance}}}
	nig.A, nig.B = noise(h.creatives[i].Total, sigma2)
	return nig
}

func noise(total Counts, sigma2 float64) (a, b float64) {
	a = 1 + float64(total.Impressions)/2
	return a, a * sigma2
}
