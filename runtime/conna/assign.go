package conna

import (
	"math"
	"slices"
)

// Assign fills n slots with distinct candidates so that their scores have the greatest sum, and returns
// them in the order of their slots. Each slot's candidates come best first, as in a Ranking. If n is less
// than the number of slots, the best n are used; if more, the slots repeat. The result is shorter than n
// only when the candidates run out.
func Assign(slots [][]Candidate, n int) []Candidate {
	if len(slots) == 0 || n <= 0 {
		return nil
	}
	// No slot needs more than its n best, since the others take at most n − 1 of them.
	m := make(matching, max(n, len(slots)))
	for s := range m {
		options := slots[s%len(slots)]
		m[s].options = options[:min(n, len(options))]
	}
	for range n {
		m.grow()
	}
	var chosen []Candidate
	for _, s := range m {
		if s.holds != nil {
			chosen = append(chosen, *s.holds)
		}
	}
	return chosen
}

type matching []slot

type slot struct {
	options []Candidate
	holds   *Candidate
}

// move has a slot take a candidate, as the last of a chain of moves that gains so much in all.
type move struct {
	slot  int
	takes *Candidate
	gain  float64
}

// grow fills one more slot, if any can be, by the chain of moves that gains most: an empty slot takes a
// candidate, whose holder takes another, and so on until one is free. Growing a best matching this way
// gives the best one of the next size. The chain is a longest path, found as Bellman and Ford do.
func (m matching) grow() {
	const rounding = 1e-9 // keeps a cycle of ties from passing for a gain
	// frees[s] is the best chain that leaves slot s to be filled, and the last entry the best whole chain.
	frees := make([]move, len(m)+1)
	for s := range frees {
		if s == len(m) || m[s].holds != nil {
			frees[s].gain = math.Inf(-1)
		}
	}
	for improved := true; improved; {
		improved = false
		for s := range m {
			for i, c := range m[s].options {
				holder := slices.IndexFunc(m, func(t slot) bool { return t.holds != nil && t.holds.Index == c.Index })
				gain := frees[s].gain + float64(c.Score)
				if holder < 0 {
					holder = len(m)
				} else {
					gain -= float64(m[holder].holds.Score)
				}
				if gain > frees[holder].gain+rounding {
					frees[holder], improved = move{s, &m[s].options[i], gain}, true
				}
			}
		}
	}
	for last := frees[len(m)]; last.takes != nil; last = frees[last.slot] {
		m[last.slot].holds = last.takes
	}
}
