package bandit

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

var (
	// featureShare is the part of the variance between a product's creatives that is put down to
	// the product's own weights on features, so that similar images inform each other.
	featureShare = 0.25
	// scoreVariation is how far the weight on scores differs between products, relative to its size.
	scoreVariation = 0.3
	// spreadFreedom is how many creatives' worth of evidence the advertiser's spread counts for,
	// against a product's own.
	spreadFreedom = 6.0

	nA, nB, nC = 0.15, 0.065, 0.9
)

// narrowing is the factor on the standard deviation of Thompson's draws. Exploring pays only if
// there is traffic left to use what it finds, and the best guess at a product's future traffic
// is its past.
func narrowing(clicks float64) float64 { return min(nC, nA+nB*math.Log1p(clicks)) }

// hierarchy is the model of the policy hbm:
//
//	logit CTRₘ = xₘᵀw + δₘ    w ~ N(the advertiser's weights, diagonal)    δₘ ~ N(0, τ²)
type hierarchy struct {
	prior     Prior
	creatives []Creative
	evidence  []evidence
}

func newHierarchy(prior Prior, creatives []Creative, now float64) *hierarchy {
	return &hierarchy{prior, withoutDays(creatives), weigh(creatives, now)}
}

// reading is a normal likelihood for a creative's log odds.
type reading struct{ value, precision float64 }

// weight returns the precision of the reading as one of xₘᵀw, when δₘ has variance tau2.
func (r reading) weight(tau2 float64) float64 { return r.precision / (1 + r.precision*tau2) }

// read expands each creative's binomial likelihood around a first estimate of its CTR. That is one
// Newton step from a start so near the mode that a second would change little.
func (p *Prior) read(counts []evidence, level float64, readings []reading) {
	pooled := sum(counts).shrunk(sigmoid(level), p.ProductSpread)
	for i, e := range counts {
		readings[i] = reading{}
		if e.n > 0 {
			ctr := e.shrunk(pooled, p.CreativeSpread)
			precision := e.n * ctr * (1 - ctr)
			readings[i] = reading{logit(ctr) + (e.c-e.n*ctr)/precision, precision}
		}
	}
}

// scatter sums up what products say about the variance t of their creatives around the prediction:
// the slope and the curvature (both doubled) of its restricted log likelihood.
type scatter struct{ slope, curvature float64 }

// add adds a product, and returns the level by which its readings exceed the prediction from the
// weights w, with the precision of that level.
func (s *scatter) add(d design, readings []reading, w *[width]float64, t float64) reading {
	var level, w1, w2, w3 float64
	for i, r := range readings {
		weight := r.weight(t)
		level += weight * (r.value - floats.Dot(d.rows[i][:], w[:]))
		w1, w2, w3 = w1+weight, w2+weight*weight, w3+weight*weight*weight
	}
	if w1 == 0 {
		return reading{}
	}
	level /= w1
	for i, r := range readings {
		s.slope += square(r.weight(t) * (r.value - floats.Dot(d.rows[i][:], w[:]) - level))
	}
	s.slope -= w1 - w2/w1
	s.curvature += w2 - 2*w3/w1 + square(w2/w1)
	return reading{level, w1}
}

// step takes one step of Fisher scoring from the variance t, under a prior at t0 that has some
// degrees of freedom.
func (s scatter) step(t, t0, freedom float64) float64 {
	return t + (s.slope*t*t+freedom*(t0-t))/(s.curvature*t*t+freedom)
}

// fit is a product's regression, with δ integrated out.
type fit struct {
	design
	weights  *Regression
	readings []reading
	tau2     float64
}

func (h *hierarchy) fit() fit {
	p := &h.prior
	f := fit{design: newDesign(h.creatives), readings: make([]reading, len(h.creatives))}
	mu := p.weights(f.design)
	p.read(h.evidence, mu[levelAt], f.readings)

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
	var s scatter
	t := square(p.CreativeSpread)
	s.add(f.design, f.readings, &mu, t)
	t = s.step(t, t, spreadFreedom)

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

func (h *hierarchy) fold() ([]arm, float64) {
	f := h.fit()
	arms, blends := make([]arm, len(f.rows)), make([]blend, len(f.rows))
	for i, r := range f.readings {
		x := f.rows[i][:f.weights.dim]
		prediction, variance := f.weights.Predict(x)
		rest := 1 / (1 + r.precision*f.tau2) // 1 − λₘ
		mean := rest*prediction + (1-rest)*r.value
		floats.Scale(rest, x)
		blends[i] = blend{mean, rest * f.tau2, x}

		ctr := sigmoid(mean)
		sd := ctr * sigmoid(-mean) * math.Sqrt(rest*f.tau2+rest*rest*variance)
		arms[i] = arm{ctr: ctr, ctrSD: sd, lambda: 1 - rest}
	}
	separate(blends, f.weights, 1, arms)
	return arms, narrowing(sum(h.evidence).c)
}

// product reports the weights in the paper's form. The variance of an impression follows from the
// CTR, so a and b only restate it, as b/a, and the number of impressions behind it.
func (h *hierarchy) product() NIG {
	nig := h.fit().weights.NIG()
	sigma2 := sigmoid(nig.Mu[levelAt]) * sigmoid(-nig.Mu[levelAt])
	var total Counts
	for _, c := range h.creatives {
		total = total.Add(c.Total)
	}
	nig.A, nig.B = noise(total, sigma2)
	for i := range nig.Mu {
		floats.Scale(sigma2, nig.Precision[i])
		floats.Scale(1/sigma2, nig.Covariance[i])
	}
	return nig
}

// creative reports a posterior over the CTR itself, whose precision counts impressions.
func (h *hierarchy) creative(i int, a arm) NIG {
	sigma2 := max(a.ctr*(1-a.ctr), 1e-16)
	covariance := square(a.ctrSD) / sigma2
	nig := NIG{Mu: []float64{a.ctr}, Precision: [][]float64{{1 / covariance}}, Covariance: [][]float64{{covariance}}}
	nig.A, nig.B = noise(h.creatives[i].Total, sigma2)
	return nig
}

func noise(total Counts, sigma2 float64) (a, b float64) {
	a = 1 + float64(total.Impressions)/2
	return a, a * sigma2
}
