package vocab

import (
	"math"
	"slices"
	"sort"
)

// MaxHistory is how many of a shopper's latest clicks count.
const MaxHistory = 50

// Signals is how many counts come with each item of a history.
const Signals = 6

// Seen is a distinct item of a history, with what the counting rules know of it.
type Seen struct {
	ID      string
	Row     int32
	Signals [Signals]float32
}

// History returns the distinct items among the last MaxHistory ids, latest first.
//
// One signal counts the item's known bundles that lie wholly within the history. A training example must
// not count the bundle that it alone put in Bundles, which it names as without.
func (v *Vocabulary) History(ids []string, without []int32) []Seen {
	ids = ids[max(0, len(ids)-MaxHistory):]
	type tally struct{ clicks, age, bundles float64 }
	seen, tallies := make([]Seen, 0, len(ids)), make([]tally, 0, len(ids))
	for i, id := range slices.Backward(ids) {
		at := slices.IndexFunc(seen, func(s Seen) bool { return s.ID == id })
		if at < 0 {
			at = len(seen)
			seen = append(seen, Seen{ID: id, Row: v.Items.Row(id)})
			tallies = append(tallies, tally{age: float64(len(ids) - 1 - i)})
		}
		tallies[at].clicks++
	}

	rows := make([]int32, len(seen))
	for i, s := range seen {
		rows[i] = s.Row
	}
	within(v.Bundles, slices.Sorted(slices.Values(rows)), 0, func(bundle []int32) {
		if !slices.Equal(bundle, without) {
			for _, row := range bundle {
				tallies[slices.Index(rows, row)].bundles++
			}
		}
	})

	n := float64(len(ids))
	for i, t := range tallies {
		for j, x := range [Signals]float64{
			1, math.Log(t.clicks), 3 * t.clicks / n, math.Log(n) / 4, 1 / math.Sqrt(1+t.age), math.Log1p(t.bundles),
		} {
			seen[i].Signals[j] = float32(x)
		}
	}
	return seen
}

// within visits the bundles whose items from depth on are all among the sorted rows. The bundles share
// their first depth items, so the sorted list is walked as a trie, and the cost follows the matches.
func within(bundles [][]int32, rows []int32, depth int, visit func([]int32)) {
	if len(bundles) > 0 && len(bundles[0]) == depth {
		visit(bundles[0])
		bundles = bundles[1:]
	}
	for i := 0; i < len(rows) && len(bundles) > 0; i++ {
		if bundles[0][depth] > rows[i] {
			continue
		}
		bundles = bundles[sort.Search(len(bundles), func(j int) bool { return bundles[j][depth] >= rows[i] }):]
		n := sort.Search(len(bundles), func(j int) bool { return bundles[j][depth] > rows[i] })
		within(bundles[:n], rows[i+1:], depth+1, visit)
		bundles = bundles[n:]
	}
}
