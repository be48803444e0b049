package training

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"vitrine/runtime/conna"
	"vitrine/runtime/conna/internal/vocab"
	"vitrine/runtime/dataset"
)

// Report compares a model with two rules, on clicked bundles.
type Report struct {
	Version  string `json:"version"`
	Examples int    `json:"examples"`
	Model    Score  `json:"model"`
	// Popularity chooses what was clicked most in training. OwnHistory chooses the items that are most
	// frequent in the shopper's history, and leaves ties, slogans and the template to popularity.
	Popularity Score `json:"popularity"`
	OwnHistory Score `json:"own_history"`
	// Lead is the model's HitRatio less the better rule's, and LeadError the standard error of that.
	Lead      float64 `json:"lead"`
	LeadError float64 `json:"lead_error"`
	// Better says that the lead is more than twice its standard error.
	Better bool `json:"better"`
}

// Score holds the paper's measures.
type Score struct {
	// HitRatio is the share of a clicked bundle's items, slogans and template that were chosen.
	HitRatio      float64 `json:"hit_ratio"`
	StandardError float64 `json:"standard_error"`
	// Diversity is the share of pairs of chosen items that differ.
	Diversity float64 `json:"diversity"`
}

// String lays the report out for a terminal.
func (r *Report) String() string {
	if r.Examples == 0 {
		return fmt.Sprintf("Conna %s was not measured: the log has too few clicked bundles to hold some out.\n", r.Version)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Conna %s, on %d clicked bundles\n%-12s %-16s Diversity\n", r.Version, r.Examples, "", "HitRatio")
	for i, s := range []Score{r.Model, r.OwnHistory, r.Popularity} {
		name := []string{"model", "own history", "popularity"}[i]
		fmt.Fprintf(&text, "%-12s %.4f ± %.4f  %.3f\n", name, s.HitRatio, s.StandardError, s.Diversity)
	}
	verdict := "The model is no better than the better rule"
	if r.Better {
		verdict = "The model beats both rules"
	}
	fmt.Fprintf(&text, "%s: its lead is %+.4f ± %.4f.\n", verdict, r.Lead, r.LeadError)
	return text.String()
}

// Evaluate has the model compose a bundle for each clicked one of the log. It chooses among everything that
// the model, the catalog or the log names.
func Evaluate(ctx context.Context, m *conna.Model, log Log, catalog dataset.Catalog) (*Report, error) {
	examples, err := read(ctx, log)
	if err != nil {
		return nil, err
	}
	return evaluate(ctx, m, examples, catalog)
}

func evaluate(ctx context.Context, m *conna.Model, examples []example, catalog dataset.Catalog) (*Report, error) {
	report := &Report{Version: m.Version(), Examples: len(examples)}
	if len(examples) == 0 {
		return report, nil
	}
	c, err := newCampaign(ctx, m, examples, catalog)
	if err != nil {
		return nil, err
	}
	composed, popular, own := make([]dataset.Bundle, len(examples)), make([]dataset.Bundle, len(examples)), make([]dataset.Bundle, len(examples))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(8*runtime.GOMAXPROCS(0), 512))
	for i, e := range examples {
		group.Go(func() (err error) {
			popular[i], own[i] = c.byRule(e.Bundle, nil), c.byRule(e.Bundle, e.History)
			composed[i], err = c.byModel(ctx, e.Bundle)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}

	var lead, popularHits, ruleHits []float64
	report.Model, lead = score(composed, examples)
	report.Popularity, popularHits = score(popular, examples)
	if report.OwnHistory, ruleHits = score(own, examples); report.Popularity.HitRatio > report.OwnHistory.HitRatio {
		ruleHits = popularHits
	}
	floats.Sub(lead, ruleHits)
	report.Lead, report.LeadError = meanAndError(lead)
	report.Better = report.Lead > 2*report.LeadError
	return report, nil
}

// campaign offers every known id, those of the vocabulary first, so that the order is that of popularity.
type campaign struct {
	model                        *conna.Model
	shelf                        *conna.Shelf
	products, slogans, templates vocab.List
}

func newCampaign(ctx context.Context, m *conna.Model, examples []example, catalog dataset.Catalog) (*campaign, error) {
	products, slogans, templates := counts{}, counts{}, counts{}
	for _, item := range catalog.Products {
		products.add(0, item.ID)
	}
	for _, item := range catalog.Slogans {
		slogans.add(0, item.ID)
	}
	for _, e := range examples {
		products.add(0, slices.Concat(e.History, e.Items)...)
		slogans.add(0, e.Slogans...)
		templates.add(0, e.Template)
	}
	list := func(known []string, all counts) vocab.List {
		for i, id := range known {
			all[id] = len(known) - i
		}
		return all.list(0, math.MaxInt)
	}
	v := m.Vocabulary()
	c := &campaign{model: m, products: list(v.Items, products), slogans: list(v.Slogans, slogans), templates: list(v.Templates, templates)}
	var err error
	c.shelf, err = m.Shelf(ctx, describe(c.products, catalog.Products), describe(c.slogans, catalog.Slogans), c.templates.Names)
	return c, err
}

// byModel composes a bundle of the clicked one's shape, for its shopper.
func (c *campaign) byModel(ctx context.Context, clicked dataset.Bundle) (dataset.Bundle, error) {
	r, err := c.model.Rank(ctx, conna.Request{Shelf: c.shelf, User: clicked.User, History: clicked.History, K: len(clicked.Items)})
	choose := func(list vocab.List, n int, slots ...[]conna.Candidate) (ids []string) {
		for _, chosen := range conna.Assign(slots, n) {
			ids = append(ids, list.Names[chosen.Index])
		}
		return ids
	}
	return dataset.Bundle{
		Items:    choose(c.products, len(clicked.Items), r.Items...),
		Slogans:  choose(c.slogans, len(clicked.Slogans), r.Slogans...),
		Template: cmp.Or(choose(c.templates, 1, r.Templates)...),
	}, err
}

// byRule composes a bundle of the clicked one's shape from the history's most frequent items, and then the
// most popular.
func (c *campaign) byRule(clicked dataset.Bundle, history []string) dataset.Bundle {
	first := func(ids []string, n int) []string { return ids[:min(n, len(ids))] }
	clicks := counts{}
	clicks.add(0, first(c.products.Names, len(clicked.Items))...)
	clicks.add(1, history...)
	items := slices.SortedFunc(maps.Keys(clicks), func(a, b string) int {
		return cmp.Or(clicks[b]-clicks[a], cmp.Compare(c.products.Row(a), c.products.Row(b)))
	})
	return dataset.Bundle{
		Items:    first(items, len(clicked.Items)),
		Slogans:  first(c.slogans.Names, len(clicked.Slogans)),
		Template: cmp.Or(first(c.templates.Names, 1)...),
	}
}

// score also returns each example's HitRatio.
func score(chosen []dataset.Bundle, examples []example) (s Score, hits []float64) {
	hits = make([]float64, len(examples))
	for i, e := range examples {
		b := chosen[i]
		found, wanted := shared(e.Items, b.Items)+shared(e.Slogans, b.Slogans), len(e.Items)+len(e.Slogans)
		if e.Template != "" {
			found, wanted = found+shared([]string{e.Template}, []string{b.Template}), wanted+1
		}
		hits[i] = float64(found) / float64(wanted)

		repeats := 0
		for j, id := range b.Items {
			repeats += shared(b.Items[:j], []string{id})
		}
		s.Diversity += 1 - float64(repeats)/float64(max(1, len(b.Items)*(len(b.Items)-1)/2))
	}
	s.Diversity /= float64(len(examples))
	s.HitRatio, s.StandardError = meanAndError(hits)
	return s, hits
}

func meanAndError(x []float64) (mean, standardError float64) {
	mean, deviation := stat.PopMeanStdDev(x, nil)
	return mean, stat.StdErr(deviation, float64(len(x)))
}
