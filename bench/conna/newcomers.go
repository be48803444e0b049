package main

import (
	"bytes"
	"context"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"slices"

	"vitrine/exporter"
	"vitrine/models"
	"vitrine/runtime/conna"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
)

type newcomersCommand struct {
	Seeds  int  `default:"3" help:"Logs, and models of each."`
	Epochs int  `default:"6" help:"Passes over the log."`
	Words  bool `default:"true" negatable:"" help:"Give the catalogue its titles and categories, beside VAM's features."`
}

// Run keeps every fifth product and slogan out of training, and then has bundles made of those alone.
func (c *newcomersCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	dir, err := os.MkdirTemp("", "conna")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	results := measures{}
	for seed := 1; seed <= c.Seeds; seed++ {
		w := newWorld(seed, false)
		if err := w.addFeatures(ctx, rt); err != nil {
			return err
		}
		w.catalog = dataset.Catalog{Products: keep(w.catalog.Products, c.Words, true), Slogans: keep(w.catalog.Slogans, c.Words, true)}
		added := dataset.Catalog{Products: everyFifth(w.catalog.Products), Slogans: everyFifth(w.catalog.Slogans)}
		w.forget(slices.Concat(added.Products, added.Slogans))
		out := filepath.Join(dir, fmt.Sprint(seed))
		options := training.Options{Out: out, Catalog: w.catalog, Epochs: c.Epochs, Seed: seed, Launch: exporter.Launch{Log: os.Stderr}}
		if _, err := training.Conna(ctx, rt, dataset.Each(w.past), options); err != nil {
			return err
		}
		if err := w.offer(ctx, rt, out, added, results); err != nil {
			return err
		}
	}
	fmt.Print("true CTR\n", results)
	return nil
}

// offer measures the model on campaigns of new products, or of new slogans, with more and more of their content.
func (w *world) offer(ctx context.Context, rt *onnx.Runtime, dir string, added dataset.Catalog, results measures) error {
	m, err := conna.Load(rt, os.DirFS(dir))
	if err != nil {
		return err
	}
	defer m.Close()
	products, slogans := conna.Items(m.Vocabulary().Items), conna.Items(m.Vocabulary().Slogans)
	for name, campaign := range map[string]dataset.Catalog{
		"new products: id alone":           {Products: keep(added.Products, false, false), Slogans: slogans},
		"new products: features":           {Products: keep(added.Products, false, true), Slogans: slogans},
		"new products: words":              {Products: keep(added.Products, true, false), Slogans: slogans},
		"new products: words and features": {Products: added.Products, Slogans: slogans},
		"new slogans: id alone":            {Products: products, Slogans: keep(added.Slogans, false, false)},
		"new slogans: words":               {Products: products, Slogans: added.Slogans},
	} {
		ctr, err := w.trueCTR(ctx, m, campaign)
		if err != nil {
			return err
		}
		results.add(name, ctr)
	}
	return nil
}

// addFeatures has the starter VAM look at each product's first creative.
func (w *world) addFeatures(ctx context.Context, rt *onnx.Runtime) error {
	m, err := vam.Load(rt, models.VAM())
	if err != nil {
		return err
	}
	defer m.Close()
	for i, p := range w.catalog.Products {
		var picture bytes.Buffer
		encoder := png.Encoder{CompressionLevel: png.NoCompression}
		if err := encoder.Encode(&picture, w.products[p.ID].Creatives[0].Image()); err != nil {
			return err
		}
		result, err := m.Score(ctx, picture.Bytes())
		if err != nil {
			return err
		}
		w.catalog.Products[i].Features, w.catalog.Products[i].VAM = result.Features, m.Version()
	}
	return nil
}

// forget strikes objects from the log, and from the future's histories: nobody has clicked on them yet.
func (w *world) forget(objects []conna.Item) {
	struck := map[string]bool{}
	for _, object := range objects {
		struck[object.ID] = true
	}
	strike := func(ids []string) []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return struck[id] })
	}
	for i, b := range w.past {
		w.past[i].History, w.past[i].Items, w.past[i].Slogans = strike(b.History), strike(b.Items), strike(b.Slogans)
	}
	for i, b := range w.future {
		w.future[i].History = strike(b.History)
	}
}

// keep copies items with only some of their content.
func keep(items []conna.Item, words, features bool) []conna.Item {
	items = slices.Clone(items)
	for i := range items {
		if !words {
			items[i].Category, items[i].Text = "", ""
		}
		if !features {
			items[i].Features = nil
		}
	}
	return items
}

func everyFifth(items []conna.Item) (fifth []conna.Item) {
	for i := 2; i < len(items); i += 5 {
		fifth = append(fifth, items[i])
	}
	return fifth
}
