package feed

import (
	"cmp"
	"iter"
	"path"
	"strings"
	"time"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/internal/table"
)

// Product is what a feed says of a product.
type Product struct {
	api.ProductRow
	// ListsImages is set if the row gives images without ids, as a shop's feed does. The creatives
	// that are made of those are NamedAfterImage.
	ListsImages bool `json:"-"`
}

// Products yields the products of a feed, with nil for each field that the feed does not state.
// A table's adjacent rows of one product come as one. An error means that the rest cannot be read,
// and comes last; a bad row has its own Err.
func (f *Feed) Products() iter.Seq2[Row[Product], error] {
	products := rows(f, Products, f.product)
	if f.flat {
		return merged(products)
	}
	return products
}

func merged(products iter.Seq2[Row[Product], error]) iter.Seq2[Row[Product], error] {
	return func(yield func(Row[Product], error) bool) {
		var held Row[Product] // until a row of another product comes
		release := func() bool {
			row := held
			held = Row[Product]{}
			return row.Line == 0 || yield(row, nil)
		}
		for row, err := range products {
			if row.Value.ID != held.Value.ID && !release() {
				return
			}
			if err == nil && row.Err == nil {
				if held.Line == 0 {
					held = row
					continue
				}
				if len(held.Value.Creatives)+len(row.Value.Creatives) <= maxCreatives {
					merge(&held.Value.ProductInput, row.Value.ProductInput)
					held.Value.ListsImages = held.Value.ListsImages || row.Value.ListsImages
					continue
				}
				row.Err = fault.New(fault.Invalid, creativeID, tooManyCreatives, maxCreatives)
			}
			if !yield(row, err) {
				return
			}
		}
		release()
	}
}

// merge has the effect of upserting next after p.
func merge(p *api.ProductInput, next api.ProductInput) {
	*p = api.ProductInput{
		Title:        cmp.Or(next.Title, p.Title),
		Link:         cmp.Or(next.Link, p.Link),
		Price:        cmp.Or(next.Price, p.Price),
		SalePrice:    cmp.Or(next.SalePrice, p.SalePrice),
		Category:     cmp.Or(next.Category, p.Category),
		Availability: cmp.Or(next.Availability, p.Availability),
		StartsAt:     cmp.Or(next.StartsAt, p.StartsAt),
		EndsAt:       cmp.Or(next.EndsAt, p.EndsAt),
		Paused:       cmp.Or(next.Paused, p.Paused),
		Control:      cmp.Or(next.Control, p.Control),
		Creatives:    upsertCreatives(p.Creatives, next.Creatives...),
	}
}

func (f *Feed) product(r record) (p Product) {
	p.ID = api.ID(r.Text(productID))
	p.Title, p.Link, p.Category, p.Control = r.text(title), r.text(link), r.text(category), r.text(control)
	p.Price, p.SalePrice = optional(r, price, r.price), optional(r, salePrice, r.price)
	if p.SalePrice == nil && p.Price != nil && f.statesSales || p.SalePrice != nil && !r.saleIsOn() {
		p.SalePrice = &api.Price{} // ends a sale that an earlier import began
	}
	p.Availability = optional(r, availability, r.availability)
	p.StartsAt, p.EndsAt = optional(r, startsAt, r.Time), optional(r, endsAt, r.Time)
	p.Paused = optional(r, productPaused, r.Bool)
	if p.Paused == nil && r.Text(creativeID) == "" {
		p.Paused = optional(r, paused, r.Bool)
	}
	p.Creatives, p.ListsImages = r.allCreatives()
	return p
}

func optional[T any](r record, column string, read func(column string) T) *T {
	if !r.Has(column) {
		return nil
	}
	return new(read(column))
}

func (r record) text(column string) *string {
	if text := r.Text(column); text != "" {
		return new(text)
	}
	return nil
}

func (r record) price(column string) api.Price {
	var usual string
	if r.Has(currency) {
		usual = strings.ToUpper(strings.TrimSpace(r.Text(currency)))
		if len(usual) != 3 || strings.Trim(usual, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" {
			r.Fail(currency, "%.60q is not a code such as USD", usual)
		}
	}
	return api.Price(r.Money(column, usual))
}

// saleIsOn reports whether the sale's period, if it has one, includes the present.
func (r record) saleIsOn() bool {
	if !r.Has(salePeriod) {
		return true
	}
	first, last, _ := strings.Cut(r.Text(salePeriod), "/")
	from, errFrom := table.ParseTime(first)
	until, errUntil := table.ParseTime(last)
	if errFrom != nil || errUntil != nil {
		r.Fail(salePeriod, "%.80q is not a period such as 2026-03-14T09:00Z/2026-03-21T18:00Z", r.Text(salePeriod))
	}
	if !strings.Contains(last, ":") {
		until = until.AddDate(0, 0, 1)
	}
	now := time.Now()
	return !now.Before(from) && now.Before(until)
}

func (r record) availability(column string) api.Availability {
	text := r.Text(column)
	switch table.Fold(path.Base(text)) { // schema.org's are URLs
	case "instock", "available", "limitedavailability", "limitedstock", "lowstock", "onlineonly", "yes", "y", "true", "1":
		return api.InStock
	case "outofstock", "unavailable", "notavailable", "soldout", "discontinued", "no", "n", "false", "0":
		return api.OutOfStock
	case "preorder", "presale":
		return api.Preorder
	case "backorder", "backordered", "onbackorder", "availablefororder", "buildtoorder", "madetoorder":
		return api.Backorder
	}
	r.Fail(column, "%.60q is not in_stock, out_of_stock, preorder or backorder", text)
	return ""
}
