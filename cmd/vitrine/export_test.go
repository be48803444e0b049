package main

import (
	"bytes"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"vitrine/api"
)

func TestExportHasCountsAndFeatures(t *testing.T) {
	host, _ := imageHost(t)
	r := start(t, "--allow-private-urls")
	r.put(productPath("boots"), object{"title": "=1+1", "creatives": []object{
		{"id": "sent", "image": drawing(1)}, {"id": "fetched", "image_url": host + "/2.png"}, {"id": "bare"},
	}}).ok()
	r.imported("", "product_id,creative_id,impressions,clicks\nboots,sent,40,3")
	want, version := r.product("boots").Creatives[0], decoded[api.ImageScore](r.post("/v1/images/score", drawing(1))).ModelVersion

	lines := r.command(t, "export")
	var product api.Product
	require.NoError(t, json.Unmarshal([]byte(lines), &product))
	require.Equal(t, api.Creative{ID: "sent", ImageURL: want.ImageURL, Impressions: 40, Clicks: 3, Features: want.Features, Score: want.Score}, product.Creatives[0])
	require.Contains(t, lines, `"vam_version":"`+version)

	path := filepath.Join(t.TempDir(), "all.csv")
	r.command(t, "export", "--out", path)
	table, err := os.ReadFile(path)
	require.NoError(t, err)
	rows, err := csv.NewReader(bytes.NewReader(table)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 4)
	require.Subset(t, rows[1], []string{"'=1+1", "sent", "40", "3", version})
	require.NotEmpty(t, rows[2][len(rows[2])-1])
	require.Empty(t, rows[3][len(rows[3])-1])

	for _, file := range []string{lines, string(table)} {
		requireChanges(t, changes{0, 0, 1, 0}, r.imported("", file))
	}
	again := r.command(t, "export")
	require.Equal(t, lines, again)
}

func TestImportingAnExportChangesNothing(t *testing.T) {
	r := start(t)
	pieces := rapid.SampledFrom([]string{"a", "é", "007", "1.299", "NA", "id", " ", ",", ";", "\t", "\n", "\r\n", `"`, "'", "=", "-", "@", `\`, "Total"})
	text := rapid.Map(rapid.SliceOfN(pieces, 1, 3), func(parts []string) string { return strings.Join(parts, "") })
	price := rapid.Custom(func(t *rapid.T) api.Price {
		return api.Price{Amount: float64(rapid.IntRange(1, 5000).Draw(t, "amount")) / 1000, Currency: rapid.SampledFrom([]string{"", "EUR", "JPY"}).Draw(t, "currency")}
	})
	product := rapid.Custom(func(t *rapid.T) object {
		var creatives []object
		for _, id := range rapid.SliceOfNDistinct(text, 0, 2, rapid.ID).Draw(t, "creatives") {
			creatives = append(creatives, object{"id": id, "paused": rapid.Bool().Draw(t, "paused"), "prior_ctr": rapid.Float64Range(0, 0.9).Draw(t, "prior")})
		}
		zone := time.FixedZone("", 1800*rapid.IntRange(-2, 2).Draw(t, "zone"))
		return object{
			"id": text.Draw(t, "id"), "title": text.Draw(t, "title"), "category": text.Draw(t, "category"), "creatives": creatives, "paused": rapid.Bool().Draw(t, "paused"),
			"price": price.Draw(t, "price"), "sale_price": price.Draw(t, "sale"), "ends_at": time.Unix(2e9, rapid.Int64Range(0, 1e9).Draw(t, "ends")).In(zone),
		}
	})
	products := make([]object, 500)
	for seed := range products {
		products[seed] = product.Example(seed)
	}
	r.post("/v1/products/batch", object{"products": products}).ok()
	stored := len(decoded[api.ProductPage](r.get("/v1/products?limit=1000")).Products)
	require.Greater(t, stored, 100)
	for _, format := range []string{"jsonl", "csv"} {
		requireChanges(t, changes{0, 0, stored, 0}, r.imported("", r.get("/v1/export?format="+format).ok().body))
	}
}
