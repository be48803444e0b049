package conna

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ownShare is the weight of a slot's own distribution in its scores. The rest is the mean over the slots of
// its type: the chance that a candidate is in the clicked bundle at all.
//
// The set loss lets slots divide the candidates among themselves, and the best of each share are not the best
// overall. The mean finds those, and the slot's own part then prefers a varied bundle among near equals.
const ownShare = 0.1

// search returns what the sketch is to shortlist for the item slots: products outside the history.
func (s shopper) search(queries [][]float32) search {
	own := make([]int, len(s.history))
	for t, c := range s.history {
		own[t] = c.index
	}
	// The sketch errs by about a tenth of the logits' deviation, which this much room absorbs.
	k := min(s.K, len(s.Shelf.products))
	return search{queries: queries, n: k + k/2 + 24, eligible: s.Eligible, skip: own}
}

// rank scores the shelf with each slot's query.
func (s shopper) rank(slots Slots) Ranking {
	r := Ranking{
		Items:   s.rankProducts(s.queries[:slots.Items], s.boosts, s.lists),
		Slogans: rankAll(s.Shelf.slogans, s.queries[slots.Items:][:slots.Slogans]),
	}
	if slots.Templates > 0 {
		r.Templates = rankAll(s.Shelf.templates, s.queries[len(s.queries)-1:])[0]
	}
	return r
}

// rankProducts scores the shortlisted products and the history exactly.
func (s shopper) rankProducts(queries, boosts [][]float32, lists []shortlist) [][]Candidate {
	indexes := make([]int, 0, len(lists)*len(lists[0].best)+len(s.history))
	for _, list := range lists {
		for _, c := range list.best {
			indexes = append(indexes, c.Index)
		}
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	var tokens []int // of the history's eligible products, which follow the shortlisted
	for t, c := range s.history {
		if c.index >= 0 && (s.Eligible == nil || s.Eligible[c.index]) {
			indexes, tokens = append(indexes, c.index), append(tokens, t)
		}
	}

	rows := make([]row, len(indexes))
	for i, index := range indexes {
		rows[i] = s.Shelf.product(nil, index)
	}
	p := make([][]float64, len(queries))
	for slot, query := range queries {
		logits := logitsOf(rows, query)
		shortlisted := len(indexes) - len(tokens)
		for i, t := range tokens {
			logits[shortlisted+i] += float64(boosts[slot][t])
		}
		// The rest already stands for what only other slots shortlisted.
		counted := append([]float64{lists[slot].finish()}, logits[shortlisted:]...)
		for _, c := range lists[slot].best {
			i, _ := slices.BinarySearch(indexes[:shortlisted], c.Index)
			counted = append(counted, logits[i])
		}
		p[slot] = probabilities(logits, floats.LogSumExp(counted))
	}
	return blend(p, indexes, min(s.K, len(s.Shelf.products)))
}

func rankAll(rows []row, queries [][]float32) [][]Candidate {
	indexes := make([]int, len(rows))
	for i := range indexes {
		indexes[i] = i
	}
	p := make([][]float64, len(queries))
	for slot, query := range queries {
		if logits := logitsOf(rows, query); len(rows) > 0 {
			p[slot] = probabilities(logits, floats.LogSumExp(logits))
		}
	}
	return blend(p, indexes, len(rows))
}

func logitsOf(rows []row, query []float32) []float64 {
	logits := make([]float64, len(rows))
	for i, r := range rows {
		logits[i] = float64(r.logit(query))
	}
	return logits
}

// probabilities overwrites the logits.
func probabilities(logits []float64, logSum float64) []float64 {
	for i, logit := range logits {
		logits[i] = math.Exp(logit - logSum)
	}
	return logits
}

// blend returns each slot's k best candidates, where p[slot][i] is the slot's probability for indexes[i].
func blend(p [][]float64, indexes []int, k int) [][]Candidate {
	mean := make([]float64, len(indexes))
	for _, own := range p {
		floats.AddScaled(mean, 1/float64(len(p)), own)
	}
	slots, k := make([][]Candidate, len(p)), min(k, len(indexes))
	for slot, own := range p {
		list := shortlist{best: make([]estimate, 0, k)}
		least := 0.0 // most candidates are too unlikely to need a logarithm
		for i, index := range indexes {
			if blended := ownShare*own[i] + (1-ownShare)*mean[i] + 1e-300; blended >= least {
				list.offer(estimate{Candidate: Candidate{index, float32(math.Log(blended))}})
				least = 0.999 * math.Exp(float64(list.floor()))
			}
		}
		slots[slot] = make([]Candidate, len(list.best))
		for i, e := range list.best {
			slots[slot][i] = e.Candidate
		}
		slices.SortFunc(slots[slot], bestFirst)
	}
	return slots
}

func bestFirst(a, b Candidate) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), a.Index-b.Index)
}
