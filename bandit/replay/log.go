package replay

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"vitrine/bandit"
	"vitrine/internal/fault"
)

// Row is one line of a log: a single impression, or the counts of many.
type Row struct {
	Product, Creative string
	User              string  // empty if unknown
	Day               float64 // since the Unix epoch, with the time of day; the same in all rows if unknown
	bandit.Counts
	Propensity float64 // with which the creative was chosen; 0 if unknown
	PriorCTR   float64 // 0 for none
}

// Log is past traffic, ready to be replayed.
type Log struct {
	// Products holds each creative's CTR over the whole log. Features may be added before a run.
	Products    []Product
	CreativeIDs [][]string // of each product
	Total       bandit.Counts
	// Logged says that the propensities were logged. Otherwise each is the creative's part of its
	// product's impressions, which is right if the traffic was split at random in fixed parts.
	Logged bool

	entries []entry // in time order
	users   int32
}

type entry struct {
	day, propensity         float64
	counts                  bandit.Counts
	product, creative, user int32 // user is 0 if unknown
}

// NewLog reads rows, in any order. Either all or none of them must have a propensity.
func NewLog(ctx context.Context, rows iter.Seq2[Row, error]) (*Log, error) {
	type key struct {
		product  int32
		creative string
	}
	l := &Log{}
	products, creatives, users := map[string]int32{}, map[key]int32{}, map[string]int32{"": 0}
	for row, err := range rows {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if row.Impressions == 0 {
			continue
		}
		if len(l.entries) == 0 {
			l.Logged = row.Propensity > 0
		} else if l.Logged != (row.Propensity > 0) {
			return nil, fault.New(fault.Invalid, "propensity", "some rows have one and some do not")
		}

		p := number(products, row.Product, len(products))
		if int(p) == len(l.Products) {
			l.Products, l.CreativeIDs = append(l.Products, Product{}), append(l.CreativeIDs, nil)
		}
		product := &l.Products[p]
		m := number(creatives, key{p, row.Creative}, len(product.Creatives))
		if int(m) == len(product.Creatives) {
			product.Creatives, l.CreativeIDs[p] = append(product.Creatives, bandit.Creative{}), append(l.CreativeIDs[p], row.Creative)
		}
		c := &product.Creatives[m]
		c.PriorCTR, c.Total = cmp.Or(c.PriorCTR, row.PriorCTR), c.Total.Add(row.Counts)
		if l.Total = l.Total.Add(row.Counts); row.Impressions > maxImpressions || l.Total.Impressions > maxImpressions {
			return nil, fault.New(fault.TooLarge, "impressions", "a log may hold at most %d", maxImpressions)
		}
		l.entries = append(l.entries, entry{row.Day, row.Propensity, row.Counts, p, m, number(users, row.User, len(users))})
	}
	if len(l.entries) == 0 {
		return nil, fault.New(fault.Invalid, "", "the log has no impressions")
	}
	l.users = int32(len(users))
	l.finish()
	return l, nil
}

const maxImpressions = 1_000_000_000_000_000

// number returns a key's number, and gives a new key the next one.
func number[K comparable](numbers map[K]int32, key K, next int) int32 {
	n, ok := numbers[key]
	if !ok {
		n = int32(next)
		numbers[key] = n
	}
	return n
}

func (l *Log) finish() {
	totals := make([]int64, len(l.Products))
	for i := range l.Products {
		p := &l.Products[i]
		totals[i] = impressions(p.Creatives)
		for _, c := range p.Creatives {
			p.CTRs = append(p.CTRs, c.Total.CTR())
		}
	}
	for i, e := range l.entries {
		if !l.Logged {
			l.entries[i].propensity = float64(l.Products[e.product].Creatives[e.creative].Total.Impressions) / float64(totals[e.product])
		}
	}
	slices.SortStableFunc(l.entries, func(a, b entry) int { return cmp.Compare(a.day, b.day) })
}

// String describes the log, and what has to be assumed of it.
func (l *Log) String() string {
	creatives, scored := 0, false
	for _, p := range l.Products {
		creatives += len(p.Creatives)
		scored = scored || slices.ContainsFunc(p.Creatives, func(c bandit.Creative) bool { return c.Score() > 0 })
	}
	text := fmt.Sprintf("Products: %d. Creatives: %d. Impressions: %d. Clicks: %d (%.3f%%).",
		len(l.Products), creatives, l.Total.Impressions, l.Total.Clicks, 100*l.Total.CTR())
	if !l.Logged {
		text += "\nThere are no propensities, so each product's traffic is taken to have been split at random."
	}
	if !scored {
		text += "\nThere are no scores or images, so vam chooses uniformly."
	}
	return text
}

// Simulate returns a simulation that takes the log's CTRs for the true ones.
func (l *Log) Simulate(impressions int64, _ uint64) Experiment {
	return Simulation{Products: l.Products, Impressions: impressions, Rounds: 40}
}
