// Package shop is a simulated shop: products with drawn creatives, slogans, and shoppers whose
// hidden tastes decide what they click. It is the same in every run, and does no I/O.
package shop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Shop is the whole simulated world. Nothing changes it once it is made.
type Shop struct {
	Products  []*Product // most popular first, which is also the order of their ids
	Slogans   []*Slogan
	Templates []string // ids of the built-in templates

	traffic lottery // over Products
}

// Product is one thing for sale.
type Product struct {
	ID        string
	Title     string
	Category  string
	Link      string
	Price     float64 // US dollars
	Creatives []*Creative

	kind       *kind
	colour     *colour
	popularity float64 // relative to the most popular product
	baseCTR    float64
}

// Slogan is one line of advertising copy.
type Slogan struct {
	ID       string
	Text     string
	Category string // the one category that it suits; empty if it suits any

	tone tone
}

// tone is the kind of argument that a slogan makes. Each shopper answers to one.
type tone int

const (
	bargain tone = iota
	novelty
	quality
	comfort
	tones // how many there are
)

var slogans = []*Slogan{
	{"weekend-sale", "Up to 30% off this weekend", "", bargain},
	{"free-delivery", "Free delivery, free returns", "", bargain},
	{"just-landed", "Just landed: the new collection", "", novelty},
	{"fresh-colours", "Fresh colours for a new season", "", novelty},
	{"made-to-last", "Made to last, guaranteed for five years", "", quality},
	{"top-rated", "The ones everyone rates five stars", "", quality},
	{"treat-yourself", "Go on, treat yourself", "", comfort},
	{"picked-for-you", "Little things, picked for you", "", comfort},
	{"wear-it-your-way", "Wear it your way", "clothing", novelty},
	{"step-out", "Step out for less", "footwear", bargain},
	{"pack-light", "Pack light, go far", "bags", quality},
	{"switch-on", "Switch on something new", "electronics", novelty},
	{"slow-mornings", "For slow mornings and long dinners", "kitchen", comfort},
	{"stay-in", "Make staying in the best plan", "home", comfort},
	{"grow-more", "Grow more, spend less", "garden", bargain},
	{"any-weather", "Ready for any weather", "outdoors", quality},
}

// ranges name the product lines. Every kind is sold in each, in a colour of its own.
var ranges = []string{"Aspen", "Harbour", "Juniper", "Meadow", "Nomad", "Orbit", "Pebble", "Ridge", "Solstice", "Willow"}

// New returns the shop.
func New() *Shop {
	rng := rand.New(rand.NewPCG(1, 1))
	s := &Shop{
		Slogans:   slogans,
		Templates: []string{"medium-rectangle", "leaderboard", "skyscraper", "square"},
	}
	var popularity []float64
	for round := range colours {
		for k := range kinds {
			// Stepping through the colours by 3 gives each kind all ten, and neighbours different ones.
			p := newProduct(rng, len(s.Products)+1, &kinds[k], &colours[(round+3*k)%len(colours)], ranges[(round+k)%len(ranges)])
			s.Products = append(s.Products, p)
			popularity = append(popularity, p.popularity)
		}
	}
	s.traffic = newLottery(popularity)
	return s
}

func newProduct(rng *rand.Rand, rank int, k *kind, c *colour, line string) *Product {
	id := strings.ToLower(fmt.Sprintf("%03d-%s-%s", rank, c.name, strings.ReplaceAll(k.name, " ", "-")))
	p := &Product{
		ID:         id,
		Title:      fmt.Sprintf("%s %s, %s", line, k.name, c.name),
		Category:   k.category,
		Link:       "https://example.com/products/" + id,
		Price:      math.Round(k.price * math.Exp(0.25*rng.NormFloat64())),
		kind:       k,
		colour:     c,
		popularity: 1 / float64(rank), // Zipf's law
		baseCTR:    0.04 * math.Exp(0.25*rng.NormFloat64()),
	}
	for _, b := range rng.Perm(len(backdrops))[:3+rng.IntN(2)] {
		p.Creatives = append(p.Creatives, newCreative(rng, p, &backdrops[b]))
	}
	return p
}

// Visit draws the product whose ad is asked for next. The first few get most of the traffic.
func (s *Shop) Visit(rng *rand.Rand) *Product {
	return s.Products[s.traffic.draw(rng)]
}

// lottery draws indices in proportion to their weights. It holds the weights' running sum.
type lottery []float64

func newLottery(weights []float64) lottery {
	l := slices.Clone(weights)
	for i := 1; i < len(l); i++ {
		l[i] += l[i-1]
	}
	return l
}

func (l lottery) draw(rng *rand.Rand) int {
	i, _ := slices.BinarySearch(l, rng.Float64()*l[len(l)-1])
	return i
}

func pick[T any](rng *rand.Rand, from []T) T {
	return from[rng.IntN(len(from))]
}
