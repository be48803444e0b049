package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/sync/errgroup"

	"vitrine/bandit"
	"vitrine/bandit/replay"
	"vitrine/internal/fault"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
	"vitrine/server/journal"
)

type replayCommand struct {
	Log        string `xor:"source" required:"" type:"path" placeholder:"PATH" help:"A table of counts or impressions, a CreativeRanking list, or a journal (a .jsonl file, or a folder such as serve's --data)."`
	Shop       bool   `xor:"source" required:"" help:"Use a simulated shop in place of a log."`
	Advertiser string `default:"default" help:"Whose part of a journal to read."`

	Impressions []int64  `placeholder:"N" help:"Simulate this many impressions a product, taking the log's CTRs for the true ones (for --shop: 400,5000,100000)."`
	Policies    []string `placeholder:"NAME" enum:"uniform,epsilon-greedy,ucb,beta-thompson,vam,hbm-paper,hbm" help:"Policies to compare, of ${enum} (default: all)."`
	Seeds       int      `default:"3" help:"Runs of each policy."`
	Out         string   `default:"." type:"path" placeholder:"DIR" help:"Where to write replay.csv and replay.svg."`

	Images string `and:"vam" type:"existingdir" placeholder:"DIR" help:"Folder in which each creative's id names its image."`
	Model  string `and:"vam" type:"existingdir" placeholder:"DIR" help:"The VAM that scores those images."`
	runtimeFlags
}

func (c *replayCommand) Validate() error {
	switch {
	case c.Seeds < 1 || c.Seeds > 1000:
		return fault.New(fault.Invalid, "--seeds", "must be from 1 to 1000")
	case slices.ContainsFunc(c.Impressions, func(n int64) bool { return n < 1 || n > 1e8 }):
		return fault.New(fault.Invalid, "--impressions", "must be from 1 to 100000000")
	}
	return nil
}

func (c *replayCommand) Run(ctx context.Context, out io.Writer) error {
	if err := os.MkdirAll(c.Out, 0o755); err != nil {
		return err
	}
	levels := slices.Compact(slices.Sorted(slices.Values(c.Impressions)))
	chart, experiment := replay.Chart{Title: "Simulated shop"}, replay.SimulateShop
	if c.Shop && levels == nil {
		levels = []int64{400, 5000, 100000}
	}
	if !c.Shop {
		log, err := c.read(ctx)
		if err != nil {
			return fmt.Errorf("--log: %w", err)
		}
		chart.Title, experiment = filepath.Base(c.Log), log.Simulate
		if levels == nil {
			levels = []int64{log.Total.Impressions}
			experiment = func(int64, uint64) replay.Experiment { return log }
		}
		fmt.Fprintln(out, log)
	}

	policies := slices.DeleteFunc(slices.Clone(replay.Policies), func(p replay.Policy) bool {
		return len(c.Policies) > 0 && !slices.Contains(c.Policies, p.Name)
	})
	const ticks = 1e9 // for each level
	bar := progressbar.NewOptions64(ticks*int64(len(levels)), progressbar.OptionSetDescription("replaying"),
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(time.Second/2), progressbar.OptionClearOnFinish())
	for _, n := range levels {
		results, err := replay.Compare(ctx, func(seed uint64) replay.Experiment { return experiment(n, seed) },
			policies, replay.Seeds(c.Seeds), func(part float64) { _ = bar.Add64(int64(part * ticks)) })
		if err != nil {
			return err
		}
		chart.Comparisons = append(chart.Comparisons, replay.Comparison{Impressions: n, Results: results})
	}
	_ = bar.Finish()
	return c.write(out, chart)
}

func (c *replayCommand) write(out io.Writer, chart replay.Chart) error {
	if err := replay.WriteText(out, chart.Comparisons); err != nil {
		return err
	}
	var csv, svg bytes.Buffer
	if err := errors.Join(replay.WriteCSV(&csv, chart.Comparisons), replay.WriteSVG(&svg, chart)); err != nil {
		return err
	}
	name := filepath.Join(c.Out, "replay")
	if err := errors.Join(os.WriteFile(name+".csv", csv.Bytes(), 0o644), os.WriteFile(name+".svg", svg.Bytes(), 0o644)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "Regret is a percentage of uniform's, and intervals are 95%%. Wrote %[1]s.csv and %[1]s.svg.\n", name)
	return err
}

func (c *replayCommand) read(ctx context.Context) (*replay.Log, error) {
	file, err := os.Open(c.Log)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	rows := replay.ReadTable(file)
	if info, err := file.Stat(); err == nil && (info.IsDir() || strings.HasSuffix(c.Log, ".jsonl")) {
		rows = journalRows(ctx, journal.Source{Advertiser: c.Advertiser, Paths: []string{c.Log}})
	}
	log, err := replay.NewLog(ctx, rows)
	if err != nil || c.Images == "" {
		return log, err
	}
	return log, c.see(ctx, log)
}

func journalRows(ctx context.Context, source journal.Source) iter.Seq2[replay.Row, error] {
	return func(yield func(replay.Row, error) bool) {
		showings, err := source.Impressions(ctx)
		if err != nil {
			yield(replay.Row{}, err)
			return
		}
		for _, s := range showings {
			if s.Holdout && s.Propensity == 1 {
				continue // a named control, where no other creative had a chance
			}
			row := replay.Row{
				Product: s.Product, Creative: s.Creative, User: s.User, Day: replay.Day(s.Time),
				Counts: bandit.Counts{Impressions: 1}, Propensity: s.Propensity,
			}
			if s.Clicked {
				row.Clicks = 1
			}
			if !yield(row, nil) {
				return
			}
		}
	}
}

// see gives the log's creatives the features of their images.
func (c *replayCommand) see(ctx context.Context, log *replay.Log) error {
	rt, err := onnx.Open(c.options())
	if err != nil {
		return err
	}
	model, err := vam.Load(rt, os.DirFS(c.Model))
	if err != nil {
		return err
	}
	defer model.Close()

	bar := progressbar.Default(int64(len(log.Products)), "scoring images")
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(rt.Threads())
	for i, ids := range log.CreativeIDs {
		group.Go(func() error {
			for m, id := range ids {
				image, err := fs.ReadFile(os.DirFS(c.Images), id)
				if err != nil {
					return err
				}
				seen, err := model.Score(ctx, image)
				if err != nil {
					return fmt.Errorf("%s: %w", id, err)
				}
				log.Products[i].Creatives[m].Features = seen.Features
			}
			return bar.Add(1)
		})
	}
	return group.Wait()
}
