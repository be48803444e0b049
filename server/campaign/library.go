package campaign

import (
	"context"
	"maps"
	"slices"
	"time"

	"vitrine/server/state"
	"vitrine/server/store"
)

// Collection is all that an advertiser has of one kind, made ready for use. It never changes.
type Collection[T any] struct {
	IDs  []string // sorted
	ByID map[string]T
}

// Library is a table that is small enough to be held whole for each advertiser.
type Library[Stored, Ready any] struct {
	table       state.Table[Stored]
	collections *state.Cache[*Collection[Ready]]
}

// newLibrary returns a library in which an advertiser's own entries replace the built-in ones.
func newLibrary[Stored, Ready any](
	s *state.Store, kind store.Kind, builtIn map[string]Ready, prepare func(*Stored) (Ready, error),
) *Library[Stored, Ready] {
	l := &Library[Stored, Ready]{table: state.Table[Stored]{Store: s, Kind: kind}}
	load := func(ctx context.Context, name state.Name, _ *Collection[Ready]) (*Collection[Ready], error) {
		rows, err := l.table.All(ctx, name.Advertiser)
		if err != nil {
			return nil, err
		}
		byID := make(map[string]Ready, len(builtIn)+len(rows))
		maps.Copy(byID, builtIn)
		for _, row := range rows {
			if byID[row.ID], err = prepare(row.Value); err != nil {
				return nil, err
			}
		}
		return &Collection[Ready]{IDs: slices.Sorted(maps.Keys(byID)), ByID: byID}, nil
	}
	l.collections = state.NewCache(s, state.CacheOptions[*Collection[Ready]]{
		Load: load, Size: 1_000_000, Weigh: func(c *Collection[Ready]) int { return len(c.IDs) }, Timeout: 10 * time.Second,
	})
	l.collections.Follow(kind, state.AdvertiserOf)
	return l
}

// Ready returns an advertiser's collection.
func (l *Library[Stored, Ready]) Ready(ctx context.Context, advertiser string) (*Collection[Ready], error) {
	return l.collections.Get(ctx, state.Name{Advertiser: advertiser})
}
