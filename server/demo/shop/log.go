package shop

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

// Showing is one line of a Conna log: a bundle that was shown, and whether it was clicked.
type Showing struct {
	UserID   string    `json:"user_id"`
	History  []string  `json:"history"`
	Items    []string  `json:"items"`
	Slogans  []string  `json:"slogans"`
	Template string    `json:"template"`
	Clicked  bool      `json:"clicked"`
	Time     time.Time `json:"time"`
}

// Log yields, without end and in order of time, the bundles that an earlier and cruder ad system
// showed to shoppers 0 to shoppers-1.
func (s *Shop) Log(seed uint64, shoppers int) iter.Seq[Showing] {
	return func(yield func(Showing) bool) {
		rng := rand.New(rand.NewPCG(3, seed))
		crowd := s.Crowd(shoppers)
		for now := time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC); ; now = now.Add(5 * time.Second) {
			sh := pick(rng, crowd)
			b := s.retarget(rng, sh)
			line := Showing{
				UserID:   sh.ID,
				History:  slices.Clip(sh.History),
				Template: b.Template,
				Clicked:  rng.Float64() < sh.BundleCTR(b),
				Time:     now,
			}
			for _, p := range b.Items {
				line.Items = append(line.Items, p.ID)
			}
			for _, slogan := range b.Slogans {
				line.Slogans = append(line.Slogans, slogan.ID)
			}
			if !yield(line) {
				return
			}
			if line.Clicked {
				sh.Remember(b.Items[sh.Slot(rng, b, []float64{1, 1, 1})])
			}
		}
	}
}

// Crowd returns shoppers 0 to n-1.
func (s *Shop) Crowd(n int) []*Shopper {
	crowd := make([]*Shopper, n)
	for i := range crowd {
		crowd[i] = s.Shopper(i)
	}
	return crowd
}

// retarget is the logging policy. Two items in three follow the shopper's interests and the rest
// are best sellers; slogans and template are left to chance.
func (s *Shop) retarget(rng *rand.Rand, sh *Shopper) Bundle {
	return Bundle{
		Items: distinct(3, func() *Product {
			if rng.IntN(3) == 0 {
				return s.Visit(rng)
			}
			return sh.Browse(rng)
		}),
		Slogans:  distinct(2, func() *Slogan { return pick(rng, s.Slogans) }),
		Template: pick(rng, s.Templates),
	}
}

func distinct[T comparable](n int, draw func() T) []T {
	drawn := make([]T, 0, n)
	for len(drawn) < n {
		if x := draw(); !slices.Contains(drawn, x) {
			drawn = append(drawn, x)
		}
	}
	return drawn
}
