// Package bandit turns a product's impressions and clicks into a posterior over its creatives'
// click rates, and the posterior into traffic shares. It does no I/O, and everything but
// [Regression.Draw] is deterministic, so replicas that hold the same counts agree.
package bandit

import (
	"math"

	"vitrine/internal/fault"
)

// Dim is the number of features that VAM gives an image.
const Dim = 10

// Counts are impressions and the clicks on them.
type Counts struct{ Impressions, Clicks int64 }

// Add returns the sum of two counts.
func (c Counts) Add(d Counts) Counts {
	return Counts{c.Impressions + d.Impressions, c.Clicks + d.Clicks}
}

// Day holds the counts of one day's decisions.
type Day struct {
	Day int // since the Unix epoch
	Counts
}

// Creative is all that the bandit knows of a creative.
type Creative struct {
	PriorCTR float64   // stands in for VAM's score; 0 for none
	Features []float32 // Dim values whose mean is VAM's score; nil with no image
	Total    Counts    // may hold more than Days: older and undated counts
	Days     []Day     // ascending
}

// Score returns the CTR expected before any traffic: PriorCTR, or else VAM's score, or else 0.
func (c *Creative) Score() float64 {
	score := c.PriorCTR
	if score <= 0 {
		if !c.hasImage() {
			return 0
		}
		score = c.meanFeature()
	}
	// A linear head can stray outside (0, 1).
	return min(max(score, 1e-5), 1-1e-5)
}

func (c *Creative) hasImage() bool { return len(c.Features) == Dim }

func (c *Creative) meanFeature() float64 {
	sum := 0.0
	for _, f := range c.Features {
		sum += float64(f)
	}
	return sum / Dim
}

// Total returns the sum of the creatives' counts.
func Total(creatives []Creative) (total Counts) {
	for i := range creatives {
		total = total.Add(creatives[i].Total)
	}
	return total
}

// Policy is a way of turning counts into traffic shares.
type Policy string

// The policies that the gateway serves.
const (
	HBM      Policy = "hbm"       // hierarchical, with a learnt prior
	HBMPaper Policy = "hbm-paper" // as published, with the authors' constants
)

// ParsePolicy returns the policy of a name.
func ParsePolicy(name string) (Policy, error) {
	if p := Policy(name); p == HBM || p == HBMPaper {
		return p, nil
	}
	return "", fault.New(fault.Invalid, "policy", "must be %s or %s, not %q", HBM, HBMPaper, name)
}

// Fold returns the posterior of a product, given all its creatives, paused ones included. The
// time now is in days since the Unix epoch. The posterior keeps each creative's Features, which
// must not change afterwards, but not its Days.
func (p Policy) Fold(prior Prior, creatives []Creative, now float64) *Posterior {
	var m model
	if p == HBMPaper {
		m = newHybrid(prior.BaseCTR, creatives)
	} else {
		m = newHierarchy(prior, creatives, now)
	}
	return &Posterior{model: m, arms: m.fold()}
}

// proper keeps a probability off 0 and 1, so that its log odds are finite.
func proper(p float64) float64 { return min(max(p, 1e-12), 1-1e-12) }

func logit(p float64) float64   { return math.Log(p / (1 - p)) }
func sigmoid(x float64) float64 { return proper(1 / (1 + math.Exp(-x))) }
func square(x float64) float64  { return x * x }
