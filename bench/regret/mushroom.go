package main

import (
	"encoding/csv"
	"math/rand/v2"
	"os"
	"slices"

	"vitrine/bandit"
)

type mushroom struct {
	features []float64 // one-hot
	edible   bool
	bruises  string
}

// readMushrooms reads UCI's Mushroom data: no header, the class first.
func readMushrooms(path string) ([]mushroom, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader := csv.NewReader(file)
	reader.FieldsPerRecord = 23
	rows, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}

	type trait struct {
		attribute int
		value     string
	}
	places := map[trait]int{}
	for _, row := range rows {
		for attribute, value := range row[1:] {
			if _, ok := places[trait{attribute, value}]; !ok {
				places[trait{attribute, value}] = len(places)
			}
		}
	}
	mushrooms := make([]mushroom, len(rows))
	for i, row := range rows {
		mushrooms[i] = mushroom{make([]float64, len(places)), row[0] == "e", row[4]}
		for attribute, value := range row[1:] {
			mushrooms[i].features[places[trait{attribute, value}]] = 1
		}
	}
	return mushrooms, nil
}

const (
	pass = iota
	eat
)

// forager has a regression of the reward for each action.
type forager struct {
	actions [2]*bandit.Regression
	seen    float64
}

func newForager(dim int) *forager {
	var f forager
	for action := range f.actions {
		f.actions[action] = bandit.NewRegression(6, 6, make([]float64, dim), slices.Repeat([]float64{0.25}, dim))
	}
	return &f
}

// forage returns the regret of Thompson sampling over 50,000 mushrooms, as a part of a uniform
// choice's. Eating gives +5, or if poisonous +5 and −35 evenly; passing gives 0. The hybrid blends
// in a second posterior, for the mushrooms that bruise alike.
func forage(mushrooms []mushroom, hybrid bool, seed uint64) float64 {
	random, dim := rand.New(rand.NewPCG(seed, 0)), len(mushrooms[0].features)
	shared, specific := newForager(dim), map[string]*forager{}
	var regret, uniform float64
	for range 50_000 {
		m := mushrooms[random.IntN(len(mushrooms))]
		foragers, weights := []*forager{shared}, []float64{1}
		if hybrid {
			if specific[m.bruises] == nil {
				specific[m.bruises] = newForager(dim)
			}
			lambda := bandit.PaperLambda(specific[m.bruises].seen)
			foragers, weights = append(foragers, specific[m.bruises]), []float64{1 - lambda, lambda}
		}

		var scores [2]float64
		for i, f := range foragers {
			for action, r := range f.actions {
				scores[action] += weights[i] * r.Draw(m.features, random)
			}
		}
		action, reward := pass, 0.0
		if scores[eat] > scores[pass] {
			action, reward = eat, 5
			if !m.edible && random.IntN(2) == 0 {
				reward = -35
			}
		}
		for _, f := range foragers {
			f.actions[action].Observe(m.features, 1, reward, 0)
			f.seen++
		}

		losses := [2]float64{pass: 0, eat: 15}
		if m.edible {
			losses = [2]float64{pass: 5, eat: 0}
		}
		regret, uniform = regret+losses[action], uniform+(losses[pass]+losses[eat])/2
	}
	return regret / uniform
}
