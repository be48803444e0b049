package importer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vitrine/api"
	"vitrine/bandit"
	"vitrine/internal/table"
	"vitrine/runtime/vam"
	"vitrine/server/catalog"
	"vitrine/server/ledger"
	"vitrine/server/state"
)

// Export is an advertiser's catalogue with its counts, in forms that can be imported again. It is
// read from the store a page at a time, past the snapshots that serving depends on.
type Export struct {
	Products   state.Table[catalog.Product]
	Advertiser string
	VAM        string // the version whose features are given
	ImageURL   func(hash string) string
}

type exportedProduct struct {
	api.Product
	Creatives []exportedCreative `json:"creatives"`
}

type exportedCreative struct {
	ID          string    `json:"id"`
	Paused      bool      `json:"paused"`
	ImageURL    string    `json:"image_url,omitzero"`
	SourceURL   string    `json:"source_url,omitzero"`
	PriorCTR    float64   `json:"prior_ctr,omitzero"`
	Impressions int64     `json:"impressions"`
	Clicks      int64     `json:"clicks"`
	Score       float64   `json:"score,omitzero"`
	VAM         string    `json:"vam_version,omitzero"`
	Features    []float32 `json:"features,omitzero"`
}

// all yields the products in the order of their ids. An error ends it.
func (e Export) all(ctx context.Context) iter.Seq2[*exportedProduct, error] {
	return func(yield func(*exportedProduct, error) bool) {
		for rows, err := range e.Products.Pages(ctx, e.Advertiser) {
			var lines [][]ledger.Line
			if err == nil {
				lines, err = ledger.Products.Read(ctx, e.Products.Store, e.Advertiser, state.IDs(rows), ledger.Period{})
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i, row := range rows {
				if !yield(e.describe(row.ID, row.Value, lines[i]), nil) {
					return
				}
			}
		}
	}
}

func (e Export) describe(id string, p *catalog.Product, lines []ledger.Line) *exportedProduct {
	totals := map[string]bandit.Counts{}
	for _, line := range lines {
		totals[line.Subject] = totals[line.Subject].Add(line.Counts)
	}
	product := &exportedProduct{Product: api.Product{
		ID: id, Title: p.Title, Link: p.Link, Price: p.Price, SalePrice: p.SalePrice, Category: p.Category,
		Availability: p.Availability, StartsAt: p.StartsAt, EndsAt: p.EndsAt, Paused: p.Paused, Control: p.Control,
	}}
	for _, c := range p.Creatives {
		total := totals[ledger.Generation(c.Generation)]
		creative := exportedCreative{
			ID: c.ID, Paused: c.Paused, SourceURL: c.Image.Source, PriorCTR: c.PriorCTR,
			Impressions: total.Impressions, Clicks: total.Clicks, Features: c.Image.Views.Features(e.VAM),
		}
		if c.Image.Hash != "" {
			creative.ImageURL = e.ImageURL(c.Image.Hash)
		}
		if creative.Features != nil {
			creative.VAM, creative.Score = e.VAM, (&bandit.Creative{Features: creative.Features}).Score()
		}
		product.Creatives = append(product.Creatives, creative)
	}
	return product
}

// WriteJSONLines writes a product a line. An error on the first page comes before any output.
func (e Export) WriteJSONLines(ctx context.Context, w io.Writer) error {
	out := bufio.NewWriterSize(w, 64<<10)
	enc := jsontext.NewEncoder(out, json.WithMarshalers(json.MarshalFunc(func(price api.Price) ([]byte, error) {
		if price.Currency == "" {
			return price.MarshalJSON()
		}
		return json.Marshal(priceCell(price))
	})))
	for product, err := range e.all(ctx) {
		if err == nil {
			err = json.MarshalEncode(enc, product)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

// WriteCSV is WriteJSONLines with a creative a row, and a row for each product that has none.
func (e Export) WriteCSV(ctx context.Context, w io.Writer) error {
	header := strings.Fields(`product_id title link price sale_price category availability starts_at ends_at product_paused control
		creative_id paused image_url source_url prior_ctr impressions clicks score vam_version`)
	for i := range vam.Features {
		header = append(header, fmt.Sprintf("feature_%d", i+1))
	}
	out := bufio.NewWriterSize(w, 64<<10)
	csv := table.NewWriter(out, header...)
	row := make([]string, len(header))
	for p, err := range e.all(ctx) {
		if err != nil {
			return err
		}
		clear(row)
		own := row[:0] // appending to it fills the row
		own = append(own, p.ID, p.Title, p.Link, priceCell(p.Price), priceCell(p.SalePrice), p.Category, string(p.Availability),
			timeCell(p.StartsAt), timeCell(p.EndsAt), strconv.FormatBool(p.Paused), p.Control)
		if len(p.Creatives) == 0 {
			csv.Write(row...)
		}
		for _, c := range p.Creatives {
			clear(row[len(own):])
			cells := own
			cells = append(cells, c.ID, strconv.FormatBool(c.Paused), c.ImageURL, c.SourceURL, rateCell(c.PriorCTR),
				strconv.FormatInt(c.Impressions, 10), strconv.FormatInt(c.Clicks, 10), rateCell(c.Score), c.VAM)
			for _, feature := range c.Features {
				cells = append(cells, strconv.FormatFloat(float64(feature), 'f', -1, 32))
			}
			csv.Write(row...)
		}
	}
	return cmp.Or(csv.Flush(), out.Flush())
}

// priceCell adds a zero to three decimals, which could otherwise be read as thousands.
func priceCell(price api.Price) string {
	if price == (api.Price{}) {
		return ""
	}
	amount := strconv.FormatFloat(price.Amount, 'f', -1, 64)
	if _, decimals, _ := strings.Cut(amount, "."); len(decimals) == 3 {
		amount += "0"
	}
	return strings.TrimSpace(amount + " " + price.Currency)
}

func rateCell(rate float64) string {
	if rate == 0 {
		return ""
	}
	return strconv.FormatFloat(rate, 'f', -1, 64)
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}
