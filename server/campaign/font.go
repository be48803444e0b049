package campaign

import (
	"context"
	"slices"
	"time"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/blob"
	"vitrine/server/render"
	"vitrine/server/state"
)

const maxFonts = 8

// Fonts are every advertiser's fonts. Their files are blobs.
type Fonts struct {
	state.Table[api.Font]
	blobs *blob.Store
	ready *state.Cache[*render.Fonts]
}

// NewFonts returns the fonts in a store.
func NewFonts(s *state.Store, blobs *blob.Store) *Fonts {
	f := &Fonts{Table: state.Table[api.Font]{Store: s, Kind: "font"}, blobs: blobs}
	f.ready = state.NewCache(s, state.CacheOptions[*render.Fonts]{Load: f.load, Size: 64, Timeout: 30 * time.Second})
	f.ready.Follow(f.Kind, state.AdvertiserOf)
	return f
}

func (f *Fonts) load(ctx context.Context, name state.Name, _ *render.Fonts) (*render.Fonts, error) {
	rows, err := f.All(ctx, name.Advertiser)
	if err != nil {
		return nil, err
	}
	fonts := make([]*render.Font, len(rows))
	for i, row := range rows {
		data, err := f.blobs.Get(ctx, name.Advertiser, row.Value.SHA256)
		if err != nil {
			return nil, err
		}
		if fonts[i], err = render.ParseFont(data); err != nil {
			return nil, err
		}
	}
	return render.NewFonts(fonts...), nil
}

// Ready returns an advertiser's fonts, followed by the built-in ones.
func (f *Fonts) Ready(ctx context.Context, advertiser string) (*render.Fonts, error) {
	return f.ready.Get(ctx, state.Name{Advertiser: advertiser})
}

// Put adds or replaces a font.
func (f *Fonts) Put(ctx context.Context, advertiser, id string, data []byte) (*api.Font, error) {
	if _, err := render.ParseFont(data); err != nil {
		return nil, err
	}
	rows, err := f.All(ctx, advertiser)
	if err != nil {
		return nil, err
	}
	if others := slices.DeleteFunc(rows, func(row state.Row[api.Font]) bool { return row.ID == id }); len(others) >= maxFonts {
		return nil, fault.New(fault.Conflict, "", "there are %d fonts already; delete one first", len(others))
	}
	font := &api.Font{ID: id, Bytes: len(data)}
	if font.SHA256, err = f.blobs.Put(ctx, advertiser, data); err != nil {
		return nil, err
	}
	if err := f.Set(ctx, advertiser, id, font); err != nil {
		return nil, err
	}
	// A large font is slow to load, and the next slogan must be checked against it.
	_, err = f.ready.Reload(ctx, state.Name{Advertiser: advertiser})
	return font, err
}

// Page returns some fonts in the order of their ids.
func (f *Fonts) Page(ctx context.Context, advertiser, after string, limit int) (api.FontPage, error) {
	rows, next, err := f.Table.Page(ctx, advertiser, after, limit)
	return api.FontPage{Fonts: state.Values(rows), Next: next}, err
}

// Delete takes a font out of use.
func (f *Fonts) Delete(ctx context.Context, advertiser, id string) error {
	return f.Table.Delete(ctx, advertiser, id)
}
