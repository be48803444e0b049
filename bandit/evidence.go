package bandit

// evidence is a number of impressions and of clicks, which weighing has made fractional.
type evidence struct{ n, c float64 }

func newEvidence(c Counts) evidence {
	n := max(c.Impressions, 0)
	return evidence{float64(n), float64(min(max(c.Clicks, 0), n))}
}

func (e evidence) plus(f evidence) evidence  { return evidence{e.n + f.n, e.c + f.c} }
func (e evidence) minus(f evidence) evidence { return evidence{e.n - f.n, e.c - f.c} }

func sum(all []evidence) (total evidence) {
	for _, e := range all {
		total = total.plus(e)
	}
	return total
}

// blurred returns what the evidence is worth once the log CTR has moved by an unknown amount of
// the given variance.
func (e evidence) blurred(variance float64) evidence {
	worth := 1 / (1 + e.c*variance)
	return evidence{worth * e.n, worth * e.c}
}

// shrunk returns the mean CTR under a beta prior with the given mean, and spread of log odds.
func (e evidence) shrunk(mean, spread float64) float64 {
	kappa := 1 / (spread * spread * mean * (1 - mean))
	return proper((e.c + kappa*mean) / (e.n + kappa))
}

// reading is a normal likelihood for log odds.
type reading struct{ value, precision float64 }

// read expands the binomial likelihood to second order around some log odds, whose CTR is given.
func (e evidence) read(around, ctr float64) reading {
	if e.n <= 0 {
		return reading{value: around}
	}
	precision := e.n * ctr * (1 - ctr)
	return reading{around + (e.c-e.n*ctr)/precision, precision}
}

// weight returns the reading's precision with a further variance added.
func (r reading) weight(variance float64) float64 { return r.precision / (1 + r.precision*variance) }
