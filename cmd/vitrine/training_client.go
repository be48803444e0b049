package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"

	"vitrine/api"
	"vitrine/runtime/conna"
	"vitrine/runtime/dataset"
	"vitrine/runtime/model"
)

// leadToGateway reports whether the flags name a gateway that there is, and not a new, empty one.
func (f clientFlags) leadToGateway() bool {
	_, err := os.Stat(f.path(lockFile))
	return f.URL != "" || f.Store != "" || err == nil
}

// advertiser returns whose the key is. Nothing may be learnt across advertisers, so that must be
// the one who is wanted, if any is.
func (c *client) advertiser(ctx context.Context, wanted string) (string, error) {
	var status api.Status
	err := c.call(ctx, http.MethodGet, "/v1/status", nil, &status)
	if err == nil && wanted != "" && wanted != status.Advertiser {
		err = fmt.Errorf("the key is advertiser %q's; give an admin key of %q in --api-key", status.Advertiser, wanted)
	}
	return status.Advertiser, err
}

// catalog describes products and slogans to Conna as serving will.
func (c *client) catalog(ctx context.Context) (catalog dataset.Catalog, err error) {
	vam, err := c.liveVAM(ctx)
	if err != nil {
		return catalog, err
	}
	for p, err := range c.products(ctx) {
		if err != nil {
			return catalog, err
		}
		item := conna.Item{ID: p.ID, Category: p.Category, Text: p.Title}
		if i := slices.IndexFunc(p.Creatives, func(c api.Creative) bool { return c.ImageURL != "" }); i >= 0 {
			item.Features, item.VAM = p.Creatives[i].Features, vam
		}
		catalog.Products = append(catalog.Products, item)
	}
	for s, err := range paged(ctx, c, "/v1/slogans", func(p api.SloganPage) ([]api.Slogan, string) { return p.Slogans, p.Next }) {
		if err != nil {
			return catalog, err
		}
		catalog.Slogans = append(catalog.Slogans, conna.Item{ID: s.ID, Text: s.Text})
	}
	after, err := c.liveVAM(ctx)
	if err == nil && after != vam {
		err = errors.New("another VAM took over while the catalogue was being read; try again")
	}
	return catalog, err
}

func (c *client) liveVAM(ctx context.Context) (version string, err error) {
	models, err := c.models(ctx)
	for _, m := range models {
		for _, v := range m.Versions {
			if m.Kind == string(model.VAM) && v.Percent > 0 {
				version = v.Version
			}
		}
	}
	return version, err
}

// creatives yields those that have an image and have been shown.
func (c *client) creatives(ctx context.Context) iter.Seq2[dataset.Creative, error] {
	return func(yield func(dataset.Creative, error) bool) {
		for p, err := range c.products(ctx) {
			if err != nil {
				yield(dataset.Creative{}, err)
				return
			}
			for _, shown := range p.Creatives {
				reference := path.Base(shown.ImageURL) // its host is the public one, which may be out of reach
				creative := dataset.Creative{Product: p.ID, Image: reference, Impressions: shown.Impressions, Clicks: shown.Clicks}
				creative.Read = func() ([]byte, error) { return c.image(ctx, reference) }
				if shown.ImageURL != "" && shown.Impressions > 0 && !yield(creative, nil) {
					return
				}
			}
		}
	}
}

func (c *client) image(ctx context.Context, reference string) ([]byte, error) {
	body, err := c.send(ctx, http.MethodGet, "/t/image/"+reference, nil)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}

func (c *client) products(ctx context.Context) iter.Seq2[api.Product, error] {
	return paged(ctx, c, "/v1/products", func(p api.ProductPage) ([]api.Product, string) { return p.Products, p.Next })
}

// paged yields the rows of every page of a list. An error ends it.
func paged[Page, Row any](ctx context.Context, c *client, route string, open func(Page) (rows []Row, next string)) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for after := ""; ; {
			var page Page
			if err := c.call(ctx, http.MethodGet, route+"?limit=1000&after="+url.QueryEscape(after), nil, &page); err != nil {
				var none Row
				yield(none, err)
				return
			}
			rows, next := open(page)
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			if after = next; next == "" {
				return
			}
		}
	}
}
