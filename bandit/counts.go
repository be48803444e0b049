package bandit

import "math"

// Z95 is the half-width of a 95% normal interval, in standard deviations.
const Z95 = 1.959963984540054

// CTR returns the observed click rate, which is 0 with no impressions.
func (c Counts) CTR() float64 { return float64(c.Clicks) / float64(max(c.Impressions, 1)) }

// Interval returns Wilson's 95% interval for the click rate.
func (c Counts) Interval() (low, high float64) {
	p, n := min(c.CTR(), 1), float64(c.Impressions)
	centre := (n*p + Z95*Z95/2) / (n + Z95*Z95)
	half := Z95 * math.Sqrt(n*p*(1-p)+Z95*Z95/4) / (n + Z95*Z95)
	return max(min(centre-half, p), 0), min(max(centre+half, p), 1)
}

// ProbBest returns for each of some alternatives, known only by their counts, the probability that
// it has the highest CTR. One with few impressions is taken to resemble the rest.
func ProbBest(counts []Counts) []float64 {
	creatives := make([]Creative, len(counts))
	for i, c := range counts {
		creatives[i].Total = c
	}
	return HBM.Fold(DefaultPrior(), creatives, 0).ProbBest(nil)
}
