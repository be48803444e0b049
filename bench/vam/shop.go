package main

import (
	"context"
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/bandit"
	"vitrine/bandit/replay"
	"vitrine/models"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam"
	"vitrine/runtime/vam/training"
)

type shopCommand struct {
	Photos string        `arg:"" type:"existingdir" help:"Folder of product photos, named *.jpg."`
	Tune   training.Tune `default:"head" enum:"head,backbone" help:"What the served model trains."`
	Logs   int           `default:"5" help:"Logs to draw for the ablation; 0 leaves it out."`
}

const variants = 4 // of each photo

// A shop has a product for each photo. The first two thirds have a log, and the rest are unseen.
type shop struct {
	creatives []dataset.Creative
	ctrs      []float64
	seen      int // creatives
}

// newShop draws ln CTR = ln 0.027 + 0.45·β + appeal + 0.18·ε, where β belongs to the product and
// ε to the creative. Both are standard normal, and neither can be seen in the image.
func newShop(photos []image.Image) *shop {
	s := &shop{seen: len(photos) * 2 / 3 * variants}
	random := rand.New(rand.NewPCG(1, 3))
	for p, photo := range photos {
		beta := random.NormFloat64()
		for m := range variants {
			v := newVariant(random)
			data := v.draw(photo)
			s.creatives = append(s.creatives, dataset.Creative{
				Product: fmt.Sprintf("%06d", p), Image: fmt.Sprint(m), Read: func() ([]byte, error) { return data, nil },
			})
			s.ctrs = append(s.ctrs, 0.027*math.Exp(0.45*beta+v.appeal()+0.18*random.NormFloat64()))
		}
	}
	return s
}

// log draws counts for the seen creatives. Their impressions have a median of 300 and a long tail,
// both between products and within one.
func (s *shop) log(seed uint64) []dataset.Creative {
	random := rand.New(rand.NewPCG(seed, 4))
	log := slices.Clone(s.creatives[:s.seen])
	var traffic float64
	for i := range log {
		if i%variants == 0 {
			traffic = 300 * math.Exp(1.2*random.NormFloat64())
		}
		n := math.Ceil(traffic * math.Exp(0.7*random.NormFloat64()))
		log[i].Impressions, log[i].Clicks = int64(n), int64(distuv.Binomial{N: n, P: s.ctrs[i], Src: random}.Rand())
	}
	return log
}

// alone is the gateway's policy for a product that is launched with no others to learn from.
var alone = replay.Policy{Name: "each alone", Shares: replay.HBM.Shares}

// regret plays the first 400 impressions of each unseen product.
func (s *shop) regret(ctx context.Context, policy replay.Policy, results []vam.Result, seeds int) (replay.Estimate, error) {
	products := make([]replay.Product, len(results)/variants)
	for i, r := range results {
		p := &products[i/variants]
		p.Creatives, p.CTRs = append(p.Creatives, bandit.Creative{Features: r.Features}), append(p.CTRs, s.ctrs[s.seen+i])
	}
	simulation := func(uint64) replay.Experiment {
		return replay.Simulation{Products: products, Impressions: 400, Rounds: 20}
	}
	compared, err := replay.Compare(ctx, simulation, []replay.Policy{policy}, replay.Seeds(seeds), func(float64) {})
	if err != nil {
		return replay.Estimate{}, err
	}
	return compared[0].Regret(), nil
}

// ranking is the mean rank correlation of the scores with the true CTRs, within an unseen product.
func (s *shop) ranking(results []vam.Result) float64 {
	var correlations []float64
	for i := 0; i < len(results); i += variants {
		correlations = append(correlations, training.Spearman(scores(results[i:i+variants]), s.ctrs[s.seen+i:][:variants]))
	}
	return stat.Mean(correlations, nil)
}

func (c *shopCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	photos, err := readPhotos(c.Photos)
	if err != nil {
		return err
	}
	s := newShop(photos)
	fmt.Printf("Simulated clicks. Regret is a percentage of a uniform choice's, on %d unseen products.\n",
		len(photos)-s.seen/variants)
	for _, entrant := range []struct {
		name string
		load func() (*vam.Model, error)
	}{
		{"starter", func() (*vam.Model, error) { return vam.Load(rt, models.VAM()) }},
		{"trained", func() (*vam.Model, error) { return train(ctx, rt, s.log(1), c.Tune) }},
	} {
		m, err := entrant.load()
		if err != nil {
			return err
		}
		results, err := serve(ctx, m, s.creatives[s.seen:])
		if err != nil {
			return err
		}
		fmt.Printf("%s, int8, served: mean score %.2f%% for a true %.2f%%\n", entrant.name,
			100*stat.Mean(scores(results), nil), 100*stat.Mean(s.ctrs[s.seen:], nil))
		for _, policy := range []replay.Policy{replay.HBM, alone} {
			regret, err := s.regret(ctx, policy, results, 40)
			if err != nil {
				return err
			}
			fmt.Printf("  %-12s regret %.1f ± %.1f\n", policy.Name, 100*regret.Value, 100*regret.Margin)
		}
	}
	if c.Logs == 0 {
		return nil
	}
	return s.ablate(ctx, c.Logs)
}

var ablations = []trial{
	{Name: "in full"},
	{Name: "no smoothing", Method: map[string]any{"smoothing": false}},
	{Name: "no weighting", Method: map[string]any{"weighting": false}},
	{Name: "no regression", Method: map[string]any{"regression": 0}},
	{Name: "T = 0.1", Method: map[string]any{"temperature": 0.1}},
	{Name: "levels in full", Method: map[string]any{"discount_levels": false}},
}

// ablate trains each ablation on the same several logs, so that their differences are paired. Each
// product plays alone, since learning across them would make up for a worse model.
func (s *shop) ablate(ctx context.Context, logs int) error {
	var trials []trial
	for _, t := range ablations {
		for _, seed := range replay.Seeds(logs) {
			t := trial{Method: t.Method}
			for row, c := range s.log(seed) {
				t.learnFrom(row, c, row/variants)
			}
			for row := s.seen; row < len(s.creatives); row++ {
				t.Test = append(t.Test, row)
			}
			trials = append(trials, t)
		}
	}
	results, err := study(ctx, slices.Concat(s.log(1), s.creatives[s.seen:]), trials)
	if err != nil {
		return err
	}
	regrets := make([]float64, len(results))
	for a, ablation := range ablations {
		var changes, rankings []float64
		for i := a * logs; i < (a+1)*logs; i++ {
			regret, err := s.regret(ctx, alone, results[i], 3)
			if err != nil {
				return err
			}
			regrets[i] = 100 * regret.Value
			changes, rankings = append(changes, regrets[i]-regrets[i%logs]), append(rankings, s.ranking(results[i]))
		}
		change := replay.Mean(changes)
		fmt.Printf("%-14s regret %.1f (%+.1f ± %.1f); rank correlation within a product %.3f\n", ablation.Name,
			stat.Mean(regrets[a*logs:][:logs], nil), change.Value, change.Margin, stat.Mean(rankings, nil))
	}
	return nil
}
