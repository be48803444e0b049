package replay

import (
	"context"
	"math"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Result is how a policy did over several seeds.
type Result struct {
	Policy string
	Runs   []Run // in the order of the seeds
}

// Compare runs each policy with each seed, on all cores. The experiment may depend on the seed.
// Progress is called concurrently with the part of the whole work that has just been done.
func Compare(ctx context.Context, experiment func(seed uint64) Experiment, policies []Policy, seeds []uint64, progress func(part float64)) ([]Result, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	runs := float64(len(policies) * len(seeds))
	results := make([]Result, len(policies))
	for i, policy := range policies {
		results[i] = Result{policy.Name, make([]Run, len(seeds))}
		for j, seed := range seeds {
			group.Go(func() (err error) {
				results[i].Runs[j], err = experiment(seed).Run(ctx, policy, seed, func(part float64) { progress(part / runs) })
				return err
			})
		}
	}
	return results, group.Wait()
}

// Seeds returns the seeds from 1 to n.
func Seeds(n int) []uint64 {
	seeds := make([]uint64, n)
	for i := range seeds {
		seeds[i] = uint64(i + 1)
	}
	return seeds
}

// Each returns a figure of each run.
func (r Result) Each(figure func(Run) float64) []float64 {
	figures := make([]float64, len(r.Runs))
	for i, run := range r.Runs {
		figures[i] = figure(run)
	}
	return figures
}

// Regret returns the mean regret, as a part of a uniform choice's. Like SCTR's, its interval covers
// the luck of the seeds, and not that of the log.
func (r Result) Regret() Estimate { return Mean(r.Each(Run.Regret)) }

// Regret returns the regret of the whole run.
func (r Run) Regret() float64 { return r.Curve.End().Regret() }

// SCTR returns the mean CTR of the impressions that the policy got.
func (r Result) SCTR() Estimate { return Mean(r.Each(func(run Run) float64 { return run.SCTR })) }

// OffPolicy returns the mean of the runs' off-policy estimates, or nil if they have none. The runs
// share one log, so more of them do not narrow the intervals.
func (r Result) OffPolicy() *OffPolicy {
	var mean OffPolicy
	n := float64(len(r.Runs))
	for _, run := range r.Runs {
		if run.OffPolicy == nil {
			return nil
		}
		mean.IPS.pool(run.OffPolicy.IPS, n)
		mean.SNIPS.pool(run.OffPolicy.SNIPS, n)
		mean.Effective += run.OffPolicy.Effective / n
	}
	return &mean
}

// pool adds one of n estimates to their mean, and to the root mean square of their margins.
func (e *Estimate) pool(other Estimate, n float64) {
	e.Value += other.Value / n
	e.Margin = math.Hypot(e.Margin, other.Margin/math.Sqrt(n))
}
