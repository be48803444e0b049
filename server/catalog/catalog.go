// Package catalog keeps advertisers' products and their creatives, and has each image scored once,
// when it arrives.
package catalog

import (
	"cmp"
	"context"
	"reflect"
	"runtime"
	"time"

	"github.com/maypok86/otter/v2"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/fetch"
	"vitrine/server/ledger"
	"vitrine/server/registry"
	"vitrine/server/state"
	"vitrine/server/store"
	"vitrine/server/token"
)

// The kinds of record that are kept about a product.
const (
	ProductKind   store.Kind = "product"
	PosteriorKind store.Kind = "posterior"
)

// Parts are what a catalogue works with.
type Parts struct {
	Store    *state.Store
	Blobs    *blob.Store
	Registry *registry.Registry
	Fetcher  *fetch.Client
	Keyring  *token.Keyring
	Now      func() time.Time
}

// Catalog is every advertiser's products.
type Catalog struct {
	parts    Parts
	Products state.Table[Product]

	indexes    *indexes
	seen       *otter.Cache[sight, []float32]
	scoring    chan struct{} // a place for each image that is being scored for a request
	background chan struct{} // and for each that no request is waiting for
}

// New returns the catalogue in a store.
func New(parts Parts) *Catalog {
	c := &Catalog{
		parts:      parts,
		Products:   state.Table[Product]{Store: parts.Store, Kind: ProductKind},
		seen:       otter.Must(&otter.Options[sight, []float32]{MaximumSize: 50_000}),
		scoring:    make(chan struct{}, runtime.GOMAXPROCS(0)),
		background: make(chan struct{}, 2*imagesInHand),
	}
	c.indexes = newIndexes(c.Products)
	return c
}

// PutOptions varies what Put does.
type PutOptions struct {
	// DryRun stores nothing, and neither fetches nor scores.
	DryRun bool
	// Keep says whether a creative stays although a row's list leaves it out. If nil, none does.
	Keep func(product, creative string) bool
	// Background scores images on half of the cores, and gives those up to any request.
	Background bool
	// Existing rejects a row whose product is not there yet.
	Existing bool
	// Faults are those of rows that could not be decoded, by place.
	Faults map[int]error
}

// Result is what became of a row. Err is a fault, and is set if the row was rejected.
type Result struct {
	Change api.Change
	Err    error
}

// Put creates or updates products. A rejected row changes nothing, and does not stop the others.
// Rows about the same product apply in order. After an error, it is safe to put them all again.
func (c *Catalog) Put(ctx context.Context, advertiser string, rows []api.ProductRow, options PutOptions) ([]Result, error) {
	faults := make([]error, len(rows))
	var ids []string
	places := map[string][]int{}
	for i := range rows {
		if faults[i] = cmp.Or(options.Faults[i], check(&rows[i])); faults[i] == nil {
			id := string(rows[i].ID)
			if places[id] = append(places[id], i); len(places[id]) == 1 {
				ids = append(ids, id)
			}
		}
	}
	images, err := c.takeImages(ctx, advertiser, rows, faults, options)
	if err != nil {
		return nil, err
	}

	results := make([]Result, len(rows))
	for i, err := range faults {
		results[i] = Result{api.Rejected, err}
	}
	err = c.Products.UpdateAll(ctx, advertiser, ids, func(i int, product *Product) *Product {
		for _, row := range places[ids[i]] {
			if faults[row] == nil {
				product, results[row] = c.apply(product, &rows[row], images[row], options)
			}
		}
		if options.DryRun {
			return nil
		}
		return product
	})
	if err == nil && !options.DryRun {
		err = c.catchUp(ctx, advertiser, ids, images)
	}
	return results, err
}

func (c *Catalog) apply(old *Product, row *api.ProductRow, images []Image, options PutOptions) (*Product, Result) {
	base, change := Product{Availability: api.InStock}, api.Created
	if old != nil {
		base, change = *old, api.Updated
	} else if options.Existing {
		return nil, Result{api.Rejected, c.Products.Missing(string(row.ID))}
	}
	product, err := edit(base, row, images, options.Keep)
	switch {
	case err != nil:
		return old, Result{api.Rejected, err}
	case reflect.DeepEqual(product, old):
		change = api.Unchanged
	}
	return product, Result{Change: change}
}

// PutOne is Put for one row, whose fault becomes the error.
func (c *Catalog) PutOne(ctx context.Context, advertiser string, row api.ProductRow, options PutOptions) error {
	results, err := c.Put(ctx, advertiser, []api.ProductRow{row}, options)
	if err != nil {
		return err
	}
	return results[0].Err
}

// PutCreative adds or changes one creative of an existing product.
func (c *Catalog) PutCreative(ctx context.Context, advertiser, product string, creative api.CreativeInput) error {
	row := api.ProductRow{ID: api.ID(product), ProductInput: api.ProductInput{Creatives: []api.CreativeInput{creative}}}
	return c.PutOne(ctx, advertiser, row, PutOptions{Existing: true, Keep: func(_, _ string) bool { return true }})
}

// DeleteCreative removes one creative.
func (c *Catalog) DeleteCreative(ctx context.Context, advertiser, product, creative string) error {
	_, err := c.Products.Update(ctx, advertiser, product, func(p *Product) (*Product, error) {
		if p == nil {
			return nil, c.Products.Missing(product)
		}
		if p.Find(creative) < 0 {
			return nil, MissingCreative("", product, creative)
		}
		none := &api.ProductRow{ProductInput: api.ProductInput{Creatives: []api.CreativeInput{}}}
		return edit(*p, none, nil, func(_, id string) bool { return id != creative })
	})
	return err
}

// MissingCreative returns the fault for a creative that a product does not have.
func MissingCreative(field, product, creative string) error {
	return fault.New(fault.NotFound, field, "product %q has no creative %q", product, creative)
}

// Delete removes a product with its counts and its posterior.
func (c *Catalog) Delete(ctx context.Context, advertiser, id string) error {
	counts := ledger.Products.All(advertiser, id, c.parts.Now())
	return c.Products.Delete(ctx, advertiser, id, append(counts, store.NewKey(advertiser, PosteriorKind, id))...)
}
