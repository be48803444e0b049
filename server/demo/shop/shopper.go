package shop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const maxHistory = 20

// Shopper is one visitor. A model sees the id and the history, and must infer the rest.
type Shopper struct {
	ID      string
	History []string // product ids, oldest first

	shop          *Shop
	first, second *kind // the favourites, whose categories the shopper also likes
	colour        *colour
	tone          tone
	template      string
	interests     lottery // over the shop's products
}

// Bundle is what one banner shows. Slogans and Template may be empty.
type Bundle struct {
	Items    []*Product
	Slogans  []*Slogan
	Template string
}

// Shopper returns shopper number n, who always has the same tastes and starts with the same history.
func (s *Shop) Shopper(n int) *Shopper {
	rng := rand.New(rand.NewPCG(2, uint64(n)))
	first, second := rng.IntN(len(kinds)), rng.IntN(len(kinds))
	// Three shoppers in four share their tone and template with others who like the same things, so
	// a history says something about both.
	usually := func(usual, of int) int {
		if rng.IntN(4) == 0 {
			return rng.IntN(of)
		}
		return usual % of
	}
	sh := &Shopper{
		ID:       fmt.Sprintf("shopper-%d", n),
		shop:     s,
		first:    &kinds[first],
		second:   &kinds[second],
		colour:   &colours[rng.IntN(len(colours))],
		tone:     tone(usually(second, int(tones))),
		template: s.Templates[usually(first, len(s.Templates))],
	}
	interests := make([]float64, len(s.Products))
	for i, p := range s.Products {
		interests[i] = math.Exp(sh.liking(p))
	}
	sh.interests = newLottery(interests)
	for range 3 + rng.IntN(10) {
		sh.Remember(sh.Browse(rng))
	}
	return sh
}

// liking is the logarithm of the shopper's interest in a product, up to a constant.
func (sh *Shopper) liking(p *Product) float64 {
	return when(p.Category == sh.first.category, 2.2) + when(p.kind == sh.first, 1.4) +
		when(p.Category == sh.second.category, 1.6) + when(p.kind == sh.second, 1.2) +
		when(p.colour == sh.colour, 1.8) + 0.5*math.Log(p.popularity*100)
}

// Browse draws a product that the shopper looks at unprompted.
func (sh *Shopper) Browse(rng *rand.Rand) *Product {
	return sh.shop.Products[sh.interests.draw(rng)]
}

// Remember adds a product to the history. Slices of the history taken earlier keep their contents.
func (sh *Shopper) Remember(p *Product) {
	sh.History = append(sh.History[max(0, len(sh.History)+1-maxHistory):], p.ID)
}

// BundleCTR is the probability that the shopper clicks a bundle shown with typical creatives. It
// rises with liked items, with slogans in the shopper's tone or about the items' category, and
// with the shopper's template.
func (sh *Shopper) BundleCTR(b Bundle) float64 {
	logit := -5 + when(b.Template == sh.template, 0.8)
	for _, p := range b.Items {
		logit += 0.25 * sh.liking(p)
	}
	for _, s := range b.Slogans {
		logit += when(s.tone == sh.tone, 0.6)
		if s.Category != "" {
			suits := slices.ContainsFunc(b.Items, func(p *Product) bool { return p.Category == s.Category })
			logit += when(suits, 1.0) - 0.5
		}
	}
	const ceiling = 0.5 // even the perfect banner is ignored half of the time
	return ceiling / (1 + math.Exp(-logit))
}

// Slot draws which of a clicked bundle's items drew the click. lifts holds the Lift of the
// creative shown for each.
func (sh *Shopper) Slot(rng *rand.Rand, b Bundle, lifts []float64) int {
	weights := make([]float64, len(b.Items))
	for i, p := range b.Items {
		weights[i] = lifts[i] * math.Exp(0.5*sh.liking(p))
	}
	return newLottery(weights).draw(rng)
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}
