package bandit

import "math"

// What may happen between two epochs, on the scale of log CTR: the whole product swings, and a
// creative may also shift by itself, more often down than up.
const (
	swingSD     = 0.15
	maxMove     = 5 // of either kind: a factor of 150
	shiftChance = 0.15
	shiftMean   = -0.3
	shiftSD     = 0.5
)

// clickDelay is how late, in days, clicks may be on average without making a creative seem tired.
const clickDelay = 0.2

// weigh returns what each creative's counts say about its CTR now. It starts from the latest
// epoch, and takes in each earlier one, restated at the present level of the product.
func weigh(creatives []Creative, now float64) []evidence {
	h := newHistory(creatives)
	m, end := len(creatives), len(h.days)
	memory := make([]evidence, m)
	starts := h.epochs(0, end, make([]int, 0, 8), memory)
	start := starts[len(starts)-1]
	present := h.between(start, end, memory)
	if len(starts) == 1 {
		return present
	}

	// The younger the latest epoch, the greater the part of its clicks that may be still to come.
	late := square(clickDelay / max(now-float64(h.days[start]), 0.1))
	past, moves := make([]evidence, m), make([]move, m)
	for k := len(starts) - 2; k >= 0; k-- {
		variance := square(swingSD) + late
		swing := absorb(present, h.between(starts[k], starts[k+1], past), moves, variance)
		if late > 0 && swing < 0 {
			arrived := math.Exp(swing * late / variance)
			for i := range present {
				present[i].n *= arrived
			}
		}
		late = 0
	}
	for i, e := range present {
		present[i].n = max(e.n, e.c)
	}
	return present
}

// move is the change of a creative's log CTR from the past to the present.
type move struct {
	reading
	shift, shiftVariance float64 // its own part of the change
}

// absorb adds a past epoch to the present evidence, and returns the swing between them.
func absorb(present, past []evidence, moves []move, swingVariance float64) float64 {
	ratio := rateRatio(present, past)
	s := swing{priorVariance: swingVariance}
	if ratio > 1 { // a creative is not credited with a rise that no other was there to see
		s.priorVariance += square(math.Log(ratio))
	}
	for i := range moves {
		moves[i] = move{}
		if now, then := present[i], past[i]; now.n > 0 && then.n > 0 {
			// Given their sum, the clicks split binomially between the two epochs.
			odds := now.n / then.n
			split := evidence{n: now.c + then.c, c: now.c}
			part := split.shrunk(proper(ratio*odds/(1+ratio*odds)), shiftSD)
			moves[i].reading = split.read(logit(part)-math.Log(odds), part)
			s.add(moves[i], 1)
		}
	}

	// One creative's shift makes all the others seem to shift, so the likeliest goes first.
	first, greatest := 0, math.Inf(-1)
	for i := range moves {
		if _, lnOdds := s.judge(moves[i]); lnOdds > greatest {
			first, greatest = i, lnOdds
		}
	}
	for k := range moves {
		i := (first + k) % len(moves)
		judged, _ := s.judge(moves[i])
		s.add(moves[i], -1)
		s.add(judged, 1)
		moves[i] = judged
	}

	mean, variance := s.posterior()
	for i, move := range moves {
		past[i].n *= math.Exp(-mean - move.shift)
		past[i] = past[i].blurred(move.shiftVariance)
	}
	// Doubt about the swing blurs comparisons across the epochs, but none within one. Counts cannot
	// say that, so it is charged to the epoch that has less to say by itself.
	weaker := past
	if comparisons(present) < comparisons(past) {
		weaker = present
	}
	for i := range present {
		weaker[i] = weaker[i].blurred(variance)
		present[i] = present[i].plus(past[i])
	}
	return mean
}

// rateRatio is the Mantel–Haenszel estimate of the factor from past CTRs to present ones.
func rateRatio(present, past []evidence) float64 {
	above, below := 0.5, 0.5
	for i, now := range present {
		if then := past[i]; now.n > 0 && then.n > 0 {
			above += now.c * then.n / (now.n + then.n)
			below += then.c * now.n / (now.n + then.n)
		}
	}
	return above / below
}

// comparisons measures how much counts say about the differences between creatives.
func comparisons(counts []evidence) float64 {
	var clicks, squares float64
	for _, e := range counts {
		clicks, squares = clicks+e.c, squares+e.c*e.c
	}
	return clicks - squares/max(clicks, 1e-9)
}

// swing gathers the creatives' moves, less their own shifts, into the move of the whole product.
type swing struct{ priorVariance, precision, sum float64 }

func (s *swing) add(m move, sign float64) {
	weight := sign * m.weight(m.shiftVariance)
	s.precision += weight
	s.sum += weight * (m.value - m.shift)
}

// posterior widens the prior to take in any swing that the moves clearly show, as a heavy tail would.
func (s *swing) posterior() (mean, variance float64) {
	precision := max(s.precision, 1e-9)
	noise := precision + math.Abs(s.sum)/3   // with Bernstein's term, for few clicks
	shown := (s.sum*s.sum/noise - 4) / noise // beyond two standard errors
	variance = 1 / (precision + 1/max(s.priorVariance, shown))
	return bounded(s.sum * variance), variance
}

// judge sets a move against the swing that the other creatives show. It returns the move with its
// shift, and the log odds that there was one. With no witnesses a deep fall is laid partly to the
// creative, which sends traffic to the others until they settle the matter.
func (s swing) judge(m move) (judged move, lnOdds float64) {
	if m.precision == 0 {
		return m, math.Inf(-1)
	}
	s.add(m, -1)
	mean, variance := s.posterior()
	residual, steady := m.value-mean, variance+1/m.precision
	shifted := steady + square(shiftSD)
	lnOdds = math.Log(shiftChance/(1-shiftChance)*math.Sqrt(steady/shifted)) +
		(square(residual)/steady-square(residual-shiftMean)/shifted)/2

	p, gain := sigmoid(lnOdds), square(shiftSD)/shifted
	shift := bounded(shiftMean + gain*(residual-shiftMean))
	m.shift = p * shift
	// A sure shift leaves the past worth only the prior on shifts: the present, from which the
	// shift was estimated, is counted already.
	m.shiftVariance = p * (p*square(shiftSD) + (1-p)*(shift*shift+gain*steady))
	return m, lnOdds
}

func bounded(move float64) float64 { return min(max(move, -maxMove), maxMove) }
