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

// Learn estimates an advertiser's prior from a panel of its products, by empirical Bayes. With
// little traffic the result stays near [DefaultPrior]. The time now is as for [Policy.Fold].
func Learn(products [][]Creative, now float64) Prior {
	p := DefaultPrior()
	var total Counts
	for _, creatives := range products {
		total = total.Add(Total(creatives))
	}
	if total.Impressions == 0 {
		return p
	}
	p.BaseCTR = newEvidence(total).shrunk(p.BaseCTR, p.ProductSpread)

	designs, counts := readPanel(products, p.BaseCTR, now)
	var scores, scored float64
	for _, d := range designs {
		if d.scored > 0 {
			scores, scored = scores+d.meanScore, scored+1
		}
	}
	p.BaseScore = sigmoid(scores / max(scored, 1))
	p.ProductSpread = typicalProductSpread
	p.FeatureScales = featureScales(designs...)
	panel := make([]approximation, len(designs))
	for i, d := range designs {
		d.standardise(p.FeatureScales)
		panel[i] = p.approximate(d, counts[i])
	}

	featureVariance, levelVariance := square(typicalFeatureWeight), square(typicalProductSpread)
	for range learningSteps {
		levelVariance = p.learnLevels(panel, levelVariance)
		featureVariance = p.learnWeights(panel, featureVariance)
		p.learnCreativeSpread(panel)
	}
	if scored == 0 {
		p.BaseScore = p.BaseCTR
	}
	return p
}

// readPanel keeps the creatives that have been shown. Of too many it keeps the first: to keep the
// most shown would be to keep the winners.
func readPanel(products [][]Creative, baseCTR, now float64) (designs []design, counts [][]evidence) {
	shown := make([]Creative, 0, panelCreatives)
	for _, creatives := range products {
		shown = shown[:0]
		for i := 0; i < len(creatives) && len(shown) < panelCreatives; i++ {
			if creatives[i].Total.Impressions > 0 {
				shown = append(shown, creatives[i])
			}
		}
		if len(shown) > 0 {
			designs, counts = append(designs, newDesign(shown, baseCTR)), append(counts, weigh(shown, now))
		}
	}
	return designs, counts
}

// learnWeights regresses the differences between a product's creatives on their scores and
// features. It returns a new prior variance for the feature weights (MacKay's update), which falls
// towards zero when features tell nothing.
func (p *Prior) learnWeights(panel []approximation, featureVariance float64) float64 {
	start := DefaultPrior()
	mu, precision := make([]float64, width), slices.Repeat([]float64{1 / featureVariance}, width)
	mu[scoreAt], precision[scoreAt] = start.ScoreWeight, 1/square(start.ScoreDoubt)
	r := NewRegression(0, 0, mu, precision)

	t := square(p.CreativeSpread)
	var x [width]float64
	for _, m := range panel {
		// Each creative is compared with the product's level as estimated from those before it.
		// These contrasts are independent.
		centre := [width]float64{levelAt: 1}
		level, total := p.weights(m.design)[levelAt], 1/square(p.ProductSpread)
		for i, reading := range m.readings {
			weight := reading.weight(t)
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
	const freedom = 0.2 // of the default, which holds while nothing is determined
	return (squares + freedom*square(typicalFeatureWeight)) / (determined + freedom)
}

func (p *Prior) learnCreativeSpread(panel []approximation) {
	var s scatter
	t := square(p.CreativeSpread)
	for i := range panel {
		w := p.weights(panel[i].design)
		panel[i].refine(&w, t, p.ProductSpread, &s)
	}
	t = s.step(t, square(DefaultPrior().CreativeSpread), priorFreedom, minCreativeSpread)
	p.CreativeSpread = math.Sqrt(t)
}

// learnLevels regresses the products' levels on their scores, and returns a new estimate of the
// variance t that is left.
func (p *Prior) learnLevels(panel []approximation, t float64) float64 {
	start := DefaultPrior()
	r := NewRegression(0, 0, []float64{logit(start.BaseCTR), start.LevelWeight},
		[]float64{1 / square(start.ProductSpread), 1 / square(start.ScoreDoubt)})
	levels := make([]reading, len(panel))
	for i := range panel {
		w := p.weights(panel[i].design)
		w[levelAt] = 0
		levels[i] = panel[i].level(&w, square(p.CreativeSpread))
		r.Observe([]float64{1, p.scoreLead(panel[i].design)}, levels[i].weight(t), levels[i].value, 0)
	}
	nig := r.NIG()
	p.BaseCTR, p.LevelWeight = sigmoid(nig.Mu[0]), nig.Mu[1]

	var s scatter
	for i, level := range levels {
		weight := level.weight(t)
		s.slope += square(weight*(level.value-p.weights(panel[i].design)[levelAt])) - weight
		s.curvature += weight * weight
	}
	t = s.step(t, square(typicalProductSpread), priorFreedom, minProductSpread)
	p.ProductSpread = math.Sqrt(t + nig.Covariance[0][0])
	return t
}
