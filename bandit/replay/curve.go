package replay

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Point is the state of a run after some impressions.
type Point struct {
	Impressions float64
	// The clicks expected of the policy, of a uniform choice, and of always showing the best.
	Clicks, Uniform, Best float64
}

// Regret returns the clicks that the policy lost, as a part of those that a uniform choice loses.
// It is NaN if there was nothing to lose.
func (p Point) Regret() float64 {
	if p.Best-p.Uniform <= 1e-12*p.Best {
		return math.NaN()
	}
	return max(p.Best-p.Clicks, 0) / (p.Best - p.Uniform)
}

// Since returns what happened after an earlier point.
func (p Point) Since(q Point) Point {
	return Point{p.Impressions - q.Impressions, p.Clicks - q.Clicks, p.Uniform - q.Uniform, p.Best - q.Best}
}

func (p *Point) add(n float64, shares, ctrs []float64) {
	p.Impressions += n
	p.Clicks += n * floats.Dot(shares, ctrs)
	p.Uniform += n * floats.Sum(ctrs) / float64(len(ctrs))
	p.Best += n * floats.Max(ctrs)
}

// Curve is the course of a run.
type Curve []Point

// End returns the last point.
func (c Curve) End() Point { return c[len(c)-1] }

// At returns the first point with at least some impressions, or else the last.
func (c Curve) At(impressions float64) Point {
	return c[sort.Search(len(c)-1, func(i int) bool { return c[i].Impressions >= impressions })]
}
