package demo

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"vitrine/api"
	"vitrine/internal/fault"
	"vitrine/server/demo/shop"
)

// Stock loads the shop into a gateway: products, best sellers first, then slogans, the shoppers'
// histories and the campaign. If the campaign is there already, it changes nothing, so a second
// start is quick and keeps what the user has edited. The key must have the admin scope.
func Stock(ctx context.Context, baseURL, key string) error {
	return stock(ctx, client{baseURL, key}, shop.New())
}

func stock(ctx context.Context, c client, s *shop.Shop) error {
	const campaign = "/v1/campaigns/" + Campaign
	if err := c.call(ctx, http.MethodGet, campaign, nil, nil); fault.CodeOf(err) != fault.NotFound {
		return err
	}

	group, batchCtx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for products := range slices.Chunk(s.Products, 8) {
		group.Go(func() error { return putProducts(batchCtx, c, products) })
	}
	if err := group.Wait(); err != nil {
		return err
	}

	for _, slogan := range s.Slogans {
		if err := c.call(ctx, http.MethodPut, "/v1/slogans/"+slogan.ID, api.SloganSettings{Text: slogan.Text}, nil); err != nil {
			return err
		}
	}

	for shoppers := range slices.Chunk(s.Crowd(crowd), 400) {
		var batch api.HistoryBatch
		for _, shopper := range shoppers {
			for _, product := range shopper.History {
				batch.Events = append(batch.Events, api.Visit{UserID: api.ID(shopper.ID), ProductID: api.ID(product)})
			}
		}
		if err := c.call(ctx, http.MethodPost, "/v1/history", batch, nil); err != nil {
			return err
		}
	}
	return c.call(ctx, http.MethodPut, campaign, api.CampaignSettings{Model: model}, nil)
}

func putProducts(ctx context.Context, c client, products []*shop.Product) error {
	var batch api.ProductBatch
	for _, p := range products {
		row := api.ProductRow{ID: api.ID(p.ID), ProductInput: api.ProductInput{
			Title:    &p.Title,
			Category: &p.Category,
			Link:     &p.Link,
			Price:    &api.Price{Amount: p.Price, Currency: "USD"},
		}}
		for _, creative := range p.Creatives {
			if err := ctx.Err(); err != nil {
				return err
			}
			file, err := creative.JPEG()
			if err != nil {
				return err
			}
			row.Creatives = append(row.Creatives, api.CreativeInput{
				ID:             api.ID(creative.ID),
				CreativeFields: api.CreativeFields{Image: file},
			})
		}
		batch.Products = append(batch.Products, row)
	}

	var reply api.ProductResults
	if err := c.call(ctx, http.MethodPost, "/v1/products/batch", batch, &reply); err != nil {
		return err
	}
	for _, result := range reply.Results {
		if result.Error != nil {
			return fmt.Errorf("product %s: %w", result.ID, faultOf(result.Error))
		}
	}
	return nil
}
