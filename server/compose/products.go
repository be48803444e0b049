package compose

import (
	"slices"

	"vitrine/runtime/conna"
)

const (
	// A product's score falls by this much whenever it is used, which outweighs any difference
	// between scores.
	usePenalty = 1000
	// The largest set without conflicts is hard to find in general, so the search is bounded.
	maxTries = 64
)

// picker picks one set of products after another.
type picker struct {
	slots   [][]conna.Candidate
	rules   *Rules
	allowed map[int]bool
	picked  [][]int
}

func newPicker(slots [][]conna.Candidate, rules *Rules) *picker {
	unpinned := func(product int) bool { return !slices.Contains(rules.Pinned, product) }
	return &picker{slots: filter(slots, unpinned), rules: rules, allowed: map[int]bool{}}
}

// next returns a set that it has not returned before, or nil. The set has n products if it can,
// and is never smaller than an earlier one unless n is.
func (p *picker) next(n int) []int {
	var best []int
	// When the best set is taken or falls short, try it without each of its members in turn.
	queue := [][]int{nil}
	for try := 0; try < min(len(queue), maxTries) && len(best) < n; try++ {
		set := p.fill(n, queue[try])
		taken := slices.ContainsFunc(p.picked, func(earlier []int) bool { return sameSet(set, earlier) })
		if !taken && len(set) > len(best) {
			best = set
		}
		for _, member := range set[len(p.rules.Pinned):] {
			bans := append(slices.Clip(queue[try]), member)
			if len(best) < n && !slices.ContainsFunc(queue, func(tried []int) bool { return sameSet(bans, tried) }) {
				queue = append(queue, bans)
			}
		}
	}
	for _, earlier := range p.picked {
		if len(best) < min(n, len(earlier)) {
			return nil
		}
	}
	p.picked = append(p.picked, best)
	for _, slot := range p.slots {
		for i := range slot {
			if slices.Contains(best, slot[i].Index) {
				slot[i].Score -= usePenalty
			}
		}
		slices.SortStableFunc(slot, bestFirst)
	}
	return best
}

// fill returns the pinned products followed by the best others that are not banned.
func (p *picker) fill(n int, bans []int) []int {
	bans = slices.Clip(bans)
	set := slices.Clip(p.rules.Pinned)
	for len(set) < n {
		picks := conna.Assign(filter(p.slots, func(product int) bool { return !slices.Contains(bans, product) }), n-len(set))
		if broken, found := p.firstBroken(set, picks); found {
			bans = append(bans, broken)
			continue
		}
		for _, pick := range picks {
			set = append(set, pick.Index)
		}
		break
	}
	for product := range p.rules.Reserve {
		if len(set) == n {
			break
		}
		if !slices.Contains(bans, product) && p.fits(set, product) {
			set = append(set, product)
		}
	}
	return set
}

// firstBroken returns a pick that breaks a rule. Of two that conflict, it is the worse.
func (p *picker) firstBroken(set []int, picks []conna.Candidate) (product int, found bool) {
	for _, pick := range slices.SortedStableFunc(slices.Values(picks), bestFirst) {
		if !p.fits(set, pick.Index) {
			return pick.Index, true
		}
		set = append(set, pick.Index)
	}
	return 0, false
}

func (p *picker) fits(set []int, product int) bool {
	if slices.ContainsFunc(set, func(member int) bool { return member == product || p.rules.Conflict(member, product) }) {
		return false
	}
	allowed, known := p.allowed[product]
	if !known {
		allowed = p.rules.Allowed(product)
		p.allowed[product] = allowed
	}
	return allowed
}
