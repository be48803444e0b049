package main

import (
	"context"
	"hash/crc32"
	"math/rand/v2"

	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
	"vitrine/server/demo/shop"
)

// world is the simulated shop, with a log to train on and the clicks that came after it.
type world struct {
	past, future []dataset.Bundle
	catalog      dataset.Catalog
	shoppers     map[string]*shop.Shopper
	products     map[string]*shop.Product
	slogans      map[string]*shop.Slogan
	templates    []string
}

// newWorld logs the shop's own ad system, which picks slogans and templates evenly. If skewed, that system
// has favourites, as real ones do: a third of the slogans and templates, unrelated to what is clicked, are
// each shown twice as often as the others.
func newWorld(seed int, skewed bool) *world {
	const shoppers, pastClicks, futureClicks, unclickedKept = 2000, 20_000, 5000, 0.2
	s := shop.New()
	w := &world{
		shoppers: map[string]*shop.Shopper{}, products: map[string]*shop.Product{}, slogans: map[string]*shop.Slogan{},
		templates: s.Templates,
	}
	for _, sh := range s.Crowd(shoppers) {
		w.shoppers[sh.ID] = sh
	}
	for _, p := range s.Products {
		w.products[p.ID] = p
		w.catalog.Products = append(w.catalog.Products, conna.Item{ID: p.ID, Category: p.Category, Text: p.Title})
	}
	for _, slogan := range s.Slogans {
		w.slogans[slogan.ID] = slogan
		w.catalog.Slogans = append(w.catalog.Slogans, conna.Item{ID: slogan.ID, Category: slogan.Category, Text: slogan.Text})
	}

	rng, clicks := rand.New(rand.NewPCG(0, uint64(seed))), 0
	for line := range s.Log(uint64(seed), shoppers) {
		if skewed && rng.Float64() >= exposure(append(line.Slogans, line.Template)) {
			continue
		}
		b := dataset.Bundle{
			User: line.UserID, History: line.History, Items: line.Items, Slogans: line.Slogans,
			Template: line.Template, Clicked: line.Clicked, Time: line.Time,
		}
		if b.Clicked {
			clicks++
		}
		if clicks <= pastClicks && (b.Clicked || rng.Float64() < unclickedKept) {
			w.past = append(w.past, b)
		} else if b.Clicked {
			if w.future = append(w.future, b); len(w.future) == futureClicks {
				break
			}
		}
	}
	return w
}

// exposure is the share of a bundle's showings that a system with favourites keeps.
func exposure(ids []string) float64 {
	share := 1.0
	for _, id := range ids {
		if crc32.ChecksumIEEE([]byte(id))%3 != 0 {
			share /= 2
		}
	}
	return share
}

// trueCTR is the mean probability that the future's shoppers would click what the model composes for them
// from a campaign's products and slogans.
func (w *world) trueCTR(ctx context.Context, m *conna.Model, campaign dataset.Catalog) (float64, error) {
	shelf, err := m.Shelf(ctx, campaign.Products, campaign.Slogans, w.templates)
	if err != nil {
		return 0, err
	}
	sum := 0.0
	for _, visit := range w.future {
		r, err := m.Rank(ctx, conna.Request{Shelf: shelf, User: visit.User, History: visit.History, K: len(visit.Items)})
		if err != nil {
			return 0, err
		}
		b := shop.Bundle{Template: w.templates[r.Templates[0].Index]}
		for _, c := range conna.Assign(r.Items, len(visit.Items)) {
			b.Items = append(b.Items, w.products[campaign.Products[c.Index].ID])
		}
		for _, c := range conna.Assign(r.Slogans, len(visit.Slogans)) {
			b.Slogans = append(b.Slogans, w.slogans[campaign.Slogans[c.Index].ID])
		}
		sum += w.shoppers[visit.User].BundleCTR(b)
	}
	return sum / float64(len(w.future)), nil
}
