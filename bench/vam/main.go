// Vam runs the experiments behind docs/vam.md. Run it from the repository's root.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/alecthomas/kong"
	"github.com/go-json-experiment/json"

	"vitrine/exporter"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
	"vitrine/runtime/vam/training"
)

func main() {
	var commands struct {
		Ads   adsCommand   `cmd:"" help:"Cross-validate on rated ads, beside ridge regression."`
		Shop  shopCommand  `cmd:"" help:"Train on variants of photos with simulated clicks, and measure regret on unseen products."`
		JPEGs jpegsCommand `cmd:"" name:"jpegs" help:"Make distinct 800×800 JPEGs from photos."`
		Speed speedCommand `cmd:"" help:"Score a folder of images for a while, without HTTP."`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	command := kong.Parse(&commands, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.BindToProvider(func() (*onnx.Runtime, error) { return onnx.Open(onnx.Options{}) }))
	command.FatalIfErrorf(command.Run())
}

// train makes a model as `vitrine train vam` does, from all the creatives given, and loads it.
func train(ctx context.Context, rt *onnx.Runtime, creatives []dataset.Creative, tune training.Tune) (*vam.Model, error) {
	dir, err := os.MkdirTemp("", "vam-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	log := func(yield func(dataset.Creative, error) bool) {
		for _, c := range creatives {
			if !yield(c, nil) {
				return
			}
		}
	}
	options := training.Options{Out: filepath.Join(dir, "model"), Tune: tune, Seed: 1, Launch: exporter.Launch{Log: os.Stderr}}
	if _, err := training.VAM(ctx, rt, log, options); err != nil {
		return nil, err
	}
	return vam.Load(rt, os.DirFS(options.Out))
}

// serve scores creatives with a model, and closes it.
func serve(ctx context.Context, m *vam.Model, creatives []dataset.Creative) ([]vam.Result, error) {
	defer m.Close()
	results := make([]vam.Result, len(creatives))
	for i, c := range creatives {
		image, err := c.Read()
		if err != nil {
			return nil, err
		}
		if results[i], err = m.Score(ctx, image); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// A trial asks study.py for a predictor fitted on the rows in Train, and run on those in Test.
type trial struct {
	Name        string         `json:"name"`
	Train       []int          `json:"train"`
	Test        []int          `json:"test"`
	Product     []int          `json:"product"` // of each row in Train, as are the counts
	Impressions []int64        `json:"impressions"`
	Clicks      []int64        `json:"clicks"`
	Method      map[string]any `json:"method"`         // VAM's, in PyTorch and fp32
	Ridge       int            `json:"ridge,omitzero"` // or else a ridge regression on the last so many channels
}

func (t *trial) learnFrom(row int, c dataset.Creative, product int) {
	t.Train, t.Product = append(t.Train, row), append(t.Product, product)
	t.Impressions, t.Clicks = append(t.Impressions, c.Impressions), append(t.Clicks, c.Clicks)
}

// study returns each trial's results. The backbone runs once, however many trials there are.
func study(ctx context.Context, creatives []dataset.Creative, trials []trial) (results [][]vam.Result, err error) {
	dir, err := os.MkdirTemp("", "vam-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	job, err := exporter.NewJob(filepath.Join(dir, "study"))
	if err != nil {
		return nil, err
	}
	defer job.Close()
	if _, err := training.Append(ctx, job, creatives, os.Stderr); err != nil {
		return nil, err
	}
	if err := os.Setenv("PYTHONPATH", filepath.Join("bench", "vam")); err != nil {
		return nil, err
	}
	if err := job.Run(ctx, "study", map[string]any{"trials": trials}, exporter.Launch{Log: os.Stderr}); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(job.Out(), "results.json"))
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &results)
	return results, err
}

func scores(results []vam.Result) (scores []float64) {
	for _, r := range results {
		scores = append(scores, r.Score)
	}
	return scores
}
