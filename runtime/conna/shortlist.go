package conna

import (
	"math"
	"slices"
)

// estimate is a product with its estimated logit, less the list's shift.
type estimate struct {
	Candidate
	mass float32 // what it added to the list's
}

func worstFirst(a, b estimate) int { return bestFirst(b.Candidate, a.Candidate) }

// shortlist holds the products with the best estimates for one query.
type shortlist struct {
	best    []estimate // as many as its capacity; once full, a heap with the worst on top
	skipped []estimate // in the products' order: at least those that would have been among the best
	mass    float64    // about Σ exp(estimate) over all products
	shift   float32    // the logit of the mean row
}

// floor returns the estimate that a product must beat.
func (l *shortlist) floor() float32 {
	if len(l.best) < cap(l.best) {
		return float32(math.Inf(-1))
	}
	return l.best[0].Score
}

// offer keeps a product if it is among the best so far.
func (l *shortlist) offer(e estimate) {
	if len(l.best) < cap(l.best) {
		if l.best = append(l.best, e); len(l.best) == cap(l.best) {
			slices.SortFunc(l.best, worstFirst)
		}
		return
	}
	heap, at := l.best, 0
	if !heap[0].below(e) {
		return
	}
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1].below(heap[child]) {
			child++
		}
		if e.below(heap[child]) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = e
}

func (e estimate) below(other estimate) bool {
	return e.Score < other.Score || e.Score == other.Score && e.Index > other.Index
}

// merge takes in the list of the products that follow this one's.
func (l *shortlist) merge(next *shortlist) {
	for _, e := range next.best {
		l.offer(e)
	}
	l.skipped, l.mass = append(l.skipped, next.skipped...), l.mass+next.mass
}

// finish sorts the best, and returns the estimate of log Σ exp(logit) over the products that are neither among
// them nor skipped. It is the same however the list was put together.
func (l *shortlist) finish() float64 {
	floor, rest := l.floor(), l.mass
	slices.SortFunc(l.best, worstFirst)
	for _, e := range l.best {
		rest -= float64(e.mass)
	}
	for _, e := range l.skipped {
		if e.Score > floor {
			rest -= float64(e.mass)
		}
	}
	return math.Log(max(rest, 0)) + float64(l.shift)
}
