package catalog

import (
	"cmp"
	"slices"
	"time"

	"vitrine/api"
	"vitrine/server/fetch"
)

// Product is a product as it is stored.
type Product struct {
	Title        string           `json:"title,omitzero"`
	Link         string           `json:"link,omitzero"`
	Price        api.Price        `json:"price,omitzero"`
	SalePrice    api.Price        `json:"sale_price,omitzero"`
	Category     string           `json:"category,omitzero"`
	Availability api.Availability `json:"availability"`
	Control      string           `json:"control,omitzero"`
	Schedule
	Creatives []Creative `json:"creatives,omitempty"`
	Retired   []Retired  `json:"retired,omitempty"` // oldest first
}

// Creative is one way of showing a product.
type Creative struct {
	ID string `json:"id"`
	// Generation names the creative's counts. It is random and never 0, so that a creative whose
	// image is replaced, or whose id is used again, inherits none.
	Generation uint64  `json:"generation"`
	PriorCTR   float64 `json:"prior_ctr,omitzero"`
	Paused     bool    `json:"paused,omitzero"`
	Image      Image   `json:"image,omitzero"`
}

// Retired is a past generation, kept so that reports can still name its counts.
type Retired struct {
	ID         string `json:"id"`
	Generation uint64 `json:"generation"`
}

// Image is a creative's picture. Its bytes are a blob.
type Image struct {
	Hash       string           `json:"hash"`
	Source     string           `json:"source,omitzero"` // the URL that it was fetched from
	Validators fetch.Validators `json:"validators,omitzero"`
	Views      Views            `json:"views"` // one for each VAM in use, and for the one before
}

// View is what one version of VAM sees in an image.
type View struct {
	VAM      string    `json:"vam"`
	Features []float32 `json:"features"`
}

// Views are an image's views, at most one for a version.
type Views []View

// Features returns the features under a version of VAM, or nil if there are none.
func (views Views) Features(vam string) []float32 {
	for _, view := range views {
		if view.VAM == vam {
			return view.Features
		}
	}
	return nil
}

// Schedule says when something may be served.
type Schedule struct {
	Paused   bool      `json:"paused,omitzero"`
	StartsAt time.Time `json:"starts_at,omitzero"`
	EndsAt   time.Time `json:"ends_at,omitzero"`
}

// Open reports whether it may be served now.
func (s Schedule) Open(now time.Time) bool {
	return !s.Paused && !now.Before(s.StartsAt) && (s.EndsAt.IsZero() || now.Before(s.EndsAt))
}

// WhyClosed says why it may not be, to follow its name in a sentence.
func (s Schedule) WhyClosed(now time.Time) string {
	switch {
	case s.Paused:
		return "is paused"
	case now.Before(s.StartsAt):
		return "starts at " + s.StartsAt.Format(time.RFC3339)
	}
	return "ended at " + s.EndsAt.Format(time.RFC3339)
}

// PriceNow returns the price that a banner shows.
func (p *Product) PriceNow() api.Price {
	if p.SalePrice.Amount > 0 {
		return api.Price{Amount: p.SalePrice.Amount, Currency: cmp.Or(p.SalePrice.Currency, p.Price.Currency)}
	}
	return p.Price
}

// Find returns the place of a creative, or -1.
func (p *Product) Find(id string) int {
	for i := range p.Creatives {
		if p.Creatives[i].ID == id {
			return i
		}
	}
	return -1
}

// Offered reports whether the product may join a bundle, its schedule aside. One with no creatives
// may, and is shown by its title; one whose creatives are all paused may not.
func (p *Product) Offered() bool {
	active := func(c Creative) bool { return !c.Paused }
	return p.Availability != api.OutOfStock && (len(p.Creatives) == 0 || slices.ContainsFunc(p.Creatives, active))
}
