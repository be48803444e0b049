package training

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"vitrine/runtime/conna"
	"vitrine/runtime/conna/internal/vocab"
)

const (
	// A shopper earns a vector with more clicked bundles than a history can tell of. With fewer, it learns
	// those bundles by heart, and predicts the next one worse.
	userClicks = 20
	maxUsers   = 100_000
	maxWords   = 50_000
	maxBundles = 200_000
)

// counts says how often each name occurred.
type counts map[string]int

func (c counts) add(n int, names ...string) {
	for _, name := range names {
		if name != "" {
			c[name] += n
		}
	}
}

// list returns up to most of the names that occurred at least so often, commonest first.
func (c counts) list(least, most int) vocab.List {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(c)), func(name string) bool { return c[name] < least })
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(c[b]-c[a], cmp.Compare(a, b)) })
	return vocab.NewList(names[:min(most, len(names))])
}

// learnIDs lists everything that the training examples mention, and finds the shape of their bundles.
func (d *Data) learnIDs() {
	d.users, d.items, d.slogans, d.templates = counts{}, counts{}, counts{}, counts{}
	add := func(n int, items, slogans []string, template string) {
		d.items.add(n, items...)
		d.slogans.add(n, slogans...)
		d.templates.add(n, template)
	}
	for _, e := range d.training {
		d.users.add(1, e.User)
		d.items.add(0, e.History...)
		add(1, e.Items, e.Slogans, e.Template)
		for _, b := range e.unclicked {
			add(0, b.Items, b.Slogans, b.Template)
		}
		d.slots.Items = max(d.slots.Items, len(e.Items))
		d.slots.Slogans = max(d.slots.Slogans, len(e.Slogans))
		d.slots.Templates = max(d.slots.Templates, min(1, len(e.Template)))
	}
	v := &d.vocabulary
	v.Users = d.users.list(userClicks, maxUsers)
	v.Items, v.Slogans, v.Templates = d.items.list(0, math.MaxInt), d.slogans.list(0, math.MaxInt), d.templates.list(0, math.MaxInt)
}

// learnBundles lists the sets of items that were clicked together, raising the clicks needed until they fit.
func (d *Data) learnBundles() {
	var all [][]int32
	for _, e := range d.training {
		if len(e.Items) > 1 {
			all = append(all, d.itemSet(e))
		}
	}
	slices.SortFunc(all, slices.Compare)
	for least := 1; least == 1 || len(d.vocabulary.Bundles) > maxBundles; least++ {
		d.vocabulary.Bundles, d.barely = nil, nil
		for from, to := 0, 0; from < len(all); from = to {
			for to < len(all) && slices.Equal(all[to], all[from]) {
				to++
			}
			if to-from >= least {
				d.vocabulary.Bundles, d.barely = append(d.vocabulary.Bundles, all[from]), append(d.barely, to-from == least)
			}
		}
	}
}

// ownBundle returns a training example's items, if they would not be a known bundle without it.
func (d *Data) ownBundle(e example) []int32 {
	set := d.itemSet(e)
	if at, found := slices.BinarySearchFunc(d.vocabulary.Bundles, set, slices.Compare); found && d.barely[at] {
		return set
	}
	return nil
}

func (d *Data) itemSet(e example) []int32 {
	rows := make([]int32, len(e.Items))
	for i, id := range e.Items {
		rows[i] = d.vocabulary.Items.Row(id)
	}
	slices.Sort(rows)
	return rows
}

// learnContent lists the words that objects share, and standardises the commonest version of features.
func learnContent(v *vocab.Vocabulary, products, slogans []conna.Item) {
	words := counts{}
	for _, item := range slices.Concat(products, slogans) {
		words.add(1, vocab.Words(item)...)
	}
	v.Words = words.list(2, maxWords)

	type version struct {
		vam   string
		width int
	}
	features := map[version][][]float32{}
	var commonest version
	for _, p := range products {
		if this := (version{p.VAM, len(p.Features)}); this.width > 0 {
			if features[this] = append(features[this], p.Features); len(features[this]) > len(features[commonest]) {
				commonest = this
			}
		}
	}
	v.VAM = commonest.vam
	column := make([]float64, len(features[commonest]))
	for j := range commonest.width {
		for i, f := range features[commonest] {
			column[i] = float64(f[j])
		}
		mean, deviation := stat.PopMeanStdDev(column, nil)
		if float32(deviation) == 0 { // the column was all one value, and so teaches nothing
			deviation = 1
		}
		v.Mean, v.Deviation = append(v.Mean, float32(mean)), append(v.Deviation, float32(deviation))
	}
}

// describe returns the content of a list's objects, in its order. The catalog may lack some, or repeat them.
func describe(list vocab.List, catalog []conna.Item) []conna.Item {
	items := conna.Items(list.Names)
	for _, item := range catalog {
		if row := list.Row(item.ID); row != vocab.Unknown {
			items[row-1] = item
		}
	}
	return items
}
