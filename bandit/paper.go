package bandit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// The authors' constants. They start σ² at 0.0001, far below the variance of a click, which is
// why the policy settles early.
const (
	paperA         = 60000
	paperB         = 6
	paperPrecision = 0.25
)

var (
	paperMu         = slices.Repeat([]float64{1.0 / Dim}, Dim)
	paperPrecisions = slices.Repeat([]float64{paperPrecision}, Dim)
)

// PaperLambda is the weight that the paper gives the specific posterior against the shared one,
// after a number of impressions.
func PaperLambda(impressions float64) float64 { return sigmoid((impressions - 150) / 50) }

// hybrid is the model of Wang et al. (WWW 2021): one regression of clicks on features for the
// product and one for each creative, scored (1 − λ)·fᵀw_product + λ·fᵀw_creative.
type hybrid struct {
	baseCTR   float64
	creatives []Creative
}

func newHybrid(baseCTR float64, creatives []Creative) *hybrid {
	return &hybrid{baseCTR, withoutDays(creatives)}
}

func withoutDays(creatives []Creative) []Creative {
	creatives = slices.Clone(creatives)
	for i := range creatives {
		creatives[i].Days = nil
	}
	return creatives
}

// features writes a creative's features, shifted so that their mean is its score, into f.
func (h *hybrid) features(c *Creative, f []float64) []float64 {
	score := c.Score()
	if score == 0 {
		score = h.baseCTR
	}
	for j := range f {
		f[j] = score
	}
	if c.hasImage() {
		mean := c.meanFeature()
		for j, feature := range c.Features {
			f[j] += float64(feature) - mean
		}
	}
	return f
}

func (h *hybrid) regress(creatives []Creative) *Regression {
	r := NewRegression(paperA, paperB, paperMu, paperPrecisions)
	f := make([]float64, Dim)
	for i := range creatives {
		c := &creatives[i]
		ctr := min(c.Total.CTR(), 1)
		r.Observe(h.features(c, f), float64(c.Total.Impressions), ctr, ctr*(1-ctr))
	}
	return r
}

// fold takes each σ² at b/a: with a ≥ 60000 it is known to within half a percent.
func (h *hybrid) fold() []arm {
	shared := h.regress(h.creatives)
	sigma2 := shared.b / shared.a
	lambda := PaperLambda(2 * (shared.a - paperA))

	arms, blends := make([]arm, len(h.creatives)), make([]blend, len(h.creatives))
	loadings := make([]float64, Dim*len(arms))
	for i := range arms {
		c := &h.creatives[i]
		f := h.features(c, loadings[i*Dim:][:Dim])
		sharedMean, leverage := shared.Predict(f)

		// A creative is observed at one f only, so its prior is worth κ impressions at its score.
		n, ctr := float64(c.Total.Impressions), min(c.Total.CTR(), 1)
		kappa, score := paperPrecision/floats.Dot(f, f), floats.Dot(f, paperMu)
		ownMean := (n*ctr + kappa*score) / (n + kappa)
		b := paperB + (n*ctr*(1-ctr)+n*kappa/(n+kappa)*square(ctr-score))/2
		ownVariance := square(lambda) * b / (paperA + n/2) / (n + kappa)

		mean := (1-lambda)*sharedMean + lambda*ownMean
		floats.Scale(1-lambda, f)
		blends[i] = blend{mean, ownVariance, f}
		arms[i] = arm{ctr: proper(mean), ctrSD: math.Sqrt(ownVariance + square(1-lambda)*sigma2*leverage), lambda: lambda}
	}
	separate(blends, shared, sigma2, arms)
	return arms
}

func (*hybrid) narrow([]Normal) {}

func (h *hybrid) product() NIG { return h.regress(h.creatives).NIG() }

func (h *hybrid) creative(i int, _ arm) NIG { return h.regress(h.creatives[i : i+1]).NIG() }
