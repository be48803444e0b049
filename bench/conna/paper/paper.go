// Package paper makes a Conna of the paper's size with random weights, and times its plain export on bare
// ONNX Runtime, which is the baseline for bundles.
package paper

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"

	"vitrine/exporter"
	"vitrine/runtime/conna"
	"vitrine/runtime/conna/training"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
)

// The vocabulary's size. Its ids are item-0, slogan-0, template-0 and so on.
const (
	Items     = 100_000
	Slogans   = 30
	Templates = 10
)

// K is how many products the plain export returns for a slot.
const K = 8

// Model returns the folder where Make puts the served model.
func Model(dir string) string { return filepath.Join(dir, "models", "paper") }

// Plain returns the file where Make puts the plain fp32 export of the same weights.
func Plain(dir string) string { return filepath.Join(dir, "plain.onnx") }

// Make fills dir, unless it has. The working directory must be the repository's root.
func Make(ctx context.Context, dir string) error {
	if _, err := model.ReadManifest(os.DirFS(Model(dir))); err == nil {
		return nil
	}
	data, err := training.Prepare(ctx, Log(Items/2, conna.MaxHistory), training.Options{Dim: 256, Layers: 3, Launch: exporter.Launch{Log: os.Stderr}})
	if err != nil {
		return err
	}
	job, err := exporter.NewJob(Model(dir))
	if err != nil {
		return err
	}
	defer job.Close()
	if err := os.Setenv("PYTHONPATH", filepath.Join("bench", "conna")); err != nil {
		return err
	}
	if err := data.Run(ctx, job, "untrained"); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(job.Out(), "plain.onnx"), Plain(dir)); err != nil {
		return err
	}
	if err := data.Seal(job.Out()); err != nil {
		return err
	}
	if _, err := model.Publish(job.Out(), Model(dir), model.Conna); err != nil {
		return err
	}
	return job.Remove()
}

// Log yields clicked bundles, each after a random history of so many items. One of a bundle's objects is the
// history's last, and the others are random.
func Log(bundles, history int) training.Log {
	return func(yield func(dataset.Bundle, error) bool) {
		rng := rand.New(rand.NewPCG(1, 1))
		for range bundles {
			seen := IDs(rng, "item", Items, history)
			if !yield(dataset.Bundle{
				History:  seen,
				Items:    append(IDs(rng, "item", Items, 2), seen[history-1]),
				Slogans:  IDs(rng, "slogan", Slogans, 2),
				Template: IDs(rng, "template", Templates, 1)[0],
				Clicked:  true,
			}, nil) {
				return
			}
		}
	}
}

// IDs draws n ids of a kind that has so many in all.
func IDs(rng *rand.Rand, kind string, all, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(kind, "-", rng.IntN(all))
	}
	return ids
}
