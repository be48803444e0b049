package conna

import (
	"context"
	"math"
	"slices"

	"vitrine/runtime/model"
)

// reference is the content of reference.json: a small shelf, and what PyTorch made of it for a few shoppers.
type reference struct {
	Products  []Item   `json:"products"`
	Slogans   []Item   `json:"slogans"`
	Templates []string `json:"templates"`
	Shoppers  []struct {
		User    string      `json:"user"`
		History []string    `json:"history"`
		Scores  [][]float64 `json:"scores"` // log-probabilities, by slot and candidate
	} `json:"shoppers"`
}

// tolerance is how much of a slot's probability a graph may put elsewhere than PyTorch did.
var tolerance = map[Precision]float64{FP32: 1e-4, FP16: 0.01, Int8: 0.1}

func (m *Model) check(ctx context.Context, r reference, precision Precision) error {
	distance, err := m.distance(ctx, r)
	if err != nil {
		return model.Broken("the %s graph does not run: %v", precision, err)
	}
	if distance > tolerance[precision] || math.IsNaN(distance) {
		return model.Broken("the %s graph is %.2g from its reference outputs, and may be %g", precision, distance, tolerance[precision])
	}
	return nil
}

// distance is the greatest total variation distance between a slot's distribution and the reference's.
func (m *Model) distance(ctx context.Context, r reference) (float64, error) {
	shelf, err := m.Shelf(ctx, r.Products, r.Slogans, r.Templates)
	if err != nil {
		return 0, err
	}
	worst := 0.0
	for _, s := range r.Shoppers {
		ranking, err := m.Rank(ctx, Request{Shelf: shelf, User: s.User, History: s.History, K: len(r.Products)})
		if err != nil {
			return 0, err
		}
		slots := slices.Concat(ranking.Items, ranking.Slogans, [][]Candidate{ranking.Templates})[:m.Slots().Total()]
		if !slices.EqualFunc(slots, s.Scores, func(got []Candidate, want []float64) bool { return len(got) == len(want) }) {
			return 1, nil
		}
		for slot, candidates := range slots {
			moved := 0.0
			for _, c := range candidates {
				moved += math.Abs(math.Exp(float64(c.Score))-math.Exp(s.Scores[slot][c.Index])) / 2
			}
			worst = max(worst, moved)
		}
	}
	return worst, nil
}
