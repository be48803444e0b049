package replay

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
)

const (
	steps       = 60   // the fewest in which a log is played, so that a policy can learn within it
	curvePoints = 200  // the most
	refoldAfter = 1.02 // the growth of a product's logged impressions at which its shares are renewed
)

// Run is the result of one policy with one seed.
type Run struct {
	Curve     Curve
	SCTR      float64    // the CTR of the impressions that the policy got
	OffPolicy *OffPolicy // nil in a simulation
}

// Experiment is something to try policies on: a [Log] or a [Simulation].
type Experiment interface {
	// Run tells progress, now and then, what part of the run it has just done.
	Run(ctx context.Context, policy Policy, seed uint64, progress func(part float64)) (Run, error)
}

// Run plays the log to a policy, which gets the impressions on which its own draw agrees with the
// log, and learns from those alone (Li et al., WSDM 2011). Every impression is weighted for the
// off-policy estimates, by shares that were fixed before its click was seen. The curve takes each
// creative's CTR over the whole log for the true one.
func (l *Log) Run(ctx context.Context, policy Policy, seed uint64, progress func(float64)) (Run, error) {
	type snapshot struct {
		shares       []float64
		step         int
		day          float64
		seen, expiry float64 // logged impressions
	}
	a, random := newAgent(policy, l.Products), rand.New(rand.NewPCG(seed, 1))
	snapshots, weighted := make([]snapshot, len(l.Products)), newWeighted(l.users)
	var curve Curve
	var point, reported Point
	var gotImpressions, gotClicks float64
	total, lastStep := float64(l.Total.Impressions), 0

	for step, e := range l.stream(random) {
		if err := ctx.Err(); err != nil {
			return Run{}, err
		}
		if step != lastStep {
			a.learn(e.day)
			lastStep = step
		}
		// Shares stand still within a step: its rows are simultaneous, whatever their order.
		s := &snapshots[e.product]
		if s.step != step && (s.seen >= s.expiry || math.Floor(e.day) > s.day) {
			s.shares, s.day, s.expiry = a.shares(int(e.product), e.day), math.Floor(e.day), s.seen*refoldAfter
		}
		s.step, s.seen = step, s.seen+float64(e.counts.Impressions)

		share := s.shares[e.creative]
		weighted.add(e.user, e.counts, share/e.propensity)
		agreed := thin(random, e.counts, share)
		a.record(int(e.product), int(e.creative), e.day, agreed)
		// The correction is 1 in a uniform log, which is what sCTR is defined on.
		correction := 1 / (e.propensity * float64(len(s.shares)))
		gotImpressions += correction * float64(agreed.Impressions)
		gotClicks += correction * float64(agreed.Clicks)

		point.add(float64(e.counts.Impressions), s.shares, l.Products[e.product].CTRs)
		if done := point.Impressions - reported.Impressions; done >= total/curvePoints || point.Impressions == total {
			progress(done / total)
			curve, reported = append(curve, point), point
		}
	}
	offPolicy := weighted.finish()
	return Run{curve, gotClicks / gotImpressions, &offPolicy}, nil
}

// stream yields the entries with the numbers of their steps, from 1. A step is a moment of the log
// or, where the log has few (days, or no times at all), a random part of one. The parts grow as a
// simulation's rounds do.
func (l *Log) stream(random *rand.Rand) iter.Seq2[int, entry] {
	return func(yield func(int, entry) bool) {
		step := 0
		var left []entry
		for rest := l.entries; len(rest) > 0; {
			left = left[:0]
			size := 0.0
			for day := rest[0].day; len(rest) > 0 && rest[0].day == day; rest = rest[1:] {
				left, size = append(left, rest[0]), size+float64(rest[0].counts.Impressions)
			}
			parts := int(math.Ceil(steps * size / float64(l.Total.Impressions)))
			for k := range parts {
				step++
				chance := float64(2*k+1) / float64(parts*parts-k*k)
				for i, e := range left {
					e.counts = thin(random, e.counts, chance)
					left[i].counts.Impressions -= e.counts.Impressions
					left[i].counts.Clicks -= e.counts.Clicks
					if e.counts.Impressions > 0 && !yield(step, e) {
						return
					}
				}
			}
		}
	}
}
