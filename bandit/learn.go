package bandit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// PanelSize is the most products that [Learn] needs. More would cost time and change little.
const PanelSize = 2000

const (
	panelCreatives = 16 // the most that are read of one product
	learningSteps  = 5

	// Floors keep a run of look-alike products from closing the mind to the next one.
	minCreativeSpread = 0.1
	minProductSpread  = 0.25
	maxSpread         = 2.0

	typicalProductSpread = 0.7
	typicalFeatureWeight = 0.1
	priorFreedom         = 8 // how many observations each default spread counts for
)

// member is a product of the panel.
type member struct {
	design
	evidence []evidence
	readings []reading
}

// Learn estimates an advertiser's prior from a panel of its products, by empirical Bayes. With
// little traffic the result stays near [DefaultPrior]. The time now is as for [Policy.Fold].
func Learn(products [][]Creative, now float64) Prior {
	p := DefaultPrior()
	panel := newPanel(products, now)
	if len(panel) == 0 {
		return p
	}

	designs := make([]design, len(panel))
	var scores, scored float64
	var total evidence
	for i, m := range panel {
		designs[i], total = m.design, total.plus(sum(m.evidence))
		if m.scored > 0 {
			scores, scored = scores+m.meanScore, scored+1
		}
	}
	p.BaseCTR = total.shrunk(p.BaseCTR, p.ProductSpread)
	p.BaseScore = sigmoid(scores / max(scored, 1))
	p.FeatureScales = featureScales(designs...)
	for _, d := range designs {
		d.standardise(p.FeatureScales)
	}

	featureVariance, levelVariance := square(typicalFeatureWeight), square(typicalProductSpread)
	for range learningSteps {
		for _, m := range panel {
			p.read(m.evidence, p.weights(m.design)[levelAt], m.readings)
		}
		featureVariance = p.learnWeights(panel, featureVariance)
		levelVariance = p.learnLevels(panel, p.learnCreativeSpread(panel), levelVariance)
	}
	if scored == 0 {
		p.BaseScore = p.BaseCTR
	}
	return p
}

// newPanel keeps the creatives that have been shown. Of too many it keeps the first: to keep the
// most shown would be to keep the winners.
func newPanel(products [][]Creative, now float64) (panel []member) {
	shown := make([]Creative, 0, panelCreatives)
	for _, creatives := range products {
		shown = shown[:0]
		for i := 0; i < len(creatives) && len(shown) < panelCreatives; i++ {
			if creatives[i].Total.Impressions > 0 {
				shown = append(shown, creatives[i])
			}
		}
		if len(shown) > 0 {
			panel = append(panel, member{newDesign(shown), weigh(shown, now), make([]reading, len(shown))})
		}
	}
	return panel
}

// learnWeights regresses the differences between a product's creatives on their scores and
// features. It returns a new prior variance for the feature weights (MacKay's update), which falls
// towards zero when features tell nothing.
func (p *Prior) learnWeights(panel []member, featureVariance float64) float64 {
	start := DefaultPrior()
	mu, precision := make([]float64, width), slices.Repeat([]float64{1 / featureVariance}, width)
	mu[scoreAt], precision[scoreAt] = start.ScoreWeight, 1/square(start.ScoreDoubt)
	r := NewRegression(0, 0, mu, precision)

	t := square(p.CreativeSpread)
	var centre, x [width]float64
	for _, m := range panel {
		// Each creative is compared with the weighted mean of those before it. These contrasts are
		// independent, and free of the product's level.
		var level, total float64
		for i, reading := range m.readings {
			weight := reading.weight(t)
			if weight == 0 {
				continue
			}
			share := weight / (total + weight)
			floats.SubTo(x[:], m.rows[i][:], centre[:])
			r.Observe(x[:], total*share, reading.value-level, 0)
			floats.AddScaled(centre[:], share, x[:])
			level += share * (reading.value - level)
			total += weight
		}
	}

	nig := r.NIG()
	p.ScoreWeight, p.ScoreDoubt = nig.Mu[scoreAt], math.Sqrt(nig.Covariance[scoreAt][scoreAt])
	copy(p.FeatureWeights[:], nig.Mu[featuresAt:])
	var squares, determined float64
	for j := featuresAt; j < width; j++ {
		squares += square(nig.Mu[j])
		determined += 1 - nig.Covariance[j][j]/featureVariance
	}
	return (squares + 0.2*square(typicalFeatureWeight)) / (determined + 0.2)
}

// learnCreativeSpread also returns each product's level.
func (p *Prior) learnCreativeSpread(panel []member) []reading {
	var s scatter
	t := square(p.CreativeSpread)
	levels := make([]reading, len(panel))
	for i, m := range panel {
		w := p.weights(m.design)
		w[levelAt] = 0
		levels[i] = s.add(m.design, m.readings, &w, t)
	}
	t = s.step(t, square(DefaultPrior().CreativeSpread), priorFreedom)
	p.CreativeSpread = math.Sqrt(min(max(t, square(minCreativeSpread)), square(maxSpread)))
	return levels
}

// learnLevels regresses the products' levels on their scores, and returns a new estimate of the
// variance t that is left.
func (p *Prior) learnLevels(panel []member, levels []reading, t float64) float64 {
	start := DefaultPrior()
	r := NewRegression(0, 0, []float64{logit(start.BaseCTR), start.LevelWeight},
		[]float64{1 / square(start.ProductSpread), 1 / square(start.ScoreDoubt)})
	for i, level := range levels {
		r.Observe([]float64{1, p.scoreLead(panel[i].design)}, level.weight(t), level.value, 0)
	}
	nig := r.NIG()
	p.BaseCTR, p.LevelWeight = sigmoid(nig.Mu[0]), nig.Mu[1]

	var s scatter
	for i, level := range levels {
		weight := level.weight(t)
		s.slope += square(weight*(level.value-p.weights(panel[i].design)[levelAt])) - weight
		s.curvature += weight * weight
	}
	t = s.step(t, square(typicalProductSpread), priorFreedom)
	t = min(max(t, square(minProductSpread)), square(maxSpread))
	p.ProductSpread = math.Sqrt(t + nig.Covariance[0][0])
	return t
}
