package catalog

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"

	"vitrine/api"
	"vitrine/internal/fault"
)

// Limits on a product.
const (
	MaxCreatives = 1000
	maxRetired   = 1000
	maxURL       = 2000
)

// check finds what is wrong with a row on its own, before any work is spent on its images.
func check(row *api.ProductRow) error {
	if err := cmp.Or(
		row.ID.Check("id"),
		api.CheckText("title", deref(row.Title), 500),
		api.CheckText("category", deref(row.Category), 750),
		checkURL("link", deref(row.Link)),
	); err != nil {
		return err
	}
	if row.Availability != nil && !row.Availability.Valid() {
		return fault.New(fault.Invalid, "availability", "must be in_stock, out_of_stock, preorder or backorder")
	}
	if len(row.Creatives) > MaxCreatives {
		return errTooManyCreatives
	}
	seen := make(map[api.ID]bool, len(row.Creatives))
	for i, c := range row.Creatives {
		err := cmp.Or(c.ID.Check("id"), checkURL("image_url", c.ImageURL))
		if prior := deref(c.PriorCTR); !(prior >= 0 && prior < 1) {
			err = fault.New(fault.Invalid, "prior_ctr", "must be a probability below 1, such as 0.02 for 2%%")
		}
		if seen[c.ID] {
			err = fault.New(fault.Invalid, "id", "%q is listed twice", c.ID)
		}
		if seen[c.ID] = true; err != nil {
			return inCreative(i, err)
		}
	}
	return nil
}

var errTooManyCreatives = fault.New(fault.TooLarge, "creatives", "a product may have %d", MaxCreatives)

func inCreative(i int, err error) error { return fault.Within(fmt.Sprintf("creatives[%d]", i), err) }

// checkURL allows only web addresses: any other scheme could run script when it is clicked.
func checkURL(field, text string) error {
	if err := api.CheckText(field, text, maxURL); err != nil || text == "" {
		return err
	}
	if u, err := url.Parse(text); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return fault.New(fault.Invalid, field, "must be an http or https URL")
	}
	return nil
}

// edit returns what a checked row makes of a product, which is left as it is. There is an image for
// each of the row's creatives, zero where the row gives none.
func edit(p Product, row *api.ProductRow, images []Image, keep func(product, creative string) bool) (*Product, error) {
	set(&p.Title, row.Title)
	set(&p.Link, row.Link)
	set(&p.Price, row.Price)
	set(&p.SalePrice, row.SalePrice)
	set(&p.Category, row.Category)
	set(&p.Availability, row.Availability)
	set(&p.Control, row.Control)
	set(&p.Paused, row.Paused)
	set(&p.StartsAt, row.StartsAt)
	set(&p.EndsAt, row.EndsAt)
	if row.Creatives != nil {
		p.editCreatives(row.Creatives, images, func(id string) bool { return keep != nil && keep(string(row.ID), id) })
	}
	switch {
	case len(p.Creatives) > MaxCreatives:
		return nil, errTooManyCreatives
	case p.Find(p.Control) >= 0:
	case deref(row.Control) != "":
		return nil, fault.New(fault.Invalid, "control", "the product has no creative %q", p.Control)
	default:
		p.Control = ""
	}
	return &p, p.Check()
}

// Check returns a fault if the schedule never opens.
func (s Schedule) Check() error {
	if !s.EndsAt.IsZero() && !s.StartsAt.Before(s.EndsAt) {
		return fault.New(fault.Invalid, "ends_at", "must be after starts_at")
	}
	return nil
}

// editCreatives leaves the creatives that stay in their order, and puts new ones after them. A
// user's sticky choice is a place along that order, so a reordered feed must not move it.
func (p *Product) editCreatives(inputs []api.CreativeInput, images []Image, keep func(string) bool) {
	listed := make(map[string]int, len(inputs))
	for i, input := range inputs {
		listed[string(input.ID)] = i
	}
	old := p.Creatives
	p.Creatives, p.Retired = make([]Creative, 0, len(inputs)), slices.Clip(p.Retired)
	for _, c := range old {
		switch i, ok := listed[c.ID]; {
		case ok:
			p.Creatives = append(p.Creatives, p.editCreative(c, inputs[i].CreativeFields, images[i]))
			delete(listed, c.ID)
		case keep(c.ID):
			p.Creatives = append(p.Creatives, c)
		default:
			p.retire(c)
		}
	}
	for i, input := range inputs {
		if _, isNew := listed[string(input.ID)]; isNew {
			c := Creative{ID: string(input.ID), Generation: newGeneration()}
			p.Creatives = append(p.Creatives, p.editCreative(c, input.CreativeFields, images[i]))
		}
	}
}

func (p *Product) editCreative(c Creative, input api.CreativeFields, image Image) Creative {
	set(&c.PriorCTR, input.PriorCTR)
	set(&c.Paused, input.Paused)
	if image.Hash != "" {
		// A first image only shows what the creative has been all along.
		if c.Image.Hash != "" && image.Hash != c.Image.Hash {
			p.retire(c)
			c.Generation = newGeneration()
		}
		c.Image = image
	}
	return c
}

func (p *Product) retire(c Creative) {
	p.Retired = append(p.Retired[max(0, len(p.Retired)-maxRetired+1):], Retired{c.ID, c.Generation})
}

// newGeneration has 48 bits, so that no two of a product's are ever likely to be the same.
func newGeneration() uint64 { return 1 + rand.Uint64N(1<<48-1) }

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

func deref[T any](pointer *T) (value T) {
	set(&value, pointer)
	return value
}
