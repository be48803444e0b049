package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"vitrine/bandit"
	"vitrine/bandit/replay"
)

// scenario changes the simulated shop.
type scenario struct {
	name  string
	apply func(s *replay.Simulation, seed uint64)
}

// shop returns the scenario's simulations, with some number of products.
func (c scenario) shop(products int) world {
	return func(impressions int64, seed uint64) replay.Experiment {
		s := replay.SimulateShop(impressions, seed).(replay.Simulation)
		s.Products = replay.Shop(products, seed)
		c.apply(&s, seed)
		return s
	}
}

var plain = scenario{"simulated shop", func(*replay.Simulation, uint64) {}}

// misleading are shops in which what a policy is told at the start is wrong.
var misleading = []scenario{
	{"useless prior", func(s *replay.Simulation, seed uint64) {
		for i, other := range replay.Shop(len(s.Products), ^seed) {
			s.Products[i].Creatives = other.Creatives
		}
	}},
	{"reversed prior", func(s *replay.Simulation, _ uint64) {
		// The creative with the highest score gets the image with the lowest, and so on.
		for _, p := range s.Products {
			scores, order := make([]float64, len(p.Creatives)), make([]int, len(p.Creatives))
			for m := range scores {
				scores[m] = p.Creatives[m].Score()
			}
			floats.Argsort(scores, order)
			for k, m := range order[:len(order)/2] {
				opposite := order[len(order)-1-k]
				p.Creatives[m], p.Creatives[opposite] = p.Creatives[opposite], p.Creatives[m]
			}
		}
	}},
	{"0.1% CTR", scaled(0.001 / 0.03)},
	{"10% CTR", scaled(0.1 / 0.03)},
}

// scaled changes the CTRs, and leaves the scores at 3%.
func scaled(factor float64) func(*replay.Simulation, uint64) {
	return func(s *replay.Simulation, _ uint64) {
		for _, p := range s.Products {
			floats.Scale(factor, p.CTRs)
		}
	}
}

const midway = replay.SimulatedDays / 2

var halving = scenario{"winner halves", func(s *replay.Simulation, _ uint64) {
	s.Drift = tiring(s.Products, func(day float64) float64 { return math.Pow(0.5, math.Floor(day/midway)) })
}}

// changing are shops whose CTRs move.
var changing = []scenario{
	halving,
	{"winner fades, to half in 15 days", func(s *replay.Simulation, _ uint64) {
		s.Drift = tiring(s.Products, func(day float64) float64 { return math.Pow(0.5, max(day-10, 0)/15) })
	}},
	{"whole product halves", func(s *replay.Simulation, _ uint64) {
		s.Drift = func(_, _ int, day float64) float64 { return math.Pow(0.5, math.Floor(day/midway)) }
	}},
	{"whole product swings 20% a day", func(s *replay.Simulation, seed uint64) {
		s.Drift = func(product, _ int, day float64) float64 {
			return math.Exp(0.2 * rand.New(rand.NewPCG(seed<<32|uint64(product), uint64(day))).NormFloat64())
		}
	}},
}

// tiring applies a factor to each product's best creative.
func tiring(products []replay.Product, factor func(day float64) float64) func(int, int, float64) float64 {
	return func(product, creative int, day float64) float64 {
		if creative == floats.MaxIdx(products[product].CTRs) {
			return factor(day)
		}
		return 1
	}
}

// neverForgets is hbm, given totals alone.
var neverForgets = replay.Policy{
	Name: "hbm on totals", Learns: true,
	Shares: func(b *replay.Background, creatives []bandit.Creative, now float64) []float64 {
		creatives = slices.Clone(creatives)
		for i := range creatives {
			creatives[i].Days = nil
		}
		return replay.HBM.Shares(b, creatives, now)
	},
}

// secondHalf returns the regret after the middle of a run.
func secondHalf(run replay.Run) float64 {
	end := run.Curve.End()
	return end.Since(run.Curve.At(end.Impressions / 2)).Regret()
}
