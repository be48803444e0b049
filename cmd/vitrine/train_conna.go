package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"vitrine/runtime/conna/training"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
)

type trainConnaCommand struct {
	connaFiles
	trainFlags
	runtimeFlags
	Dim    int `help:"Width of the network (default: chosen for the data and the machine)."`
	Layers int `help:"Layers in the encoder, and in the decoder (default: chosen likewise)."`
}

func (c *trainConnaCommand) Run(ctx context.Context, out io.Writer) error {
	catalog, err := c.catalog()
	if err != nil {
		return err
	}
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	report, err := training.Conna(ctx, rt, c.log, training.Options{
		Out: c.Out, Catalog: catalog, Dim: c.Dim, Layers: c.Layers, Epochs: c.Epochs, Seed: c.Seed, Launch: c.launch(),
	})
	if report == nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%sThe model is in %s.\n", report, c.Out)
	return err
}

// connaFiles are the flags that name a user's data for Conna.
type connaFiles struct {
	Log     string `required:"" type:"existingfile" placeholder:"FILE" help:"JSON Lines of shown bundles: user_id, history, items, slogans, template, clicked, time."`
	Catalog string `type:"existingfile" placeholder:"FILE" help:"JSON Lines of id, title, category and features, by which new products are placed."`
}

func (f connaFiles) log(yield func(dataset.Bundle, error) bool) {
	file, err := os.Open(f.Log)
	if err != nil {
		yield(dataset.Bundle{}, err)
		return
	}
	defer file.Close()
	for bundle, err := range dataset.Bundles(file) {
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Log, err)
		}
		if !yield(bundle, err) {
			return
		}
	}
}

func (f connaFiles) catalog() (dataset.Catalog, error) {
	if f.Catalog == "" {
		return dataset.Catalog{}, nil
	}
	file, err := os.Open(f.Catalog)
	if err != nil {
		return dataset.Catalog{}, err
	}
	defer file.Close()
	catalog, err := dataset.ReadCatalog(file)
	if err != nil {
		return catalog, fmt.Errorf("%s: %w", f.Catalog, err)
	}
	return catalog, nil
}
