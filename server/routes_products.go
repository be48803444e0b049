package server

import (
	"cmp"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/access"
	"vitrine/server/catalog"
	"vitrine/server/report"
	"vitrine/server/snapshot"
)

func (s *server) productRoutes() {
	s.route("GET /v1/products", access.Serve, usual, s.listProducts)
	s.route("POST /v1/products/batch", access.Admin, patient, s.putProducts)
	s.route("GET /v1/products/:id", access.Serve, quick, s.getProduct)
	s.route("PUT /v1/products/:id", access.Admin, patient, s.putProduct)
	s.route("DELETE /v1/products/:id", access.Admin, quick, s.deleteProduct)
	s.route("GET /v1/products/:id/posterior", access.Serve, quick, s.getPosterior)
	s.route("PUT /v1/products/:id/creatives/:creative_id", access.Admin, patient, s.putCreative)
	s.route("DELETE /v1/products/:id/creatives/:creative_id", access.Admin, quick, s.deleteCreative)
}

func (s *server) listProducts(c *call) error {
	after, limit, err := c.page()
	if err != nil {
		return err
	}
	ids, next, err := s.Catalog.Search(c.ctx, c.grant.Advertiser, c.Query("q"), after, limit)
	if err != nil {
		return err
	}
	snaps, err := s.Snapshots.Fresh(c.ctx, c.grant.Advertiser, ids...)
	return c.reply(c.productPage(snaps, next), err)
}

func (c *call) productPage(snaps []*snapshot.Snapshot, next string) api.ProductPage {
	page := api.ProductPage{Next: next}
	for _, snap := range snaps {
		page.Products = append(page.Products, report.Product(snap, c.urls().Image))
	}
	return page
}

// fresh returns the product in the path, with every event acknowledged so far.
func (s *server) fresh(c *call) (*snapshot.Snapshot, error) {
	snaps, err := s.Snapshots.Fresh(c.ctx, c.grant.Advertiser, c.Param("id"))
	if len(snaps) == 0 {
		return nil, cmp.Or(err, s.Catalog.Products.Missing(c.Param("id")))
	}
	return snaps[0], nil
}

func (s *server) getProduct(c *call) error {
	snap, err := s.fresh(c)
	if err != nil {
		return err
	}
	return c.reply(report.Product(snap, c.urls().Image), nil)
}

func (s *server) getPosterior(c *call) error {
	snap, err := s.fresh(c)
	if err != nil {
		return err
	}
	if snap.Posterior == nil {
		return fault.New(fault.Conflict, "", "product %q has no creatives, and so no posterior", snap.ID)
	}
	return c.reply(report.Posteriors(snap, s.Policy), nil)
}

func (s *server) putProduct(c *call) error {
	row := api.ProductRow{ID: api.ID(c.Param("id"))}
	if err := c.bind(imageBody, &row.ProductInput); err != nil {
		return err
	}
	if err := s.Catalog.PutOne(c.ctx, c.grant.Advertiser, row, catalog.PutOptions{}); err != nil {
		return err
	}
	return s.getProduct(c)
}

func (s *server) putProducts(c *call) error {
	batch := struct {
		Products rows[api.ProductRow] `json:"products"`
	}{rows[api.ProductRow]{field: "products", most: maxRequests}}
	if err := batch.Products.check(c.bind(imageBody, &batch)); err != nil {
		return err
	}
	outcomes, err := s.Catalog.Put(c.ctx, c.grant.Advertiser, batch.Products.values, catalog.PutOptions{Faults: batch.Products.faults})
	results := make([]api.ProductResult, len(outcomes))
	for i, outcome := range outcomes {
		results[i] = api.ProductResult{ID: string(batch.Products.values[i].ID), Result: outcome.Change}
		if outcome.Err != nil {
			results[i].Error = new(c.problem(outcome.Err))
		}
	}
	return c.reply(api.ProductResults{Results: results}, err)
}

func (s *server) deleteProduct(c *call) error {
	return c.done(s.Catalog.Delete(c.ctx, c.grant.Advertiser, c.Param("id")))
}

func (s *server) putCreative(c *call) error {
	creative := api.CreativeInput{ID: api.ID(c.Param("creative_id"))}
	if err := c.bind(imageBody, &creative.CreativeFields); err != nil {
		return err
	}
	if err := s.Catalog.PutCreative(c.ctx, c.grant.Advertiser, c.Param("id"), creative); err != nil {
		return err
	}
	return s.getProduct(c)
}

func (s *server) deleteCreative(c *call) error {
	return c.done(s.Catalog.DeleteCreative(c.ctx, c.grant.Advertiser, c.Param("id"), c.Param("creative_id")))
}
