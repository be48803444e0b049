package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/catalog"
	"vitrine/server/feed"
)

const (
	maxListed   = 20_000_000 // images in a file
	maxRowBytes = 128 << 20  // of one product's images
	// An image to fetch weighs this much, so that a slow host does not hold back the job's progress.
	urlWeight = chunkWeight / 512
)

// listing is the images that a whole file gives its products, as sorted hashes. A product's rows
// need not be adjacent, so no one row can say which of its images have gone; and a creative that
// was removed in error would come back without its counts.
type listing []uint64

// unread stands for the images of a row that could not be read, which may be any.
const unread = ""

func pair(product, creative string) uint64 {
	return xxh3.HashStringSeed(creative, xxh3.HashString(product))
}

func (l *listing) add(row *feed.Row[feed.Product]) error {
	if row.Err != nil {
		*l = append(*l, pair(string(row.Value.ID), unread))
	}
	for _, c := range row.Value.Creatives {
		if feed.NamedAfterImage(string(c.ID)) {
			*l = append(*l, pair(string(row.Value.ID), string(c.ID)))
		}
	}
	if len(*l) > maxListed {
		return fault.New(fault.TooLarge, "", "a file may list %d images; send the rest in another", maxListed)
	}
	return nil
}

func (l listing) has(product, creative string) bool {
	_, found := slices.BinarySearch(l, pair(product, creative))
	return found
}

func (j *job) importProducts(ctx context.Context, file io.ReaderAt) error {
	var listed listing
	return plan[feed.Product]{
		rows:     (*feed.Feed).Products,
		id:       func(p *feed.Product) api.ID { return p.ID },
		survey:   listed.add,
		surveyed: func() { slices.Sort(listed) },
		prepare:  j.attachImages,
		apply: func(ctx context.Context, rows []feed.Row[feed.Product]) ([]catalog.Result, error) {
			return j.putProducts(ctx, rows, listed)
		},
	}.run(ctx, j, file)
}

// attachImages gives each creative whose image is a path the image that came with the file.
func (j *job) attachImages(row *feed.Row[feed.Product], done bool) (weight int, err error) {
	p, attached := &row.Value, 0
	for i := 0; i < len(p.Creatives) && row.Err == nil && !done; i++ {
		c := &p.Creatives[i]
		if len(c.Image) == 0 && c.ImageURL != "" && !feed.IsURL(c.ImageURL) {
			if c.Image, err = j.dir.image(c.ImageURL); fault.Refusal(err) {
				row.Err = inCreative(c, err)
			} else if err != nil {
				return 0, err
			}
		}
		if attached += len(c.Image); attached > maxRowBytes {
			row.Err = fault.New(fault.TooLarge, "", "a product's images may have %d MiB in all", maxRowBytes>>20)
		}
		if weight += len(c.ID); len(c.Image) > 0 {
			c.ImageURL = ""
		} else if c.ImageURL != "" {
			weight += urlWeight
		}
	}
	if row.Err != nil {
		p.ProductInput, weight, attached = api.ProductInput{}, 0, 0
	}
	for _, text := range []*string{p.Title, p.Link, p.Category, p.Control} {
		if text != nil {
			weight += len(*text)
		}
	}
	return weight + attached + len(p.ID), nil
}

func (j *job) putProducts(ctx context.Context, rows []feed.Row[feed.Product], listed listing) ([]catalog.Result, error) {
	products := make([]api.ProductRow, len(rows))
	relisted := map[string]bool{}
	for i := range rows {
		if products[i] = rows[i].Value.ProductRow; rows[i].Value.ListsImages {
			relisted[string(products[i].ID)] = true
		}
	}
	results, err := j.Catalog.Put(ctx, j.Advertiser, products, catalog.PutOptions{
		DryRun:     j.DryRun,
		Background: true,
		Faults:     faults(rows),
		Keep: func(product, creative string) bool {
			return !relisted[product] || !feed.NamedAfterImage(creative) || listed.has(product, creative) || listed.has(product, unread)
		},
	})
	for i := range results {
		// A place in a list of creatives means nothing to the author of a table.
		if f, ok := errors.AsType[*fault.Error](results[i].Err); ok {
			var place int
			var field string
			if n, _ := fmt.Sscanf(f.Field, "creatives[%d].%s", &place, &field); n == 2 {
				results[i].Err = inCreative(&products[i].Creatives[place], fault.New(f.Code, field, "%s", f.Detail))
			}
		}
	}
	return results, err
}

// inCreative names the creative that a fault is about, by its image if it can.
func inCreative(c *api.CreativeInput, err error) error {
	return fault.New(fault.CodeOf(err), "", "%.200q: %v", cmp.Or(c.ImageURL, string(c.ID)), err)
}
