package bandit

import (
	"cmp"
	"math"
	"slices"
)

// Prior is what all of an advertiser's products tell about each one of them. Weights and spreads
// (standard deviations) are on the scale of log odds, where 0.1 is about 10% of a small CTR.
type Prior struct {
	BaseCTR       float64 `json:"base_ctr"`       // of a typical product
	BaseScore     float64 `json:"base_score"`     // of a typical product
	LevelWeight   float64 `json:"level_weight"`   // on a product's mean score, for its level
	ProductSpread float64 `json:"product_spread"` // of products' levels, beyond what scores explain

	ScoreWeight    float64      `json:"score_weight"`    // on a creative's score, within its product
	ScoreDoubt     float64      `json:"score_doubt"`     // the standard error of ScoreWeight
	FeatureScales  [Dim]float64 `json:"feature_scales"`  // of features within a product; 0 until learnt
	FeatureWeights [Dim]float64 `json:"feature_weights"` // on the standardised features
	CreativeSpread float64      `json:"creative_spread"` // within a product, beyond what the weights explain
}

// DefaultPrior returns the prior of an advertiser of whom nothing is known. It is vague about the
// base rate, and leans on scores without relying on them.
func DefaultPrior() Prior {
	return Prior{
		BaseCTR: 0.02, BaseScore: 0.02, LevelWeight: 1, ProductSpread: 1.5,
		ScoreWeight: 0.5, ScoreDoubt: 0.7, CreativeSpread: 0.3,
	}
}

// WithoutFeatures forgets what was learnt about one VAM's scores and features, and keeps what was
// learnt about the advertiser's traffic.
func (p Prior) WithoutFeatures() Prior {
	fresh := DefaultPrior()
	fresh.BaseCTR, fresh.BaseScore = p.BaseCTR, p.BaseCTR
	fresh.CreativeSpread = max(p.CreativeSpread, fresh.CreativeSpread)
	return fresh
}

// The places in a row of regressors.
const (
	levelAt    = 0
	scoreAt    = 1
	featuresAt = 2
	width      = featuresAt + Dim
)

// design holds a product's regressors: for each creative, xₘ = (1, sₘ, zₘ). The log odds of the
// score, sₘ, and the features, zₘ, are centred on the creatives that have them, and are zero for
// the rest.
type design struct {
	rows      [][width]float64
	meanScore float64 // in log odds
	scored    int
	pictured  int
}

func newDesign(creatives []Creative, baseCTR float64) design {
	// A prior CTR is a claim in the advertiser's own terms, so a creative without one is set against
	// it at the base rate. VAM's scores may be off that scale, and compare only with each other.
	unscored := 0.0
	if slices.ContainsFunc(creatives, func(c Creative) bool { return c.PriorCTR > 0 }) {
		unscored = baseCTR
	}
	d := design{rows: make([][width]float64, len(creatives))}
	var sum [width]float64
	for i := range creatives {
		c, x := &creatives[i], &d.rows[i]
		x[levelAt] = 1
		if score := cmp.Or(c.Score(), unscored); score > 0 {
			x[scoreAt] = logit(score)
			sum[scoreAt] += x[scoreAt]
			d.scored++
		}
		if c.hasImage() {
			mean := c.meanFeature() // is the score, which has its own place
			for j, f := range c.Features {
				x[featuresAt+j] = float64(f) - mean
				sum[featuresAt+j] += x[featuresAt+j]
			}
			d.pictured++
		}
	}
	d.meanScore = sum[scoreAt] / float64(max(d.scored, 1))
	for i := range creatives {
		c, x := &creatives[i], &d.rows[i]
		if unscored > 0 || c.hasImage() {
			x[scoreAt] -= d.meanScore
		}
		if c.hasImage() {
			for j := featuresAt; j < width; j++ {
				x[j] -= sum[j] / float64(d.pictured)
			}
		}
	}
	return d
}

// featureScales returns the standard deviation of each feature within products.
func featureScales(designs ...design) (scales [Dim]float64) {
	freedom, total := 0, 0.0
	for _, d := range designs {
		freedom += max(d.pictured-1, 0)
		for i := range d.rows {
			for j, z := range d.rows[i][featuresAt:] {
				scales[j] += z * z
				total += z * z
			}
		}
	}
	for j, sum := range scales {
		// Two degrees of freedom at the mean of all features steady an estimate from few images.
		scales[j] = math.Sqrt((sum + 2*total/float64(Dim*max(freedom, 1))) / float64(freedom+2))
	}
	return scales
}

// standardise scales the features so that a typical zₘ has length 1.
func (d design) standardise(scales [Dim]float64) {
	for j, scale := range scales {
		factor := 0.0
		if scale > 1e-9 { // anything less is rounding in float32
			factor = 1 / (scale * math.Sqrt(Dim))
		}
		for i := range d.rows {
			d.rows[i][featuresAt+j] *= factor
		}
	}
}

// scoreLead returns how far a product's scores lie above a typical product's, in log odds.
func (p *Prior) scoreLead(d design) float64 {
	if d.scored == 0 {
		return 0
	}
	return d.meanScore - logit(p.BaseScore)
}

// weights returns the prior mean of a product's weights.
func (p *Prior) weights(d design) (w [width]float64) {
	w[levelAt] = logit(p.BaseCTR) + p.LevelWeight*p.scoreLead(d)
	w[scoreAt] = p.ScoreWeight
	copy(w[featuresAt:], p.FeatureWeights[:])
	return w
}
