package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vitrine/api"
	"vitrine/server/demo"
	"vitrine/server/demo/shop"
)

func TestDemoShop(t *testing.T) {
	r, s := start(t), shop.New()
	shoppers := demo.NewShoppers(r.url, r.APIKey, 1)

	tally, err := shoppers.SeeCreatives(t.Context(), 10)
	require.NoError(t, err)
	assert.Zero(t, tally, "an empty shop shows no ads")
	require.ErrorContains(t, demo.Stock(t.Context(), r.url, "a-wrong-key"), http.StatusText(http.StatusUnauthorized))
	require.NoError(t, demo.Stock(t.Context(), r.url, r.APIKey))

	t.Run("traffic moves to the better creatives", func(t *testing.T) {
		var sent int
		eventually(t, "the best sellers have won most of what a perfect choice would", func() bool {
			tally, err := shoppers.SeeCreatives(t.Context(), 1500)
			require.NoError(t, err)
			sent += tally.Impressions
			var won, possible float64
			for _, p := range s.Products[:4] {
				var served, uniform, best float64
				for _, c := range r.product(p.ID).Creatives {
					ctr := p.CTR(c.ID)
					served, uniform, best = served+c.Share*ctr, uniform+ctr/float64(len(p.Creatives)), max(best, ctr)
				}
				won, possible = won+served-uniform, possible+best-uniform
			}
			return won > 0.8*possible
		})
		var counted int64
		for _, p := range s.Products {
			counted += r.totals(p.ID)[0]
		}
		assert.EqualValues(t, sent, counted)
	})

	t.Run("the starter model composes the bundles", func(t *testing.T) {
		assert.Equal(t, api.SourceModel, r.bundles(object{"campaign_id": demo.Campaign, "user_id": s.Shopper(0).ID}).Source)
		tally, err := shoppers.SeeBundles(t.Context(), demo.Campaign, 500)
		require.NoError(t, err)
		assert.Equal(t, 500, tally.Impressions)
		assert.Positive(t, tally.Clicks)
	})

	t.Run("a second start keeps the user's edits", func(t *testing.T) {
		id := s.Products[0].ID
		r.put(productPath(id), object{"title": "Mine"}).ok()
		require.NoError(t, demo.Stock(t.Context(), r.url, r.APIKey))
		assert.Equal(t, "Mine", r.product(id).Title)
	})
}
