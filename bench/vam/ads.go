package main

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"vitrine/internal/table"
	"vitrine/runtime/dataset"
	"vitrine/runtime/onnx"
	"vitrine/runtime/vam/training"
)

type adsCommand struct {
	Data string `arg:"" type:"existingdir" help:"Folder with ad-ratings.csv and ads/."`
	List int    `default:"5" help:"Ads in each product. They have none of their own, so are grouped at random."`
}

const folds = 5

func (c *adsCommand) Run(ctx context.Context, rt *onnx.Runtime) error {
	ads, err := c.read()
	if err != nil {
		return err
	}
	kinds := []trial{{Name: "VAM, fp32"}, {Name: "ridge, last stage", Ridge: 512}, {Name: "ridge, all stages", Ridge: 960}}
	var trials []trial
	var served, ratings []float64
	for fold := range folds {
		var t trial
		var seen, unseen []dataset.Creative
		for row, ad := range ads {
			if row/c.List%folds == fold {
				t.Test, unseen, ratings = append(t.Test, row), append(unseen, ad), append(ratings, float64(ad.Clicks))
			} else {
				t.learnFrom(row, ad, len(seen)/c.List)
				seen = append(seen, ad)
			}
		}
		for _, kind := range kinds {
			t.Ridge = kind.Ridge
			trials = append(trials, t)
		}
		m, err := train(ctx, rt, seen, training.Head)
		if err != nil {
			return err
		}
		results, err := serve(ctx, m, unseen)
		if err != nil {
			return err
		}
		served = append(served, scores(results)...)
	}
	results, err := study(ctx, ads, trials)
	if err != nil {
		return err
	}
	predictions := make([][]float64, len(kinds))
	for i, r := range results {
		predictions[i%len(kinds)] = append(predictions[i%len(kinds)], scores(r)...)
	}

	fmt.Printf("Spearman correlation with the ratings of %d ads, over %d folds\n", len(ads), folds)
	fmt.Printf("%-20s %.3f\n", "VAM, int8, served", training.Spearman(served, ratings))
	for i, kind := range kinds {
		fmt.Printf("%-20s %.3f, which the served VAM leads by %s\n", kind.Name,
			training.Spearman(predictions[i], ratings), lead(served, predictions[i], ratings))
	}
	fmt.Printf("int8 and fp32 scores correlate at %.4f\n", stat.Correlation(served, predictions[0], nil))
	return nil
}

// lead returns how much better a ranks the truth than b does, with a bootstrapped 95% interval.
func lead(a, b, truth []float64) string {
	random := rand.New(rand.NewPCG(1, 0))
	leads := make([]float64, 500)
	for i := range leads {
		var x, y, z []float64
		for range truth {
			j := random.IntN(len(truth))
			x, y, z = append(x, a[j]), append(y, b[j]), append(z, truth[j])
		}
		leads[i] = training.Spearman(x, z) - training.Spearman(y, z)
	}
	return fmt.Sprintf("%+.3f ± %.3f", training.Spearman(a, truth)-training.Spearman(b, truth), 1.96*stat.StdDev(leads, nil))
}

// read returns the ads in random products, with a rating of r standing for a CTR of r%.
func (c *adsCommand) read() (ads []dataset.Creative, err error) {
	file, err := os.Open(filepath.Join(c.Data, "ad-ratings.csv"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	t, err := table.Open(file, table.Column{Name: "image", Required: true}, table.Column{Name: "rating", Required: true})
	if err != nil {
		return nil, err
	}
	for row, err := range t.Rows() {
		if err != nil {
			return nil, err
		}
		path := filepath.Join(c.Data, "ads", row.Text("image"))
		ads = append(ads, dataset.Creative{
			Image: path, Read: func() ([]byte, error) { return os.ReadFile(path) },
			Impressions: 100_000, Clicks: int64(math.Round(1000 * row.Decimal("rating"))),
		})
		if err := row.Err(); err != nil {
			return nil, err
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(ads), func(i, j int) { ads[i], ads[j] = ads[j], ads[i] })
	for i := range ads {
		ads[i].Product = fmt.Sprintf("%04d", i/c.List)
	}
	// This is the order that training puts them in, so that the study fits the very same heads.
	slices.SortFunc(ads, func(a, b dataset.Creative) int { return strings.Compare(a.Product+a.Image, b.Product+b.Image) })
	return ads, nil
}
