package bandit

import "math"

const horizon = 128 // days before the last one with traffic; older counts are as good as undated

// changeThreshold is the χ² at which days are held to differ. It is low, because a false alarm
// costs only a little exploring.
const changeThreshold = 8.0

// history is a product's counts in periods: first the undated ones, then each day with traffic.
// Days without traffic have no place in it, so time alone makes nothing fade.
type history struct {
	creatives int
	days      []int      // of each period
	before    []evidence // a row for each period and one more: each creative's counts before it
}

func newHistory(creatives []Creative) history {
	last := math.MinInt
	for i := range creatives {
		if days := creatives[i].Days; len(days) > 0 {
			last = max(last, days[len(days)-1].Day)
		}
	}
	var period [horizon]int // by age in days; 0 for none
	for i := range creatives {
		for _, d := range creatives[i].Days {
			if age := uint(last - d.Day); age < horizon {
				period[age] = 1
			}
		}
	}
	h := history{creatives: len(creatives), days: append(make([]int, 0, 32), math.MinInt32)}
	for age := horizon - 1; age >= 0; age-- {
		if period[age] != 0 {
			period[age], h.days = len(h.days), append(h.days, last-age)
		}
	}

	m := h.creatives
	h.before = make([]evidence, (len(h.days)+1)*m)
	for i := range creatives {
		undated := creatives[i].Total
		for _, d := range creatives[i].Days {
			if age := uint(last - d.Day); age < horizon {
				h.before[(period[age]+1)*m+i] = newEvidence(d.Counts)
				undated = undated.Add(Counts{-d.Impressions, -d.Clicks})
			}
		}
		h.before[m+i] = newEvidence(undated)
	}
	for at := 2 * m; at < len(h.before); at++ {
		h.before[at] = h.before[at].plus(h.before[at-m])
	}
	return h
}

func (h *history) row(period int) []evidence { return h.before[period*h.creatives:][:h.creatives] }

// between writes each creative's counts in the periods [from, to) into counts.
func (h *history) between(from, to int, counts []evidence) []evidence {
	first, last := h.row(from), h.row(to)
	for i := range counts {
		counts[i] = last[i].minus(first[i])
	}
	return counts
}

// epochs cuts the periods [from, to) into stretches in which no CTR can be seen to change, by binary
// segmentation, and appends the start of each. A steady product is one epoch, and loses nothing.
func (h *history) epochs(from, to int, starts []int, scratch []evidence) []int {
	if to-from < 2 {
		return append(starts, from)
	}
	whole := h.between(from, to, scratch)
	penalty := 2 * math.Log(float64(h.creatives)) // for trying every creative
	best, cut := changeThreshold, from
	for at := from + 1; at < to; at++ {
		// A lone day is tried too, as no single cut shows a short swing clearly. The cut after
		// that day is found next, when it heads its own stretch.
		chi2 := max(h.contrast(from, at, whole, penalty), h.contrast(at, at+1, whole, penalty)-2)
		if chi2 > best {
			best, cut = chi2, at
		}
	}
	if cut == from {
		return append(starts, from)
	}
	return h.epochs(cut, to, h.epochs(from, cut, starts, scratch), scratch)
}

// contrast returns the χ² for a difference between the periods [from, to) and the rest of the
// whole: in all creatives together, or in any one.
func (h *history) contrast(from, to int, whole []evidence, penalty float64) float64 {
	first, last := h.row(from), h.row(to)
	var excesses, variances, single float64
	for i, all := range whole {
		part := last[i].minus(first[i])
		if part.n == 0 || part.n == all.n || all.c == 0 {
			continue
		}
		inverse := 1 / all.n
		f, ctr := part.n*inverse, all.c*inverse
		excess := part.c - f*all.c
		// Bernstein's term keeps a few clicks where none were due from passing for a change.
		variance := all.c*f*(1-f)*(1-ctr) + 1e-9
		if skew := excess * (1 - 2*f); skew > 0 {
			variance += skew / 3
		}
		if excess*excess > single*variance {
			single = excess * excess / variance
		}
		excesses, variances = excesses+excess, variances+variance
	}
	if variances == 0 {
		return 0
	}
	return max(excesses*excesses/variances, single-penalty)
}
