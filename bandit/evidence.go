package bandit

// evidence is a number of impressions and of clicks, which weighing has made fractional.
type evidence struct{ n, c float64 }

func newEvidence(c Counts) evidence {
	n := max(c.Impressions, 0)
	return evidence{float64(n), float64(min(max(c.Clicks, 0), n))}
}

func (e evidence) plus(f evidence) evidence { return evidence{e.n + f.n, e.c + f.c} }

func sum(all []evidence) (total evidence) {
	for _, e := range all {
		total = total.plus(e)
	}
	return total
}

// shrunk returns the mean CTR under a beta prior with the given mean, and spread of log odds.
func (e evidence) shrunk(mean, spread float64) float64 {
	kappa := 1 / (spread * spread * mean * (1 - mean))
	return min((e.c+kappa*mean)/(e.n+kappa), 1-1e-12)
}

func weigh(creatives []Creative, _ float64) []evidence {
	all := make([]evidence, len(creatives))
	for i := range creatives {
		all[i] = newEvidence(creatives[i].Total)
	}
	return all
}
