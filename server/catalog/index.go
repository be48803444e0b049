package catalog

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"vitrine/server/state"
	"vitrine/server/store"
)

// Index is the little that bundles and searches need to know of all an advertiser's products at
// once. It never changes; a new one replaces it when a listing does.
type Index struct {
	Listings []*Listing // in the order of their ids
}

// Listing is a product in an index.
type Listing struct {
	ID, Title, Category string
	Offered             bool
	Schedule
	Views Views // of the first creative that has an image
}

func list(id string, p *Product) *Listing {
	l := &Listing{ID: id, Title: p.Title, Category: p.Category, Offered: p.Offered(), Schedule: p.Schedule}
	if i := slices.IndexFunc(p.Creatives, func(c Creative) bool { return c.Image.Hash != "" }); i >= 0 {
		l.Views = p.Creatives[i].Image.Views
	}
	return l
}

// Find returns the place of an id, or where it would be.
func (x *Index) Find(id string) (int, bool) {
	return slices.BinarySearchFunc(x.Listings, id, func(l *Listing, id string) int { return strings.Compare(l.ID, id) })
}

// Search returns up to limit ids, from after the given one, of products whose id, title or category
// holds every word of a query. It also returns the id to continue after, which is "" at the end.
func (c *Catalog) Search(ctx context.Context, advertiser, query, after string, limit int) (ids []string, next string, err error) {
	words := strings.Fields(strings.ToLower(query))
	if len(words) == 0 {
		rows, next, err := c.Products.Page(ctx, advertiser, after, limit)
		return state.IDs(rows), next, err
	}
	index, err := c.Index(ctx, advertiser)
	if err != nil {
		return nil, "", err
	}
	start, _ := index.Find(after + "\x00")
	for _, l := range index.Listings[start:] {
		text := strings.ToLower(l.ID + " " + l.Title + " " + l.Category)
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			continue
		}
		if len(ids) == limit {
			return ids, ids[limit-1], nil
		}
		ids = append(ids, l.ID)
	}
	return ids, "", nil
}

// Index returns an advertiser's index. That of a large catalogue may be a moment out of date.
func (c *Catalog) Index(ctx context.Context, advertiser string) (*Index, error) {
	return c.indexes.cache.Get(ctx, state.Name{Advertiser: advertiser})
}

// indexes reads a catalogue whole when its index is first wanted, and after that only what changes.
type indexes struct {
	products state.Table[Product]
	cache    *state.Cache[*Index]

	mu      sync.Mutex
	changed map[string]map[string]bool // by advertiser; absent if all must be read again
}

// Past this many changes, reading the catalogue again costs less than remembering them.
const maxChanged = 50_000

func newIndexes(products state.Table[Product]) *indexes {
	x := &indexes{products: products, changed: map[string]map[string]bool{}}
	x.cache = state.NewCache(products.Store, state.CacheOptions[*Index]{
		Load:    x.load,
		Size:    4_000_000,
		Weigh:   func(index *Index) int { return len(index.Listings) },
		Timeout: 2 * time.Minute,
		Lazy:    true,
	})
	products.Store.Watch(state.Watcher{Changed: x.note, Gap: func() {
		x.mu.Lock()
		defer x.mu.Unlock()
		clear(x.changed)
	}})
	x.cache.Follow(ProductKind, state.AdvertiserOf) // second, so that a load finds the change noted
	return x
}

func (x *indexes) note(key store.Key) {
	if key.Kind != ProductKind {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if ids := x.changed[key.Advertiser]; len(ids) >= maxChanged {
		delete(x.changed, key.Advertiser)
	} else if ids != nil {
		ids[key.ID] = true
	}
}

func (x *indexes) load(ctx context.Context, name state.Name, old *Index) (index *Index, err error) {
	x.mu.Lock()
	ids, known := x.changed[name.Advertiser]
	x.changed[name.Advertiser] = map[string]bool{}
	x.mu.Unlock()

	if old != nil && known {
		index, err = x.update(ctx, name.Advertiser, old, slices.Sorted(maps.Keys(ids)))
	} else {
		index, err = x.read(ctx, name.Advertiser)
	}
	if err != nil {
		x.mu.Lock()
		defer x.mu.Unlock()
		delete(x.changed, name.Advertiser)
	}
	return index, err
}

func (x *indexes) read(ctx context.Context, advertiser string) (*Index, error) {
	index := new(Index)
	for rows, err := range x.products.Pages(ctx, advertiser) {
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			index.Listings = append(index.Listings, list(row.ID, row.Value))
		}
	}
	return index, nil
}

// update merges sorted ids into an index. If no listing differs, it returns the same index.
func (x *indexes) update(ctx context.Context, advertiser string, old *Index, ids []string) (*Index, error) {
	var merged []*Listing
	copied, differs := 0, false
	for chunk := range slices.Chunk(ids, 1000) {
		products, err := x.products.FindAll(ctx, advertiser, chunk)
		if err != nil {
			return nil, err
		}
		for i, id := range chunk {
			var was, is *Listing
			at, found := old.Find(id)
			if found {
				was = old.Listings[at]
			}
			if products[i] != nil {
				is = list(id, products[i])
			}
			if reflect.DeepEqual(was, is) {
				continue
			}
			merged, copied, differs = append(merged, old.Listings[copied:at]...), at, true
			if was != nil {
				copied++
			}
			if is != nil {
				merged = append(merged, is)
			}
		}
	}
	if !differs {
		return old, nil
	}
	return &Index{Listings: append(merged, old.Listings[copied:]...)}, nil
}
