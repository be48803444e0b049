package shop

import (
	"math"
	"math/rand/v2"
	"strings"
)

// Creative is one picture of a product.
type Creative struct {
	ID  string  // says what it shows, such as "sunburst-close-sale"
	CTR float64 // the truth, which the gateway is never told

	product  *Product
	backdrop *backdrop
	framing  *framing
	badge    *badge
}

// The choices that a designer makes. Each has a pull, which it adds to the logarithm of the CTR.
type (
	backdrop struct {
		name  string
		pull  float64
		paint func(pen, *colour)
	}
	framing struct {
		name        string
		pull        float64
		scale, tilt float64
	}
	badge struct {
		name string // empty for no badge
		pull float64
		fill rgb
	}
)

var (
	backdrops = []backdrop{
		{"studio", -0.30, studio},
		{"dots", -0.15, dots},
		{"arch", 0, arch},
		{"night", 0.10, night},
		{"sunburst", 0.30, sunburst},
	}
	framings = []framing{
		{"wide", -0.20, 0.62, 0},
		{"tilted", 0, 0.78, -0.18},
		{"close", 0.15, 0.92, 0},
	}
	badges = []badge{
		{"", -0.05, 0},
		{"", -0.05, 0},
		{"new", 0.05, 0x2563eb},
		{"sale", 0.20, 0xe11d48},
	}
)

// newCreative draws ln CTR = ln base + the pulls of what is visible + 0.18·ε. An image model can
// learn the pulls; only clicks reveal ε.
func newCreative(rng *rand.Rand, p *Product, b *backdrop) *Creative {
	f, badge := &framings[rng.IntN(len(framings))], &badges[rng.IntN(len(badges))]
	return &Creative{
		ID:       strings.TrimSuffix(b.name+"-"+f.name+"-"+badge.name, "-"),
		CTR:      p.baseCTR * math.Exp(b.pull+f.pull+badge.pull+0.18*rng.NormFloat64()),
		product:  p,
		backdrop: b,
		framing:  f,
		badge:    badge,
	}
}

// CTR is the click rate of the product's ad with a creative. One that the shop did not draw is typical.
func (p *Product) CTR(creative string) float64 {
	for _, c := range p.Creatives {
		if c.ID == creative {
			return c.CTR
		}
	}
	return p.baseCTR
}

// Lift is how many times as often a creative is clicked as a typical one of the product.
func (p *Product) Lift(creative string) float64 {
	return p.CTR(creative) / p.baseCTR
}
