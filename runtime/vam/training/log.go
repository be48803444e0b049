package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"vitrine/internal/fault"
	"vitrine/runtime/dataset"
)

// Log yields creatives with their counts, in any order. It is read once, and the images later.
type Log = iter.Seq2[dataset.Creative, error]

// gather adds up each creative's rows, and sorts those that were ever shown by product and image.
func gather(log Log) ([]dataset.Creative, error) {
	sums := map[[2]string]dataset.Creative{}
	for c, err := range log {
		if err != nil {
			return nil, err
		}
		if c.Clicks < 0 || c.Clicks > c.Impressions {
			return nil, fault.New(fault.Invalid, "log", "%s has %d clicks on %d impressions", c.Image, c.Clicks, c.Impressions)
		}
		if key := [2]string{c.Product, c.Image}; c.Impressions > 0 {
			c.Impressions += sums[key].Impressions
			c.Clicks += sums[key].Clicks
			sums[key] = c
		}
	}
	if len(sums) == 0 {
		return nil, fault.New(fault.Invalid, "log", "there is no image with impressions")
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b dataset.Creative) int {
		return cmp.Or(cmp.Compare(a.Product, b.Product), cmp.Compare(a.Image, b.Image))
	}), nil
}

// split keeps a share of the products, with all their creatives, for the test: a model is wanted
// for the products that have no clicks yet. It keeps none if they would be too few to tell anything.
func split(creatives []dataset.Creative, share float64, seed int) (train, test []dataset.Creative) {
	var products []string
	for _, c := range creatives {
		products = append(products, c.Product)
	}
	products = slices.Compact(products)
	tested := map[string]bool{}
	if n := int(share * float64(len(products))); n >= fewest {
		for _, i := range rand.New(rand.NewPCG(uint64(seed), 0)).Perm(len(products))[:n] {
			tested[products[i]] = true
		}
	}
	for _, c := range creatives {
		if tested[c.Product] {
			test = append(test, c)
		} else {
			train = append(train, c)
		}
	}
	return train, test
}

// Skipped counts the images that were missing or corrupt, and left out.
type Skipped struct {
	Images int      `json:"images"`
	Causes []string `json:"causes"` // of the first few
}

func (s *Skipped) add(more Skipped) {
	s.Images += more.Images
	s.Causes = append(s.Causes, more.Causes[:min(len(more.Causes), 5-len(s.Causes))]...)
}

func (s Skipped) fault(of int) error {
	return fault.New(fault.Invalid, "images", "%d of %d cannot be read, such as %s", s.Images, of, s.Causes[0])
}

// readAll converts the creatives' images on all cores, and hands over the results in order.
func readAll[T any](
	ctx context.Context, creatives []dataset.Creative, convert func([]byte) (T, error), use func(dataset.Creative, T),
) (Skipped, error) {
	var skipped Skipped
	for chunk := range slices.Chunk(creatives, 256) {
		results, errs := make([]T, len(chunk)), make([]error, len(chunk))
		var group errgroup.Group
		group.SetLimit(2 * runtime.GOMAXPROCS(0))
		for i, c := range chunk {
			group.Go(func() error {
				image, err := c.Read()
				if err == nil {
					results[i], err = convert(image)
				}
				if errs[i] = err; isImagesFault(err) {
					return nil
				}
				return err
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
			return skipped, err
		}
		for i, c := range chunk {
			if errs[i] != nil {
				skipped.add(Skipped{1, []string{fmt.Sprintf("%s: %v", c.Image, errs[i])}})
			} else {
				use(c, results[i])
			}
		}
	}
	return skipped, nil
}

func isImagesFault(err error) bool {
	code := fault.CodeOf(err)
	return errors.Is(err, fs.ErrNotExist) || code == fault.NotFound || code == fault.Invalid || code == fault.TooLarge
}
