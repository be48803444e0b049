// Regret prints the tables of docs/bandit.md, and draws its plot.
package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"gonum.org/v1/gonum/floats"

	"vitrine/bandit/replay"
)

type options struct {
	Data     string   `required:"" type:"existingdir" env:"VITRINE_TEST_DATA" help:"Folder with upworthy.csv and mushroom.csv."`
	Plot     string   `default:"docs/regret.svg" help:"Where to draw the plot."`
	Seeds    int      `default:"5" help:"Runs of each policy."`
	Products int      `default:"1500" help:"Size of the simulated shop."`
	Tables   []string `default:"steady,misleading,changing,mushroom" enum:"steady,misleading,changing,mushroom" help:"Tables to print."`
}

func main() {
	var o options
	command := kong.Parse(&o)
	tables := map[string]func() error{"steady": o.steady, "misleading": o.misleading, "changing": o.changing, "mushroom": o.mushroom}
	for _, name := range o.Tables {
		command.FatalIfErrorf(tables[name]())
		fmt.Println()
	}
}

var (
	shopLevels     = []int64{400, 5000, 100_000}
	upworthyLevels = []int64{1000, 15_000, 200_000}
)

type world func(impressions int64, seed uint64) replay.Experiment

func (w world) compare(impressions int64, seeds int, policies ...replay.Policy) ([]replay.Result, error) {
	experiment := func(seed uint64) replay.Experiment { return w(impressions, seed) }
	return replay.Compare(context.Background(), experiment, policies, replay.Seeds(seeds), func(float64) {})
}

// against returns the ratio of two policies' figures, paired by seed.
func against(a, b replay.Result, figure func(replay.Run) float64) replay.Estimate {
	ratios := a.Each(figure)
	floats.Div(ratios, b.Each(figure))
	return replay.Mean(ratios)
}

func header(cells ...any) {
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

func percent(e replay.Estimate) string {
	return fmt.Sprintf("%.1f ± %.1f", 100*e.Value, 100*e.Margin)
}
func times(e replay.Estimate) string { return fmt.Sprintf("%.2f ± %.2f", e.Value, e.Margin) }

func readUpworthy(data string) (*replay.Log, error) {
	file, err := os.Open(filepath.Join(data, "upworthy.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return replay.NewLog(context.Background(), replay.ReadTable(file))
}

func (o *options) steady() error {
	upworthy, err := readUpworthy(o.Data)
	if err != nil {
		return err
	}
	header("data", "impressions", "Beta Thompson", "`hbm-paper`", "`hbm`", "÷ Beta Thompson", "÷ `hbm-paper`")
	var charts []replay.Chart
	for _, data := range []struct {
		name   string
		world  world
		levels []int64
	}{{"Upworthy", upworthy.Simulate, upworthyLevels}, {plain.name, plain.shop(o.Products), shopLevels}} {
		chart := replay.Chart{Title: data.name}
		for _, n := range data.levels {
			results, err := data.world.compare(n, o.Seeds, replay.Policies...)
			if err != nil {
				return err
			}
			named := map[string]replay.Result{}
			for _, r := range results {
				named[r.Policy] = r
			}
			beta, paper, hbm := named[replay.BetaThompson.Name], named[replay.HBMPaper.Name], named[replay.HBM.Name]
			row(data.name, n, percent(beta.Regret()), percent(paper.Regret()), percent(hbm.Regret()),
				times(against(hbm, beta, replay.Run.Regret)), times(against(hbm, paper, replay.Run.Regret)))
			chart.Comparisons = append(chart.Comparisons, replay.Comparison{Impressions: n, Results: results})
		}
		charts = append(charts, chart)
	}
	var svg bytes.Buffer
	if err := replay.WriteSVG(&svg, charts...); err != nil {
		return err
	}
	return os.WriteFile(o.Plot, svg.Bytes(), 0o644)
}

func (o *options) misleading() error {
	header("`hbm` ÷ Beta Thompson", shopLevels[0], shopLevels[1], shopLevels[2])
	for _, s := range misleading {
		cells := []any{s.name}
		for _, n := range shopLevels {
			r, err := s.shop(o.Products).compare(n, o.Seeds, replay.HBM, replay.BetaThompson)
			if err != nil {
				return err
			}
			cells = append(cells, times(against(r[0], r[1], replay.Run.Regret)))
		}
		row(cells...)
	}
	return nil
}

func (o *options) changing() error {
	header("regret in days 15 to 30", "impressions", "Beta Thompson", "`hbm` on totals", "`hbm`", "÷ on totals")
	for _, s := range changing {
		for _, n := range []int64{15_000, 100_000} {
			r, err := s.shop(o.Products).compare(n, o.Seeds, replay.BetaThompson, neverForgets, replay.HBM)
			if err != nil {
				return err
			}
			cells := []any{s.name, n}
			for _, result := range r {
				cells = append(cells, percent(replay.Mean(result.Each(secondHalf))))
			}
			row(append(cells, times(against(r[2], r[1], secondHalf)))...)
		}
	}
	return nil
}

func (o *options) mushroom() error {
	mushrooms, err := readMushrooms(filepath.Join(o.Data, "mushroom.csv"))
	if err != nil {
		return err
	}
	header("Mushroom, 20 seeds", "regret")
	for _, policy := range []string{"linear Thompson", "hybrid"} {
		var regrets []float64
		for _, seed := range replay.Seeds(20) {
			regrets = append(regrets, forage(mushrooms, policy == "hybrid", seed))
		}
		row(policy, replay.Mean(regrets).Percent(2))
	}
	return nil
}
