package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/pprof"
	"time"

	"vitrine/bench/conna/paper"
	"vitrine/runtime/conna"
	"vitrine/runtime/onnx"
)

type speedCommand struct {
	Dir     string        `required:"" help:"Folder that keeps the two exports, which take 400 MB."`
	Each    time.Duration `default:"2s" help:"How long each setting is timed."`
	Bare    bool          `default:"true" negatable:"" help:"Time the plain export too."`
	Profile string        `help:"File for a CPU profile of the served model."`
}

func (c *speedCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	if err := paper.Make(ctx, c.Dir); err != nil {
		return err
	}
	show := func(name string, t paper.Timing) {
		fmt.Printf("%-18s %6.0f bundles/s, median %v, CPU a bundle %v (batch %d, %d threads, %d callers)\n",
			name, t.PerSecond, t.Median.Round(time.Microsecond), t.CPU.Round(time.Microsecond), t.Batch, max(1, t.Threads), t.Callers)
	}
	if c.Bare {
		throughput, latency, err := paper.Bare(rt, c.Dir, c.Each)
		if err != nil {
			return err
		}
		show("plain, alone", latency)
		show("plain, loaded", throughput)
	}

	m, err := conna.Load(rt, os.DirFS(paper.Model(c.Dir)))
	if err != nil {
		return err
	}
	defer m.Close()
	var shelf *conna.Shelf
	v := m.Vocabulary()
	shelving, err := paper.Time(time.Nanosecond, 1, 1, func(*rand.Rand) (err error) {
		shelf, err = m.Shelf(ctx, conna.Items(v.Items), conna.Items(v.Slogans), v.Templates)
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("a shelf of %d products: CPU %v\n", len(v.Items), shelving.CPU.Round(time.Millisecond))

	if c.Profile != "" {
		file, err := os.Create(c.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	for i, callers := range []int{1, 16 * runtime.GOMAXPROCS(0)} {
		t, err := paper.Time(c.Each, 1, callers, func(rng *rand.Rand) error {
			history := paper.IDs(rng, "item", paper.Items, conna.MaxHistory)
			_, err := m.Rank(ctx, conna.Request{Shelf: shelf, History: history, K: paper.K})
			return err
		})
		if err != nil {
			return err
		}
		show([]string{"served, alone", "served, loaded"}[i], t)
	}
	return nil
}
