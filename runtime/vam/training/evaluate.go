package training

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"vitrine/runtime/dataset"
	"vitrine/runtime/vam"
)

// fewest is how many products it takes to measure anything.
const fewest = 3

// Evaluate scores a log's images and sets the scores beside their counts.
func Evaluate(ctx context.Context, m *vam.Model, log Log) (*Report, error) {
	creatives, err := gather(log)
	if err != nil {
		return nil, err
	}
	report, err := evaluate(ctx, m, creatives)
	if err == nil && report.Creatives == 0 {
		return nil, report.Skipped.fault(len(creatives))
	}
	return report, err
}

func evaluate(ctx context.Context, m *vam.Model, creatives []dataset.Creative) (*Report, error) {
	var all []scored
	score := func(image []byte) (vam.Result, error) { return m.Score(ctx, image) }
	skipped, err := readAll(ctx, creatives, score, func(c dataset.Creative, result vam.Result) {
		// Five digits, so that a flat model's rounding errors are ties and not a ranking.
		all = append(all, scored{c, math.Exp(math.Round(1e4*math.Log(result.Score)) / 1e4)})
	})
	if err != nil {
		return nil, err
	}
	report := measure(all)
	report.Version, report.Skipped = m.Version(), skipped
	return report, nil
}

type scored struct {
	dataset.Creative
	score float64
}

func columns(creatives []scored) (scores, ctrs []float64) {
	for _, c := range creatives {
		scores, ctrs = append(scores, c.score), append(ctrs, float64(c.Clicks)/float64(c.Impressions))
	}
	return scores, ctrs
}

func measure(all []scored) *Report {
	r := &Report{Creatives: len(all), Calibration: calibrate(all)}
	byProduct := map[string][]scored{}
	var products []string
	for _, c := range all {
		if byProduct[c.Product] = append(byProduct[c.Product], c); len(byProduct[c.Product]) == 2 {
			products = append(products, c.Product)
		}
	}
	r.Products, r.Compared = len(byProduct), len(products)
	if r.Products >= fewest {
		// A product's creatives are not independent, so the interval counts products.
		r.Correlation = &Estimate{Spearman(columns(all)), 1.96 / math.Sqrt(float64(r.Products-1))}
		r.Better = r.Correlation.positive()
	}
	if r.Compared < fewest {
		return r
	}

	// As in training, a product counts by the logarithm of its impressions.
	var weights, correlations, gains, randoms []float64
	for _, product := range products {
		var impressions int64
		for _, c := range byProduct[product] {
			impressions += c.Impressions
		}
		scores, ctrs := columns(byProduct[product])
		weight, random := math.Log1p(float64(impressions)), stat.Mean(ctrs, nil)
		weights, randoms = append(weights, weight), append(randoms, weight*random)
		correlations = append(correlations, weight*Spearman(scores, ctrs))
		gains = append(gains, weight*(chosen(scores, ctrs)-random))
	}
	r.WithinProducts, r.TopLift = ratio(correlations, weights), ratio(gains, randoms)
	r.Better = r.TopLift.positive()
	return r
}

// chosen returns the CTR of the creative with the best score, or the mean over those that tie.
func chosen(scores, ctrs []float64) float64 {
	best, isBest := slices.Max(scores), make([]float64, len(scores))
	for i, score := range scores {
		if score == best {
			isBest[i] = 1
		}
	}
	return stat.Mean(ctrs, isBest)
}

// ratio estimates Σy / Σx from independent pairs, by the delta method. It is 0 if Σx is.
func ratio(y, x []float64) *Estimate {
	n, total := float64(len(x)), floats.Sum(x)
	if total == 0 {
		return &Estimate{}
	}
	value := floats.Sum(y) / total
	residuals := floats.AddScaledTo(make([]float64, len(x)), y, -value, x)
	t := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975)
	return &Estimate{value, t * stat.StdDev(residuals, nil) * math.Sqrt(n) / total}
}

// calibrate splits the creatives into fifths by score.
func calibrate(all []scored) (bins []Bin) {
	all = slices.SortedStableFunc(slices.Values(all), func(a, b scored) int { return cmp.Compare(a.score, b.score) })
	for fifth := range slices.Chunk(all, max(1, (len(all)+4)/5)) {
		var impressions, predicted, observed float64
		for _, c := range fifth {
			impressions += float64(c.Impressions)
			predicted += float64(c.Impressions) * c.score
			observed += float64(c.Clicks)
		}
		bins = append(bins, Bin{int64(impressions), predicted / impressions, observed / impressions})
	}
	return bins
}

// Spearman returns the correlation of ranks, in which ties share theirs. It is 0 if either side is constant.
func Spearman(x, y []float64) float64 {
	if rho := stat.Correlation(ranks(x), ranks(y), nil); !math.IsNaN(rho) {
		return rho
	}
	return 0
}

func ranks(values []float64) []float64 {
	sorted, ranks := slices.Sorted(slices.Values(values)), make([]float64, len(values))
	for i, v := range values {
		first, _ := slices.BinarySearch(sorted, v)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(v, math.Inf(1)))
		ranks[i] = float64(first+end) / 2
	}
	return ranks
}
