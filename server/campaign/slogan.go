package campaign

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/state"
)

// Slogan is a saved slogan, made ready for use.
type Slogan struct {
	Text       string
	Active     bool
	products   map[string]bool
	categories []string
}

// Suits reports whether the slogan may be shown with a product.
func (s *Slogan) Suits(product, category string) bool {
	if len(s.products) == 0 && len(s.categories) == 0 || s.products[product] {
		return true
	}
	category = categoryPath(category)
	return slices.ContainsFunc(s.categories, func(parent string) bool { return strings.HasPrefix(category, parent) })
}

// categoryPath spells "Shoes > Boots" as "shoes>boots>", so that a category's ancestors are its prefixes.
func categoryPath(category string) string {
	var path strings.Builder
	for level := range strings.SplitSeq(category, ">") {
		path.WriteString(strings.ToLower(strings.TrimSpace(level)) + ">")
	}
	return path.String()
}

// Slogans are every advertiser's slogans. A deleted one stays in the store without its text:
// campaigns and models may still name it, and an id that was never saved is shown as it is.
type Slogans struct {
	*Library[api.Slogan, *Slogan]
	fonts *Fonts
}

// NewSlogans returns the slogans in a store.
func NewSlogans(s *state.Store, fonts *Fonts) *Slogans {
	prepare := func(saved *api.Slogan) (*Slogan, error) {
		slogan := &Slogan{Text: saved.Text, Active: saved.Text != "" && !saved.Paused, products: set(saved.Products)}
		for _, category := range saved.Categories {
			slogan.categories = append(slogan.categories, categoryPath(category))
		}
		return slogan, nil
	}
	return &Slogans{Library: newLibrary(s, "slogan", nil, prepare), fonts: fonts}
}

// SloganOf returns one of a collection's slogans. If it was never saved, its id is its text.
func SloganOf(saved *Collection[*Slogan], id string) *Slogan {
	if slogan, ok := saved.ByID[id]; ok {
		return slogan
	}
	return &Slogan{Text: id, Active: true}
}

// Put creates or replaces a slogan, and returns it with the characters that no font can draw.
func (s *Slogans) Put(ctx context.Context, advertiser, id string, slogan api.Slogan) (*api.Slogan, error) {
	if strings.TrimSpace(slogan.Text) == "" {
		return nil, fault.New(fault.Invalid, "text", "is required")
	}
	if slices.Contains(slogan.Categories, "") {
		return nil, fault.New(fault.Invalid, "categories", "must not hold an empty one")
	}
	if err := cmp.Or(
		api.CheckText("text", slogan.Text, 300),
		api.CheckIDs("products", slogan.Products, 10_000),
		api.CheckLength("categories", slogan.Categories, 1000),
	); err != nil {
		return nil, err
	}
	slogan.ID, slogan.MissingGlyphs = id, nil
	if err := s.table.Set(ctx, advertiser, id, &slogan); err != nil {
		return nil, err
	}
	return &slogan, s.findMissing(ctx, advertiser, &slogan)
}

// Get returns a slogan, or a fault.NotFound.
func (s *Slogans) Get(ctx context.Context, advertiser, id string) (*api.Slogan, error) {
	slogan, err := s.table.Get(ctx, advertiser, id)
	if err != nil {
		return nil, err
	}
	if slogan.Text == "" {
		return nil, s.table.Missing(id)
	}
	return slogan, s.findMissing(ctx, advertiser, slogan)
}

// Page returns some slogans in the order of their ids.
func (s *Slogans) Page(ctx context.Context, advertiser, after string, limit int) (api.SloganPage, error) {
	rows, next, err := s.table.Page(ctx, advertiser, after, limit)
	page := api.SloganPage{Next: next}
	for _, row := range rows {
		if err == nil && row.Value.Text != "" {
			err = s.findMissing(ctx, advertiser, row.Value)
			page.Slogans = append(page.Slogans, *row.Value)
		}
	}
	return page, err
}

// Delete takes a slogan out of use.
func (s *Slogans) Delete(ctx context.Context, advertiser, id string) error {
	if _, err := s.Get(ctx, advertiser, id); err != nil {
		return err
	}
	return s.table.Set(ctx, advertiser, id, &api.Slogan{})
}

func (s *Slogans) findMissing(ctx context.Context, advertiser string, slogan *api.Slogan) error {
	fonts, err := s.fonts.Ready(ctx, advertiser)
	if err == nil {
		slogan.MissingGlyphs = fonts.Missing(slogan.Text)
	}
	return err
}
