package bandit

import "gonum.org/v1/gonum/floats"

// approximation stands normal readings in for a product's binomial likelihoods, each expanded
// around the creative's posterior. Expanding anywhere else would not do: a bandit stops showing
// losers while their counts are still few, and they would seem better than they are.
type approximation struct {
	design
	evidence []evidence
	readings []reading
	around   []float64 // the log odds at which each was expanded
}

// approximate makes a first guess, from each creative's CTR shrunk to the product's.
func (p *Prior) approximate(d design, counts []evidence) approximation {
	a := approximation{d, counts, make([]reading, len(counts)), make([]float64, len(counts))}
	pooled := sum(counts).shrunk(sigmoid(p.weights(d)[levelAt]), p.ProductSpread)
	for i, e := range counts {
		ctr := e.shrunk(pooled, p.CreativeSpread)
		a.around[i] = logit(ctr)
		a.readings[i] = e.read(a.around[i], ctr)
	}
	return a
}

// residual returns by how much a creative's reading exceeds the prediction from the weights w.
func (a *approximation) residual(i int, w *[width]float64) float64 {
	return a.readings[i].value - floats.Dot(a.rows[i][:], w[:])
}

// level returns a reading of how far the whole product lies above the prediction, when its
// creatives scatter with variance t.
func (a *approximation) level(w *[width]float64, t float64) (level reading) {
	for i, r := range a.readings {
		level.precision += r.weight(t)
		level.value += r.weight(t) * a.residual(i, w)
	}
	level.value /= max(level.precision, 1e-300)
	return level
}

// refine takes one step of variational inference: it expands each likelihood anew, averaged over
// the creative's posterior. It adds to s what the readings said of t.
func (a *approximation) refine(w *[width]float64, t, productSpread float64, s *scatter) {
	level := a.level(w, t)
	levelVariance := 1 / (level.precision + 1/square(productSpread))
	levelMean := level.value * level.precision * levelVariance

	var w2, w3 float64
	for i, r := range a.readings {
		weight, residual := r.weight(t), a.residual(i, w)-levelMean
		s.slope += square(weight * residual)
		w2, w3 = w2+weight*weight, w3+weight*weight*weight

		rest := 1 - weight*t // 1 − λₘ
		variance := rest*t + rest*rest*levelVariance
		mean := min(max(r.value-rest*residual, a.around[i]-1), a.around[i]+1) // Newton can overshoot
		a.around[i], a.readings[i] = mean, a.evidence[i].read(mean, meanCTR(mean, variance))
	}
	s.slope -= level.precision - w2*levelVariance
	s.curvature += w2 - 2*w3*levelVariance + square(w2*levelVariance)
}

// meanCTR returns the mean of a CTR whose log odds are normal, to second order.
func meanCTR(mean, variance float64) float64 {
	median := sigmoid(mean)
	return median + min(variance, 1)/2*median*(1-median)*(1-2*median)
}

// scatter holds the slope and the expected curvature, both doubled, of a log likelihood in a variance.
type scatter struct{ slope, curvature float64 }

// step takes one step of Fisher scoring from the variance t, under a prior at t0 that has some
// degrees of freedom. The result is at least minSpread².
func (s scatter) step(t, t0, freedom, minSpread float64) float64 {
	next := t + (s.slope*t*t+freedom*(t0-t))/(s.curvature*t*t+freedom)
	return min(max(next, t/4, square(minSpread)), 4*t, square(maxSpread))
}
