// Package compose makes bundles that keep a campaign's rules out of what a model or a rule of thumb
// proposes. A proposal only orders the candidates: whatever it holds, no bundle breaks a rule.
package compose

import (
	"cmp"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"vitrine/runtime/conna"
)

// Proposal ranks candidates for each slot, best first. A candidate's index is into Products,
// Slogans or Templates of the Rules. With no ranking of slogans or templates, they are drawn evenly.
type Proposal = conna.Ranking

// Rules are what every bundle must keep. Products, slogans and templates are known by number.
type Rules struct {
	Pinned   []int                  // distinct, allowed, and free of conflict
	Allowed  func(product int) bool // asked only of products that would otherwise be chosen
	Conflict func(a, b int) bool
	Reserve  iter.Seq[int] // products to fill up with when the proposed ones run out

	Slogans   int // how many there are
	Suits     func(slogan int, products []int) bool
	Templates []Template // at least one, each with room for the pinned products

	Explore float64 // the chance that a ranked template, or ranked slogans, give way to random ones
}

// Template is a shape that a bundle may take.
type Template struct {
	Index          int
	Items, Slogans int
}

// Bundle has as many products and slogans as its template has slots, unless the rules leave too few.
type Bundle struct {
	Template   Template
	Products   []int
	Slogans    []int
	Propensity float64 // of the template, and of the set of slogans given the products
}

// Bundles returns up to count bundles, best first, of which no two have the same products. Later
// ones repeat as few products of the earlier ones as they can.
func Bundles(proposal Proposal, rules Rules, count int, random *rand.Rand) []Bundle {
	products := newPicker(proposal.Items, &rules)
	var bundles []Bundle
	for range count {
		var b Bundle
		b.Template, b.Propensity = template(proposal.Templates, &rules, random)
		if b.Products = products.next(b.Template.Items); len(b.Products) == 0 {
			continue // another template may still have a set left
		}
		var propensity float64
		b.Slogans, propensity = slogans(proposal.Slogans, &rules, b, random)
		b.Propensity *= propensity
		bundles = append(bundles, b)
	}
	return bundles
}

func template(ranked []conna.Candidate, rules *Rules, random *rand.Rand) (Template, float64) {
	best := -1
	for i := 0; i < len(ranked) && best < 0; i++ {
		best = slices.IndexFunc(rules.Templates, func(t Template) bool { return t.Index == ranked[i].Index })
	}
	explore, choice := rules.Explore, best
	if best < 0 {
		explore = 1
	}
	if random.Float64() < explore {
		choice = random.IntN(len(rules.Templates))
	}
	return rules.Templates[choice], propensity(explore, choice == best, float64(len(rules.Templates)))
}

func slogans(ranked [][]conna.Candidate, rules *Rules, b Bundle, random *rand.Rand) ([]int, float64) {
	var pool []int
	suits := make([]bool, rules.Slogans)
	for i := range suits {
		if suits[i] = rules.Suits(i, b.Products); suits[i] {
			pool = append(pool, i)
		}
	}
	n := min(b.Template.Slogans, len(pool))
	if n == 0 {
		return nil, 1
	}
	var best []int
	for _, c := range conna.Assign(filter(ranked, func(i int) bool { return suits[i] }), n) {
		best = append(best, c.Index)
	}
	explore, choice := rules.Explore, best
	if len(best) < n {
		explore = 1
	}
	if random.Float64() < explore {
		random.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
		choice = pool[:n]
	}
	sets := math.Round(combin.GeneralizedBinomial(float64(len(pool)), float64(n)))
	return choice, propensity(explore, sameSet(choice, best), sets)
}

// propensity is the chance of a choice that is the best with probability 1 − explore, and otherwise
// is any of some options.
func propensity(explore float64, isBest bool, options float64) float64 {
	if isBest {
		return 1 - explore + explore/options
	}
	return explore / options
}

func filter(slots [][]conna.Candidate, keep func(index int) bool) [][]conna.Candidate {
	kept := make([][]conna.Candidate, len(slots))
	for i, slot := range slots {
		kept[i] = slices.DeleteFunc(slices.Clone(slot), func(c conna.Candidate) bool { return !keep(c.Index) })
	}
	return kept
}

// sameSet compares two lists without repeats.
func sameSet(a, b []int) bool {
	return len(a) == len(b) && !slices.ContainsFunc(a, func(x int) bool { return !slices.Contains(b, x) })
}

func bestFirst(a, b conna.Candidate) int { return cmp.Compare(b.Score, a.Score) }
