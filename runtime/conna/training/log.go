package training

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"unique"

	"github.com/zeebo/xxh3"

	"vitrine/internal/fault"
	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
)

// Log yields the bundles that were shown, in any order. It is read once.
type Log = iter.Seq2[dataset.Bundle, error]

const (
	negatives = 3       // unclicked bundles to contrast with each clicked one
	maxSlots  = 32      // of one type
	maxClicks = 1 << 24 // the most that PyTorch draws weighted examples from
)

// example is a clicked bundle, with the unclicked ones that its shopper was shown nearest to it.
type example struct {
	dataset.Bundle
	shopper   string
	unclicked []dataset.Bundle
}

// read returns the log's examples in order of time, and otherwise in the log's.
func read(ctx context.Context, log Log) ([]example, error) {
	type shown struct {
		dataset.Bundle
		line int
	}
	order := func(a, b shown) int { return cmp.Or(a.Time.Compare(b.Time), a.line-b.line) }
	var clicked []shown
	unclicked := map[string][]shown{}
	line := 0
	for b, err := range log {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		line++
		if n := max(len(b.Items), len(b.Slogans)); n > maxSlots {
			return nil, fault.New(fault.TooLarge, "log", "bundle %d has %d items or slogans, and may have %d", line, n, maxSlots)
		}
		b.Items, b.Slogans = interned(distinct(b.Items)), interned(distinct(b.Slogans))
		b.History = b.History[max(0, len(b.History)-conna.MaxHistory):]
		switch who := shopper(b); {
		case len(b.Items) == 0:
		case b.Clicked && len(clicked) == maxClicks:
			return nil, fault.New(fault.TooLarge, "log", "has over %d clicked bundles; train on the latest", maxClicks)
		case b.Clicked:
			b.History = interned(b.History)
			clicked = append(clicked, shown{b, line})
		default:
			b.History = nil
			unclicked[who] = append(unclicked[who], shown{b, line})
		}
	}
	if len(clicked) == 0 {
		return nil, fault.New(fault.Invalid, "log", "has no clicked bundle among its %d", line)
	}

	slices.SortFunc(clicked, order)
	for _, bundles := range unclicked {
		slices.SortFunc(bundles, order)
	}
	examples := make([]example, len(clicked))
	for i, c := range clicked {
		examples[i] = example{Bundle: c.Bundle, shopper: shopper(c.Bundle)}
		// The latest before the click, and then the earliest after it. The clicked bundle itself, shown
		// another time, is no contrast.
		others := unclicked[examples[i].shopper]
		at := sort.Search(len(others), func(j int) bool { return order(others[j], c) > 0 })
		others = others[max(0, at-negatives):]
		for _, other := range others[:min(len(others), 3*negatives)] {
			if len(examples[i].unclicked) < negatives && !sameBundle(other.Bundle, c.Bundle) {
				examples[i].unclicked = append(examples[i].unclicked, other.Bundle)
			}
		}
	}
	return examples, nil
}

// shopper tells shoppers apart. All that is known of one with no id is the history.
func shopper(b dataset.Bundle) string {
	if b.User != "" {
		return b.User
	}
	digest := xxh3.HashString128(strings.Join(b.History, "\x00")).Bytes()
	return string(digest[:])
}

func sameBundle(a, b dataset.Bundle) bool {
	return a.Template == b.Template &&
		shared(a.Items, b.Items) == max(len(a.Items), len(b.Items)) &&
		shared(a.Slogans, b.Slogans) == max(len(a.Slogans), len(b.Slogans))
}

// shared counts the ids of a that are also in b.
func shared(a, b []string) (n int) {
	for _, id := range a {
		if slices.Contains(b, id) {
			n++
		}
	}
	return n
}

func distinct(ids []string) []string {
	kept := make([]string, 0, len(ids))
	for _, id := range ids {
		if id != "" && !slices.Contains(kept, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

// interned copies ids so that most of the bundles that repeat an id share its bytes.
func interned(ids []string) []string {
	copied := make([]string, len(ids))
	for i, id := range ids {
		copied[i] = unique.Make(id).Value()
	}
	return copied
}

// split holds out up to a tenth of the examples, half for stopping early and half for the report. They are
// the latest, if the log has time. Otherwise each shopper gives one in turn, so that the busiest do not
// decide the result.
func split(examples []example, seed int) (training, validation, test []example) {
	const fewest, most = 20, 4000
	n := min(len(examples)/10, most)
	if n < fewest {
		return examples, nil, nil
	}
	if examples[0].Time.Equal(examples[len(examples)-1].Time) {
		rng := rand.New(rand.NewPCG(uint64(seed), 0))
		shuffle := func(e []example) { rng.Shuffle(len(e), func(i, j int) { e[i], e[j] = e[j], e[i] }) }
		shuffle(examples)
		var turns [][]example
		given := map[string]int{}
		for _, e := range examples {
			turn := given[e.shopper]
			if given[e.shopper]++; turn == len(turns) {
				turns = append(turns, nil)
			}
			turns[turn] = append(turns[turn], e)
		}
		slices.Reverse(turns)
		examples = slices.Concat(turns...)
		n = min(n, max(len(given), most/10))
		shuffle(examples[len(examples)-n:])
	}
	held := examples[len(examples)-n:]
	return examples[:len(examples)-n], held[:n/2], held[n/2:]
}
