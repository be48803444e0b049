package replay

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/bandit"
)

// Estimate is a value with the half-width of its 95% interval, which is NaN if there is none.
type Estimate struct{ Value, Margin float64 }

// Mean returns the mean of independent runs, with Student's interval.
func Mean(runs []float64) Estimate {
	if len(runs) < 2 {
		return Estimate{stat.Mean(runs, nil), math.NaN()}
	}
	n := float64(len(runs))
	mean, sd := stat.MeanStdDev(runs, nil)
	return Estimate{mean, distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * sd / math.Sqrt(n)}
}

// ratio estimates Σy / Σx from independent pairs, by the delta method.
type ratio struct{ n, x, y, xx, xy, yy float64 }

func (r *ratio) add(x, y, times float64) {
	r.n += times
	r.x, r.y = r.x+times*x, r.y+times*y
	r.xx, r.xy, r.yy = r.xx+times*x*x, r.xy+times*x*y, r.yy+times*y*y
}

func (r *ratio) estimate() Estimate {
	value := r.y / r.x
	squares := max(r.yy-2*value*r.xy+value*value*r.xx, 0) * r.n / (r.n - 1)
	return Estimate{value, bandit.Z95 * math.Sqrt(squares) / r.x}
}

// weighted estimates a policy's CTR from impressions that another chose, each weighted by
// w = the policy's share / the logged propensity. One user's impressions count as one observation.
type weighted struct {
	ips, snips    ratio // Σwc / Σ1 and Σwc / Σw
	users         []struct{ impressions, weights, clicks float64 }
	squareWeights float64
}

func newWeighted(users int32) *weighted {
	return &weighted{users: make([]struct{ impressions, weights, clicks float64 }, users)}
}

func (e *weighted) add(user int32, counts bandit.Counts, w float64) {
	n, c := float64(counts.Impressions), float64(counts.Clicks)
	e.squareWeights += n * w * w
	if user != 0 {
		u := &e.users[user]
		u.impressions, u.weights, u.clicks = u.impressions+n, u.weights+n*w, u.clicks+c*w
		return
	}
	e.observe(1, w, w, c)
	e.observe(1, w, 0, n-c)
}

func (e *weighted) observe(impressions, weights, clicks, times float64) {
	e.ips.add(impressions, clicks, times)
	e.snips.add(weights, clicks, times)
}

// OffPolicy is what a log says of a policy that did not make it.
type OffPolicy struct {
	IPS, SNIPS Estimate
	// Effective is the number of impressions that the weighted ones are worth. When it is small, the
	// policy went where the log did not, and the intervals are too narrow.
	Effective float64
}

// finish may be called once.
func (e *weighted) finish() OffPolicy {
	for _, u := range e.users[1:] {
		e.observe(u.impressions, u.weights, u.clicks, 1)
	}
	return OffPolicy{e.ips.estimate(), e.snips.estimate(), e.snips.x * e.snips.x / e.squareWeights}
}
