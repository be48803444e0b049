// Package uplift measures how much more the bandit's traffic is clicked than the holdout's.
//
// A user stays in or out of the holdout, and users differ, so impressions are not independent.
// Variances therefore come from the differences between hash buckets of users. The interval is a
// confidence sequence: the chance that it ever misses is under 5%, however often it is read.
package uplift

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"vitrine/bandit"
)

// Buckets is the number of groups that users are hashed into. The hash must be independent of the
// one that chooses the holdout. It is part of the stored format.
const Buckets = 32

const (
	alpha      = 0.05  // the chance that the interval ever misses
	ratioAlpha = 0.001 // the chance that a sound split is ever called broken
	minClicks  = 30    // that each side must expect before normal approximations are trusted
	effectSize = 0.1   // the relative difference that the sequences are tuned to find
	negligible = 0.03  // a lift, up or down, that counts as no difference
)

// Stratum holds the traffic of the time in which one holdout fraction was in force. Comparing
// within strata keeps a change of the fraction from passing for a change of CTR.
type Stratum struct {
	Fraction         float64
	Holdout, Treated [Buckets]bandit.Counts
}

// Verdict is what a report allows one to say.
type Verdict string

// The verdicts.
const (
	NotEnoughData Verdict = "not enough data yet"
	Better        Verdict = "better"
	Worse         Verdict = "worse"
	NoDifference  Verdict = "no difference"         // the interval lies within ±3%
	RatioMismatch Verdict = "sample ratio mismatch" // events are lost on one side; trust nothing else
)

// Estimate is a figure with its 95% interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
}

// SampleRatio compares the holdout's part of the impressions with the part that it should have.
type SampleRatio struct {
	Expected float64 `json:"expected"`
	Observed float64 `json:"observed"`
	OK       bool    `json:"ok"`
}

// Report is the result of the comparison. Its numbers are finite.
type Report struct {
	Verdict          Verdict
	Holdout, Treated bandit.Counts // of the strata that were compared
	Lift             *Estimate     // 0.15 is 15% more clicks; nil while there are too few clicks
	ClicksGained     *Estimate     // by the treated traffic; nil with Lift
	SampleRatio      SampleRatio
}

// Measure compares the treated traffic with the holdout. Strata whose fraction is 0 or 1 have
// nothing to compare, and are left out.
func Measure(strata []Stratum) Report {
	report := Report{Verdict: NotEnoughData}
	var split []Stratum
	for _, s := range strata {
		if s.Fraction > 0 && s.Fraction < 1 {
			split = append(split, s)
			report.Holdout = report.Holdout.Add(total(&s.Holdout))
			report.Treated = report.Treated.Add(total(&s.Treated))
		}
	}
	report.SampleRatio = sampleRatio(split, report.Holdout, report.Treated)
	report.Lift, report.ClicksGained = lift(split)

	switch l := report.Lift; {
	case !report.SampleRatio.OK:
		report.Verdict = RatioMismatch
	case l == nil:
	case l.Low > 0:
		report.Verdict = Better
	case l.High < 0:
		report.Verdict = Worse
	case l.Low > -negligible && l.High < negligible:
		report.Verdict = NoDifference
	}
	return report
}

func total(buckets *[Buckets]bandit.Counts) (sum bandit.Counts) {
	for _, c := range buckets {
		sum = sum.Add(c)
	}
	return sum
}

// side is the clicks that the treated impressions get at one side's CTR, with what each bucket adds
// to the error of that figure, and the variance that independent impressions would give it.
type side struct {
	clicks   float64
	errors   [Buckets]float64
	binomial float64
}

func (s *side) add(buckets *[Buckets]bandit.Counts, treatedImpressions float64) {
	sum := total(buckets)
	ctr, scale := sum.CTR(), treatedImpressions/float64(sum.Impressions)
	s.clicks += treatedImpressions * ctr
	s.binomial += scale * treatedImpressions * ctr * (1 - ctr)
	for b, c := range buckets {
		s.errors[b] += scale * (float64(c.Clicks) - ctr*float64(c.Impressions))
	}
}

// lift works on the logarithm of the ratio of the two sides' clicks, by the delta method.
func lift(strata []Stratum) (lift, gained *Estimate) {
	var holdout, treated side
	var expected float64 // clicks on the smaller side, were there no difference
	for _, s := range strata {
		h, t := total(&s.Holdout), total(&s.Treated)
		if h.Impressions > 0 && t.Impressions > 0 {
			holdout.add(&s.Holdout, float64(t.Impressions))
			treated.add(&s.Treated, float64(t.Impressions))
			expected += h.Add(t).CTR() * float64(min(h.Impressions, t.Impressions))
		}
	}
	if expected < minClicks || holdout.clicks == 0 || treated.clicks == 0 {
		return nil, nil
	}

	var errors [Buckets]float64
	for b := range errors {
		errors[b] = treated.errors[b]/treated.clicks - holdout.errors[b]/holdout.clicks
	}
	binomial := treated.binomial/(treated.clicks*treated.clicks) + holdout.binomial/(holdout.clicks*holdout.clicks)
	stretch := math.Exp(radius(max(varianceOfSum(errors), binomial), alpha))
	if !(stretch < 1e3) {
		return nil, nil
	}
	ratio := treated.clicks / holdout.clicks
	low, high := ratio/stretch, ratio*stretch
	gain := func(ratio float64) float64 { return treated.clicks * (1 - 1/ratio) }
	return &Estimate{ratio - 1, low - 1, high - 1}, &Estimate{gain(ratio), gain(low), gain(high)}
}

func sampleRatio(strata []Stratum, holdout, treated bandit.Counts) SampleRatio {
	var excess [Buckets]float64
	var expected, binomial float64
	for _, s := range strata {
		for b := range excess {
			due := s.Fraction * float64(s.Holdout[b].Impressions+s.Treated[b].Impressions)
			excess[b] += float64(s.Holdout[b].Impressions) - due
			expected += due
			binomial += due * (1 - s.Fraction)
		}
	}
	if expected == 0 {
		return SampleRatio{OK: true}
	}
	observed, all := float64(holdout.Impressions), float64(holdout.Impressions+treated.Impressions)
	variance := max(varianceOfSum(excess), binomial) / (expected * expected)
	return SampleRatio{expected / all, observed / all, math.Abs(observed/expected-1) <= radius(variance, ratioAlpha)}
}

func varianceOfSum(terms [Buckets]float64) float64 { return Buckets * stat.Variance(terms[:], nil) }

// radius returns the half-width of a confidence sequence for an estimate whose variance comes from
// the buckets. It is where the Bayes factor of Student's t, with a normal prior of effectSize on
// the effect, reaches 1/α. That factor is a martingale, so by Ville's inequality it ever gets
// there with probability at most α.
func radius(variance, alpha float64) float64 {
	const freedom = Buckets - 1
	variance = max(variance, 1e-18)
	// A prior narrower than the noise would make early intervals endless.
	gain := 1 + max(effectSize*effectSize/variance, 1)
	k := math.Pow(gain/(alpha*alpha), 1.0/(freedom+1))
	return math.Sqrt(variance * freedom * (k - 1) / (1 - k/gain))
}
