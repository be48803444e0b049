package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"gonum.org/v1/gonum/stat"

	"vitrine/exporter"
	"vitrine/runtime/conna"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
)

type ablationCommand struct {
	Variants []string `default:"full,no-contrast,no-mean-slot,neither-loss,autoregressive,no-signals" help:"What to train."`
	Seeds    int      `default:"3" help:"Logs, and models of each variant."`
	Epochs   int      `default:"6" help:"Passes over the log."`
	Skewed   bool     `help:"Log an ad system that has favourite slogans and templates."`
}

func (c *ablationCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	for _, variant := range c.Variants {
		results := measures{}
		for seed := 1; seed <= c.Seeds; seed++ {
			if err := c.try(ctx, rt, variant, seed, results); err != nil {
				return err
			}
		}
		fmt.Printf("%s\n%s", variant, results)
	}
	return nil
}

func (c *ablationCommand) try(ctx context.Context, rt *onnx.Runtime, variant string, seed int, results measures) error {
	w := newWorld(seed, c.Skewed)
	data, err := training.Prepare(ctx, dataset.Each(w.past), training.Options{
		Catalog: w.catalog, Epochs: c.Epochs, Seed: seed, Launch: exporter.Launch{Log: os.Stderr},
	})
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "conna")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	job, err := exporter.NewJob(filepath.Join(dir, variant))
	if err != nil {
		return err
	}
	defer job.Close()
	if err := cmp.Or(os.Setenv("PYTHONPATH", filepath.Join("bench", "conna")), os.Setenv("CONNA_VARIANT", variant)); err != nil {
		return err
	}
	if err := data.Run(ctx, job, "variants"); err != nil {
		return err
	}
	if err := results.read(job.Out(), "argmax"); err != nil {
		return err
	}
	if variant == "autoregressive" { // which the serving code cannot run
		return results.read(job.Out(), "timing")
	}

	if err := data.Seal(job.Out()); err != nil {
		return err
	}
	m, err := conna.Load(rt, os.DirFS(job.Out()))
	if err != nil {
		return err
	}
	defer m.Close()
	report, err := training.Evaluate(ctx, m, dataset.Each(w.future), w.catalog)
	if err != nil {
		return err
	}
	ctr, err := w.trueCTR(ctx, m, w.catalog)
	results.add("served hit_ratio", report.Model.HitRatio)
	results.add("own-history rule hit_ratio", report.OwnHistory.HitRatio)
	results.add("served true CTR", ctr)
	return err
}

// measures holds each measure's value for each seed.
type measures map[string][]float64

func (m measures) add(name string, value float64) { m[name] = append(m[name], value) }

// read adds the measures that Python left in a JSON file.
func (m measures) read(dir, name string) error {
	text, err := os.ReadFile(filepath.Join(dir, name+".json"))
	if err != nil {
		return err
	}
	var values map[string]float64
	err = json.Unmarshal(text, &values)
	for key, value := range values {
		m.add(name+" "+key, value)
	}
	return err
}

func (m measures) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(m)) {
		fmt.Fprintf(&text, "  %-36s %.4f  %.4f\n", name, stat.Mean(m[name], nil), m[name])
	}
	return text.String()
}
